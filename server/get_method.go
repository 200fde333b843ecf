package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func getMethodTool() tool {
	return bind(about{
		Name:        "mthds_get_method",
		Title:       "Get a saved method",
		Description: "Read a saved method's draft or a published version. With output_dir, pull it into that folder and link it, keeping local edits.",
		Effect:      replaces,
	}, (*capabilities.Workshop).GetMethod)
}
