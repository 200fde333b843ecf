package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func testTool() tool {
	return bind(about{
		Name:        "mthds_test",
		Title:       "Test a method",
		Description: "Run the method's tests/cases.toml and score it: passed, total, a score per field, and each failure with its step. After an edit, pass the last run_id as baseline_run_id to see what was fixed and what regressed. It costs money unless replay is set. Format: mthds_guide, topic testing.",
		Effect:      spends,
	}, (*capabilities.Workshop).Test)
}
