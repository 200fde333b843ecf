package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/install"
	"github.com/pipelain/pipelain-mcp/spec"
)

func installCommand(app *app) *cobra.Command {
	hosts := install.Hosts()
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	return &cobra.Command{
		Use:   "install " + strings.Join(names, "|"),
		Short: "Add this program to a host's MCP servers",
		Long: "Add this program to a host's MCP servers, for all your projects. The rest of the host's file is kept.\n" +
			"Claude Code and Codex can install the plugin instead, which adds the skills and the edit hook.",
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(names, args[0]) {
				return usagef("name one host: %s", strings.Join(names, ", "))
			}
			host := hosts[slices.Index(names, args[0])]
			program, err := lastingPath()
			if err != nil {
				return err
			}
			path, changed, err := host.Install(app.env, program)
			if err != nil {
				return err
			}
			result := &struct {
				capabilities.Outcome
				Path    string `json:"path"`
				Command string `json:"command"`
				Changed bool   `json:"changed"`
			}{capabilities.Outcome{Status: capabilities.OK, Runner: spec.Local}, path, program, changed}
			result.Summary = fmt.Sprintf("%s already starts %s.", path, program)
			if changed {
				result.Summary = fmt.Sprintf("%s now starts %s as the server %q.", path, program, install.ServerName)
				result.NextStep = "Restart " + host.Title + "."
			}
			return app.report(cmd.Context(), result, true, func() { app.printf("%s", strings.TrimSpace(result.Summary+" "+result.NextStep)) })
		},
	}
}

// lastingPath returns the absolute path of this program. A link by which it
// was started is kept, since that is what a package manager points at the next version.
func lastingPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return "", spec.Problemf(spec.ClientNotConfigured, "This is a passing copy of the program, made by `go run`.").
			Next("Run `go install ./cmd/pipelain-mcp`, then `pipelain-mcp install` with the installed program.")
	}
	typed, _ := exec.LookPath(os.Args[0])
	typed, _ = filepath.Abs(typed)
	self, selfErr := os.Stat(program)
	if link, err := os.Stat(typed); err == nil && selfErr == nil && os.SameFile(self, link) {
		return typed, nil
	}
	return program, nil
}
