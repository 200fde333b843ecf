package fix

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// inlineSigil rewrites an @name that shares its line, so that it still prints the value.
func (r *round) inlineSigil(d *check.Diagnostic) *repair {
	if d.Pipe == nil || d.Node.Form != syntax.Inline {
		return nil
	}
	for _, t := range d.Pipe.Templates() {
		for _, sigil := range t.Analysis.InlineSigils {
			if t.Src != d.Node || t.Pos(sigil.Offset) != d.Pos {
				continue
			}
			if inline := inlineForm(t.Src.Text, sigil); inline != "" {
				edits := replace(t.Src.File, d.Pos.Offset, t.Pos(sigil.End).Offset, inline)
				return newRepair(edits, "Wrote %s as %s, since it shares its line.", t.Src.Text[sigil.Offset:sigil.End], inline)
			}
		}
	}
	return nil
}

// inlineForm returns what prints a sigil's value where it stands, or "" if nothing does.
func inlineForm(text string, sigil template.Name) string {
	before, after := text[:sigil.Offset], text[sigil.End:]
	next := strings.TrimLeft(after, " \t")
	form := "$" + sigil.Name
	switch {
	case strings.HasSuffix(before, "{"):
		return ""
	case strings.HasPrefix(text[sigil.Offset:], "@?"):
		return "{% if " + sigil.Name + " %}" + form + "{% endif %}"
	case strings.HasSuffix(before, "$"), next != after && strings.IndexAny(next, `({"'`) == 0:
		return "{{ " + sigil.Name + " }}" // $name would stay text here
	}
	return form
}

// reads returns what a pipe's templates read of an input.
func reads(pipe *ir.Pipe, name string) (all []template.Read) {
	for _, t := range pipe.Templates() {
		for _, read := range t.Analysis.Reads {
			if read.Root == name {
				all = append(all, read)
			}
		}
	}
	return all
}

// names reports whether a pipe's text has the path in a form that was meant to print it, even if it does not.
func names(pipe *ir.Pipe, path string) bool {
	mention := regexp.MustCompile(`(?i)([$@]\??|[{<]\s*)` + regexp.QuoteMeta(path) + `\b`)
	return slices.ContainsFunc(pipe.Templates(), func(t *ir.Template) bool { return mention.MatchString(t.Src.Text) })
}

// unread returns the inputs that an error says nothing reads.
func unread(d *check.Diagnostic) (inputs []*ir.Input) {
	if d.Underlying != "" { // its params are those of a consequence
		if input := inputAt(d); input != nil && d.Underlying == spec.MethodInputUnused {
			inputs = append(inputs, input)
		}
		return inputs
	}
	var variables []string
	if d.Code != spec.MethodInputUnused || json.Unmarshal(d.Params["variables"], &variables) != nil {
		return nil
	}
	slices.Sort(variables)
	for _, input := range d.Pipe.Inputs {
		if _, named := slices.BinarySearch(variables, input.Name); named {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// implicitImage prints an image input of an older PipeLLM, which was sent to the model without that.
func (r *round) implicitImage(d *check.Diagnostic) *repair {
	for _, input := range unread(d) {
		if holds(input, ir.Image) && r.sentImplicitly(d.Pipe, input.Name) {
			return newRepair(appendLine(d.Pipe.Src.Get("prompt"), "$"+input.Name), "Ended the prompt with $%s, since an image is now sent only where it is printed.", input.Name)
		}
	}
	return nil
}

func (r *round) sentImplicitly(pipe *ir.Pipe, path string) bool {
	return r.aged[pipe.Ref()] && is[*ir.LLM](pipe) && pipe.Src.Get("prompt").Str() != "" && !names(pipe, path)
}

// dottedInput does away with an input such as "page.page_view", by which older pipes named a field.
func (r *round) dottedInput(d *check.Diagnostic) *repair {
	pipe, node := d.Pipe, d.Node
	if pipe == nil || !pipe.Src.Has("inputs") {
		return nil
	}
	// page = { page_view = "Image" } is the same TOML as page.page_view = "Image".
	if inputs := pipe.Src.Get("inputs"); node.Parent.Parent == inputs && !node.Parent.Has("concept") {
		node = node.Parent
	} else if node.Parent != inputs || pipe.Input(node.Key) != nil {
		return nil
	}
	path, leaf := node.Key, node
	for len(leaf.Members()) == 1 && !leaf.Has("concept") {
		leaf = leaf.Items[0]
		path += "." + leaf.Key
	}
	root, fields, _ := strings.Cut(path, ".")
	field, _, _ := strings.Cut(fields, ".")
	var mended *repair
	switch {
	case node.Key != root && (pipe.Input(root) != nil || pipe.Arrangement() != "" && !is[*ir.Condition](pipe)):
		mended = newRepair(removeInput(node), "Removed the input %s, which is a field of %s", path, root)
	case specNode(leaf).Kind != syntax.String || ir.Native(ir.Page).Field(field) == nil:
		return nil
	case leaf == node:
		edits := slices.Concat(renameKey(node, root), setString(specNode(node), string(ir.Page)))
		mended = newRepair(edits, "Declared %s as a Page, in place of %s", root, path)
	case leaf.Parent == node && leaf.Kind == syntax.String:
		edits := slices.Concat(renameKey(leaf, "concept"), setString(leaf, string(ir.Page)))
		mended = newRepair(edits, "Declared %s as a Page, in place of %s", root, path)
	default:
		return nil
	}
	_, _, concept := ir.SplitRef(specNode(leaf).Str())
	if (concept == string(ir.Image) || field == "page_view") && r.sentImplicitly(pipe, path) {
		mended.edits = append(mended.edits, appendLine(pipe.Src.Get("prompt"), "$"+path)...)
		mended.detail += ", and ended the prompt with that image so that it is still sent"
	}
	mended.detail += "."
	return mended
}

// removeInput removes an input, and with the last one the table.
func removeInput(input *syntax.Node) []edit {
	if inputs := input.Parent; len(inputs.Items) == 1 && !strings.Contains(source(inputs), "#") {
		return remove(inputs)
	}
	return remove(input)
}

// unreadInput drops an input that nothing reads, unless there are signs that something was meant to.
func (r *round) unreadInput(d *check.Diagnostic) *repair {
	pipe, inputs := d.Pipe, unread(d)
	if len(inputs) == 0 || !r.mayRetype(pipe) || pipe.Arrangement() == "" && len(inputs) == len(pipe.Inputs) {
		return nil
	}
	if r.lacksInput[pipe] {
		return nil
	}
	for _, input := range inputs {
		isFile := holds(input, ir.Image) || holds(input, ir.Document)
		forStray := pipe.Arrangement() != "" && slices.ContainsFunc(r.strays, func(stray *ir.Pipe) bool { return stray != pipe && stray.Input(input.Name) != nil })
		if !forStray && !names(pipe, input.Name) && (!isFile || pipe.Arrangement() != "" || is[*ir.Compose](pipe)) {
			return newRepair(removeInput(input.Src), "Removed the input %s, which nothing in %s reads.", input.Name, pipe.Code)
		}
	}
	return nil
}
