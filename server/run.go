package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func runTool() tool {
	return bind(about{
		Name:        "mthds_run",
		Title:       "Run a method",
		Description: "Run a method on inputs, uploading local files. Give wait_seconds (say 120) to get the output in this call; otherwise it returns a run_id at once. The run outlives this server. It costs money unless dry_run is set. After an edit or a failure, pass reuse_run_id to pay only for what changed.",
		Effect:      spends,
	}, (*capabilities.Workshop).Run)
}
