package fix

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// retiredFiles returns the .plx files to rename. Beside bundles, one may be a
// leftover, so it is taken only if it declares something that they lack.
func (r *round) retiredFiles() (paths []string) {
	tree := r.Library.Tree
	alone := !slices.ContainsFunc(tree.Files(), func(file spec.File) bool { return strings.HasSuffix(file.Path, check.Extension) })
	for _, file := range tree.Files() {
		if !strings.HasSuffix(file.Path, check.RetiredExtension) {
			continue
		}
		if _, taken := tree.File(currentPath(file.Path)); !taken && (alone || r.lacksPartOf(file)) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func (r *round) lacksPartOf(file spec.File) bool {
	text, _ := textfile.Decode(file.Data) // what is not text declares nothing
	parsed, _ := syntax.Parse(file.Path, text)
	return slices.ContainsFunc(r.Errors, func(d *check.Diagnostic) bool {
		_, _, pipe := ir.SplitRef(d.Params.Text("missing"))
		_, _, concept := ir.SplitRef(d.Params.Text("concept"))
		return parsed.Root.Get("pipe").Has(pipe) || parsed.Root.Get("concept").Has(concept)
	})
}

// splitSpec takes "Invoice[3]" or "Text?" apart.
func splitSpec(text string) (ref, suffix string) {
	if at := strings.IndexAny(text, "[?!"); at >= 0 {
		return text[:at], text[at:]
	}
	return text, ""
}

// setRef changes the name in a string, and keeps any brackets or marker.
func setRef(node *syntax.Node, ref string) []edit {
	_, suffix := splitSpec(node.Text)
	return setString(node, ref+suffix)
}

func respell(node *syntax.Node, ref string) *repair {
	old, _ := splitSpec(node.Text)
	return newRepair(setRef(node, ref), "Wrote %s as %s.", old, ref)
}

// retiredName respells a key, a pipe type, a field type or a concept of an older release.
func (r *round) retiredName(d *check.Diagnostic) *repair {
	ref := d.Params.Text("concept")
	switch {
	case ref != "" && len(r.Library.ConceptsCalled(ref)) > 0:
		return nil // the method has its own; see foreignName
	case ref == "images.Photo": // from the library that used to be built in
		return respell(d.Node, string(ir.Image))
	case d.Successor == "":
		return nil
	case d.Pos == d.Node.KeyPos() && d.Node.Key != "":
		return newRepair(renameKey(d.Node, d.Successor), "Renamed the key %s to %s.", d.Node.Key, d.Successor)
	}
	return respell(d.Node, d.Successor)
}

// typeAsKey rewrites the first form of a pipe, PipeLLM = "Its description".
func (r *round) typeAsKey(d *check.Diagnostic) *repair {
	if d.Code != spec.MethodPipeTypeInvalid {
		return nil
	}
	pipe := d.Pipe.Src
	if pipe.Get("type").Str() == "PipeSignature" {
		return newRepair(remove(pipe.Get("type")), "Removed the type of %s, since a signature has none.", d.Pipe.Code)
	}
	for _, member := range pipe.Members() {
		if strings.HasPrefix(member.Key, "Pipe") && member.Kind == syntax.String && !pipe.Has("type") && !pipe.Has("description") {
			edits := slices.Concat(add(pipe, member.Key, "type", strconv.Quote(member.Key)), renameKey(member, "description"))
			return newRepair(edits, "Wrote the key %s as a type and a description.", member.Key)
		}
	}
	return nil
}

// ownDomainPrefix strips the bundle's domain from a declaration or from main_pipe.
func (r *round) ownDomainPrefix(d *check.Diagnostic) *repair {
	node, root := d.Node, d.Node.File.Root
	prefix := root.Get("domain").Str() + "."
	if code, found := strings.CutPrefix(node.Str(), prefix); found && node == root.Get("main_pipe") {
		return respell(node, code)
	}
	code, found := strings.CutPrefix(node.Key, prefix)
	if !found || node.Parent != root.Get("pipe") && node.Parent != root.Get("concept") || node.Parent.Has(code) || strings.Contains(code, ".") {
		return nil
	}
	return newRepair(renameKey(node, code), "Wrote %s as %s.", node.Key, code)
}

// foreignName gives its domain to a name that exactly one other domain declares. Older releases searched them all.
func (r *round) foreignName(d *check.Diagnostic) *repair {
	var refs []string
	if ref := d.Params.Text("concept"); ref != "" {
		for _, concept := range r.Library.ConceptsCalled(ref) {
			refs = append(refs, concept.Ref())
		}
	} else if d.Code == spec.MethodPipeUnresolved {
		for _, pipe := range r.Library.PipesCalled(d.Node.Text) {
			refs = append(refs, pipe.Ref())
		}
	}
	if len(refs) != 1 {
		return nil
	}
	return respell(d.Node, refs[0])
}

// privatePipe exports a pipe that another domain of the same package calls.
func (r *round) privatePipe(d *check.Diagnostic) *repair {
	if d.Code != spec.MethodPipeNotExported {
		return nil
	}
	address, domain, code := ir.SplitRef(d.Params.Text("pipe"))
	if address != "" {
		return nil
	}
	file := r.Library.Manifest.File
	path := strings.Split("exports."+domain, ".")
	table := file.Root
	for len(path) > 0 && table.Has(path[0]) {
		table, path = table.Get(path[0]), path[1:]
	}
	list := "[" + strconv.Quote(code) + "]"
	var edits []edit
	switch {
	case len(path) == 0 && table.Has("pipes"):
		edits = addString(table.Get("pipes"), code)
	case len(path) == 0 || table.Form == syntax.Inline || table.Form == syntax.Dotted:
		edits = add(table, "", strings.Join(append(path, "pipes"), "."), list)
	default:
		edits = addSection(file, "exports."+domain, "pipes = "+list)
	}
	return newRepair(edits, "Exported %s.%s, which another domain calls.", domain, code)
}

// modelSpelling gives a preset or an alias its sigil and hyphens. It never picks another name.
func (r *round) modelSpelling(d *check.Diagnostic) *repair {
	if d.Code != spec.ModelUnknown {
		return nil
	}
	category, _ := d.Pipe.Models()
	name := strings.ReplaceAll(strings.TrimSpace(d.Node.Text), "_", "-")
	for _, ref := range [...]string{name, "$" + name} {
		if cmp.Or(r.options.Deck, &deck.Deck{}).Known(deck.Ref{Category: category, Name: ref}) {
			return respell(d.Node, ref)
		}
	}
	return nil
}

// bareFunction gives its module to a function that only one module defines.
func (r *round) bareFunction(d *check.Diagnostic) *repair {
	if !isMember(d, "function_name") || len(d.Suggestions) != 1 || !strings.HasSuffix(d.Suggestions[0], "."+d.Node.Str()) {
		return nil
	}
	return respell(d.Node, d.Suggestions[0])
}
