package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

const maxStateBytes = 64 << 20

// Run implements [kind.Program]. Throughout the package, an error that is a
// [*spec.Problem] is how work ended, and any other means that it was cut short.
func (p *program) Run(f flow.Flow, lent kind.Host, encoded json.RawMessage) (flow.Outcome, error) {
	var t task
	host, err := folderHost(lent)
	if err := cmp.Or(err, json.Unmarshal(encoded, &t)); err != nil {
		return flow.Outcome{}, err
	}
	if host.DryRun() {
		return p.rehearse(host, t), nil
	}
	var value any
	d, err := p.desk(f.Context(), host, t.job)
	switch {
	case err != nil:
	case t.Errand != nil:
		value, err = p.runErrand(f, host, d, t.Errand)
	default:
		defer p.leave(d)
		value, err = (&pass{program: p, flow: f, host: host, desk: d, text: t.Text, visits: map[string]int{}}).run(t.From)
	}
	if problem, ok := errors.AsType[*spec.Problem](err); ok && f.Context().Err() == nil {
		return flow.Outcome{Value: marshal(problem), Failed: true}, nil
	}
	return flow.Outcome{Value: marshal(value)}, err
}

// A pass goes through the pipeline's steps once.
type pass struct {
	*program
	flow flow.Flow
	host kind.FolderHost
	desk *desk
	// text is the run's input, until a step has been given it.
	text string

	state  state
	meta   meta
	visits map[string]int
	trail  []string
	used   tab
	// reply is the last thing that a step's model said.
	reply string
}

// chore does some of the runner's own work on the disk, as a step of f.
func chore[T any](f flow.Flow, name string, do func(context.Context) (T, error)) (T, error) {
	type record struct {
		Value   T             `json:"value"`
		Problem *spec.Problem `json:"problem,omitempty"`
	}
	done, err := flow.Do(f, name, func(ctx context.Context) (record, error) {
		value, err := do(ctx)
		if err != nil {
			return record{Problem: writeProblem(err)}, ctx.Err()
		}
		return record{Value: value}, nil
	})
	if err == nil && done.Problem != nil {
		err = done.Problem
	}
	return done.Value, err
}

// save writes the state, after doing what else belongs to the same moment.
func (r *pass) save(name string, also func() error) error {
	r.state.set(metaKey, marshal(r.meta))
	_, err := chore(r.flow, name, func(context.Context) (struct{}, error) {
		return struct{}{}, errors.Join(also(), r.writeState())
	})
	return err
}

func (r *pass) writeState() error { return r.desk.write(stateFile, indent(r.state.object())+"\n") }

func (p *pipeline) root() spec.Invocation {
	return spec.Invocation{Path: p.entry(), PipeCode: p.code(), PipeRef: p.entry(), PipeType: "Folder pipeline", StepCount: len(p.steps)}
}

// report tells the host where work stands: under way if it has neither an output nor an error.
func report(host kind.Host, at spec.Invocation, output json.RawMessage, err error) {
	switch problem, failed := errors.AsType[*spec.Problem](err); {
	case failed:
		at.Status, at.LastFailure, output = spec.StepFailed, &spec.Failure{Problem: problem}, nil
	case err != nil:
		return
	case output != nil:
		at.Status = spec.StepSucceeded
	default:
		at.Status = spec.StepRunning
	}
	host.Report(spec.Step{Invocation: at, Output: output})
}

func (r *pass) run(from string) (result kind.Result, err error) {
	report(r.host, r.root(), nil, nil)
	defer func() { report(r.host, r.root(), result.MainStuff, err) }()
	if err := r.begin(from); err != nil {
		return result, err
	}
	for id := cmp.Or(from, r.steps[0].id); id != ""; {
		s := r.step(id)
		if id, err = r.visit(s); err != nil {
			return result, r.fail(s, err)
		}
	}
	files, err := chore(r.flow, "finish", func(ctx context.Context) ([]outputFile, error) {
		if err := r.writeCost(); err != nil {
			return nil, err
		}
		return r.keepFiles(ctx)
	})
	return resultOf(r.reply, r.trail, r.state, files), err
}

// begin installs the tools' deps, clears the last run's reports, and starts the state afresh or from the saved one.
func (r *pass) begin(from string) error {
	saved, err := chore(r.flow, "begin", func(ctx context.Context) (saved string, err error) {
		if r.unreadable != nil {
			return "", r.unreadable
		}
		if _, err := r.desk.shed.Install(ctx); err != nil {
			return "", err
		}
		stale := []string{errorsDir, cancelledFile, costFile}
		if from == "" {
			stale = append(stale, logFile)
		} else if saved, err = r.savedState(); err != nil {
			return "", err
		}
		fresh := fmt.Sprintf(`{%q:{"started":%q},%q:null}`, metaKey, time.Now().Format(time.RFC3339), handoffKey)
		return cmp.Or(saved, fresh), r.desk.inOutput(func(root *os.Root) (err error) {
			for _, name := range stale {
				err = errors.Join(err, root.RemoveAll(name))
			}
			return err
		})
	})
	r.state = parseState(saved)
	r.meta = meta{Started: r.state.get(metaKey).Get("started").Str, Completed: []string{}}
	for _, id := range r.state.get(metaKey).Get("completed_steps").Array() {
		r.meta.Completed = append(r.meta.Completed, id.Str)
	}
	if r.version != "" {
		r.meta.Version = &r.version
	}
	return err
}

func (r *pass) savedState() (string, error) {
	data, err := r.desk.output.ReadFile(stateFile, maxStateBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", spec.Problemf(spec.InputInvalid, "The run cannot begin from its saved state: %v.", err).Next("Run the pipeline from its start.")
	}
	text, notText := textfile.Decode(data)
	if notText != nil || !gjson.Valid(text) || !gjson.Parse(text).IsObject() {
		return "", spec.Problemf(spec.InputInvalid, "output/%s cannot be read as a JSON object, so the run cannot begin from it.", stateFile).Next("Correct it, or run the pipeline from its start.")
	}
	if was := gjson.Get(text, metaKey+".pipeline_version").String(); was != "" && was != r.version {
		r.desk.log("warning", "", "warning", quote(fmt.Sprintf("The saved state is from version %s of the pipeline, which is now %s.", was, r.version)))
	}
	return r.variables.Redact(text), nil
}

// visit carries out a step once, and returns the id of the next, or "".
func (r *pass) visit(s *step) (next string, err error) {
	r.visits[s.id]++
	at := spec.Invocation{Path: r.entry() + "/" + s.segment(), PipeCode: s.id, PipeRef: refOf(s.id), PipeType: "Step"}
	if r.visits[s.id] > 1 {
		at.Path += "/visit_" + strconv.Itoa(r.visits[s.id])
	}
	report(r.host, at, nil, nil)
	defer func() {
		if problem, ok := errors.AsType[*spec.Problem](err); ok {
			problem.With("step", at.Path).Location = cmp.Or(problem.Location, &spec.Location{Pipe: s.id, File: s.source.File, Line: s.source.Line, Column: s.source.Column})
		} else if s.routes() {
			at.Condition = &spec.Selection{Outcome: &next}
		}
		report(r.host, at, marshal(map[string]string{"text": r.reply}), err)
	}()
	if r.visits[s.id] > s.maxVisits {
		return "", spec.Problemf(spec.RunCapReached, "The step %s was about to run more than its max_iterations of %d times.", s.id, s.maxVisits).
			Next("Say in its SKILL.md when to move on, or raise max_iterations.")
	}
	r.meta.Current, r.trail = &s.id, append(r.trail, s.id)
	if err := r.save(s.id+"/start", func() error {
		r.desk.log("step_start", s.id)
		_, err := r.desk.output.MkdirAll(s.id)
		return err
	}); err != nil {
		return "", err
	}
	if err := r.askFirst(s); err != nil {
		return "", err
	}
	if next, err = r.work(s, at.Path); err != nil {
		return "", err
	}
	if !slices.Contains(r.meta.Completed, s.id) {
		r.meta.Completed = append(r.meta.Completed, s.id)
	}
	return next, r.save(s.id+"/end", func() error {
		r.desk.log("step_end", s.id, "next", cmp.Or(strings.TrimPrefix(quote(next), `""`), "null"))
		return nil
	})
}

// work holds the step's conversation.
func (r *pass) work(s *step, path string) (next string, err error) {
	t, err := r.newTalk(r.flow, r.host, r.desk, seat{Step: s.id, Path: path, Dir: s.id, Output: s.id, Limit: tab{Time: s.maxTime, Cost: s.maxCost}})
	if err != nil {
		return "", err
	}
	defer func() { r.used.add(t.flow.used) }()
	t.state, t.saveState = &r.state, r.writeState
	known, err := t.recall(r.state)
	if err != nil {
		return "", err
	}
	cue := "Begin this step."
	if r.text != "" {
		cue, r.text = cue+"\n\nInput:\n"+r.text, ""
		r.state.set(consumedKey, json.RawMessage("true"))
	}
	t.context = known
	result, err := t.converse(r.system(s, r.desk.Files, known), cue, s.routes())
	if r.reply = result.Text(); err != nil {
		return "", err
	}
	if err := t.reflect(result); err != nil {
		return "", err
	}
	if s.routes() {
		return chosen(r.reply), nil
	}
	return strings.Join(r.after(s), ""), nil
}
