package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func listMethodsTool() tool {
	return bind(about{
		Name:        "mthds_list_methods",
		Title:       "List saved methods",
		Description: "List or search the saved methods, newest first, to find a method_id. Use it only when the user asks for the catalog.",
		Effect:      reads,
	}, (*capabilities.Workshop).ListMethods)
}
