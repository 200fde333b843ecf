package template

import (
	"maps"
	"slices"
)

// dialect is what a category changes.
type dialect struct {
	sigils, trimBlocks, autoescape bool
	added                          []string // names in mthdsFilters
	standard, mthds, tests         map[string]*builtin
}

var (
	promptFilters = []string{"format", "tag", "with_images"}
	pageFilters   = []string{"format", "tag", "escape_script_tag", "markdown"}
)

func dialectOf(category Category) dialect {
	d := dialect{sigils: true, standard: standardFilters(), mthds: mthdsFilters(), tests: standardTests()}
	switch category {
	case LLMPrompt, ImgGenPrompt:
		d.added = promptFilters
	case Markdown:
		d.added, d.trimBlocks = pageFilters[:3], true
	case HTML:
		d.added, d.trimBlocks, d.autoescape = pageFilters, true, true
	case Expression, Mermaid:
	case Jinja:
		d.sigils = false
	case JinjaXML:
		d.added, d.sigils, d.autoescape = pageFilters[3:], false, true
	default:
		d.added = pageFilters[:2]
	}
	return d
}

// filter returns the named filter, or nil.
func (d *dialect) filter(name string) *builtin {
	if slices.Contains(d.added, name) {
		return d.mthds[name]
	}
	return d.standard[name]
}

// Filters lists the names of a category's filters, in order.
func Filters(category Category) []string {
	d := dialectOf(category)
	names := append(slices.Collect(maps.Keys(d.standard)), d.added...)
	slices.Sort(names)
	return slices.Compact(names)
}

// Tests lists the names of the tests, in order.
func Tests() []string { return slices.Sorted(maps.Keys(standardTests())) }

// unknown is the error for a filter or a test that the dialect lacks.
func (d *dialect) unknown(name string, test bool, pos int) *Error {
	e := &Error{Kind: KindUnknownFilter, Offset: pos, Name: name}
	switch {
	case test:
		e.Kind, e.Message = KindUnknownTest, "there is no test named `"+excerpt(name)+"`: use one of Jinja's, such as defined, none or string"
	case d.mthds[name] != nil:
		e.Message = "the filter `" + name + "` is not available in this kind of template: remove it"
	default:
		e.Message = "there is no filter named `" + excerpt(name) + "`: use one of Jinja's, such as default, join or length"
	}
	return e
}
