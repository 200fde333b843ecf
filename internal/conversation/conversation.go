// Package conversation is the front end for the two kinds of method that answer
// a message in a session: routed agents (agents.yaml) and layered manifests.
// Both have one pipe, with the same inputs.
package conversation

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A format is the [kind.Kind] of one sort of file.
type format struct {
	env settings.Env
	// claims reports whether a YAML file at the top of a method is of this format.
	claims func(file spec.File) bool
	read   func(source) (*method, error)
}

// A source is what a method is read from.
type source struct {
	file spec.File
	tree *spec.Tree
	// folder is where the tree was read from, if that was on this machine.
	folder string
	env    settings.Env
	models *deck.Deck
}

// A method is a conversation as far as it could be read. If it has no mistakes, it is a [kind.Program].
type method struct {
	description        spec.Description
	mistakes, warnings []spec.Item
	// scope keeps this method's sessions apart from another's. Edits do not change it.
	scope  string
	limits mesh.Limits
	speaker
}

// A speaker is what differs between the formats once a method runs.
type speaker interface {
	// prepare refuses a real run that cannot work, and returns the least number of model calls that it makes.
	prepare(ctx context.Context, host kind.Host) (calls int, err error)
	// answer returns the run's output, and the turn to remember, if there is one.
	answer(r *run, history []mesh.Turn) (output any, turn *mesh.Turn, err error)
}

func (f format) files(tree *spec.Tree) (files []spec.File) {
	for _, file := range tree.Files() {
		extension := strings.ToLower(path.Ext(file.Path))
		if !strings.Contains(file.Path, "/") && (extension == ".yaml" || extension == ".yml") && f.claims(file) {
			files = append(files, file)
		}
	}
	return files
}

func (f format) Detect(tree *spec.Tree) bool { return len(f.files(tree)) > 0 }

func (f format) load(given spec.Method) (*method, error) {
	files := f.files(given.Tree)
	if len(files) == 0 {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "None of the files is a conversation.")
	}
	models, err := deck.Load(f.env)
	if err != nil {
		return nil, err
	}
	m, err := f.read(source{file: files[0], tree: given.Tree, folder: given.Folder, env: f.env, models: models})
	if err != nil {
		return nil, err
	}
	for _, other := range files[1:] {
		m.mistakes = append(m.mistakes, spec.Item{
			Code: spec.MethodNameConflict, Location: &spec.Location{File: other.Path, Line: 1, Column: 1},
			Detail: "A folder holds one conversation, and " + files[0].Path + " is one too. Move one of them to a folder of its own.",
		})
	}
	return m, nil
}

func (f format) Check(_ context.Context, given spec.Method) (*spec.Verdict, error) {
	m, err := f.load(given)
	if err != nil {
		return nil, err
	}
	verdict := m.verdict()
	verdict.Describe = func() *spec.Description { return &m.description }
	return verdict, nil
}

// Fix changes nothing: no mistake in these files has only one safe repair.
func (format) Fix(_ context.Context, given spec.Method) (*spec.Repair, error) {
	return &spec.Repair{Tree: given.Tree}, nil
}

func (f format) Load(_ context.Context, given spec.Method) (kind.Program, error) {
	m, err := f.load(given)
	if err != nil {
		return nil, err
	}
	if len(m.mistakes) > 0 {
		return nil, kind.Invalid(m.mistakes)
	}
	return m, nil
}

func (m *method) verdict() *spec.Verdict {
	verdict := &spec.Verdict{PendingSignatures: []string{}, Errors: m.mistakes, Warnings: m.warnings}
	if len(m.mistakes) == 0 {
		verdict.IsValid, verdict.IsRunnable = true, true
		verdict.DefaultPipeRef, verdict.IOMaps = m.description.Entry, ioMaps(&m.description)
	}
	return verdict
}

func (m *method) PipeIO(pipeRef string) (*spec.PipeIO, error) {
	entry := m.description.Entry
	if pipeRef != "" && pipeRef != entry && pipeRef != entryCode {
		return nil, spec.Problemf(spec.RequestPipeNotFound, "A conversation has one pipe that can be run, %s, and not %q.", entry, pipeRef).
			With("pipe_ref", pipeRef).Next("Leave the pipe out.")
	}
	return &spec.PipeIO{Verdict: *m.verdict(), PipeRef: entry}, nil
}

func (m *method) Plan(ctx context.Context, host kind.Host, pipe string, inputs json.RawMessage) (*kind.Plan, error) {
	if _, err := m.PipeIO(pipe); err != nil {
		return nil, err
	}
	message, err := readInputs(inputs)
	if err != nil {
		return nil, err
	}
	plan := &kind.Plan{PipeRef: m.description.Entry}
	if !host.DryRun() {
		if plan.MinCalls, err = m.prepare(ctx, host); err != nil {
			return nil, err
		}
	}
	plan.Task, err = json.Marshal(message)
	return plan, err
}

// domainOf makes the first part of a method's refs from its name.
func domainOf(name string) string {
	domain := strings.Trim(strings.ReplaceAll(strings.ToLower(tools.SafeName(name)), "-", "_"), "_")
	if domain == "" || domain[0] <= '9' || domain == "native" {
		return strings.TrimSuffix("conversation_"+domain, "_")
	}
	return domain
}

func languageModel(name string) deck.Ref { return deck.Ref{Category: spec.CategoryLLM, Name: name} }
