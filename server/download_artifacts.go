package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func downloadArtifactsTool() tool {
	return bind(about{
		Name:        "mthds_download_artifacts",
		Title:       "Download a run's output",
		Description: "Save a run's whole output as main_stuff.json, with its files and a report.html of each step. With format, also a spreadsheet. A failed run gives the report, and the items of an each that had ended. Nothing is overwritten.",
		Effect:      adds,
	}, (*capabilities.Workshop).DownloadArtifacts)
}
