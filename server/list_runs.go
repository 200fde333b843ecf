package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func listRunsTool() tool {
	return bind(about{
		Name:        "mthds_list_runs",
		Title:       "List runs",
		Description: "List runs, newest first, to find a run_id.",
		Effect:      reads,
	}, (*capabilities.Workshop).ListRuns)
}
