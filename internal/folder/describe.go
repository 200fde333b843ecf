package folder

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	textRef     = "native.Text"
	documentRef = "native.Document"
	resultRef   = "pipeline.Result"
)

// code names the pipeline where a pipe's code is expected.
func (p *pipeline) code() string { return cmp.Or(strings.ReplaceAll(slug(p.name), "-", "_"), "main") }

// entry is the pipeline's ref, and the path of a run's root.
func (p *pipeline) entry() string { return "pipeline." + p.code() }

// refOf names a step or a sub-step by its folder. A ref's last dot starts its code.
func refOf(dir string) string {
	return "step." + strings.ReplaceAll(strings.ReplaceAll(dir, ".", "_"), "/", ".")
}

func (s *step) segment() string { return "step_" + strconv.Itoa(s.index+1) }

func (p *pipeline) verdict() *spec.Verdict {
	valid := len(p.mistakes) == 0
	verdict := &spec.Verdict{IsValid: valid, IsRunnable: valid, PendingSignatures: []string{}, Errors: p.mistakes, Warnings: p.warnings}
	if valid {
		verdict.DefaultPipeRef, verdict.IOMaps = p.entry(), p.ioMaps()
	}
	return verdict
}

// PipeIO implements [kind.Program].
func (p *pipeline) PipeIO(pipeRef string) (*spec.PipeIO, error) {
	if !slices.Contains([]string{"", p.entry(), p.code(), p.name}, pipeRef) {
		return nil, spec.Problemf(spec.RequestPipeNotFound, "A folder pipeline has one pipe, %s, and no %q.", p.entry(), pipeRef).
			Next(`Leave the pipe out. To begin at a step, give its id as the input "from".`)
	}
	return &spec.PipeIO{Verdict: *p.verdict(), PipeRef: p.entry()}, nil
}

func inputSlots() []spec.Slot {
	return []spec.Slot{
		{Name: "text", TypeRef: textRef, Multiplicity: spec.Single, Presence: spec.Optional},
		{Name: "files", TypeRef: documentRef, Multiplicity: spec.Variable, Presence: spec.Optional},
		{Name: "from", TypeRef: textRef, Multiplicity: spec.Single, Presence: spec.Optional},
	}
}

func (p *pipeline) ioMaps() spec.IOMaps {
	const (
		text  = `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`
		files = `{"type":"array","items":{"type":"object","properties":{"url":{"type":"string"},"filename":{"type":"string"}},"required":["url"]}}`
		whole = `{"type":"object","properties":{"text":{"type":"string"},"steps":{"type":"array","items":{"type":"string"}},"state":{"type":"object"},"files":` + files + `},"required":["text","steps","state","files"]}`
	)
	document := &spec.Node{Kind: spec.NodeDocument, Required: true, ConceptRef: documentRef}
	fields := []spec.Node{
		{Kind: spec.NodeProse, Description: "Given to the first step."},
		{Kind: spec.NodeList, Item: document, Description: "What the steps find in input/. Default: the files in the folder's input/."},
		{Kind: spec.NodeText, Description: "The id of a step to begin at, with the state of the folder's last run."},
	}
	contract := spec.Contract{Inputs: map[string]spec.InputContract{}, Output: spec.OutputContract{ConceptRef: resultRef, Multiplicity: spec.Single, JSONSchema: json.RawMessage(whole)}}
	for i, slot := range inputSlots() {
		fields[i].Name, fields[i].ConceptRef, fields[i].Presence, fields[i].Gating = slot.Name, slot.TypeRef, slot.Presence, new(false)
		contract.Inputs[slot.Name] = spec.InputContract{
			ConceptRef: slot.TypeRef, Presence: slot.Presence, Multiplicity: slot.Multiplicity, JSONSchema: json.RawMessage([]string{text, files, text}[i]),
		}
	}
	output := spec.Node{Kind: spec.NodeObject, Name: "output", Required: true, ConceptRef: resultRef, Fields: []spec.Node{
		{Kind: spec.NodeProse, Name: "text", Required: true},
		{Kind: spec.NodeList, Name: "steps", Required: true, Item: &spec.Node{Kind: spec.NodeText, Required: true}},
		{Kind: spec.NodeUnknown, Name: "state", Required: true},
		{Kind: spec.NodeList, Name: "files", Required: true, Item: document},
	}}
	return spec.IOMaps{
		Contracts:  map[string]spec.Contract{p.entry(): contract},
		InputForm:  map[string]spec.InputForm{p.entry(): {Fields: fields}},
		OutputForm: map[string]spec.OutputForm{p.entry(): {Field: output}},
	}
}

func types() []spec.Type {
	text := spec.Shape{Kind: spec.ShapeText}
	return []spec.Type{
		{Ref: resultRef, Description: "What a run of the pipeline left.", Fields: []spec.Field{
			{Name: "text", Description: "The last step's reply.", Shape: text, Required: true},
			{Name: "steps", Description: "The steps that ran, in order.", Shape: spec.Shape{Kind: spec.ShapeList, Item: &text}, Required: true},
			{Name: "state", Description: "What the steps saved.", Shape: spec.Shape{Kind: spec.ShapeDict, Item: &spec.Shape{Kind: spec.ShapeAny}}, Required: true},
			{Name: "files", Description: "What the steps wrote in output/.", Shape: spec.Shape{Kind: spec.ShapeList, Item: &spec.Shape{Kind: spec.ShapeConcept, Ref: documentRef}}, Required: true},
		}},
		{Ref: textRef, Description: "A text.", Native: true, Fields: []spec.Field{{Name: "text", Shape: text, Required: true}}},
		{Ref: documentRef, Description: "A file.", Native: true, Fields: []spec.Field{{Name: "url", Shape: text, Required: true}, {Name: "filename", Shape: text}, {Name: "mime_type", Shape: text}}},
	}
}

// describe draws the steps in their order. One that does not simply run on into the next is a choice of where to go.
func (p *pipeline) describe() *spec.Description {
	summary := cmp.Or(p.description, p.skills["."].description)
	whole := spec.Pipe{
		Ref: p.entry(), Type: "Folder pipeline", Description: summary, Inputs: inputSlots(), Output: spec.Slot{TypeRef: resultRef, Multiplicity: spec.Single},
		Arrangement: spec.InSequence, Texts: p.textsAt("."), Span: kind.Span(p.source),
	}
	var steps []spec.Pipe
	for _, s := range p.steps {
		apart := s.index > 0 && !slices.Contains(p.after(p.steps[s.index-1]), s.id)
		whole.Children = append(whole.Children, spec.Child{Segment: s.segment(), PipeRef: refOf(s.id), Apart: apart, Span: kind.Span(s.source)})
		steps = append(steps, p.describeStep(s))
	}
	return &spec.Description{Name: cmp.Or(p.name, "pipeline"), Summary: summary, Entry: p.entry(), Types: types(), Pipes: append([]spec.Pipe{whole}, steps...)}
}

func (p *pipeline) describeStep(s *step) spec.Pipe {
	pipe := spec.Pipe{Ref: refOf(s.id), Type: "Step", Description: cmp.Or(s.description, p.skills[s.id].description), Span: kind.Span(s.source)}
	if s.model != nil {
		pipe.Model = s.model.provider.Text() + "/" + s.model.name.Text()
	}
	switch {
	case s.routes():
		pipe.Arrangement, pipe.Texts = spec.ByChoice, []spec.Text{{Key: "can_goto", Source: "the model's choice"}}
		for _, target := range s.canGoto {
			pipe.Children = append(pipe.Children, spec.Child{Segment: "outcome_" + slug(target), Outcome: "go to", Action: target, Span: pipe.Span})
		}
	case s.terminal:
		pipe.Type = "Last step"
	}
	if s.human != nil {
		pipe.Type += ", asks first"
		pipe.Texts = append(pipe.Texts, spec.Text{Key: "human_input", Source: s.human.prompt.Text()})
	}
	for _, dir := range slices.Sorted(maps.Keys(p.skills)) {
		if strings.HasPrefix(dir+"/", s.id+"/") {
			pipe.Texts = append(pipe.Texts, p.textsAt(dir)...)
		}
	}
	return pipe
}

func (p *pipeline) textsAt(dir string) []spec.Text {
	if p.skills[dir].text == "" {
		return nil
	}
	return []spec.Text{{Key: path.Join(dir, skillName), Source: p.skills[dir].text}}
}

// slug makes a short folder name of a text.
func slug(text string) string {
	const longest = 40
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	joined := strings.Join(words, "-")
	return strings.TrimRight(joined[:min(len(joined), longest)], "-")
}
