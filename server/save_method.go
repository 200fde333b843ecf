package server

import "github.com/pipelain/pipelain-mcp/capabilities"

func saveMethodTool() tool {
	return bind(about{
		Name:        "mthds_save_method",
		Title:       "Save a method",
		Description: "Save a folder as a method's draft, valid or not, and link the folder to it. Give name the first time; after that method_dir is enough. It never replaces a draft that the folder has not seen, and never publishes.",
		Effect:      replaces,
	}, (*capabilities.Workshop).SaveMethod)
}
