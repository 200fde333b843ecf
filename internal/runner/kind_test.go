package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// scripts is a kind of method for tests. Its one file has a line for each step,
// and its inputs are a list of texts, each of which goes through all the steps.
// A step sends its line to the model, with {} replaced by the text so far,
// unless the line is one of the commands in [script.do].
type scripts struct{ spec.Analyzer }

const scriptFile = "steps.txt"

func scriptOf(lines ...string) spec.Method {
	return spec.Method{Tree: spec.NewTree(spec.NewFile(scriptFile, []byte(strings.Join(lines, "\n"))))}
}

func (scripts) Detect(tree *spec.Tree) bool {
	_, found := tree.File(scriptFile)
	return found
}

func (scripts) Load(_ context.Context, method spec.Method) (kind.Program, error) {
	file, _ := method.Tree.File(scriptFile)
	return script(strings.Split(string(file.Data), "\n")), nil
}

type script []string

type scriptTask struct {
	Items []string `json:"items,omitempty"`
	Text  string   `json:"text,omitempty"`
	Path  string   `json:"path,omitempty"`
}

func (script) PipeIO(string) (*spec.PipeIO, error) { return &spec.PipeIO{}, nil }

func (s script) Plan(_ context.Context, host kind.Host, _ string, inputs json.RawMessage) (*kind.Plan, error) {
	var task scriptTask
	if json.Unmarshal(inputs, &task) != nil || task.Items == nil {
		return nil, spec.Problemf(spec.InputMissing, "There are no items.")
	}
	if !host.DryRun() {
		if _, err := host.Route(deck.Ref{Category: spec.CategoryLLM}); err != nil {
			return nil, err
		}
	}
	return &kind.Plan{PipeRef: "test.main", Task: inputs, MinCalls: len(task.Items)}, nil
}

func (s script) Run(f flow.Flow, host kind.Host, encoded json.RawMessage) (flow.Outcome, error) {
	var task scriptTask
	if err := json.Unmarshal(encoded, &task); err != nil {
		return flow.Outcome{}, err
	}
	step := spec.Step{Invocation: spec.Invocation{Path: "test.main" + task.Path}}
	if task.Path != "" {
		return reported(host, step, func() (flow.Outcome, error) { return s.item(f, host, step.Path, task.Text) })
	}
	step.Batch = &spec.BatchProgress{Total: len(task.Items)}
	return reported(host, step, func() (flow.Outcome, error) {
		outcomes, err := f.Fork(flow.Group{Size: len(task.Items), StopOnFailure: true, Task: func(i int) (json.RawMessage, error) {
			return json.Marshal(scriptTask{Text: task.Items[i], Path: fmt.Sprint("/item_", i+1)})
		}})
		var texts []json.RawMessage
		for _, outcome := range outcomes {
			if texts = append(texts, outcome.Value); outcome.Failed {
				return outcome, nil
			}
		}
		return flow.Outcome{Value: toJSON(kind.Result{MainStuff: toJSON(texts)})}, err
	})
}

func (s script) item(f flow.Flow, host kind.Host, path, text string) (outcome flow.Outcome, err error) {
	for i, line := range s {
		site := kind.Site{Path: fmt.Sprint(path, "/step_", i+1), PipeCode: fmt.Sprint("line_", i+1)}
		outcome, err = reported(host, spec.Step{Invocation: spec.Invocation{Path: site.Path, PipeCode: site.PipeCode}}, func() (flow.Outcome, error) {
			return flow.Do(f, site.Path, func(ctx context.Context) (flow.Outcome, error) {
				result, err := s.do(ctx, host, site, line, text)
				if err != nil {
					return flow.Outcome{Value: toJSON(deck.Problem(err)), Failed: true}, ctx.Err()
				}
				return flow.Outcome{Value: toJSON(result)}, nil
			})
		})
		if err != nil || outcome.Failed {
			break
		}
		err = json.Unmarshal(outcome.Value, &text)
	}
	return outcome, err
}

func (script) do(ctx context.Context, host kind.Host, site kind.Site, line, text string) (string, error) {
	switch {
	case line == "write":
		return host.WriteFile(ctx, kind.File{Name: "out.txt", Data: []byte(text)})
	case line == "read":
		file, err := host.ReadFile(ctx, text)
		if err != nil {
			return "", err
		}
		return string(file.Data), nil
	case line == "code":
		return text, host.CheckTrust()
	case line == "panic":
		panic("boom")
	case line == "crash":
		os.Exit(3)
	case host.DryRun():
		return "sample", nil
	}
	route, err := host.Route(deck.Ref{Category: spec.CategoryLLM})
	if err != nil {
		return "", err
	}
	response, err := llm.Text(ctx, host.Model(site, route), llm.Request{Messages: []llm.Message{llm.User(strings.ReplaceAll(line, "{}", text))}})
	if err != nil {
		return "", err
	}
	return response.Text(), nil
}

func reported(host kind.Host, step spec.Step, do func() (flow.Outcome, error)) (flow.Outcome, error) {
	step.Status = spec.StepRunning
	host.Report(step)
	outcome, err := do()
	if err != nil {
		return outcome, err
	}
	if outcome.Failed {
		step.Status, step.LastFailure = spec.StepFailed, &spec.Failure{}
		err = json.Unmarshal(outcome.Value, &step.LastFailure.Problem)
	} else {
		step.Status, step.Output = spec.StepSucceeded, outcome.Value
	}
	host.Report(step)
	return outcome, err
}

func toJSON(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
