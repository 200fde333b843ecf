package folder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A seat is where in a run a conversation takes place.
type seat struct {
	Step string `json:"step"`
	// Path is the invocation's. Dir is the step's or sub-step's folder, and Output its folder below output/.
	Path   string `json:"path"`
	Dir    string `json:"dir"`
	Output string `json:"output"`
	// Depth counts the tasks that it is inside.
	Depth int `json:"depth,omitempty"`
	Limit tab `json:"limit"`
}

// A talk is one conversation with a model that has tools: a visit to a step, or a task.
type talk struct {
	*program
	seat
	current *step
	flow    *allowance
	host    kind.FolderHost
	desk    *desk
	model   llm.Model

	// state is the run's in a step. In a task it holds only what the task wrote, and saveState is nil.
	state     *state
	saveState func() error
	// context is what the step was told of the state, until that is logged.
	context string

	// prepared is the result of the call that [talk.handle] is about to record.
	prepared func() (string, error)
	// children counts its tool calls and tasks, and slugs holds the tasks' folders.
	children int
	slugs    map[string]bool
}

func (p *program) newTalk(f flow.Flow, host kind.FolderHost, d *desk, at seat) (*talk, error) {
	t := &talk{program: p, seat: at, current: p.step(at.Step), flow: &allowance{Flow: f, limit: at.Limit}, host: host, desk: d, state: new(state), slugs: map[string]bool{}}
	route, err := p.route(host, t.current)
	if err := cmp.Or(p.unreadable, err); err != nil {
		return nil, spec.AsProblem(err)
	}
	t.model = t.flow.charged(host.Model(t.site(), route))
	return t, nil
}

func (t *talk) site() kind.Site { return kind.Site{Path: t.Path, PipeCode: t.Step} }

// converse lets the model work until it answers.
func (t *talk) converse(system, cue string, routes bool) (*tools.Result, error) {
	worked := false
	loop := tools.Loop{
		Name: t.Step, Model: t.model, Tools: t.offered(), MaxRounds: t.current.maxCalls, OnEvent: t.log,
		Handle: func(calls []*tools.Call) error {
			worked = true
			return t.handle(calls)
		},
	}
	loop.Check = func(reply *llm.Response) error {
		switch next := chosen(reply.Text()); {
		case routes && !slices.Contains(t.current.canGoto, next):
			return fmt.Errorf(`it must hold {"next": "<step-id>"} with one of %s, not %q`, strings.Join(t.current.canGoto, ", "), next)
		case !worked && strings.TrimSpace(reply.Text()) == "":
			return errors.New("it is empty")
		}
		return nil
	}
	result, err := loop.RunIn(t.flow, llm.Request{System: system, Messages: []llm.Message{llm.User(cue)}})
	return result, t.explain(err)
}

// explain returns the problem with which a conversation ended, or else the error that cut it short.
func (t *talk) explain(err error) error {
	reached := func(key, format string, limit any) error {
		return spec.Problemf(spec.RunCapReached, "The work of %s stopped at its limit of "+format+".", t.Dir, limit).With("limit", key).
			Next("Split the step, or raise %s in pipeline.yaml.", key)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errOutOfTime) && t.Depth > 0 && t.Limit.Time == t.taskTime:
		return reached("dispatch.timeout_s", "%s", t.taskTime)
	case errors.Is(err, errOutOfTime):
		return reached("timeout_s", "%s", t.current.maxTime)
	case errors.Is(err, errOutOfMoney):
		return reached("max_cost_usd", "$%v", t.current.maxCost)
	case errors.Is(err, tools.ErrRounds):
		return reached("max_calls", "%d model calls", t.current.maxCalls)
	case errors.Is(err, tools.ErrInterrupted):
		return err
	case errors.Is(err, llm.ErrTruncated):
		return deck.Problem(err).Next("Tell the step to write long text in several parts, with write_file in append mode.")
	case errors.Is(err, llm.ErrSchemaMismatch):
		return deck.Problem(err).Next("Say in the step's SKILL.md when to go to each step of its can_goto, or choose a stronger model.")
	}
	return deck.Problem(err)
}

func interrupted(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", tools.ErrInterrupted, err)
}

// handle carries out a reply's calls in order, and then its tasks together. What changes
// the state, waits or forks happens here and not in a tool, since recovery must repeat it.
func (t *talk) handle(calls []*tools.Call) error {
	if t.flow.left().Cost <= 0 {
		return errOutOfMoney
	}
	own := t.toolsAt(t.Dir)
	var dispatched []*tools.Call
	for _, call := range calls {
		dropIn := toolNamed(own, call.Name) != nil
		if call.Name == "dispatch_task" && !dropIn {
			dispatched = append(dispatched, call)
			continue
		}
		at := spec.Invocation{Path: t.below(), PipeCode: call.Name, PipeRef: "tool." + call.Name, PipeType: "Tool"}
		report(t.host, at, nil, nil)
		err := t.carryOut(call, dropIn)
		ended := err
		if result := call.Result(); err == nil && result.Failed {
			ended = spec.Problemf(spec.PipeFunctionRaised, "%.1000s", gjson.Get(result.Content, "error").Str).Next("The model was told, and went on.")
		}
		report(t.host, at, marshal(map[string]string{"arguments": fmt.Sprintf("%.2000s", call.Arguments), "result": fmt.Sprintf("%.2000s", call.Result().Content)}), ended)
		if err != nil {
			return err
		}
	}
	return t.dispatch(dispatched)
}

// below returns the path of the conversation's next tool call or task.
func (t *talk) below() string {
	t.children++
	return t.Path + "/call_" + strconv.Itoa(t.children)
}

func (t *talk) carryOut(call *tools.Call, dropIn bool) error {
	switch arguments := gjson.ParseBytes(call.Arguments); {
	case dropIn:
	case call.Name == "write_state":
		return t.writeState(call, arguments.Get("key").Str, json.RawMessage(arguments.Get("value").Raw))
	case call.Name == "ask_human":
		return t.askHuman(call, arguments)
	case call.Name == "cancel_pipeline":
		return spec.Problemf(spec.RunCancelled, "The pipeline cancelled itself in %s: %s", t.Dir, arguments.Get("reason").Str).Next("Deal with the reason, and run it again.")
	case call.Name == shellTool && t.desk.Untrusted != nil:
		return new(*t.desk.Untrusted)
	}
	return call.Run()
}

// record gives a call its result as a step of the flow, so that it is logged once.
func (t *talk) record(call *tools.Call, result func() (string, error)) error {
	t.prepared = result
	return call.Run()
}

func (t *talk) writeState(call *tools.Call, key string, value json.RawMessage) error {
	if key == "" || key == metaKey || key == consumedKey {
		return t.record(call, func() (string, error) { return "", fmt.Errorf("the key %q is not yours to write; choose another", key) })
	}
	t.state.set(key, value)
	return t.record(call, func() (string, error) { return `{"ok":true,"key":` + quote(key) + `}`, t.persist() })
}

func (t *talk) persist() error {
	if t.saveState == nil {
		return nil
	}
	return t.saveState()
}

func (t *talk) log(e event.Event) {
	note := func(sort string, members ...string) {
		if t.Depth > 0 {
			members = append(members, "task", quote(t.Path))
		}
		if t.flow.live {
			t.desk.log(sort, t.Step, members...)
		}
	}
	if t.context != "" {
		note("context_snapshot", "context", quote(t.context))
		t.context = ""
	}
	text := e.Text
	if e.Err != nil {
		text = t.variables.Redact(e.Err.Error())
	}
	value := quote(text)
	if json.Valid([]byte(text)) {
		value = string(marshal(json.RawMessage(text)))
	}
	switch e.Kind {
	case event.Reply:
		if e.Text != "" {
			note("model_response", "text", quote(e.Text))
		}
	case event.ToolCall:
		note("tool_call", "tool", quote(e.Tool), "args", value)
	case event.ToolResult:
		note("tool_result", "tool", quote(e.Tool), "result", value)
	}
}
