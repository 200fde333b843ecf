package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func inputsTemplateTool() tool {
	return bind(about{
		Name:        "mthds_inputs_template",
		Title:       "Show a method's inputs",
		Description: "Show the inputs that a method takes, as a template with placeholders to fill in for mthds_run.",
		Effect:      reads,
	}, (*capabilities.Workshop).InputsTemplate)
}
