package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func codegenTool() tool {
	return bind(about{
		Name:        "mthds_codegen",
		Title:       "Generate typed code",
		Description: "Generate a method's types as TypeScript, Python or Go, to call it from an application. Give output_dir to write them with codegen.lock.",
		Effect:      replaces,
	}, (*capabilities.Workshop).Codegen)
}
