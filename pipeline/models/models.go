// Package models makes the models and the search service that the user's
// settings name, by the same rules as pipelain-mcp itself: the PIPELAIN_*
// variables, each provider's own key variable, and models.toml. A .env file in
// the working directory outranks the process's variables.
//
// A program passes the drivers that it is willing to link:
//
//	model, err := models.Default(openai.Driver, anthropic.Driver)
package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/dotenv"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
)

// Default returns the user's default model. It retries, knows its price and
// makes at most 16 calls at a time, so a program should keep and share it.
func Default(drivers ...llm.Driver) (llm.Model, error) { return Named("", drivers...) }

// Named is [Default] for a model such as "claude-sonnet-5-5" or "ollama/qwen3",
// an alias such as "@default-small", a preset, or a name from models.toml.
func Named(name string, drivers ...llm.Driver) (llm.Model, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	driver := func(e deck.Endpoint) int {
		return slices.IndexFunc(drivers, func(driver llm.Driver) bool { return driver.API == string(e.API) })
	}
	choice, ref := d.Choose(nil, name), deck.Ref{Category: "llm", Name: name}
	route, err := choice.Resolve(ref)
	if err != nil {
		// Keys for providers that the program cannot call make no choice doubtful.
		choice.Ready = slices.DeleteFunc(choice.Ready, func(e deck.Endpoint) bool { return driver(e) < 0 })
		var still error
		if route, still = choice.Resolve(ref); still != nil {
			return nil, explain(err)
		}
	}
	policy := llm.Policy{Window: llm.NewWindow(llm.DefaultWindow)}
	var chain []llm.Model
	for _, target := range route.Targets {
		i := driver(target.Endpoint)
		if i < 0 {
			return nil, fmt.Errorf("the settings choose %s, for which the program must import pipeline/llm/%s and pass %[2]s.Driver", target, target.API)
		}
		key, err := d.Key(context.Background(), target.Endpoint, nil)
		if err != nil {
			return nil, explain(err)
		}
		chain = append(chain, policy.Wrap(llm.Priced(drivers[i].New(target.Config(key)), target.Price)))
	}
	model := llm.Fallback(chain[0], chain[1:]...)
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		request.Settings.Temperature = cmp.Or(request.Settings.Temperature, route.Settings.Temperature)
		if request.Settings.ReasoningBudget == 0 {
			request.Settings.Effort = cmp.Or(request.Settings.Effort, route.Settings.Effort)
		}
		return model.Generate(ctx, request)
	}), nil
}

// Searcher returns the search service that EXA_API_KEY, LINKUP_API_KEY, SEARXNG_URL or models.toml sets up.
func Searcher() (search.Searcher, error) {
	d, err := load()
	if err != nil {
		return nil, err
	}
	route, err := d.Choose(nil, "").Resolve(deck.Ref{Category: "search"})
	if err != nil {
		return nil, explain(err)
	}
	var chain []search.Searcher
	for _, target := range route.Targets {
		key, err := d.Key(context.Background(), target.Endpoint, nil)
		if err != nil {
			return nil, explain(err)
		}
		searcher, ok := target.Searcher(target.Config(key))
		if !ok {
			return nil, fmt.Errorf("%s is not a search service", target)
		}
		chain = append(chain, searcher)
	}
	return search.Chain(llm.Policy{}, chain...), nil
}

func load() (*deck.Deck, error) {
	file, err := dotenv.Read()
	if err != nil {
		return nil, err
	}
	env := settings.FromProcess()
	// The process's key was set up for the process's address, so it does not follow the file to another.
	differs := func(name string) bool { return file.Getenv(name) != strings.TrimSpace(os.Getenv(name)) }
	if differs(settings.APIURL) || env.Get(settings.Provider) != "" && differs(settings.Provider) {
		env = env.With(settings.APIKey+"=", settings.APIURL+"=")
	}
	for _, provider := range deck.Providers() {
		if differs(provider.URLVariable) {
			env = env.With(provider.KeyVariable + "=")
		}
	}
	for name, value := range file {
		// A models.toml of the file's choosing could send any of the process's variables anywhere.
		if strings.TrimSpace(value) != "" && !slices.Contains([]string{settings.Home, "HOME", "USERPROFILE"}, strings.ToUpper(name)) {
			env = env.With(name + "=" + value)
		}
	}
	d, err := deck.Load(env)
	if err != nil {
		return nil, explain(err)
	}
	return d, nil
}

// explain words a refusal for a program, which has no keyring and no dry run.
func explain(err error) error {
	problem := deck.Problem(err)
	next := strings.TrimSuffix(problem.NextStep.Detail, " A dry run needs none.")
	if before, login, found := strings.Cut(next, ", or run `pipelain-mcp login"); found {
		_, after, _ := strings.Cut(login, "`")
		next = before + after
	}
	return errors.New(strings.TrimSpace(problem.Detail + " " + next))
}
