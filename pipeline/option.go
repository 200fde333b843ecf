package pipeline

import (
	"slices"
	"sync"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/skills"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// An Option sets something for a pipeline, a run or a step. The innermost one of
// its kind holds, except that every [WithEvents] does.
type Option func(*config)

type config struct {
	model     llm.Model
	strategy  Strategy
	fallbacks []llm.Model
	settings  llm.Settings
	rounds    int
	sources   []tools.Source
	skills    []skills.Skill
	streaming bool
	debug     bool
	handlers  []event.Handler
}

func (c config) with(options []Option) config {
	for _, option := range options {
		option(&c)
	}
	return c
}

// WithModel sets the model. Package models makes the one that the user's settings name.
func WithModel(model llm.Model) Option { return func(c *config) { c.model = model } }

// A Strategy is how a fallback model takes over a step.
type Strategy int

// The strategies.
const (
	// Continue hands over the conversation so far, so no tool is called again.
	Continue Strategy = iota
	// Restart begins again from the prompt.
	Restart
)

// WithFallback names models to try in turn when a model fails, runs out of
// rounds or gives no answer that fits. Each gets a fresh count of rounds.
func WithFallback(strategy Strategy, models ...llm.Model) Option {
	return func(c *config) { c.strategy, c.fallbacks = strategy, models }
}

// WithSettings sets sampling, reasoning and the reply's length. Without it they are the provider's defaults.
func WithSettings(settings llm.Settings) Option { return func(c *config) { c.settings = settings } }

// WithRounds bounds the model calls of an [AI] step. The default is [tools.DefaultRounds].
func WithRounds(limit int) Option { return func(c *config) { c.rounds = limit } }

// WithTools offers tools. The sources are opened for each [AI] step, and released when it ends.
func WithTools(sources ...tools.Source) Option { return func(c *config) { c.sources = sources } }

// WithSkills offers skills, which the model loads when it needs them.
func WithSkills(offered ...skills.Skill) Option { return func(c *config) { c.skills = offered } }

// WithStreaming emits replies as they arrive, as [event.Token]. An [event.Reply] ends each.
func WithStreaming() Option { return func(c *config) { c.streaming = true } }

// WithDebug makes an [AI] step call no model. It writes its prompt to
// .pipelain/TIME-RUN/TITLE.md, and returns sample data. PIPELAIN_FLAGS_DEBUG=true
// does that for every step.
func WithDebug() Option { return func(c *config) { c.debug = true } }

// WithEvents adds a handler, such as [event.Console] or [event.Slog]. It is given one event at a time.
func WithEvents(handler event.Handler) Option {
	var mu sync.Mutex
	return func(c *config) {
		c.handlers = append(slices.Clip(c.handlers), func(e event.Event) {
			mu.Lock()
			defer mu.Unlock()
			handler.Emit(e)
		})
	}
}
