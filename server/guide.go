package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func guideTool() tool {
	return bind(about{
		Name:        "mthds_guide",
		Title:       "Read the language guide",
		Description: "The MTHDS language by topic, each with a working example. Before writing a method, call it with no topic for the essentials and the list of topics. Free.",
		Effect:      reads,
	}, (*capabilities.Workshop).Guide)
}
