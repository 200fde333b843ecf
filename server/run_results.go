package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func runResultsTool() tool {
	return bind(about{
		Name:        "mthds_run_results",
		Title:       "Read a run's output",
		Description: "Read a run's output and cost. A long output is cut, and path reads any part of it. To debug, step shows the prompt, reply and output of one step, also for a failed run.",
		Effect:      reads,
	}, (*capabilities.Workshop).RunResults)
}
