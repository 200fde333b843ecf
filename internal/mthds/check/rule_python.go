package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

const funcRegistry = "pipelex.system.registries.func_registry"

// functionIsUsable checks a PipeFunc's function by reading its module, which is never run.
func (p *pass) functionIsUsable(pipe *ir.Pipe) {
	function, is := pipe.Body.(*ir.Func)
	if !is || function.Name == "" {
		return
	}
	if p.unit = p.root; pipe.Bundle.Library != p.root.Library {
		p.unit = p.dependency(pipe.Bundle.Library.Address)
	}
	dot := strings.LastIndexByte(function.Name, '.')
	moduleName, name := function.Name[:dot], function.Name[dot+1:]
	problem := "There is no file " + strings.ReplaceAll(moduleName, ".", "/") + ".py in the method's folder: add it, or correct the name."
	for _, m := range p.unit.modules() {
		if m.name == moduleName {
			function.File, problem = m.path, m.refuses(name, pipe.Output)
		}
	}
	if problem != "" {
		p.errorf(spec.MethodFunctionInvalid, memberOr(pipe.Src, "function_name"), "%s", problem).
			with("function", function.Name).suggest(slices.DeleteFunc(p.functionsNamed(name), func(s string) bool { return s == function.Name })...)
	}
}

// functionsNamed returns the full names of the library's functions that are called name, or nearly.
func (p *pass) functionsNamed(name string) (found []string) {
	var names []string
	full := map[string][]string{}
	for _, m := range p.unit.modules() {
		for _, s := range m.statements {
			if defined, _ := s.defines("def"); defined != "" {
				names, full[defined] = append(names, defined), append(full[defined], m.name+"."+defined)
			}
		}
	}
	if full[name] != nil {
		return full[name]
	}
	for _, near := range p.near(name, func() []string { return names }) {
		found = append(found, full[near]...)
	}
	return found
}

// refuses says why the module's function of that name cannot serve a pipe, or returns "".
func (m module) refuses(name string, output ir.Spec) string {
	var definitions []int
	for i, s := range m.statements {
		if defined, _ := s.defines("def"); defined == name {
			definitions = append(definitions, i)
		}
	}
	switch {
	case !m.closed:
		return m.path + " is not valid Python: close its quotes and brackets, and save it as UTF-8."
	case len(definitions) == 0:
		return m.path + " has no def " + name + " at its top level: define it there, or correct the name."
	case len(definitions) > 1:
		return m.path + " defines " + name + " more than once: keep one."
	case !m.isDecorated(definitions[0]):
		return name + " must have the decorator @pipe_func(), with no arguments, imported from " + funcRegistry + ": add it in " + m.path + "."
	}
	_, rest := m.statements[definitions[0]].defines("def")
	parameters, returns, _ := strings.Cut(rest, ")->")
	parameters, _, _ = strings.Cut(parameters, "):")
	parameter, annotation, _ := strings.Cut(strings.Trim(parameters, "(,"), ":")
	returns, _, _ = strings.Cut(returns, ":")
	if parameter != "working_memory" || lastPart(annotation) != "WorkingMemory" || strings.Contains(annotation, ",") {
		return name + " must take one parameter, working_memory: WorkingMemory: change it in " + m.path + "."
	}
	if output.Concept == nil {
		return ""
	}
	wrapper, item, isList := strings.Cut(strings.TrimSuffix(returns, "]"), "[")
	if !isList {
		item = returns
	}
	if returns == "" || isList != output.IsList() || isList && lastPart(wrapper) != "ListContent" || !mayBeClassOf(lastPart(item), output.Concept) {
		want := value.ClassName(output.Concept)
		if output.IsList() {
			want = "ListContent[" + want + "]"
		}
		if !output.Concept.IsNative() && output.Concept.Class == "" {
			want += " (from the module structures)"
		}
		return name + " must be declared to return " + want + ", to match the pipe's output: change one of the two."
	}
	return ""
}

// mayBeClassOf reports whether a class can be the concept's or a subclass of it. A class of the method's own is taken on trust.
func mayBeClassOf(class string, c *ir.Concept) bool {
	switch native := nativeOfClass(class); {
	case native == nil:
		return !words("str int float bool bytes dict list tuple None").has(class)
	case c.Open, c.Class != "":
		return true
	case c.IsNative():
		return native.DescendsFrom(c)
	}
	return c.Src.Get("structure").Str() == class // any other concept has a class of its own, a refinement too
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (m module) isDecorated(definition int) bool {
	// The decorator may be imported under another name, or reached through its module.
	spellings := []string{funcRegistry + ".pipe_func"}
	for _, s := range m.statements {
		imported := strings.FieldsFunc(s.text, func(r rune) bool { return strings.ContainsRune(" ,()", r) })
		for i, word := range imported {
			bound := word
			if i+2 < len(imported) && imported[i+1] == "as" {
				bound = imported[i+2]
			}
			if imported[0] == "from" && word == "pipe_func" && imported[1] == funcRegistry {
				spellings = append(spellings, bound)
			} else if (imported[0] == "from" || imported[0] == "import") && lastPart(word) == "func_registry" {
				spellings = append(spellings, bound+".pipe_func")
			}
		}
	}
	for i := definition - 1; i >= 0 && strings.HasPrefix(m.statements[i].text, "@"); i-- {
		if callee, called := strings.CutSuffix(strings.ReplaceAll(m.statements[i].text[1:], " ", ""), "()"); called && slices.Contains(spellings, callee) {
			return true
		}
	}
	return false
}

// nativeOfClass returns the native concept whose content a class of the reference's holds, or nil.
func nativeOfClass(class string) *ir.Concept {
	if code, found := strings.CutSuffix(class, "Content"); found && code != string(ir.Anything) {
		return ir.Native(ir.NativeCode(code))
	}
	return nil
}

// declaresClass reports whether a Python file of the library declares a content class of that name.
func (u *unit) declaresClass(name string) bool {
	if u.classes == nil {
		u.classes = map[string]bool{}
		for _, m := range u.modules() {
			for _, s := range m.statements {
				class, rest := s.defines("class")
				for base := range strings.FieldsFuncSeq(rest, func(r rune) bool { return !isWord(r) }) {
					u.classes[class] = u.classes[class] || strings.HasSuffix(base, "Content") || u.classes[base]
				}
			}
		}
	}
	return u.classes[name]
}

// adoptClass gives a concept that has only a description the Python class of its name, if there is one.
func (p *pass) adoptClass(c *ir.Concept) {
	if p.unit.declaresClass(c.Code) {
		p.useClass(c, c.Src, c.Code)
	}
}

// readClass reads structure = "Name".
func (p *pass) readClass(c *ir.Concept, node *syntax.Node) {
	if native := nativeOfClass(node.Text); native != nil {
		c.Fields, c.Holds, c.Open = native.Fields, native.Holds, native.Open
	} else if p.unit.declaresClass(node.Text) {
		p.useClass(c, node, node.Text)
	} else {
		c.Open = true
		p.errorf(spec.MethodConceptInvalid, node, "No Python file of the method declares the class %s: write the fields under [concept.%s.structure] in its place.", node.Text, c.Code).in(building)
	}
}

func (p *pass) useClass(c *ir.Concept, node *syntax.Node, class string) {
	c.Class, c.Fields = class, classReader{p, c, map[string][]*ir.Field{}}.fieldsOf(class)
	if c.Open = c.Fields == nil; c.Open {
		p.warnf(spec.RuntimeUnsupported, node, "The fields of %s cannot be read from its Python class without running it, so they are not checked, and in a local run only a PipeFunc can make one: write them under [concept.%[1]s.structure].", c.Code)
	}
}
