package check

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/spec"
)

// outputSuitsType checks what the spelling of an output alone decides.
func (p *pass) outputSuitsType(pipe *ir.Pipe) {
	output, f := pipe.Output, p.factsOf(pipe)
	if pipe.Src.Get("output").Str() == "" {
		return
	}
	var problem string
	var want ir.Spec
	switch body := pipe.Body.(type) {
	case *ir.Compose, *ir.Judge, *ir.DocGen:
		if output.IsList() {
			problem, want = "gives one value: remove the brackets", ir.One(output.Concept)
		}
	case *ir.Parallel:
		if c := output.Concept; output.IsList() || c != nil && c.IsNative() && !c.Is(ir.Composite) {
			problem, want = `gives one value with a member for each branch: write "Composite", or name a structure whose fields are the branches' results`, ir.One(ir.Native(ir.Composite))
		}
	case *ir.Extract:
		if pages := ir.Many(ir.Native(ir.Page)); output != pages && !p.flawed[output.Concept] && (output.Concept != nil || f.outputDoubt != nil) {
			problem, want = `gives a list of pages: write "Page[]"`, pages
		}
	case *ir.Structure:
		if output.Concept.Is(ir.Text) {
			problem = "turns a text into a structure: name a concept that has one"
		}
	case *ir.LLM:
		if body.TwoSteps != nil && output.Concept.Is(ir.Text) {
			problem = "with preliminary_text gives a structure: name a concept that has one, or remove structuring_method"
		}
	}
	if problem != "" {
		f.doubtOutput(p.report(p.draftViolation(outputNode(pipe), "A %s %s.", pipe.Body.Type(), problem).wanting(want), f.outputDoubt))
	}
}

// wrongOutput reports that a pipe's output has the wrong concept.
func (p *pass) wrongOutput(cause *Diagnostic, expected []*ir.Concept, format string, args ...any) *Diagnostic {
	pipe, f := p.pipe, p.factsOf(p.pipe)
	d := p.draft(spec.MethodOutputConceptMismatch, outputNode(pipe), format, args...).
		with("declared", pipe.Output.Concept.Ref()).with("pipe_type", pipe.Body.Type())
	if len(expected) > 0 {
		refs := make([]string, len(expected))
		for i, concept := range expected {
			refs[i] = concept.Ref()
		}
		want := pipe.Output
		want.Concept = expected[0]
		d.with("expected", refs).wanting(want)
	}
	if f.outputDoubt != nil {
		cause = f.outputDoubt
	}
	f.doubtOutput(p.report(d, cause))
	return d
}

func natives(codes ...ir.NativeCode) []*ir.Concept {
	concepts := make([]*ir.Concept, len(codes))
	for i, code := range codes {
		concepts[i] = ir.Native(code)
	}
	return concepts
}

// outputSuitsOperator checks that an operator can make its output's concept.
func (p *pass) outputSuitsOperator(pipe *ir.Pipe) {
	output := pipe.Output.Concept
	if !p.known(output) {
		return
	}
	only := func(code ir.NativeCode) {
		if output.Is(ir.Dynamic) || !p.mayBe(output, code) {
			p.wrongOutput(nil, natives(code), "A %s gives %s, not %s: write that, or a concept that refines it.", pipe.Body.Type(), code, output.Code)
		}
	}
	switch body := pipe.Body.(type) {
	case *ir.LLM:
		if !output.Is(ir.Dynamic) && output.Fits(ir.Native(ir.Image)) {
			p.wrongOutput(nil, nil, "A PipeLLM cannot make an image, and %s is or holds one: use a PipeImgGen, or an output without it.", output.Code)
		} else {
			p.modelCanWrite(output, body.TwoSteps != nil)
		}
		if output.Is(ir.Dynamic) {
			p.factsOf(pipe).actual.Concept = ir.Native(ir.Text)
		}
	case *ir.Structure:
		p.modelCanWrite(output, true)
	case *ir.Compose:
		if body.Template != nil && !p.mayBe(output, ir.Text) && !p.mayBe(output, ir.HTML) {
			p.wrongOutput(nil, natives(ir.Text, ir.HTML), "A template gives Text or Html, not %s: change the output, or build it with a construct.", output.Code)
		} else if body.Construct != nil && output.Is(ir.Anything) {
			p.wrongOutput(nil, nil, "A construct fills the fields of its output, and Anything has none: name a concept with a structure.")
		}
	case *ir.ImgGen:
		if only(ir.Image); pipe.Output.Multiplicity == spec.Variable {
			p.factsOf(pipe).doubtOutput(p.violation(outputNode(pipe), "A PipeImgGen must know how many images to make: write a count, as in %s[3].", output.Code).in(trying))
		}
	case *ir.DocGen:
		only(ir.Document)
	case *ir.Judge:
		if len(body.Questions) == 1 && body.Questions[0].Name == "" {
			if verdict := body.Questions[0].Verdict; verdict != "" {
				only(verdict)
			}
		} else if !p.factsOf(pipe).partial {
			p.fieldsHoldVerdicts(output, body.Questions)
		}
	}
}

func (p *pass) modelCanWrite(output *ir.Concept, structured bool) {
	switch {
	case output.Is(ir.Anything):
		p.wrongOutput(nil, nil, "A model cannot be asked for Anything: name the concept that it is to write.")
	case structured && output.Fits(ir.Native(ir.Text)):
		p.wrongOutput(nil, nil, "%s is a text, so there is nothing to structure: give it a structure with fields of its own, or use a plain PipeLLM.", output.Code)
	}
}

func (p *pass) fieldsHoldVerdicts(output *ir.Concept, questions []*ir.Question) {
	names := make([]string, len(questions))
	for i, question := range questions {
		names[i] = question.Name
	}
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(output.FieldNames()))) {
		p.wrongOutput(nil, nil, "The output must be a structure with one field for each question (%s), and %s has %s: make the two agree.",
			listed(names), output.Code, listed(output.FieldNames()))
		return
	}
	for _, question := range questions {
		held := output.Field(question.Name).Type.Concept
		if question.Verdict != "" && (held == nil || held.Is(ir.Dynamic) || !p.mayBe(held, question.Verdict)) {
			p.wrongOutput(nil, natives(question.Verdict), `The field %s of %s holds a verdict: give it type = "concept" and concept_ref = %q.`,
				question.Name, output.Code, question.Verdict).Want = nil
		}
	}
}

// inputsSuitOperator checks the operators that take their input whole, and the files that questions read.
func (p *pass) inputsSuitOperator(pipe *ir.Pipe) {
	switch body := pipe.Body.(type) {
	case *ir.Structure:
		if input := p.onlyInput(pipe, "the text to structure"); input != nil {
			p.inputIsText(input)
		}
	case *ir.Extract:
		if input := p.onlyInput(pipe, "the Document or Image to read"); input != nil {
			p.inputIsReadable(input, body)
		}
	case *ir.Judge:
		for _, question := range body.Questions {
			if question.Text != nil {
				p.readsNoFile(question.Text)
			}
		}
	}
}

func (p *pass) onlyInput(pipe *ir.Pipe, role string) *ir.Input {
	f := p.factsOf(pipe)
	if len(pipe.Inputs) == 1 && p.known(pipe.Inputs[0].Concept) {
		return pipe.Inputs[0]
	}
	if len(pipe.Inputs) != 1 && !f.vague && len(f.doubts) == 0 {
		p.violation(inputsNode(pipe), "A %s takes exactly one input, %s, and this one has %d: declare that one alone.", pipe.Body.Type(), role, len(pipe.Inputs)).in(reading)
		f.vague = true
	}
	return nil
}

func (p *pass) inputIsText(input *ir.Input) {
	var d *Diagnostic
	switch text := ir.Native(ir.Text); {
	case input.IsList():
		d = p.violation(input.Src, "A PipeStructure takes one text, not a list: remove the brackets, and call it with batch_over.").in(reading)
	case !input.Concept.Fits(text):
		d = p.errorf(spec.MethodInputConceptMismatch, input.Src, "A PipeStructure takes a text, not %s: change the input to Text.", input.Concept.Code).
			with("input", input.Name).with("declared", input.String()).with("expected", []string{text.Ref()}).in(wiring)
	case !input.Concept.FitsStrictly(text):
		d = p.errorf(spec.MethodWiringInvalid, input.Src, "%s only holds a text: bind that field in a sequence, and take it here as Text.", input.Concept.Code).in(trying)
	default:
		return
	}
	p.factsOf(p.pipe).doubtType(input.Name, d)
}

func (p *pass) inputIsReadable(input *ir.Input, extract *ir.Extract) {
	isImage, f := p.mayBe(input.Concept, ir.Image), p.factsOf(p.pipe)
	switch {
	case !isImage && !p.mayBe(input.Concept, ir.Document):
		f.doubtType(input.Name, p.violation(input.Src, "A PipeExtract reads a Document or an Image, not %s: change the input.", input.Concept.Code))
	case input.IsList() || input.Concept.Is(ir.Dynamic):
		f.doubtType(input.Name, p.errorf(spec.MethodWiringInvalid, input.Src, "A PipeExtract reads one Document or Image: declare one, and use batch_over for a list.").in(trying))
	case isImage:
		set := [...]bool{extract.MaxPageImages != nil, extract.PageImageCaptions, extract.PageViews, p.pipe.Src.Has("page_views_dpi")}
		for i, key := range [...]string{"max_page_images", "page_image_captions", "page_views", "page_views_dpi"} {
			if set[i] {
				p.violation(memberOr(p.pipe.Src, key), "%s is for documents, and the input is an image: remove it.", key).atKey()
			}
		}
	}
}

func (p *pass) readsNoFile(question *ir.Template) {
	for _, read := range question.Analysis.Reads {
		if input := p.pipe.Input(read.Root); input != nil {
			if typ, _ := follow(input.Spec, read.Path); isFile(typ.Element().Concept) {
				p.errorf(spec.MethodInputConceptMismatch, question.Src, "A question cannot show a file: move %s to the prompt.", read.Root).
					with("input", read.Root).with("declared", input.String()).at(question.Pos(read.Offset)).in(wiring)
			}
		}
	}
}

func isFile(c *ir.Concept) bool { return c != nil && (c.Holds == ir.Image || c.Holds == ir.Document) }
