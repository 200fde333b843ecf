package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A stack is the [speaker] of a manifest.
type stack struct {
	manifest *layers.Manifest
	file     string
	trust    trust.Store
	// online are the layers and hooks that name a model.
	online []layers.Spec
	// order holds the trace's name for each child of the entry pipe.
	order []string
}

func (s *stack) prepare(ctx context.Context, host kind.Host) (calls int, _ error) {
	for _, layer := range s.online {
		if layer.Native {
			continue
		}
		ref, err := s.ref(ctx, host, layer)
		if err == nil {
			_, err = host.Route(ref)
		}
		if err != nil {
			problem := *spec.AsProblem(err)
			return 0, problem.At(spec.Location{File: s.file, Line: layer.Line})
		}
		if layer.Name == s.manifest.Translation.Name || layer.Name == s.manifest.Brain.Name {
			calls++
		}
	}
	return calls, nil
}

// ref returns a layer's model. An endpoint that the user's own settings do not
// name is called with no key, and only if it is public or trusted.
func (s *stack) ref(ctx context.Context, host kind.Host, layer layers.Spec) (deck.Ref, error) {
	ref, user := languageModel(layer.ModelName()), host.(kind.FolderHost).Workplace().Models
	// Ollama needs no key, so it needs no setting up either.
	if user.Override != "" || layer.Endpoint == "" && layer.Provider != "ollama" {
		return ref, nil
	}
	endpoint, _, err := deck.Locate(layer.Provider, layer.Endpoint)
	if err != nil {
		return ref, spec.Problemf(spec.ClientNotConfigured, "The endpoint of %s %v.", layer.Name, err).Next("Write the server's base address.")
	}
	usersOwn := user.Deck.Uses(endpoint)
	if _, err := user.Resolve(ref); err == nil && (usersOwn || layer.Endpoint == "") {
		return ref, nil
	}
	ref.Own = &deck.Target{Endpoint: endpoint, Model: layer.Model, Access: &deck.Access{}}
	if usersOwn {
		return ref, nil
	}
	ref.Own.Access.Transport = netguard.Client(netguard.Options{Trusted: s.trust.Host}).Transport
	return ref, s.trust.CheckURL(ctx, endpoint.URL)
}

type layersOutput struct {
	common
	Action         layers.Action   `json:"action"`
	ActionRequired bool            `json:"action_required"`
	Tool           string          `json:"tool_name,omitempty"`
	Params         json.RawMessage `json:"tool_params,omitempty"`
	Status         layers.Status   `json:"status"`
	Flagged        bool            `json:"flagged"`
	Trace          *layers.Trace   `json:"trace"`
}

func (s *stack) answer(r *run, history []mesh.Turn) (any, *mesh.Turn, error) {
	pipeline, err := s.build(r)
	if err != nil {
		return nil, nil, err
	}
	trace, err := pipeline.Run(r.ctx, layers.Input{Text: r.Text, Session: r.Session, History: mesh.Messages(history), ToolResults: r.ToolResults})
	if err != nil {
		return nil, nil, unquoted(err)
	}
	trace.Input.History = nil
	final := trace.Final
	output := layersOutput{
		common: common{final.Text, r.Session, len(history)},
		Action: final.Action, ActionRequired: final.ActionRequired, Status: trace.Status, Flagged: final.Flagged, Trace: trace,
	}
	if final.ActionRequired {
		// The turn is not over: the same message comes again, with the tool's result.
		output.Tool, output.Params = trace.Brain.Tool, trace.Brain.Params
		return output, nil, nil
	}
	// The brain is shown its own side of the conversation, in the language that it works in.
	return output, &mesh.Turn{Message: trace.Text(), Reply: cmp.Or(trace.Brain.Reply, final.Text)}, nil
}

// unquoted takes out of an error the reply that it may quote, which no validator has passed.
func unquoted(err error) error {
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Reply != "" {
		return &llm.Error{Kind: failure.Kind, Model: failure.Model, Attempts: failure.Attempts, Message: "its reply cannot be used, so nothing was released; the run's log shows the reply"}
	}
	return err
}

// build returns the pipeline, with its model calls as steps and its layers reported.
func (s *stack) build(r *run) (*layers.Pipeline, error) {
	manifest := *s.manifest
	if r.host.DryRun() {
		manifest.Hooks = slices.Clone(manifest.Hooks)
		for _, layer := range []*layers.Spec{&manifest.Translation, &manifest.Brain, &manifest.Validation} {
			layer.Provider = layers.Offline
		}
		for i := range manifest.Hooks {
			manifest.Hooks[i].Provider = layers.Offline
		}
	}
	var current spec.Invocation
	pipeline, err := layers.Registry{Model: func(layer layers.Spec) (llm.Model, error) {
		ref, _ := s.ref(r.ctx, r.host, layer) // Plan has refused what cannot work, and the guard holds either way
		return r.recorded(layer.Name, r.model(ref, func() kind.Site { return siteOf(current) })), nil
	}}.Build(&manifest)
	if err != nil {
		return nil, err
	}
	passes := map[string]int{}
	pipeline.OnEvent = func(e event.Event) {
		if e.Kind == event.StepEnd {
			r.end(current, nil, unquoted(e.Err))
			return
		}
		i := slices.Index(s.order, e.Step)
		path := r.description.Entry + "/" + r.description.Pipes[0].Children[i].Segment
		if passes[e.Step]++; passes[e.Step] > 1 {
			path += fmt.Sprint("/pass_", passes[e.Step])
		}
		current = r.begin(path, r.description.Pipes[i+1])
	}
	return pipeline, nil
}
