package folder

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A task is what a strand is given: the whole run, or one dispatched errand of it.
type task struct {
	job
	// Text and From are the whole run's inputs.
	Text   string  `json:"text,omitempty"`
	From   string  `json:"from,omitempty"`
	Errand *errand `json:"errand,omitempty"`
}

// A job is what all the strands of one pass through the pipeline share.
type job struct {
	ID    string      `json:"id"`
	Files []inputFile `json:"files,omitempty"`
	// Untrusted is why the pipeline's code may not run, if it may not.
	Untrusted *spec.Problem `json:"untrusted,omitempty"`
}

// An inputFile has a name below input/.
type inputFile struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

func folderHost(host kind.Host) (kind.FolderHost, error) {
	if own, ok := host.(kind.FolderHost); ok {
		return own, nil
	}
	return nil, spec.Problemf(spec.RuntimeUnsupported, "This runner has no disk for a folder pipeline to work on.")
}

// Plan implements [kind.Program].
func (p *program) Plan(ctx context.Context, lent kind.Host, pipe string, inputs json.RawMessage) (*kind.Plan, error) {
	host, err := folderHost(lent)
	if err != nil {
		return nil, err
	}
	if _, err := p.PipeIO(pipe); err != nil {
		return nil, err
	}
	t := task{job: job{ID: strings.ToLower(rand.Text()[:10])}}
	if err := p.readInputs(ctx, host, inputs, &t); err != nil {
		return nil, err
	}
	if !host.DryRun() {
		if err := p.checkReady(ctx, host, &t); err != nil {
			return nil, err
		}
	}
	root, err := json.Marshal(t)
	return &kind.Plan{PipeRef: p.entry(), Task: root, MinCalls: 1, OnDisk: true}, err
}

// checkReady refuses a run that lacks a variable, a model, trust or its output folder.
func (p *program) checkReady(ctx context.Context, host kind.FolderHost, t *task) error {
	if p.unreadable != nil {
		return p.unreadable
	}
	for _, s := range p.steps {
		route, err := p.route(host, s)
		if err == nil {
			err = p.checkAddresses(ctx, route)
		}
		if err == nil && s.human != nil {
			_, err = p.variables.Expand(s.human.prompt)
		}
		if err != nil {
			return err
		}
	}
	if p.names("web_search") {
		_, _ = host.Route(deck.Ref{Category: spec.CategorySearch}) // with no service, the tool tells the model so
	}
	if err := host.CheckTrust(); err != nil {
		if p.needsTrust() {
			return err
		}
		t.Untrusted = spec.AsProblem(err)
	}
	if p.inFolder(host) {
		return checkFree(ctx, host, p.folder)
	}
	return nil
}

// names reports whether the pipeline's instructions or its list of tools name a tool.
func (p *pipeline) names(tool string) bool {
	for _, skill := range p.skills {
		if strings.Contains(skill.text, tool) {
			return true
		}
	}
	return slices.ContainsFunc(p.steps, func(s *step) bool { return slices.Contains(s.allowed.Texts(), tool) })
}

// needsTrust reports whether a run is likely to run code. A shell that only the
// top SKILL.md names, as a starter's does, is refused if and when it is called.
func (p *pipeline) needsTrust() bool {
	for dir, skill := range p.skills {
		if dir != "." && strings.Contains(skill.text, shellTool) {
			return true
		}
	}
	return slices.ContainsFunc(p.allTools(), func(tool droptool.Spec) bool { return tool.Script != "" }) ||
		slices.ContainsFunc(p.steps, func(s *step) bool { return slices.Contains(s.allowed.Texts(), shellTool) })
}

func (p *program) readInputs(ctx context.Context, host kind.FolderHost, inputs json.RawMessage, t *task) (err error) {
	given := gjson.ParseBytes(inputs)
	if given.Type != gjson.Null && !given.IsObject() {
		return spec.Problemf(spec.InputInvalid, "The inputs must be an object.")
	}
	for name, value := range given.ForEach {
		if value.Get("concept").Exists() && value.Get("content").Exists() {
			value = value.Get("content")
		}
		switch name.Str {
		case "":
		case "text":
			t.Text, err = textInput("text", value)
		case "from":
			t.From, err = textInput("from", value)
		case "files":
			t.Files, err = fileInputs(ctx, host, value)
		default:
			err = spec.InputProblem(spec.InputUnexpected, name.Str, "A folder pipeline has no input %q.", name.Str).Next("Its inputs are text, files and from.")
		}
		if err != nil {
			return err
		}
	}
	if t.From != "" && p.step(t.From) == nil {
		problem := spec.InputProblem(spec.InputInvalid, "from", "There is no step %q to begin at.", t.From).Next("The steps are %s.", strings.Join(p.stepIDs(), ", "))
		starting := slices.DeleteFunc(p.stepIDs(), func(id string) bool { return !strings.HasPrefix(id, t.From+"-") })
		if len(starting) != 1 {
			return problem.With("suggestions", append([]string{}, nearest.Names(t.From, p.stepIDs())...))
		}
		t.From = starting[0] // step-03 stands for step-03-review
	}
	return nil
}

func textInput(name string, value gjson.Result) (string, error) {
	if value.IsObject() && value.Get("text").Exists() {
		value = value.Get("text")
	}
	if value.Type != gjson.String && value.Type != gjson.Null {
		return "", spec.InputProblem(spec.InputInvalid, name, "The input %q must be text.", name).Next("Give it as a string.")
	}
	return value.Str, nil
}

func fileInputs(ctx context.Context, host kind.Host, value gjson.Result) (files []inputFile, err error) {
	if value.Get("items").IsArray() {
		value = value.Get("items")
	}
	taken := map[string]bool{}
	for i, item := range value.Array() {
		file := inputFile{Name: item.Get("filename").Str, URL: cmp.Or(item.Str, item.Get("url").Str)}
		if stored := strings.HasPrefix(file.URL, spec.StorageScheme); !host.DryRun() && (file.Name == "" || !stored) {
			read, err := host.ReadFile(ctx, file.URL)
			if err == nil && !stored {
				file.URL, err = host.WriteFile(ctx, *read) // so that every step sees the same content
			}
			if err != nil {
				return nil, err
			}
			file.Name = cmp.Or(file.Name, read.Name)
		}
		file.Name = path.Clean(cmp.Or(file.Name, fmt.Sprintf("file-%d", i+1)))
		if !fs.ValidPath(file.Name) || file.Name == "." || strings.Contains(file.Name, `\`) || taken[file.Name] {
			return nil, spec.InputProblem(spec.InputInvalid, "files", "The name %q is given to two files, or does not stay inside input/.", file.Name).
				Next(`Name each file, as in {"url": "a/notes.txt", "filename": "a-notes.txt"}.`)
		}
		files, taken[file.Name] = append(files, file), true
	}
	return files, nil
}
