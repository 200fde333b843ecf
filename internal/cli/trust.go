package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

func trustCommand(app *app) *cobra.Command {
	var files, hosts []string
	var remove bool
	cmd := &cobra.Command{
		Use:   "trust [DIR]",
		Short: "Let a method's code, a file or a host past the guards",
		Long: "Trust the code of the method in DIR until it changes, a file until it changes, or a private host.\n" +
			"With no argument, list what is trusted.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			store := trust.In(app.env)
			given, err := store.List()
			switch {
			case err != nil:
				return err
			case len(dirs)+len(files)+len(hosts) > 0:
			case remove:
				return usagef("--remove needs a DIR, --file or --host")
			default:
				return app.showGrants("Trusted:", "Nothing is trusted.", given)
			}
			grants, err := app.grantsFor(dirs, files, hosts, remove)
			if err != nil {
				return err
			}
			if remove {
				return app.withdraw(store, given, grants)
			}
			for _, grant := range grants {
				if err := store.Add(grant); err != nil {
					return err
				}
			}
			return app.showGrants("Now trusted:", "", grants)
		},
	}
	cmd.Flags().StringArrayVar(&files, "file", nil, "let the file at `PATH` past the secret scanner and the list of extensions")
	cmd.Flags().StringArrayVar(&hosts, "host", nil, "let methods reach `HOST:PORT`, though it is not public")
	cmd.Flags().BoolVar(&remove, "remove", false, "withdraw the trust instead")
	return cmd
}

// grantsFor describes what the person named. What is only to be withdrawn need not be readable any more.
func (a *app) grantsFor(dirs, files, hosts []string, withdrawing bool) ([]trust.Grant, error) {
	workspace, err := bundle.Terminal(a.env, ".", slices.Concat(dirs, files)...)
	if err != nil {
		return nil, err
	}
	var grants []trust.Grant
	for _, host := range hosts {
		id, err := trust.ParseHost(host)
		if err != nil {
			return nil, err
		}
		grants = append(grants, trust.Grant{Kind: trust.Host, ID: id})
	}
	for i, path := range slices.Concat(dirs, files) {
		dir, rel, err := workspace.Locate("path", path)
		if err != nil {
			return nil, err
		}
		grant := trust.Grant{Kind: trust.File, Path: filepath.Join(dir.Path(), rel)}
		if i < len(dirs) {
			grant.Kind = trust.Code
			grant.ID, err = a.codeDigest(workspace, path, !withdrawing)
		} else {
			grant.ID, err = workspace.Hash("file", path)
		}
		if err != nil && !withdrawing {
			return nil, err
		}
		grants = append(grants, grant)
	}
	return grants, nil
}

func (a *app) codeDigest(workspace *bundle.Workspace, dir string, announce bool) (string, error) {
	method, err := workspace.ReadDir("dir", dir, spec.DefaultTreeLimits())
	if err != nil {
		return "", err
	}
	if announce {
		for _, file := range trust.CodeFiles(method.Method) {
			a.notef("covers %s", file.Path)
		}
	}
	return trust.CodeDigest(method.Method), nil
}

// withdraw removes the grants for what was named, as it is now and as it was before.
func (a *app) withdraw(store trust.Store, given, named []trust.Grant) error {
	removed := []trust.Grant{}
	for _, grant := range given {
		if slices.ContainsFunc(named, func(n trust.Grant) bool {
			return n.Kind == grant.Kind && (n.ID == grant.ID || n.Path != "" && n.Path == grant.Path)
		}) {
			if err := store.Remove(grant); err != nil {
				return err
			}
			removed = append(removed, grant)
		}
	}
	return a.showGrants("No longer trusted:", "That was not trusted.", removed)
}

func (a *app) showGrants(heading, none string, grants []trust.Grant) error {
	lines := []string{heading}
	for _, grant := range grants {
		line := fmt.Sprintf("  %s  %s", grant.Kind, cmp.Or(grant.Path, grant.ID))
		if grant.Path != "" {
			line += fmt.Sprintf(" (while its hash is %.12s)", strings.TrimPrefix(grant.ID, "sha256:"))
		}
		lines = append(lines, line)
	}
	if len(grants) == 0 {
		lines = []string{none}
	}
	return a.show(struct {
		Grants []trust.Grant `json:"grants"`
	}{grants}, strings.Join(lines, "\n"))
}
