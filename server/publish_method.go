package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func publishMethodTool() tool {
	return bind(about{
		Name:        "mthds_publish_method",
		Title:       "Publish a method",
		Description: "Make a saved draft the method's next immutable version, which its bare id then runs. Only when the user asks. A draft that cannot run is refused.",
		Effect:      replaces,
	}, (*capabilities.Workshop).PublishMethod)
}
