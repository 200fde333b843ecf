package run

import (
	"encoding/json"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

// mainStuff is the name of a result that is given none.
const mainStuff = "main_stuff"

// The kinds of absence.
const (
	notProvided    = "not_provided"
	skipped        = "skipped"
	declaredAbsent = "declared_absent"
)

// A result is a value or, if content is nil, the reason that there is none.
type result struct {
	content *value.Content
	absence spec.Absence
	// name is where a step has stored it, if one has.
	name string
}

func present(content *value.Content) result { return result{content: content} }

func absent(kind, format string, args ...any) result {
	return result{absence: spec.Absence{Kind: kind, Reason: fmt.Sprintf(format, args...)}}
}

// as returns an absence in the form that it takes for that spec: a list is never absent, only empty.
func (r result) as(of ir.Spec) result {
	if of.IsList() && of.Concept != nil {
		return present(value.ListOf(of.Concept, nil))
	}
	return r
}

type packedResult struct {
	Content json.RawMessage `json:"content,omitempty"`
	Absence spec.Absence    `json:"absence,omitzero"`
}

func (r result) pack() packedResult {
	if r.content == nil {
		return packedResult{Absence: r.absence}
	}
	return packedResult{Content: r.content.Pack()}
}

func (p packedResult) unpack(library *ir.Library) (result, error) {
	if p.Content == nil {
		return result{absence: p.Absence}, nil
	}
	content, err := value.Unpack(library, p.Content)
	return present(content), err
}

// A memory is one strand's working memory. Sequences and conditions share their caller's.
type memory struct {
	results map[string]result
	aliases map[string]string
}

func newMemory() *memory {
	return &memory{results: map[string]result{}, aliases: map[string]string{}}
}

func unpackMemory(library *ir.Library, packed map[string]packedResult) (*memory, error) {
	m := newMemory()
	for name, p := range packed {
		r, err := p.unpack(library)
		if err != nil {
			return nil, err
		}
		m.write(name, r)
	}
	return m, nil
}

// read reports false for a name that has neither a value nor a recorded absence.
func (m *memory) read(name string) (result, bool) {
	r, known := m.results[name]
	if target, aliased := m.aliases[name]; aliased && !known {
		r, known = m.results[target]
	}
	return r, known
}

// write stores r, unless name is empty, and returns it as stored.
func (m *memory) write(name string, r result) result {
	if name != "" {
		r.name, r.absence.Name = name, name
		m.results[name] = r
	}
	return r
}

// only returns a new memory that holds what names hold.
func (m *memory) only(names []string) *memory {
	part := newMemory()
	for _, name := range names {
		if r, known := m.read(name); known {
			part.write(name, r)
		}
	}
	return part
}

func (m *memory) pack() map[string]packedResult {
	packed := make(map[string]packedResult, len(m.results))
	for name, r := range m.results {
		packed[name] = r.pack()
	}
	return packed
}

// outcome is what a run gives when main is its output.
func (s *strand) outcome(main result) kind.Result {
	m := s.memory
	if main.name == "" || main.name == mainStuff {
		m.write(mainStuff, main)
	} else {
		m.aliases[mainStuff] = main.name
	}
	output := json.RawMessage("null")
	if main.content != nil {
		output = s.jsonOf(main.content)
	}
	shown := &spec.WorkingMemory{Root: map[string]spec.Stuff{}, Aliases: m.aliases, Absences: map[string]spec.Absence{}}
	for name, r := range m.results {
		switch r.content {
		case nil:
			shown.Absences[name] = r.absence
		case main.content:
			shown.Root[name] = spec.Stuff{Concept: r.content.Concept.Ref(), Content: output}
		default:
			shown.Root[name] = spec.Stuff{Concept: r.content.Concept.Ref(), Content: r.content.JSON()}
		}
	}
	return kind.Result{MainStuff: output, WorkingMemory: shown}
}
