package apiclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// executeWait is generous because giving up on a blocking run loses what it has cost.
const executeWait = 6 * time.Hour

// Start starts a run. It is sent again after a lost answer only if the server is
// known to honour its Idempotency-Key; otherwise that is client.outcome_unknown.
func (c *Client) Start(ctx context.Context, req spec.StartRequest) (*spec.Run, error) {
	key := cmp.Or(req.IdempotencyKey, rand.Text())
	if len(key) > 255 || !isVisibleASCII(key) {
		return nil, spec.Problemf(spec.RequestInvalid, "An idempotency key is 1 to 255 visible ASCII characters.")
	}
	if err := c.CheckOptions(ctx, req.RunOptions); err != nil {
		return nil, err
	}
	return sendMethod(ctx, c, req.Method, func(wire spec.WireMethod, info *spec.ServerInfo) (*spec.Run, error) {
		call := runCall("start", wire, req)
		call.wait, call.idempotencyKey, call.once = slowWait, key, !c.deduplicates(info)
		var run spec.Run
		err := c.do(ctx, call, func(a *answer) *spec.Problem {
			problem := a.run(&run, "pipeline_run_id")
			run.Status = cmp.Or(run.Status, spec.RunStatus(gjson.GetBytes(a.body, "state").Str))
			if !run.Status.IsTerminal() && run.Status != spec.Started && run.Status != spec.Running {
				run.Status = spec.Pending
			}
			return problem
		})
		if err != nil {
			return nil, weighed(err, req)
		}
		if version := versionOf(req.Method, info); version != spec.Latest {
			run.MethodVersion = cmp.Or(run.MethodVersion, version)
		}
		return &run, nil
	})
}

// Execute runs a method and waits for its results. It is never sent twice.
func (c *Client) Execute(ctx context.Context, req spec.StartRequest) (*spec.Results, error) {
	if err := c.CheckOptions(ctx, req.RunOptions); err != nil {
		return nil, err
	}
	return sendMethod(ctx, c, req.Method, func(wire spec.WireMethod, _ *spec.ServerInfo) (*spec.Results, error) {
		call := runCall("execute", wire, req)
		call.wait, call.once = executeWait, true
		var execution spec.Execution
		err := c.do(ctx, call, func(a *answer) *spec.Problem {
			details := []string{"pipe_output.pipe_io_artifacts", "pipe_output.tokens_usages"}
			problem := salvage(a, &execution, details, "pipeline_run_id", "pipe_output.working_memory.root")
			if problem != nil {
				problem.RunID = execution.RunID // a 202 names a run that is still going
			}
			return problem
		})
		if err != nil {
			return nil, weighed(err, req)
		}
		return resultsOf(&execution), nil
	})
}

func runCall(path string, wire spec.WireMethod, req spec.StartRequest) call {
	return call{
		method: http.MethodPost,
		path:   path,
		body:   spec.RunBody{WireMethod: wire, PipeCode: req.Pipe, Inputs: req.Inputs, RunOptions: req.RunOptions},
		unsure: &spec.NextStep{
			Kind:   spec.StepReadRun,
			Detail: "A run may exist, and a second one would be billed too. Look in the server's run history before starting another.",
		},
	}
}

func resultsOf(execution *spec.Execution) *spec.Results {
	output := execution.Output
	results := &spec.Results{
		RunID:         execution.RunID,
		MainStuff:     json.RawMessage("null"),
		WorkingMemory: output.WorkingMemory,
		Usage:         output.Usage,
		UsageError:    output.UsageError,
		IOMaps:        output.IOMaps,
	}
	name := cmp.Or(execution.MainStuffName, "main_stuff")
	if main, ok := output.WorkingMemory.Root[cmp.Or(output.WorkingMemory.Aliases[name], name)]; ok {
		results.MainStuff = main.Content
	}
	return results
}

// CheckOptions refuses the options that are set, unless the server honours them.
// A server ignores members that it does not know, so a dry run would be a paid one.
func (c *Client) CheckOptions(ctx context.Context, options spec.RunOptions) error {
	if options == (spec.RunOptions{}) {
		return nil
	}
	encoded, err := json.Marshal(options)
	if err != nil {
		return spec.Problemf(spec.RequestInvalid, "The run's options cannot be sent: %v.", err)
	}
	var names []string
	for name := range gjson.ParseBytes(encoded).ForEach {
		names = append(names, name.Str)
	}
	listed := strings.Join(names, ", ")
	return c.need(ctx, spec.ExtensionRunOptions, "honour "+listed+", so nothing was started",
		"Leave out "+listed+", or set PIPELAIN_RUNNER=local to run the method on this machine.")
}

// weighed adds to a refusal for size what the method and the inputs each weigh.
func weighed(err error, req spec.StartRequest) error {
	if errors.Is(err, spec.RequestTooLarge) {
		note(spec.AsProblem(err), "The method's files weigh %d bytes and the inputs %d.", sizeOf(filesOf(req.Method)), len(req.Inputs))
	}
	return err
}
