package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func modelsTool() tool {
	return bind(about{
		Name:        "mthds_models",
		Title:       "List or check models",
		Description: "List the presets, aliases and waterfalls that a method can name as its model, or check what one reference stands for.",
		Effect:      reads,
	}, (*capabilities.Workshop).Models)
}
