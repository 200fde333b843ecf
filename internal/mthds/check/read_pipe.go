package check

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	pipeTypes words = "PipeLLM PipeStructure PipeCompose PipeExtract PipeSearch PipeImgGen PipeJudge PipeDocGen PipeFunc " +
		"PipeSequence PipeParallel PipeCondition PipeBatch"
	pipeKeys      words = "type description inputs output source pipe_category"
	signatureKeys words = "description inputs output signature_for source"
)

// grammar returns the keys that a type of pipe adds, and the function that reads them.
func grammar(pipeType string) (words, func(*pass, table) ir.Body) {
	switch pipeType {
	case "PipeLLM":
		return "prompt system_prompt model model_to_structure structuring_method templating_style", (*pass).readLLM
	case "PipeStructure":
		return "model", (*pass).readStructure
	case "PipeCompose":
		return "template construct", (*pass).readCompose
	case "PipeExtract":
		return "model max_page_images page_image_captions page_views page_views_dpi render_js include_raw_html", (*pass).readExtract
	case "PipeSearch":
		return "prompt model include_images max_results from_date to_date include_domains exclude_domains", (*pass).readSearch
	case "PipeImgGen":
		return "prompt negative_prompt model aspect_ratio size is_raw seed background output_format", (*pass).readImgGen
	case "PipeJudge":
		return "prompt model questions " + questionKeys, (*pass).readJudge
	case "PipeDocGen":
		return "format model template template_file filename", (*pass).readDocGen
	case "PipeFunc":
		return "function_name", (*pass).readFunc
	case "PipeSequence":
		return "steps", (*pass).readSequence
	case "PipeParallel":
		return "branches add_each_output", (*pass).readParallel
	case "PipeCondition":
		return "expression expression_template outcomes default_outcome add_alias_from_expression_to", (*pass).readCondition
	case "PipeBatch":
		return "branch_pipe_code input_list_name input_item_name", (*pass).readBatch
	}
	return "", nil
}

func (p *pass) readPipes(bundle *ir.Bundle) {
	for _, node := range p.members(bundle.File.Root.Get("pipe")) {
		pipe := &ir.Pipe{Bundle: bundle, Code: strings.TrimPrefix(node.Key, bundle.Domain+"."), Output: ir.One(nil), Src: node}
		p.pipe, p.unit.pipes = pipe, append(p.unit.pipes, pipe)
		if !isSnake(node.Key) {
			p.badName(node, "pipe_code", node.Key).atKey()
		}
		p.readPipe(pipe, p.factsOf(pipe))
		p.declare(pipe)
	}
	p.pipe = nil
}

func (p *pass) readPipe(pipe *ir.Pipe, f *facts) {
	if !p.is(pipe.Src, syntax.Table) {
		f.partial, f.vague, f.writesUnknown = true, true, true
		return
	}
	t := table{p: p, node: pipe.Src, what: "pipe " + pipe.Code, strays: true}
	keys, readBody := grammar(pipe.Src.Get("type").Str())
	stranger := slices.IndexFunc(pipe.Src.Items, func(member *syntax.Node) bool { return !signatureKeys.has(member.Key) })
	switch likelier := typeOfKeys(pipe.Src); {
	case readBody != nil && likelier != "":
		typ := pipe.Src.Get("type")
		p.violation(typ, "The keys of this pipe are those of a %s, not of a %s, which has %s: change the type or the keys.", likelier, typ.Text, keys).suggest(likelier)
		readBody = nil
	case readBody != nil:
		t = p.open(pipe.Src, "a "+pipe.Src.Get("type").Text, pipeKeys, keys)
	case stranger >= 0:
		p.refuseType(pipe, pipe.Src.Items[stranger])
	case !p.unit.damaged[pipe.Src]:
		t, readBody = p.open(pipe.Src, "a signature", signatureKeys), (*pass).readSignature
	}
	pipe.Description = p.text(t.need("description", `"..."`))
	p.choice(t.get("pipe_category"), "PipeOperator PipeController")
	p.readInputs(pipe, t.get("inputs"))
	if output := t.need("output", `"Text"`); p.is(output, syntax.String) {
		pipe.Output, f.outputDoubt = p.readSpec(output)
		if pipe.Output.Presence == spec.Force {
			f.outputDoubt = p.badMarker(output, `Only an input can have a "!": remove it, or write "?" if the output may be absent.`)
		}
	}
	if readBody != nil {
		pipe.Body = readBody(p, t)
	}
	if t.strays {
		f.partial, f.failed, f.writesUnknown = true, true, true
		f.vague = f.vague || t.get("inputs") == nil || p.unit.damaged[pipe.Src]
	}
}

// typeOfKeys returns the first type that has all of a pipe's own keys, if its declared type has none of them.
func typeOfKeys(pipe *syntax.Node) string {
	declared, _ := grammar(pipe.Get("type").Str())
	var own []string
	for _, member := range pipe.Items {
		if declared.has(member.Key) && member.Key != "model" {
			return ""
		} else if !pipeKeys.has(member.Key) && member.Key != "model" {
			own = append(own, member.Key)
		}
	}
	for other := range strings.FieldsSeq(string(pipeTypes)) {
		keys, _ := grammar(other)
		if own != nil && !slices.ContainsFunc(own, func(key string) bool { return !keys.has(key) }) {
			return other
		}
	}
	return ""
}

func (p *pass) refuseType(pipe *ir.Pipe, stranger *syntax.Node) {
	switch typ := pipe.Src.Get("type"); {
	case typ == nil && p.unit.damaged[pipe.Src]:
	case typ == nil:
		p.errorf(spec.MethodPipeTypeInvalid, stranger, "Pipe %s has no type, so it is a signature and cannot have %q: add type = one of %s.", pipe.Code, stranger.Key, pipeTypes).atKey()
	case typ.Text == "PipeSignature":
		p.errorf(spec.MethodPipeTypeInvalid, typ, "A signature is a pipe with no type: remove this line.").with("pipe_type", typ.Text)
	default:
		d := p.errorf(spec.MethodPipeTypeInvalid, typ, "%q is not a type of pipe: use one of %s.", typ.Text, pipeTypes).with("pipe_type", typ.Text)
		p.suggestAmong(d, typ.Text, pipeTypes)
		d.Suggestions = d.Suggestions[:min(1, len(d.Suggestions))] // all are near, since all begin alike
	}
}

func (p *pass) readSignature(t table) ir.Body {
	return &ir.Signature{For: p.choice(t.get("signature_for"), pipeTypes)}
}

func (p *pass) readInputs(pipe *ir.Pipe, inputs *syntax.Node) {
	f := p.factsOf(pipe)
	f.vague = inputs != nil && inputs.Kind != syntax.Table
	for _, node := range p.members(inputs) {
		root, _, isDotted := strings.Cut(node.Key, ".")
		if isDotted || node.Form == syntax.Dotted && !node.Has("concept") {
			d := p.badName(node, "input_name", node.Key).atKey()
			d.Detail, d.Suggestions = "An input's name cannot have a dot: declare "+root+" itself, and read its fields in the template.", nil
			if !isDotted {
				d.Code = spec.MethodSchemaViolation
			}
			if !isDotted || !inputs.Has(root) {
				f.doubt(root, d)
			}
			continue
		}
		input := &ir.Input{Name: node.Key, Spec: ir.One(nil), Src: node}
		pipe.Inputs = append(pipe.Inputs, input)
		if !isSnake(node.Key) {
			d := p.badName(node, "input_name", node.Key).atKey()
			for _, name := range append(asSnake(node.Key), node.Key) {
				f.doubt(name, d)
			}
		}
		if node.Kind == syntax.Table {
			t := p.open(node, "input "+node.Key, "concept hints")
			input.Hints, node = p.hints(t.get("hints")), t.need("concept", `"Text"`)
		}
		if p.is(node, syntax.String) {
			var cause *Diagnostic
			if input.Spec, cause = p.readSpec(node); cause != nil {
				f.doubtType(input.Name, cause)
			}
		}
	}
	pipe.IndexInputs()
}

// readSpec reads "Concept[3]" or "Concept?", and returns with it the error that it has reported, if any.
func (p *pass) readSpec(node *syntax.Node) (ir.Spec, *Diagnostic) {
	ref, presence := node.Text, spec.Plain
	if bare, found := strings.CutSuffix(ref, "?"); found {
		ref, presence = bare, spec.Optional
	} else if bare, found := strings.CutSuffix(ref, "!"); found {
		ref, presence = bare, spec.Force
	}
	ref, brackets, hasBrackets := strings.Cut(ref, "[")
	concept, unresolved := p.resolveConcept(p.pipe.Bundle.Domain, node, ref)
	count, err := strconv.ParseUint(strings.TrimSuffix(brackets, "]"), 10, 31)
	read := ir.One(concept)
	switch {
	case strings.Contains(ref, "->"):
		return ir.One(nil), p.violation(node, "An input or output cannot name a package's concept: declare a concept that refines it, and name that.")
	case brackets == "]":
		read = ir.Many(concept)
	case hasBrackets && (err != nil || count == 0 || !strings.HasSuffix(brackets, "]")), concept == nil && !isConceptRef(ref):
		d := p.violation(node, `%q is not a valid type: write a concept, then [] or a count such as [3] for a list, or "?" if it may be absent, with no spaces.`, node.Text)
		if item := strings.TrimSuffix(brackets, "]"); (ref == "" || strings.EqualFold(ref, "list")) && isConceptRef(item) {
			d.suggest(item + "[]")
		} else if unresolved != nil {
			d.suggest(unresolved.Suggestions...)
		}
		return ir.One(nil), d
	case hasBrackets:
		read = ir.Exactly(int(count), concept)
	}
	var cause *Diagnostic
	if unresolved != nil {
		cause = p.report(unresolved, nil)
	}
	if read.IsList() && presence != spec.Plain {
		return read, p.badMarker(node, "A list is never absent, only empty: remove the marker after its brackets.").wanting(read)
	}
	read.Presence = presence
	return read, cause
}

func (p *pass) badMarker(node *syntax.Node, detail string) *Diagnostic {
	return p.errorf(spec.MethodOptionalMarkerInvalid, node, "%s", detail).with("field_path", fieldPath(node))
}

// declare gives a pipe its name. A signature gives way to the pipe that implements it.
func (p *pass) declare(pipe *ir.Pipe) {
	first := p.unit.PipeIn(pipe.Bundle.Domain, pipe.Code)
	if first == nil {
		p.unit.AddPipe(pipe)
		return
	}
	signature, other := first, pipe
	if !isSignature(first) {
		signature, other = pipe, first
	}
	if !isSignature(signature) {
		p.duplicate(pipe.Src, first.Src, pipe.Ref())
		return
	}
	p.unit.AddPipe(other)
	if p.factsOf(first).failed || p.factsOf(pipe).failed {
		return
	}
	if at, difference := contractDifference(other, signature); at != nil {
		line, _ := signature.Src.KeyPos().LineColumn()
		p.pipe = other
		d := p.errorf(spec.MethodSignatureMismatch, at, "Pipe %s differs from its signature in %s on line %d, which has %s: make the two agree.",
			other.Code, signature.Src.File.Path, line, difference).in(linking)
		f := p.factsOf(other)
		f.doubtOutput(d)
		for _, input := range slices.Concat(other.Inputs, signature.Inputs) {
			f.doubt(input.Name, d)
		}
	}
}

func isSignature(pipe *ir.Pipe) bool {
	_, is := pipe.Body.(*ir.Signature)
	return is
}

// contractDifference returns the first place where a pipe departs from a signature, and what the signature has there.
func contractDifference(pipe, signature *ir.Pipe) (at *syntax.Node, difference string) {
	domain := pipe.Bundle.Domain
	for _, input := range pipe.Inputs {
		if promised := signature.Input(input.Name); promised == nil {
			return input.Src, "no input " + input.Name
		} else if promised.Spec != input.Spec {
			return input.Src, input.Name + ` = "` + promised.In(domain) + `"`
		}
	}
	for _, promised := range signature.Inputs {
		if pipe.Input(promised.Name) == nil {
			return inputsNode(pipe), "an input " + promised.Name
		}
	}
	if pipe.Output != signature.Output {
		return outputNode(pipe), `output = "` + signature.Output.In(domain) + `"`
	}
	return nil, ""
}

// memberOr returns a table's member, or the table if it has none of that name.
func memberOr(table *syntax.Node, key string) *syntax.Node {
	if member := table.Get(key); member != nil {
		return member
	}
	return table
}

func inputsNode(pipe *ir.Pipe) *syntax.Node { return memberOr(pipe.Src, "inputs") }
func outputNode(pipe *ir.Pipe) *syntax.Node { return memberOr(pipe.Src, "output") }
