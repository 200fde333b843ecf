package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/httpapi"
	"github.com/pipelain/pipelain-mcp/internal/httpapi/keys"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// withService opens the store that `serve` and `worker` share, for as long as use takes.
func (a *app) withService(ctx context.Context, maxRuns int, use func(*runner.Service, *slog.Logger) error) error {
	logger := slog.New(slog.NewJSONHandler(a.stderr, nil))
	service, err := runner.OpenService(ctx, runner.ServiceOptions{Env: a.env, Kinds: kinds(a.env), MaxRuns: maxRuns, Logger: logger})
	if err != nil {
		return err
	}
	return cmp.Or(use(service, logger), service.Close())
}

func workFlags(cmd *cobra.Command, options *runner.WorkOptions) {
	cmd.Flags().IntVar(&options.Slots, "concurrency", 64, "how many runs and batch items this process works on at a time")
	cmd.Flags().DurationVar(&options.Lease, "lease", 10*time.Second, "how long after this process falls silent others take over its runs")
	cmd.Flags().DurationVar(&options.Drain, "drain", 30*time.Second, "how long the steps under way may take after SIGTERM")
}

func (a *app) checkWork(options runner.WorkOptions, fewestSlots int) error {
	switch {
	case options.Slots < fewestSlots:
		return usagef("--concurrency must be at least %d", fewestSlots)
	case options.Slots == 0 && a.env.Get(settings.DatabaseURL) == "":
		return usagef("--concurrency 0 leaves the runs to workers, which need %s", settings.DatabaseURL)
	case options.Lease < time.Second || options.Drain < 0:
		return usagef("--lease must be at least 1s, and --drain cannot be negative")
	}
	return nil
}

func serveCommand(app *app) *cobra.Command {
	var work runner.WorkOptions
	var address string
	var maxRuns int
	cmd := &cobra.Command{
		Use:   "serve [DIR]",
		Short: "Serve the run API to a team",
		Long: "Serve the run API: runs, a catalog and files, kept in SQLite or, with PIPELAIN_DATABASE_URL, in PostgreSQL.\n" +
			"DIR is a conversation's folder, which then answers POST /api/run.",
		Example: "  pipelain-mcp serve keys add ada\n  pipelain-mcp serve --listen 127.0.0.1:8080",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := app.checkWork(work, 0); err != nil {
				return err
			} else if maxRuns < 1 {
				return usagef("--max-runs must be at least 1")
			}
			return app.withService(cmd.Context(), maxRuns, func(service *runner.Service, logger *slog.Logger) (err error) {
				config := httpapi.Config{Backend: service, Version: version(), Logger: logger}
				if len(args) > 0 {
					if config.Conversation, err = app.conversationIn(cmd.Context(), service, args[0]); err != nil {
						return err
					}
				}
				return serve(cmd.Context(), service, config, address, work)
			})
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	cmd.Flags().IntVar(&maxRuns, "max-runs", 10_000, "how many runs may be unfinished before a start is refused")
	workFlags(cmd, &work)
	cmd.AddCommand(keysCommand(app), serveTrustCommand(app), servePruneCommand(app))
	return cmd
}

func serve(ctx context.Context, service *runner.Service, config httpapi.Config, address string, options runner.WorkOptions) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return spec.Problemf(spec.RuntimeMisconfigured, "The server cannot listen on %s: %v.", address, err).Next("Give --listen a free HOST:PORT.")
	}
	defer listener.Close()
	if known, err := (keys.Ring{Store: service.Store()}).List(ctx); err == nil && len(known) == 0 {
		config.Logger.Warn("there is no key yet; make one with: pipelain-mcp serve keys add NAME")
	}
	parts, ctx := errgroup.WithContext(ctx)
	// Requests wait for their runs until this process's worker has drained.
	answering, stopAnswering := context.WithCancel(context.WithoutCancel(ctx))
	defer stopAnswering()
	server, err := httpapi.New(answering, config)
	if err != nil {
		return err
	}
	work := func(ctx context.Context) error {
		<-ctx.Done()
		return nil
	}
	if options.Slots > 0 {
		if work, err = service.Work(ctx, options); err != nil {
			return err
		}
	}
	parts.Go(func() error {
		defer stopAnswering()
		return work(ctx)
	})
	parts.Go(func() error { return server.Serve(listener) })
	config.Logger.Info("listening", "url", "http://"+listener.Addr().String(), "postgres", service.Store().OnPostgres())
	return parts.Wait()
}

func (a *app) readMethod(dir string) (spec.Method, error) {
	workspace, err := bundle.Terminal(a.env, ".", dir)
	if err != nil {
		return spec.Method{}, err
	}
	method, err := workspace.ReadDir("dir", dir, spec.DefaultTreeLimits())
	if err != nil {
		return spec.Method{}, err
	}
	return spec.Method{Tree: method.Tree, Dependencies: method.Dependencies}, nil
}

// conversationIn reads the conversation that a server is to answer with, as its folder is now.
func (a *app) conversationIn(ctx context.Context, service *runner.Service, dir string) (*spec.Method, error) {
	method, err := a.readMethod(dir)
	if err != nil {
		return nil, err
	}
	described, err := service.PipeIO(ctx, method, "")
	if err != nil && !errors.Is(err, spec.RequestPipeUnspecified) {
		return nil, err
	} else if err == nil && !described.IsValid {
		problem := spec.Problemf(spec.MethodInvalid, "The conversation in %s is invalid.", dir)
		problem.Errors = described.Errors
		return nil, problem
	} else if err != nil || described.Contracts[described.PipeRef].Inputs["session_id"].ConceptRef == "" {
		return nil, spec.Problemf(spec.RequestInvalid, "%s is not a conversation: it has no agents.yaml or manifest.", dir).
			Next("Leave out DIR. Other methods are saved to the server, or sent with each run.")
	}
	return &method, nil
}

func workerCommand(app *app) *cobra.Command {
	var options runner.WorkOptions
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Carry out the runs of the servers that share PIPELAIN_DATABASE_URL",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := app.checkWork(options, 1); err != nil {
				return err
			} else if app.env.Get(settings.DatabaseURL) == "" {
				return settings.Invalid(settings.DatabaseURL, "A worker shares PostgreSQL with its servers, and %s is not set.", settings.DatabaseURL).
					Next("Set it as for `pipelain-mcp serve`. On SQLite, `serve` carries out its runs itself.")
			}
			return app.withService(cmd.Context(), 0, func(service *runner.Service, _ *slog.Logger) error {
				work, err := service.Work(cmd.Context(), options)
				if err != nil {
					return err
				}
				return work(cmd.Context())
			})
		},
	}
	workFlags(cmd, &options)
	return cmd
}
