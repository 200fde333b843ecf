package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func listFilesTool() tool {
	return bind(about{
		Name:        "mthds_list_files",
		Title:       "List stored files",
		Description: "List uploaded, generated and test files, newest first. A file's uri works as an input of a run.",
		Effect:      reads,
	}, (*capabilities.Workshop).ListFiles)
}
