package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func prepareInputsTool() tool {
	return bind(about{
		Name:        "mthds_prepare_inputs",
		Title:       "Upload a method's input files",
		Description: "Upload the local files named in inputs and return the inputs with storage URIs, to reuse or to keep as test files. mthds_run uploads by itself, so this is optional.",
		Effect:      adds,
	}, (*capabilities.Workshop).PrepareInputs)
}
