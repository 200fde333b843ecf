package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/login"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A diagnosis is what is in force for one part of the set-up.
type diagnosis struct {
	Name string `json:"name"`
	// State is "ok", "missing" for what only some methods need, or "broken".
	State    string `json:"state"`
	Detail   string `json:"detail"`
	NextStep string `json:"next_step,omitempty"`
}

const (
	stateOK      = "ok"
	stateMissing = "missing"
	stateBroken  = "broken"
)

func healthy(name, format string, args ...any) diagnosis {
	return diagnosis{Name: name, State: stateOK, Detail: fmt.Sprintf(format, args...)}
}

func ailing(name, state string, err error) diagnosis {
	problem := spec.AsProblem(err)
	return diagnosis{name, state, problem.Detail, problem.NextStep.Detail}
}

func doctorCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Show the runner, key, workspace and models in force, and what is missing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			checks := append([]diagnosis{app.diagnoseRunner(ctx), app.diagnoseKey(ctx), app.diagnoseWorkspace(), app.diagnoseHome(ctx)}, app.diagnoseModels(ctx)...)
			var lines []string
			var outcome error
			for _, check := range checks {
				lines = append(lines, fmt.Sprintf("%-8s %-12s %s", check.State, check.Name, check.Detail))
				if check.NextStep != "" {
					lines = append(lines, fmt.Sprintf("%22s%s", "", check.NextStep))
				}
				if check.State == stateBroken {
					outcome = exitFailed
				}
			}
			return cmp.Or(app.show(struct {
				Checks []diagnosis `json:"checks"`
			}{checks}, strings.Join(lines, "\n")), outcome)
		},
	}
}

func (a *app) diagnoseRunner(ctx context.Context) diagnosis {
	const name = "runner"
	runner, err := a.router.Choose(ctx, spec.Subject{})
	if err != nil {
		return ailing(name, stateBroken, err)
	}
	identity, why := runner.Identity(), ""
	if a.env.Get(settings.Runner) != "" {
		why = ", as " + settings.Runner + " says"
	}
	if identity.Name == spec.Hosted {
		return healthy(name, "hosted, at %s%s", identity.Host, why)
	}
	return healthy(name, "local%s", why)
}

func (a *app) diagnoseKey(ctx context.Context) diagnosis {
	const name = "Pipelex key"
	hosted, err := keystore.In(a.env).Pipelex(ctx)
	if err != nil {
		return ailing(name, stateBroken, err)
	}
	if hosted.Key == "" {
		return diagnosis{name, stateMissing, cmp.Or(hosted.KeySource, "none"), "The local runner needs none. For the hosted one, run `pipelain-mcp login`."}
	}
	origin, err := apiclient.ParseOrigin(hosted.BaseURL)
	if err != nil {
		return ailing(name, stateBroken, err)
	}
	found := healthy(name, "from %s, for %s", hosted.KeySource, origin)
	if strings.EqualFold(a.env.Get(settings.Runner), string(spec.Local)) {
		return found
	}
	switch verdict := login.KeyCheck(checkKey).Judge(ctx, hosted.BaseURL, hosted.Key); {
	case verdict.Refusal != "":
		found.State, found.Detail, found.NextStep = stateBroken, found.Detail+", which refuses it", "Replace it, or run `pipelain-mcp login`."
	case verdict.Email != "":
		found.Detail += ", as " + verdict.Email
	default:
		found.Detail += ". It could not be checked: " + verdict.Doubt
	}
	return found
}

func (a *app) diagnoseWorkspace() diagnosis {
	const name = "workspace"
	workingDir, _ := os.Getwd()
	workspace, err := bundle.Choose(a.env, bundle.Hints{WorkingDir: workingDir})
	if err != nil {
		return ailing(name, stateMissing, err)
	}
	return healthy(name, "%s, from %s", workspace.Root(), workspace.Source())
}

func (a *app) diagnoseHome(ctx context.Context) diagnosis {
	const name = "data folder"
	home, err := a.env.Home()
	if err != nil {
		return ailing(name, stateBroken, err)
	}
	switch info, err := os.Stat(home); {
	case os.IsNotExist(err):
		return healthy(name, "%s, once something is stored", home)
	case err != nil || !info.IsDir():
		return diagnosis{name, stateBroken, home + " is not a folder that can be used.", "Set " + settings.Home + " to one."}
	}
	index := store.New(home)
	defer index.Close()
	if err := index.Check(ctx); err != nil {
		return ailing(name, stateBroken, err)
	}
	return healthy(name, "%s", home)
}

// diagnoseModels says what the local runner would call by default. It calls none of them.
func (a *app) diagnoseModels(ctx context.Context) []diagnosis {
	models, err := deck.Load(a.env)
	if err != nil {
		return []diagnosis{ailing("models", stateBroken, err)}
	}
	keys := keystore.In(a.env)
	choice := models.Choose(keys.Providers(), "")
	diagnose := func(name string, category spec.ModelCategory) diagnosis {
		route, err := choice.Resolve(deck.Ref{Category: category})
		if err != nil {
			return ailing(name, stateMissing, err)
		}
		target, key := route.Targets[0], "no key"
		if _, err := models.Key(ctx, target.Endpoint, keys.Provider); err != nil {
			return ailing(name, stateBroken, err)
		}
		if target.Saved {
			key = "the key that login saved"
		} else if target.KeyVariable != "" {
			key = "the key in " + target.KeyVariable
		}
		return healthy(name, "%s, with %s", target, key)
	}
	return []diagnosis{diagnose("model", spec.CategoryLLM), diagnose("image model", spec.CategoryImgGen), diagnose("search", spec.CategorySearch)}
}
