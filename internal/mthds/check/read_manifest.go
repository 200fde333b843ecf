package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

var manifestPatterns = sync.OnceValue(func() (patterns struct{ address, version, constraints *regexp.Regexp }) {
	const (
		number     = `(0|[1-9]\d*)`
		label      = `[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*`
		constraint = `\s*(\*|(\^|~|[<>=!]=|[<>])?\s*\d+(\.(\d+|\*)){0,2}(-` + label + `)?)\s*`
	)
	patterns.address = regexp.MustCompile(`^[\w.-]+\.[\w.-]+/[\w./-]+$`)
	patterns.version = regexp.MustCompile(`^` + number + `\.` + number + `\.` + number + `(-` + label + `)?(\+` + label + `)?$`)
	patterns.constraints = regexp.MustCompile(`^` + constraint + `(,` + constraint + `)*$`)
	return patterns
})

// readManifest reads METHODS.toml. The reference ignores a method's own manifest if
// it has a mistake, and with it the exports, so those mistakes are warnings.
func (p *pass) readManifest() {
	source, found := p.unit.Tree.File(manifestName)
	if !found {
		return
	}
	before := len(p.diagnostics)
	manifest := &ir.Manifest{Exports: map[string][]string{}}
	if file, whole := p.parse(source); whole {
		manifest.File = file
		t := p.open(file.Root, manifestName, "package exports dependencies")
		if old := t.get("dependencies"); old != nil {
			p.violation(old, "[dependencies] is no longer used: remove it, and name a package by its address in the step that calls it.").atKey()
		}
		p.readExports(manifest, t.get("exports"), "")
		if node := t.need("package", "{ address = ..., version = ..., description = ... }"); p.is(node, syntax.Table) {
			p.readPackage(manifest, node)
		}
	}
	if len(p.diagnostics) == before {
		p.unit.Manifest = manifest
	} else if p.unit == p.root {
		p.unit.ManifestFault = p.diagnostics[before].Detail
		for _, d := range p.diagnostics[before:] {
			d.warning, d.Code, d.Params = true, spec.MethodPackageInvalid, spec.Params{}.With("reason", "manifest_invalid")
			d.Detail += " Until then " + manifestName + " is ignored, and a run must name its pipe."
		}
	}
}

func (p *pass) readPackage(m *ir.Manifest, node *syntax.Node) {
	t := p.open(node, "[package]", "name display_name address version description authors license mthds_version main_pipe exclude")
	shaped := func(node *syntax.Node, fits func(string) bool, shape string) string {
		if p.is(node, syntax.String) && !fits(node.Text) {
			p.violation(node, "%q is not a valid %s: %s.", node.Text, node.Key, shape)
		}
		return node.Str()
	}
	patterns := manifestPatterns()
	m.Address = shaped(t.need("address", `"github.com/owner/repo"`), patterns.address.MatchString, "write a host and a path, as in github.com/owner/repo")
	m.Version = shaped(t.need("version", `"0.1.0"`), patterns.version.MatchString, "write three numbers, as in 1.0.0")
	m.Description = p.filled(t.need("description", `"..."`))
	m.Name = shaped(t.get("name"), func(name string) bool { return isSnake(name) && len(name) >= 2 && len(name) <= 25 }, snakeRule+", 2 to 25 in all")
	m.DisplayName = strings.TrimSpace(shaped(t.get("display_name"), isDisplayName, "write 1 to 128 characters on one line"))
	shaped(t.get("mthds_version"), patterns.constraints.MatchString, "write a constraint such as >=1.0.0")
	p.filled(t.get("license"))
	p.texts(t.get("exclude"))
	for _, author := range p.items(t.get("authors")) {
		p.filled(author)
	}
	m.MainPipe = shaped(t.get("main_pipe"), func(code string) bool {
		for _, codes := range m.Exports {
			if slices.Contains(codes, code) {
				return true
			}
		}
		return false
	}, "name a pipe that is listed under [exports.DOMAIN]")
}

func isDisplayName(name string) bool {
	name = strings.TrimSpace(name)
	return name != "" && utf8.RuneCountInString(name) <= 128 && !strings.ContainsFunc(name, unicode.IsControl)
}

func (p *pass) readExports(m *ir.Manifest, node *syntax.Node, domain string) {
	for _, member := range p.members(node) {
		below := strings.TrimPrefix(domain+"."+member.Key, ".")
		switch {
		case member.Key == "pipes" && member.Kind != syntax.Table && domain != "":
			for _, item := range p.items(member) {
				m.Exports[domain] = append(m.Exports[domain], p.identifier(item))
			}
		case !isDomain(below) || isReservedDomain(below):
			p.violation(member, "%q is not a domain that can be exported: name one of the method's own.", below).atKey()
		default:
			p.readExports(m, member, below)
		}
	}
}

// isExported reports whether a pipe may be called from another domain of its library.
func isExported(pipe *ir.Pipe) bool {
	library := pipe.Bundle.Library
	return library.Manifest == nil || slices.Contains(library.Manifest.Exports[pipe.Bundle.Domain], pipe.Code) || isMain(pipe)
}

// isOffered reports whether a package's pipe may be called from outside it.
func isOffered(pipe *ir.Pipe) bool {
	return isExported(pipe) || len(pipe.Bundle.Library.Manifest.Exports) == 0
}

func isMain(pipe *ir.Pipe) bool {
	return slices.ContainsFunc(pipe.Bundle.Library.Bundles, func(b *ir.Bundle) bool {
		return b.MainPipe == pipe.Code && b.Domain == pipe.Bundle.Domain
	})
}
