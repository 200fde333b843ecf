package layers

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/models"
)

// Providers maps a provider's name to what makes its layer or hook.
type Providers[T any] map[string]func(Spec) (T, error)

// A Registry gives meaning to the providers that a manifest names. One that it
// does not list is [Offline], or else a provider of models. The zero Registry
// serves offline manifests.
type Registry struct {
	Translators Providers[Translator]
	Brains      Providers[Brain]
	Validators  Providers[Validator]
	Hooks       Providers[Observer]

	// Drivers are the APIs that the program links, such as openai.Driver, which
	// serves Ollama too. Keys and addresses come from the user's settings, as in [models.Named].
	Drivers []llm.Driver
	// Model, if set, supplies the models in place of Drivers.
	Model func(Spec) (llm.Model, error)
}

// Open makes the pipeline that the manifest at path declares.
func Open(path string, registry Registry) (*Pipeline, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	manifest, err := ParseManifest(path, data)
	if err != nil {
		return nil, err
	}
	return registry.Build(manifest)
}

// Build makes a manifest's pipeline. The error lists every provider that failed, with its place.
func (r Registry) Build(m *Manifest) (*Pipeline, error) {
	b := &builder{Registry: r}
	p := New(
		build(b, m.Translation, r.Translators, offlineTranslator, ModelTranslator),
		build(b, m.Brain, r.Brains, offlineBrain, ModelBrain),
		build(b, m.Validation, r.Validators, offlineValidator, ModelValidator),
	)
	for _, s := range m.Hooks {
		if run := build(b, s, r.Hooks, offlineObserver, modelObserver); run != nil {
			b.fail(s, p.AddHook(Hook{Name: strings.TrimPrefix(s.Name, "hook:"), Point: s.Point, Direction: s.Direction, Run: run}))
		}
	}
	if len(b.faults) > 0 {
		return nil, b.faults
	}
	return p, nil
}

type builder struct {
	Registry
	faults yamlfile.Faults
}

func (b *builder) fail(s Spec, err error) {
	if err != nil {
		message := fmt.Sprintf("The provider %q cannot serve %s: %s.", s.Provider, s.Name, strings.TrimSuffix(err.Error(), "."))
		b.faults = append(b.faults, yamlfile.Fault{Place: s.place, Message: message})
	}
}

func build[T Translator | Brain | Validator | Observer](b *builder, s Spec, own Providers[T], offline func(Spec) T, online func(llm.Model, Spec) T) T {
	if factory := own[s.Provider]; factory != nil {
		made, err := factory(s)
		if err == nil && made == nil {
			err = errors.New("it made nothing")
		}
		b.fail(s, err)
		return made
	}
	if s.Provider == Offline || s.Provider == "" {
		return offline(s)
	}
	model, err := b.model(s)
	b.fail(s, err)
	return online(model, s)
}

// userDefault is the provider that stands for whichever the user has set up.
const userDefault = "default"

// ModelName names the spec's model as [models.Named] takes it. Under the provider
// "default", that is the model as written, such as "@default-small", or "".
func (s Spec) ModelName() string {
	if s.Provider == userDefault {
		return s.Model
	}
	return s.Provider + "/" + s.Model
}

func (r Registry) model(s Spec) (llm.Model, error) {
	switch {
	case s.Model == "" && s.Provider != userDefault:
		if near := nearest.Name(s.Provider, []string{userDefault, Offline}); near != "" {
			return nil, fmt.Errorf("there is none of that name. Write %q if you meant that", near)
		}
		return nil, fmt.Errorf("it is not registered in Go, and names no model. Add a model, or use the provider %s or %s", userDefault, Offline)
	case s.Provider == userDefault && s.Endpoint != "":
		return nil, errors.New("its address comes from the user's settings. Remove the endpoint, or name the server's provider")
	case r.Model != nil:
		return r.Model(s)
	case s.Endpoint == "":
		return models.Named(s.ModelName(), r.Drivers...)
	}
	api := "openai"
	if s.Provider == "anthropic" || s.Provider == "gemini" {
		api = s.Provider
	}
	i := slices.IndexFunc(r.Drivers, func(driver llm.Driver) bool { return driver.API == api })
	if i < 0 {
		return nil, fmt.Errorf("the program must import pipeline/llm/%s and put %[1]s.Driver in Registry.Drivers", api)
	}
	return llm.Policy{}.Wrap(r.Drivers[i].New(llm.Config{Name: s.Provider, Model: s.Model, URL: s.Endpoint})), nil
}
