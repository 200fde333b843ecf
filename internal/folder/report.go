package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The bounds on the copies of its files that a run's result holds.
const (
	maxKeptFiles = 1000
	maxKeptBytes = 256 << 20
)

// An outputFile is one that a run wrote. It has no URL if no copy of it was kept.
type outputFile struct {
	URL       string `json:"url,omitempty"`
	Filename  string `json:"filename"`
	MediaType string `json:"mime_type,omitempty"`
}

func resultOf(reply string, trail []string, saved state, files []outputFile) kind.Result {
	main := marshal(struct {
		Text  string          `json:"text"`
		Steps []string        `json:"steps"`
		State json.RawMessage `json:"state"`
		Files []outputFile    `json:"files"`
	}{reply, trail, saved.without(metaKey, consumedKey).object(), append([]outputFile{}, files...)})
	return kind.Result{MainStuff: main, WorkingMemory: &spec.WorkingMemory{
		Root: map[string]spec.Stuff{"main_stuff": {Concept: resultRef, Content: main}}, Aliases: map[string]string{},
	}}
}

// runnersOwn reports whether a path in output/ is hidden, or one of the runner's own files.
func runnersOwn(name string) bool {
	first, _, _ := strings.Cut(strings.ToLower(name), "/")
	return strings.Contains("/"+name, "/.") || slices.Contains([]string{stateFile, logFile, costFile, cancelledFile, errorsDir}, first)
}

// keepFiles stores the files that have changed in output/ since the run took it over.
func (r *pass) keepFiles(ctx context.Context) (files []outputFile, err error) {
	var since time.Time
	if info, err := r.desk.output.Stat(ownerFile); err == nil {
		since = info.ModTime()
	}
	room := int64(maxKeptBytes)
	err = r.desk.inOutput(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || runnersOwn(name) {
				return err
			}
			if info, err := entry.Info(); err != nil || info.ModTime().Before(since) {
				return err
			}
			file := outputFile{Filename: name}
			if data, err := confine.Read(root, name, room); err == nil && len(files) < maxKeptFiles && r.variables.Redact(string(data)) == string(data) {
				room -= int64(len(data))
				file.MediaType, _, _ = strings.Cut(cmp.Or(mime.TypeByExtension(path.Ext(name)), http.DetectContentType(data)), ";")
				if file.URL, err = r.host.WriteFile(ctx, kind.File{Name: path.Base(name), MediaType: file.MediaType, Data: data}); err != nil {
					return err
				}
			}
			files = append(files, file)
			return nil
		})
	})
	return files, err
}

// writeCost writes the totals, whose cost is null if a price is unknown.
func (r *pass) writeCost() error {
	cost := "null"
	if !r.used.Unpriced {
		cost = string(marshal(r.used.Cost))
	}
	members := []string{
		"prompt_tokens", fmt.Sprint(r.used.InputTokens), "completion_tokens", fmt.Sprint(r.used.OutputTokens),
		"total_tokens", fmt.Sprint(r.used.InputTokens + r.used.OutputTokens), "cost", cost, "currency", `"USD"`,
	}
	r.desk.log("cost_summary", "", members...)
	return r.desk.write(costFile, indent(stateOf(members).object())+"\n")
}

// fail leaves the report of a step that failed or cancelled the run, and returns the cause.
func (r *pass) fail(s *step, cause error) error {
	problem, ok := errors.AsType[*spec.Problem](cause)
	if !ok {
		return cause
	}
	problem.Detail = r.variables.Redact(problem.Detail)
	err := r.save("report", func() error {
		r.desk.log("error", s.id, "error", quote(problem.Detail))
		known := indent(r.state.object()) + "\n"
		if problem.Is(spec.RunCancelled) {
			return errors.Join(r.writeCost(), r.desk.write(cancelledFile, fmt.Sprintf("# Pipeline cancelled\n\n**Step**: %s\n\n%s\n\n## State\n\n```json\n%s```\n", s.id, problem.Detail, known)))
		}
		text := fmt.Sprintf("# Pipeline error\n\n**Step**: %s\n\n**Time**: %s\n\n**Run**: %s\n\n**Error**: %s\n\n%s\n",
			s.id, time.Now().Format(time.RFC3339), r.host.Workplace().RunID, problem.Detail, problem.NextStep.Detail)
		err := errors.Join(r.writeCost(), r.desk.write(errorsDir+"/report.md", text), r.desk.write(errorsDir+"/"+stateFile, known))
		if r.reply != "" {
			err = errors.Join(err, r.desk.write(errorsDir+"/last-response.md", r.reply))
		}
		return err
	})
	if _, unwritten := errors.AsType[*spec.Problem](err); err != nil && !unwritten {
		return err
	}
	return problem
}

// rehearse is a dry run: it shows each step's prompt, and touches no file.
func (p *program) rehearse(host kind.Host, t task) flow.Outcome {
	report(host, p.root(), nil, nil)
	lines := []string{"The pipeline is valid. Its steps:"}
	for _, s := range p.steps {
		line := s.id + " -> " + cmp.Or(strings.Join(p.after(s), " | "), "end")
		if s.model != nil {
			line += ", on " + s.model.provider.Text() + "/" + s.model.name.Text()
		}
		if s.human != nil {
			line += ", after asking a person"
		}
		lines = append(lines, line)
		host.Report(spec.Step{
			Invocation: spec.Invocation{Path: p.entry() + "/" + s.segment(), PipeCode: s.id, PipeRef: refOf(s.id), PipeType: "Step", Status: spec.StepSucceeded},
			Calls:      []spec.Call{{System: p.system(s, t.Files, ""), Prompt: "Begin this step."}},
		})
	}
	result := resultOf(strings.Join(lines, "\n  "), p.stepIDs(), nil, nil)
	report(host, p.root(), result.MainStuff, nil)
	return flow.Outcome{Value: marshal(result)}
}
