package check

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A domainPrompt is a domain's system prompt, parsed when a pipe first inherits it.
type domainPrompt struct {
	src      *syntax.Node
	template *ir.Template
}

// shown returns the path by which a file of the current library is named in a diagnostic.
func (p *pass) shown(file string) string { return path.Join(p.unit.Address, file) }

// decode returns a file's text, or reports why it has none.
func (p *pass) decode(file spec.File) (string, bool) {
	text, err := textfile.Decode(file.Data)
	if err == nil {
		return text, true
	}
	// A stand-in for the text up to the bad byte gives the error its line and column.
	var before string
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		before = strings.Repeat("\n", bad.Line-1) + strings.Repeat(" ", bad.Column-1)
	}
	p.errorf(spec.MethodSyntax, nil, "This character is not UTF-8: save the file as UTF-8.").
		at(syntax.Verbatim(p.shown(file.Path), before).End())
	return "", false
}

// parse reads a TOML file as far as it can be read. It returns nil if the file is not text.
func (p *pass) parse(file spec.File) (parsed *syntax.File, whole bool) {
	text, ok := p.decode(file)
	if !ok {
		return nil, false
	}
	parsed, mistakes := syntax.Parse(p.shown(file.Path), text)
	for _, mistake := range mistakes {
		p.errorf(spec.MethodSyntax, nil, "%s", mistake.Message).at(mistake.Pos)
		p.unit.damage(mistake.In)
	}
	if len(mistakes) > 0 {
		for _, section := range parsed.Root.Items {
			for _, declaration := range section.Members() {
				if declaration.Form == syntax.Implied { // its own header may be the broken one
					p.unit.damage(declaration)
				}
			}
		}
	}
	return parsed, len(mistakes) == 0
}

func (u *unit) damage(node *syntax.Node) {
	if u.damaged == nil {
		u.damaged = map[*syntax.Node]bool{}
	}
	u.damaged[node] = true
	for above := node.Parent; above != nil && above.Parent != nil; above = above.Parent {
		u.damaged[above] = true
	}
}

func (p *pass) readBundle(source spec.File) {
	u := p.unit
	file, whole := p.parse(source)
	u.incomplete = u.incomplete || !whole
	if file == nil {
		return
	}
	if !whole && !file.Root.Has("domain") {
		u.damage(file.Root)
	}
	t := p.open(file.Root, "a bundle", "domain description system_prompt main_pipe concept pipe source")
	// What a misspelt section declares is not read, since its entries could be anything.
	u.incomplete = u.incomplete || t.meant["pipe"] != nil || t.meant["concept"] != nil ||
		t.strays && slices.ContainsFunc(file.Root.Items, isStraySection)
	bundle := &ir.Bundle{Library: u.Library, File: file, Description: p.text(t.get("description"))}
	u.Bundles = append(u.Bundles, bundle)

	domain := t.need("domain", `"my_domain"`)
	switch bundle.Domain = p.text(domain); {
	case domain == nil || domain.Kind != syntax.String:
		u.incomplete = true
	case !isDomain(bundle.Domain):
		p.violation(domain, "%q is not a valid domain: %s, with dots between parts.", bundle.Domain, snakeRule).suggest(asSnake(bundle.Domain)...)
		u.incomplete = true
	case isReservedDomain(bundle.Domain):
		p.errorf(spec.MethodNameConflict, domain, "A domain cannot begin with %s: choose another name.", reservedDomains).
			with("name", bundle.Domain).with("conflict", "reserved_domain")
		bundle.Domain += "_" // keeps its concepts apart from the native ones
	}
	if prompt := t.get("system_prompt"); p.text(prompt) != "" && u.prompts[bundle.Domain] == nil {
		if u.prompts == nil {
			u.prompts = map[string]*domainPrompt{}
		}
		u.prompts[bundle.Domain] = &domainPrompt{src: prompt}
	}
	p.readMainPipe(bundle, t.get("main_pipe"))
}

func isStraySection(node *syntax.Node) bool {
	return node.Kind == syntax.Table && node.Key != "pipe" && node.Key != "concept"
}

func (p *pass) readMainPipe(bundle *ir.Bundle, node *syntax.Node) {
	if !p.is(node, syntax.String) {
		return
	}
	bundle.MainPipe = node.Text
	pipes := bundle.File.Root.Get("pipe")
	switch {
	case !isSnake(node.Text):
		p.badName(node, "main_pipe", node.Text)
	case !pipes.Has(node.Text) && !p.unit.incomplete && !pipes.Has(bundle.Domain+"."+node.Text):
		p.violation(node, "main_pipe names %q, which is not a pipe of this file: name one that is.", node.Text).
			suggest(p.near(node.Text, func() []string { return keysOf(pipes) })...)
	}
}

func keysOf(table *syntax.Node) (keys []string) {
	for _, member := range table.Members() {
		keys = append(keys, member.Key)
	}
	return keys
}

// noteRetiredFiles tells of .plx files, which are never read. Beside bundles they may be leftovers.
func (p *pass) noteRetiredFiles() {
	files := p.unit.Tree.Files()
	note := p.errorf
	if slices.ContainsFunc(files, func(file spec.File) bool { return strings.HasSuffix(file.Path, Extension) }) {
		note = p.warnf
	}
	for _, file := range files {
		if strings.HasSuffix(file.Path, RetiredExtension) {
			note(spec.MethodPackageInvalid, syntax.Verbatim(p.shown(file.Path), ""),
				"%s files are no longer read: run mthds_fix (in a terminal, pipelain-mcp fix), which renames this one to %s and brings it up to date.",
				RetiredExtension, Extension).with("reason", "no_bundle").with("path", file.Path)
		}
	}
}
