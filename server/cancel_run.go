package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func cancelRunTool() tool {
	return bind(about{
		Name:        "mthds_cancel_run",
		Title:       "Cancel a run",
		Description: "Stop a run and its spending. Its finished work is kept for reuse_run_id.",
		Effect:      replaces,
	}, (*capabilities.Workshop).CancelRun)
}
