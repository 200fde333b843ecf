package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/ownenv"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A team is the [speaker] of an agents.yaml.
type team struct {
	source
	name string
	// router names the model that routes.
	router  string
	agents  []agent
	tools   []droptool.Spec
	servers []server
	// variables are those of the folder's .env, and unset says what is wrong with it or missing from it.
	variables *ownenv.Variables
	unset     []error
}

// An agent has no Model or Tools until it is to answer.
type agent struct {
	mesh.Agent
	model   string
	tools   []droptool.Spec
	servers []server
}

func (a agent) runsCode() bool { return len(a.tools)+len(a.servers) > 0 }

// undecided stands in for the routing model where none may be called.
var undecided = llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
	return nil, errors.New("a dry run asks no model to route")
})

func (t *team) mesh(router llm.Model) (*mesh.Mesh, error) {
	agents := make([]mesh.Agent, len(t.agents))
	for i, a := range t.agents {
		agents[i] = a.Agent
	}
	return mesh.New(mesh.Config{Model: router}, agents...)
}

func (t *team) prepare(_ context.Context, host kind.Host) (calls int, err error) {
	if len(t.agents) > 1 {
		_, err = host.Route(languageModel(t.router))
	}
	for _, a := range t.agents {
		if err == nil {
			_, err = host.Route(languageModel(a.model))
		}
	}
	if err == nil && slices.ContainsFunc(t.agents, agent.runsCode) {
		err = cmp.Or(cmp.Or(t.unset...), host.CheckTrust())
	}
	return 1, err
}

type agentsOutput struct {
	common
	Agent  string   `json:"agent"`
	Reason string   `json:"routing_reason"`
	Tools  []string `json:"tools_used"`
	Trace  struct {
		Route     mesh.Route `json:"route"`
		ToolCalls []toolCall `json:"tool_calls"`
		Rounds    int        `json:"rounds"`
	} `json:"trace"`
}

// A toolCall has the start of its arguments and of its result.
type toolCall struct {
	Tool      string `json:"tool_name"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
	Failed    bool   `json:"failed,omitempty"`
}

func (t *team) answer(r *run, history []mesh.Turn) (any, *mesh.Turn, error) {
	route, err := t.route(r, history)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(t.agents, func(a agent) bool { return a.Name == route.Agent })
	at := r.begin(r.description.Entry+"/"+r.description.Pipes[0].Children[i].Segment, r.description.Pipes[i+1])
	result, err := t.ask(r, t.agents[i], at, history)
	if err != nil {
		r.end(at, nil, err)
		return nil, nil, err
	}
	text, _ := json.Marshal(map[string]string{"text": result.Text()}) // a string always has a JSON form
	r.end(at, text, nil)

	output := agentsOutput{common: common{result.Text(), r.Session, len(history)}, Agent: route.Agent, Reason: route.Reason, Tools: append([]string{}, result.Used...)}
	output.Trace.Route, output.Trace.ToolCalls, output.Trace.Rounds = route, toolCalls(result.Messages), result.Rounds
	return output, &mesh.Turn{Message: r.Text, Agent: route.Agent, Reply: result.Text()}, nil
}

func (t *team) route(r *run, history []mesh.Turn) (mesh.Route, error) {
	var model llm.Model = undecided
	if !r.host.DryRun() {
		model = r.recorded("route", r.model(languageModel(t.router), func() kind.Site { return kind.Site{Path: r.description.Entry, PipeCode: entryCode} }))
	}
	router, err := t.mesh(model)
	if err != nil {
		return mesh.Route{}, err
	}
	return router.Route(r.ctx, history, r.Text)
}

func (t *team) ask(r *run, a agent, at spec.Invocation, history []mesh.Turn) (*tools.Result, error) {
	if r.host.DryRun() {
		return &tools.Result{Response: &llm.Response{Message: llm.Assistant("A sample reply from the agent " + a.Name + ".")}}, nil
	}
	if a.runsCode() {
		// Either may have changed since the run was planned.
		if err := cmp.Or(cmp.Or(t.unset...), r.host.CheckTrust()); err != nil {
			return nil, err
		}
	}
	shed := &droptool.Shed{Env: t.env, Tree: t.tree, Specs: t.tools, Owner: r.scope}
	shed.Variables = func(tool droptool.Spec) []string { return t.variables.Environ(t.tree, tool) }
	defer shed.Close()
	for _, tool := range a.tools {
		a.Tools = append(a.Tools, redacted{shed.Tool(tool), t.variables})
	}
	for _, s := range a.servers {
		s.shed = shed
		a.Tools = append(a.Tools, redacted{s, t.variables})
	}
	a.Model = r.model(languageModel(a.model), func() kind.Site { return siteOf(at) })
	result, err := a.AnswerIn(r.flow, history, r.Text+layers.ResultsText(r.ToolResults))
	if errors.Is(err, tools.ErrRounds) {
		err = spec.Problemf(spec.ModelNoResult, "The agent %s was still calling tools after %d rounds.", a.Name, result.Rounds).With("agent", a.Name).
			Next("Raise its max_rounds, or say in its prompt when to stop.")
	}
	return result, err
}

func toolCalls(messages []llm.Message) []toolCall {
	calls := []toolCall{}
	for i, m := range messages {
		// The loop answers the calls of a message in the next one, in order.
		for k, call := range m.ToolCalls() {
			result := messages[i+1].Parts[k].ToolResult
			calls = append(calls, toolCall{call.Name, fmt.Sprintf("%.500s", call.Arguments), fmt.Sprintf("%.500s", result.Content), result.Failed})
		}
	}
	return calls
}
