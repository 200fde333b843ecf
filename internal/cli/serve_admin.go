package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/internal/httpapi/keys"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/score"
	"github.com/pipelain/pipelain-mcp/spec"
)

// administer makes cmd one that changes or shows what the servers share, whether or not any is running.
func (a *app) administer(cmd *cobra.Command, do func(ctx context.Context, service *runner.Service, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withService(cmd.Context(), 0, func(service *runner.Service, _ *slog.Logger) error { return do(cmd.Context(), service, args) })
	}
	return cmd
}

func keysCommand(app *app) *cobra.Command {
	var readOnly bool
	add := app.administer(&cobra.Command{Use: "add NAME", Short: "Make a key and print it, this once", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, service *runner.Service, args []string) error {
			secret, err := keys.Ring{Store: service.Store()}.Add(ctx, args[0], readOnly)
			if err != nil {
				return err
			}
			return app.show(map[string]string{"name": args[0], "key": secret}, secret)
		})
	add.Flags().BoolVar(&readOnly, "read-only", false, "the key can read and check, but not run, save or upload")

	list := app.administer(&cobra.Command{Use: "list", Short: "List the keys' names", Args: cobra.NoArgs},
		func(ctx context.Context, service *runner.Service, _ []string) error {
			known, err := keys.Ring{Store: service.Store()}.List(ctx)
			if err != nil {
				return err
			}
			var lines []string
			for _, key := range known {
				lines = append(lines, fmt.Sprintf("%-24s %-10s %.10s", key.Name, map[bool]string{true: "read-only", false: "read-write"}[key.ReadOnly], key.CreatedAt))
			}
			return app.show(map[string][]keys.Key{"keys": known}, linesOr(lines, "There are no keys."))
		})

	revoke := app.administer(&cobra.Command{Use: "revoke NAME", Short: "End a key at once", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, service *runner.Service, args []string) error {
			if err := (keys.Ring{Store: service.Store()}).Revoke(ctx, args[0]); err != nil {
				return err
			}
			return app.show(map[string]string{"revoked": args[0]}, "Revoked "+args[0]+".")
		})

	cmd := &cobra.Command{Use: "keys", Short: "Add, list and revoke the server's keys", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		return usagef("say add, list or revoke")
	}}
	cmd.AddCommand(add, list, revoke)
	return cmd
}

func linesOr(lines []string, none string) string {
	if len(lines) == 0 {
		return none
	}
	return strings.Join(lines, "\n")
}

func serveTrustCommand(app *app) *cobra.Command {
	var revoke bool
	cmd := app.administer(&cobra.Command{Use: "trust [DIR | DIGEST]...", Short: "Let the code of a method run on the server, with exactly these files"},
		func(ctx context.Context, service *runner.Service, args []string) error {
			var digests []string
			for _, arg := range args {
				if sum, ok := strings.CutPrefix(arg, "sha256:"); ok && spec.IsSHA256(sum) {
					digests = append(digests, arg)
					continue
				}
				method, err := app.readMethod(arg)
				if err != nil {
					return err
				}
				// A test, an each and generated code send the method without its tests.
				digests = slices.Concat(digests, runner.TreeDigests(method), runner.TreeDigests(score.WithoutTests(method)))
			}
			if err := service.SetTrust(ctx, digests, !revoke); err != nil {
				return err
			}
			trusted, err := service.Trusted(ctx)
			if err != nil {
				return err
			}
			return app.show(map[string][]string{"trusted": trusted}, linesOr(trusted, "No method's code is trusted."))
		})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	return cmd
}

func servePruneCommand(app *app) *cobra.Command {
	var days uint16
	cmd := app.administer(&cobra.Command{Use: "prune", Short: "Remove old runs, and the files that only they hold", Args: cobra.NoArgs},
		func(ctx context.Context, service *runner.Service, _ []string) error {
			pruned, err := service.Prune(ctx, time.Duration(days)*24*time.Hour)
			if err != nil {
				return err
			}
			return app.show(pruned, fmt.Sprintf("Removed runs: %d. Files: %d. Bytes: %d.", pruned.Runs, pruned.Files, pruned.Bytes))
		})
	cmd.Flags().Uint16Var(&days, "days", 30, "keep the runs that ended within so many days")
	return cmd
}
