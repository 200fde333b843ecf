package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func runStatusTool() tool {
	return bind(about{
		Name:        "mthds_run_status",
		Title:       "Check or wait for a run",
		Description: "Say where a run stands, step by step. With wait_seconds, wait for its end and return its output: use that instead of polling. A recently interrupted run resumes.",
		Effect:      reads,
	}, (*capabilities.Workshop).RunStatus)
}
