package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func showImagesTool() tool {
	return bind(about{
		Name:        "mthds_show_images",
		Title:       "Show a run's images",
		Description: "Show the images in a completed run's output, 6 a call, scaled down if need be. Images fill the context, so ask only for those needed.",
		Effect:      reads,
	}, (*capabilities.Workshop).ShowImages)
}
