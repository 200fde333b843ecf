package codegen

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A typeSet is a method's types, each after those that it uses.
type typeSet struct {
	ordered []*spec.Type
	byRef   map[string]*spec.Type
}

func newTypeSet(types []spec.Type) *typeSet {
	s := &typeSet{byRef: make(map[string]*spec.Type, len(types))}
	for i := range types {
		s.byRef[types[i].Ref] = &types[i]
	}
	seen := map[string]bool{}
	var visit func(ref string)
	visit = func(ref string) {
		t := s.byRef[ref]
		if t == nil || seen[ref] {
			return
		}
		seen[ref] = true
		visit(t.Refines)
		for _, field := range t.Fields {
			visit(innermost(field.Shape).Ref)
		}
		s.ordered = append(s.ordered, t)
	}
	for _, t := range types {
		visit(t.Ref)
	}
	return s
}

// innermost is the shape of what a list or dict holds, or else the shape itself.
func innermost(shape spec.Shape) spec.Shape {
	for shape.Item != nil {
		shape = *shape.Item
	}
	return shape
}

// itemOf is the shape of a list's items or a dict's values.
func itemOf(shape spec.Shape) spec.Shape {
	if shape.Item == nil {
		return spec.Shape{Kind: spec.ShapeAny}
	}
	return *shape.Item
}

// origin is the ref of the type that ref refines, at any depth, or ref itself.
func (s *typeSet) origin(ref string) string {
	for t := s.byRef[ref]; t != nil && t.Refines != ""; t = s.byRef[ref] {
		ref = t.Refines
	}
	return ref
}

// names gives each type its bare code, or what qualify makes of it where several share one.
func (s *typeSet) names(scope scope, qualify func(domain, code string) string) map[string]string {
	uses := map[string]int{}
	for _, t := range s.ordered {
		_, code := splitRef(t.Ref)
		uses[code]++
	}
	names := make(map[string]string, len(s.ordered))
	// Bare codes are given out first, so that a qualified name never takes one.
	for _, shared := range []bool{false, true} {
		for _, t := range s.ordered {
			domain, code := splitRef(t.Ref)
			switch {
			case shared != (uses[code] > 1):
			case shared:
				names[t.Ref] = scope.claim(qualify(domain, code))
			default:
				names[t.Ref] = scope.claim(code)
			}
		}
	}
	return names
}

func splitRef(ref string) (domain, code string) {
	dot := strings.LastIndexByte(ref, '.')
	return ref[:max(dot, 0)], ref[dot+1:]
}

// A scope is the identifiers that are taken.
type scope map[string]bool

func newScope(reserved ...string) scope {
	s := scope{}
	for _, name := range reserved {
		s[name] = true
	}
	return s
}

// claim takes name or, if it is taken, name with the first number that is free.
func (s scope) claim(name string) string {
	free := name
	for n := 2; s[free]; n++ {
		free = name + strconv.Itoa(n)
	}
	s[free] = true
	return free
}

// words splits a name at whatever is not a letter or a digit.
func words(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func capitalize(word string) string {
	runes := []rune(word)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}

// pascalCase turns "shop.sales_tax" into "ShopSalesTax".
func pascalCase(name string) string {
	parts := words(name)
	for i, part := range parts {
		parts[i] = capitalize(part)
	}
	return strings.Join(parts, "")
}

// oneLine makes a description safe in a line comment of any language.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control) || r == '\ufeff'
	}), " ")
}

func quotedList(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = plainjson.Quote(text)
	}
	return strings.Join(items, ", ")
}

// defaultOf is a field's default as JSON. The language lets a boolean stand for a number.
func defaultOf(field spec.Field) string {
	text := string(field.Default)
	if field.Shape.Kind == spec.ShapeInteger || field.Shape.Kind == spec.ShapeNumber {
		return strings.NewReplacer("true", "1", "false", "0").Replace(text)
	}
	return text
}
