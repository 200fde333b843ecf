package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/folder"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

func toolsCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "tools", Short: "List a folder pipeline's tools, or install their deps", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usagef("give list or install") },
	}
	var dir string
	cmd.PersistentFlags().StringVar(&dir, "pipeline", "", "the pipeline's `DIR` (default: the one that holds the working directory)")
	named := func(args []string) string { return cmp.Or(strings.Join(args, ""), dir) }
	cmd.AddCommand(&cobra.Command{
		Use: "list [DIR]", Short: "List the built-in tools and a pipeline's own", Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return app.listTools(named(args)) },
	}, &cobra.Command{
		Use: "install [DIR]", Short: "Install the deps of a trusted pipeline's tools", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			method, shed, err := app.openShed(named(args))
			if err != nil {
				return err
			}
			defer shed.Close()
			if len(shed.Deps()) > 0 && !trust.In(app.env).Code(method.Method) {
				return spec.Problemf(spec.SecurityCodeUntrusted, "Installing %s runs their code, and nobody has trusted this pipeline as it is now.", strings.Join(shed.Deps(), ", ")).
					Next("Read its tools, then run `pipelain-mcp trust %s`.", shellWord(method.Dir))
			}
			environment, err := shed.Install(cmd.Context())
			if err != nil {
				return err
			}
			text := "The tools have no deps."
			if environment != "" {
				text = fmt.Sprintf("Installed %s in %s.", strings.Join(shed.Deps(), ", "), environment)
			}
			return app.show(struct {
				Deps        []string `json:"deps"`
				Environment string   `json:"environment,omitempty"`
			}{append([]string{}, shed.Deps()...), environment}, text)
		},
	})
	return cmd
}

func (a *app) openShed(dir string) (method *bundle.Method, shed *droptool.Shed, err error) {
	if dir, err = enclosingPipeline(dir); err != nil {
		return nil, nil, err
	}
	workspace, err := bundle.Terminal(a.env, ".", dir)
	if err == nil {
		method, err = workspace.ReadDir("dir", dir, spec.DefaultTreeLimits())
	}
	if err == nil {
		shed, err = folder.Kind{Env: a.env}.Shed(method.Method)
	}
	return method, shed, err
}

func (a *app) listTools(dir string) error {
	own := []droptool.Spec{}
	if _, outside := enclosingPipeline(dir); outside == nil || dir != "" {
		_, shed, err := a.openShed(dir)
		if err != nil {
			return err
		}
		own = append(own, shed.Specs...)
	}
	lines := []string{"Built in: " + strings.Join(folder.BuiltinNames(), ", ")}
	for _, tool := range own {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", tool.Name, tool.Dir, tool.Description))
	}
	return a.show(struct {
		Builtin []string        `json:"builtin"`
		Tools   []droptool.Spec `json:"tools"`
	}{folder.BuiltinNames(), own}, strings.Join(lines, "\n"))
}
