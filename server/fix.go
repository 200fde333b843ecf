package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func fixTool() tool {
	return bind(about{
		Name:        "mthds_fix",
		Title:       "Repair a method",
		Description: "Make the safe repairs to an invalid or older method, .plx files included, keeping comments and layout. Returns the diff and the errors that are left. Free. dry_run only shows.",
		Effect:      replaces,
	}, (*capabilities.Workshop).Fix)
}
