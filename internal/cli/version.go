package cli

import (
	"cmp"
	"encoding/json"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/spf13/cobra"
)

// release is set by a release build: -ldflags '-X github.com/pipelain/pipelain-mcp/internal/cli.release=1.2.3'.
var release string

// version is the release, or else what the Go toolchain derived from the repository.
var version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "(devel)" {
		return strings.TrimPrefix(cmp.Or(info.Main.Version, "dev"), "v")
	}
	return cmp.Or(release, "dev")
})

func versionCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and how it was built",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			build := struct {
				Version  string `json:"version"`
				Commit   string `json:"commit,omitempty"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{Version: version(), Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			if info, ok := debug.ReadBuildInfo(); ok {
				for _, setting := range info.Settings {
					if setting.Key == "vcs.revision" {
						build.Commit = setting.Value
					}
				}
			}
			if !app.json {
				app.printf("pipelain-mcp %s (commit %.12s, %s, %s)", build.Version, cmp.Or(build.Commit, "unknown"), build.Go, build.Platform)
				return nil
			}
			return json.NewEncoder(app.stdout).Encode(build)
		},
	}
}
