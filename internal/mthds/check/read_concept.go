package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

const fieldTypes words = "text integer number boolean date datetime time list dict concept"

// declareConcepts gives each concept of a bundle its name, so that anything may refer to it.
func (p *pass) declareConcepts(bundle *ir.Bundle) {
	for _, node := range p.members(bundle.File.Root.Get("concept")) {
		concept := &ir.Concept{Package: p.unit.Address, Domain: bundle.Domain, Code: strings.TrimPrefix(node.Key, bundle.Domain+"."), Src: node}
		if first := p.unit.ConceptIn(concept.Domain, concept.Code); first != nil {
			p.duplicate(node, first.Src, concept.Ref())
			p.flawed[first] = true
			continue
		}
		if ir.Native(ir.NativeCode(node.Key)) != nil {
			p.errorf(spec.MethodNameConflict, node, "%s is a native concept: remove this declaration to use the native one, or rename yours.", node.Key).
				with("name", node.Key).with("conflict", "native_concept").atKey()
			p.flawed[concept] = true
		} else if topKeys.has(node.Key) && !node.File.Root.Has(node.Key) {
			p.violation(node, "%s is read as a concept here: %s", node.Key, moveToTop).atKey()
		} else if !isConceptCode(node.Key) {
			p.violation(node, "%q is not a valid concept code: use letters and digits, starting with a capital.", node.Key).
				atKey().suggest(asConceptCode(concept.Code)...)
		}
		p.unit.AddConcept(concept)
	}
}

func (p *pass) duplicate(node, first *syntax.Node, ref string) *Diagnostic {
	line, _ := first.KeyPos().LineColumn()
	return p.errorf(spec.MethodNameConflict, node, "%s is already declared in %s on line %d: remove or rename one of the two.", ref, first.File.Path, line).
		with("name", ref).with("conflict", "duplicate_declaration").atKey().in(linking)
}

// readConcept reads what is written for a concept; inherit completes it.
func (p *pass) readConcept(c *ir.Concept) {
	switch c.Src.Kind {
	case syntax.String:
		c.Description = c.Src.Text
		p.adoptClass(c)
		return
	case syntax.Table:
	default:
		p.mistyped(c.Src, "a description or a table")
		c.Open = true
		return
	}
	t := p.open(c.Src, "concept "+c.Code, "description structure refines hints source")
	c.Description = p.text(t.need("description", `"..."`))
	c.Hints = p.hints(t.get("hints"))
	structure, refines := t.get("structure"), t.get("refines")
	switch {
	case t.exclusive("structure", "refines"), t.strays && structure == nil && refines == nil:
		c.Open, p.flawed[c] = true, true
	case refines != nil:
		p.readRefines(c, refines)
	case structure == nil:
		p.adoptClass(c)
	case structure.Kind == syntax.String:
		p.readClass(c, structure)
	default:
		c.Fields, c.Open = []*ir.Field{}, p.unit.damaged[c.Src] || structure.Kind != syntax.Table
		for _, member := range p.members(structure) {
			c.Fields = append(c.Fields, p.readField(c, member))
		}
		p.fieldsHideNoType(c)
	}
	p.flawed[c] = p.flawed[c] || p.unit.damaged[c.Src]
}

func (p *pass) readRefines(c *ir.Concept, node *syntax.Node) {
	if address, _, _ := ir.SplitRef(node.Str()); address != "" && isConceptRef(node.Text) && p.dependency(address) == nil {
		c.Open = true
		p.warnf(spec.MethodConceptUnresolved, node, "No step calls the package %s, so it is not loaded and the fields of %s are unknown: call one of its pipes, or declare the fields here.", address, c.Code).
			with("concept", node.Text)
		return
	}
	c.Refines = p.conceptNamedBy(c, node)
	if c.Refines.Is(ir.Anything) {
		c.Refines = nil
		p.errorf(spec.MethodConceptInvalid, node, "Anything cannot be refined: refine a concept that has a content, or give %s a structure.", c.Code).in(building)
	}
	c.Open = c.Refines == nil
}

// conceptNamedBy resolves a reference that is written in a concept.
func (p *pass) conceptNamedBy(c *ir.Concept, node *syntax.Node) *ir.Concept {
	if !p.is(node, syntax.String) {
		return nil
	}
	found, unresolved := p.resolveConcept(c.Domain, node, node.Text)
	address, domain, _ := ir.SplitRef(node.Text)
	switch {
	case unresolved == nil:
	case !isConceptRef(node.Text):
		p.violation(node, "%q is not the name of a concept: write Code or domain.Code, with no brackets.", node.Text).suggest(unresolved.Suggestions...)
	case address == "" && domain != "" && domain != c.Domain, address != "" && p.dependency(address) == nil:
		unresolved.Code = spec.MethodConceptInvalid
		fallthrough
	default:
		p.report(unresolved, nil)
	}
	p.flawed[c] = p.flawed[c] || found == nil
	return found
}

func (p *pass) readField(c *ir.Concept, node *syntax.Node) *ir.Field {
	field := &ir.Field{Name: node.Key, Type: ir.Type{Kind: spec.ShapeAny}, Src: node}
	if !isIdentifier(node.Key) || reservedFields.has(node.Key) || strings.HasPrefix(node.Key, "_") {
		p.violation(node, "%q cannot name a field: use letters, digits and underscores, start with a letter, and avoid Python's keywords and model_ names.", node.Key).atKey()
	}
	switch node.Kind {
	case syntax.String:
		field.Description, field.Type.Kind, field.Required = node.Text, spec.ShapeText, true
		return field
	case syntax.Table:
	default:
		p.mistyped(node, "a description or a table")
		return field
	}
	t := p.open(node, "field "+node.Key, "description type required default_value choices concept_ref item_type item_concept_ref key_type value_type hints")
	field.Description = p.text(t.need("description", `"..."`))
	field.Required, field.Default = p.isSet(t.get("required")), t.get("default_value")
	field.Hints = p.hints(t.get("hints"))
	field.Type = p.readType(c, t)
	if field.Default != nil {
		p.checkDefault(field, t)
	}
	return field
}

func (p *pass) readType(c *ir.Concept, t table) ir.Type {
	unknown := ir.Type{Kind: spec.ShapeAny}
	kind, choices := spec.ShapeKind(p.choice(t.get("type"), fieldTypes)), p.texts(t.get("choices"))
	if kind == "" && len(choices) == 0 {
		if t.get("type") == nil {
			t.need("type", `"text", or give it choices`)
		}
		return unknown
	}
	typ := ir.Type{Kind: kind}
	if ref := t.get("concept_ref"); ref != nil && kind != spec.ShapeConcept {
		p.violation(ref, `concept_ref goes only with type = "concept": change the type, or remove it.`).atKey()
	}
	switch kind {
	case spec.ShapeConcept:
		if typ.Concept = p.conceptNamedBy(c, t.need("concept_ref", `"TheConcept"`)); typ.Concept == nil {
			typ = unknown
		}
	case spec.ShapeList:
		typ.Item = p.readItemType(c, t)
	case spec.ShapeDict:
		p.choice(t.need("key_type", `"text"`), "text str")
		typ.Item = p.looseType(t.need("value_type", `"text"`))
	}
	if len(choices) > 0 && kind != spec.ShapeList {
		return ir.Type{Kind: spec.ShapeChoice, Choices: choices}
	}
	return typ
}

func (p *pass) readItemType(c *ir.Concept, t table) *ir.Type {
	itemType, ref := t.get("item_type"), t.get("item_concept_ref")
	if itemType.Str() == string(spec.ShapeConcept) {
		ref = t.need("item_concept_ref", `"TheConcept"`)
	} else if ref == nil {
		return p.looseType(itemType)
	} else if !t.strays {
		p.violation(ref, `item_concept_ref goes only with item_type = "concept": write that, or remove it.`).atKey()
	}
	if concept := p.conceptNamedBy(c, ref); concept != nil {
		return &ir.Type{Kind: spec.ShapeConcept, Concept: concept}
	}
	return &ir.Type{Kind: spec.ShapeAny}
}

// looseType reads the type of a list's items or a dict's values, where an unknown name means any value.
func (p *pass) looseType(node *syntax.Node) *ir.Type {
	const plain words = "text integer number boolean date datetime time list dict"
	name, anything := p.text(node), &ir.Type{Kind: spec.ShapeAny}
	switch {
	case name == "list" || name == "dict":
		return &ir.Type{Kind: spec.ShapeKind(name), Item: anything}
	case plain.has(name):
		return &ir.Type{Kind: spec.ShapeKind(name)}
	case node != nil && node.Key == "item_type" && isConceptCode(name) && !plain.has(strings.ToLower(name)) && !words("Any String").has(name):
		p.warnf(spec.MethodSchemaViolation, node, `%q is not a type here, so any value is accepted: write item_type = "concept", item_concept_ref = %[1]q.`, name)
	case name != "" && !strings.EqualFold(name, "any"):
		p.suggestAmong(p.warnf(spec.MethodSchemaViolation, node, "%q is not a type here, so any value is accepted: use one of %s.", name, plain), name, plain)
	}
	return anything
}

func (p *pass) checkDefault(field *ir.Field, t table) {
	given, declared := field.Default, t.get("type").Str()
	fitting := map[string][]syntax.Kind{
		"text": {syntax.String}, "boolean": {syntax.Bool}, "list": {syntax.Array}, "dict": {syntax.Table},
		"integer": {syntax.Integer, syntax.Bool}, "number": {syntax.Float, syntax.Integer, syntax.Bool},
		"date": {syntax.Date}, "datetime": {syntax.DateTime}, "time": {syntax.Time},
	}[declared]
	stranger := field.Type.Kind == spec.ShapeChoice && !slices.Contains(field.Type.Choices, given.Str())
	switch {
	case field.Required:
		p.violation(t.get("required"), "A field with a default_value cannot be required: remove one of the two.").atKey()
	case declared == string(spec.ShapeConcept):
		p.violation(given, "A concept field cannot have a default_value: remove it.").atKey()
	case fitting != nil && !slices.Contains(fitting, given.Kind):
		p.violation(given, "With type = %q, default_value must be %s, not %s: change one of the two.", declared, fitting[0], given.Kind)
	case given.Kind == syntax.Float && strings.ContainsRune(given.Text, 'n'): // inf or nan
		p.errorf(spec.MethodConceptInvalid, given, "A default_value must be a finite number: write one, or remove it.").in(building)
	case stranger:
		d := p.violation(given, "The default_value is not one of the choices: use one of %s.", listed(field.Type.Choices)).
			suggest(p.near(given.Text, func() []string { return field.Type.Choices })...)
		d.warning = declared != ""
	}
}

func (p *pass) hints(node *syntax.Node) map[string]string {
	if node == nil {
		return nil
	}
	hints := map[string]string{}
	for _, member := range p.members(node) {
		hints[member.Key] = p.text(member)
	}
	return hints
}

// fieldsHideNoType refuses a field such as date = { type = "date" }. The reference
// makes a Python class of a structure, in which the name then hides the type.
func (p *pass) fieldsHideNoType(c *ir.Concept) {
	for i, field := range c.Fields {
		kind := spec.ShapeKind(field.Name)
		if field.Name == "Field" && i+1 < len(c.Fields) {
			p.errorf(spec.MethodConceptInvalid, field.Src, "Pipelex cannot build a structure with a field named Field before another: rename it.").atKey().in(building)
		}
		if words("str int float bool").has(field.Name) {
			kind = spec.ShapeKind(successor(field.Name, fieldTypes))
		} else if !words("date time datetime list dict").has(field.Name) {
			continue
		}
		if slices.ContainsFunc(c.Fields[i:], func(f *ir.Field) bool { return f.Type.Kind == kind || f.Type.Item != nil && f.Type.Item.Kind == kind }) {
			p.errorf(spec.MethodConceptInvalid, field.Src, "Pipelex cannot build a field named %q when it, or a later field, is of type %s: give it a longer name, such as the_%[1]s.", field.Name, kind).
				atKey().in(building)
		}
	}
}

// descriptionIsQuotable refuses a description that the reference fails on, since
// it puts the text between Python's triple quotes as it stands.
func (p *pass) descriptionIsQuotable(c *ir.Concept) {
	text := strings.NewReplacer(`\\`, "  ", `\"`, "  ").Replace(c.Description)
	var fault string
	switch {
	case strings.Contains(text, `"""`):
		fault = "holds three double quotes in a row: remove them"
	case strings.HasSuffix(text, `\`), strings.HasSuffix(text, `"`) && !strings.HasSuffix(text, `""`):
		fault = "ends in a double quote or a backslash: add a full stop after it"
	case slices.ContainsFunc(strings.Split(text, `\`)[1:], isBadEscape):
		fault = `holds a backslash before u, U, x or N: write a forward slash`
	default:
		return
	}
	p.errorf(spec.MethodConceptInvalid, memberOr(c.Src, "description"), "Pipelex cannot build a concept whose description %s.", fault).in(building)
}

// isBadEscape reports whether Python refuses a backslash before text.
func isBadEscape(text string) bool {
	for i, letter := range [...]string{"x", "u", "U"} {
		if digits, found := strings.CutPrefix(text, letter); found {
			return len(digits)-len(strings.TrimLeft(digits, "0123456789abcdefABCDEF")) < 2<<i
		}
	}
	return strings.HasPrefix(text, "N") && !strings.HasPrefix(text, "N{")
}
