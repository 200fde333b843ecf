package run_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/run"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A host is a scripted [kind.Host] that keeps what it is told.
type host struct {
	kind.Host // for what MTHDS methods never ask of it

	dry, trusted bool
	// model answers if it is set, and otherwise reply does; a nil reply echoes the prompt.
	model  llm.Model
	reply  func(prompt string) string
	draw   llm.ImageGeneratorFunc
	search search.Func
	// unserved names a model that has no route.
	unserved string

	mu       sync.Mutex
	files    map[string]kind.File
	routes   []deck.Ref
	requests []llm.Request
	steps    map[string]spec.Step
	tasks    []json.RawMessage
	expected []int
}

func (h *host) note(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *host) DryRun() bool { return h.dry }

func (h *host) Route(ref deck.Ref) (deck.Route, error) {
	h.note(func() { h.routes = append(h.routes, ref) })
	if h.dry || ref.Name != "" && ref.Name == h.unserved {
		return deck.Route{}, spec.Problemf(spec.ModelUnavailable, "No provider serves %s.", ref.Name)
	}
	return deck.Route{Settings: llm.Settings{Temperature: new(1.0), MaxTokens: 99}, Quality: "low"}, nil
}

func (h *host) Model(kind.Site, deck.Route) llm.Model {
	if h.model != nil {
		return h.model
	}
	return llm.ModelFunc(func(ctx context.Context, request llm.Request) (*llm.Response, error) {
		h.note(func() { h.requests = append(h.requests, request) })
		text := request.Messages[len(request.Messages)-1].Text()
		if h.reply != nil {
			text = h.reply(text)
		}
		return &llm.Response{Message: llm.Assistant(text), Stop: llm.StopEnd}, ctx.Err()
	})
}

func (h *host) Images(kind.Site, deck.Route) llm.ImageGenerator { return h.draw }
func (h *host) Searcher(kind.Site, deck.Route) search.Searcher  { return h.search }

func (h *host) ExpectCalls(count int) error {
	h.note(func() { h.expected = append(h.expected, count) })
	return nil
}

func (h *host) ReadFile(_ context.Context, url string) (*kind.File, error) {
	if dataurl.Is(url) {
		data, mediaType, err := dataurl.Decode(url)
		return &kind.File{MediaType: mediaType, Data: data}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	file, found := h.files[url]
	if !found {
		return nil, spec.Problemf(spec.InputReferenceNotFound, "There is no file %s.", url)
	}
	return &file, nil
}

func (h *host) WriteFile(_ context.Context, file kind.File) (uri string, _ error) {
	h.note(func() {
		if h.files == nil {
			h.files = map[string]kind.File{}
		}
		uri = spec.StorageScheme + spec.NewFile("", file.Data).SHA256[:8]
		h.files[uri] = file
	})
	return uri, nil
}

func (h *host) Report(step spec.Step) {
	h.note(func() {
		if h.steps == nil {
			h.steps = map[string]spec.Step{}
		}
		h.steps[step.Path] = step
	})
}

func (h *host) CheckTrust() error {
	if !h.trusted {
		return spec.Problemf(spec.SecurityCodeUntrusted, "The code is not trusted.")
	}
	return nil
}

// prompts returns the first message of each request, sorted.
func (h *host) prompts() []string {
	var prompts []string
	for _, request := range h.requests {
		prompts = append(prompts, request.Messages[0].Text())
	}
	slices.Sort(prompts)
	return prompts
}

// execute plans and runs the main pipe. A failed run's problem is the error.
func (h *host) execute(ctx context.Context, library *ir.Library, inputs string) (*kind.Result, error) {
	program := run.New(library)
	plan, err := program.Plan(ctx, h, "", json.RawMessage(inputs))
	if err != nil {
		return nil, err
	}
	outcome, err := flow.Memory{}.Run(ctx, func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		h.note(func() { h.tasks = append(h.tasks, task) })
		return program.Run(f, h, task)
	}, plan.Task)
	if err != nil {
		return nil, err
	}
	if outcome.Failed {
		problem := new(spec.Problem)
		if err := json.Unmarshal(outcome.Value, problem); err != nil {
			return nil, err
		}
		return nil, problem
	}
	result, err := kind.DecodeResult(outcome.Value)
	return &result, err
}

func (h *host) run(t testing.TB, library *ir.Library, inputs string) *kind.Result {
	t.Helper()
	result, err := h.execute(t.Context(), library, inputs)
	require.NoError(t, err)
	return result
}

func (h *host) fail(t testing.TB, library *ir.Library, inputs string, code spec.Code) spec.Problem {
	t.Helper()
	_, err := h.execute(t.Context(), library, inputs)
	require.ErrorIs(t, err, code)
	return *spec.AsProblem(err)
}

// assertOutput also compares the order of fields and the kind of numbers.
func assertOutput(t testing.TB, want string, result *kind.Result) {
	t.Helper()
	assert.Equal(t, want, string(result.MainStuff))
}

func replying(replies ...string) *host {
	return &host{reply: func(string) string {
		reply := replies[0]
		if len(replies) > 1 {
			replies = replies[1:]
		}
		return reply
	}}
}

const preamble = `domain = "demo"
main_pipe = "main"
[concept.Line]
description = "A line of an order"
structure = { sku = "The stock code", price = { type = "number", description = "The unit price" } }
[concept.Order]
description = "An order"
[concept.Order.structure]
note = { type = "text", description = "A note" }
lines = { type = "list", item_type = "concept", item_concept_ref = "Line", description = "Its lines" }
`

// pipe writes a pipe's table. Inputs is the inside of an inline table.
func pipe(code, typ, inputs, output string, keys ...string) string {
	return fmt.Sprintf("[pipe.%s]\ntype = %q\ndescription = 'A pipe'\ninputs = { %s }\noutput = %q\n%s\n", code, typ, inputs, output, strings.Join(keys, "\n"))
}

func bundle(tables ...string) spec.File {
	return spec.NewFile("demo.mthds", []byte(preamble+strings.Join(tables, "\n")))
}

func load(t testing.TB, files ...spec.File) *ir.Library {
	t.Helper()
	loaded := check.Load(spec.Method{Tree: spec.NewTree(files...)}, check.Options{})
	require.Empty(t, loaded.Errors)
	return loaded.Library
}

func method(t testing.TB, tables ...string) *ir.Library {
	t.Helper()
	return load(t, bundle(tables...))
}
