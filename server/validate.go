package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func validateTool() tool {
	return bind(about{
		Name:        "mthds_validate",
		Title:       "Validate a method",
		Description: "Check a method and locate every mistake by file, line and column. A valid one comes back with its entry pipe's inputs and output. Free. An invalid method is an answer, not an error.",
		Effect:      adds,
	}, (*capabilities.Workshop).Validate)
}
