package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Checks are what a method's checks.toml asks of every output. They are safe for concurrent use.
type Checks struct {
	rules    []rule
	grounded []field
	// sources name the texts that ground them; none means the inputs and the pages that were extracted.
	sources        []string
	inputs, fields []string
}

type rule struct {
	name, source string
	holds        *template.Template
	// message is nil if the check has none.
	message *template.Template
}

// ChecksOf returns the checks that hold for the output of a pipe, or nil. A file with mistakes fails with method.invalid.
func ChecksOf(tree *spec.Tree, pipeRef string, describe Describe) (*Checks, error) {
	r := open(tree, ChecksFile, func(pipe string) (*spec.PipeIO, error) {
		described, err := describe(pipe)
		if err != nil && pipe == "" {
			return describe(pipeRef) // the method has no entry pipe
		}
		return described, err
	})
	if r == nil {
		return nil, nil
	}
	checks := r.checks()
	if err := r.problem(); err != nil || r.pipeRef != pipeRef {
		return nil, err
	}
	return checks, nil
}

func (r *reader) checks() *Checks {
	r.only(r.root, "pipe", "grounded", "source", "check")
	c := &Checks{grounded: r.fields(r.root, "grounded"), inputs: names(r.inputs), fields: names(content(r.output).Fields)}
	for _, source := range r.list(r.root, "source", syntax.String) {
		c.sources = append(c.sources, source.Text)
	}
	taken := map[string]bool{groundedCheck: true}
	for _, table := range r.list(r.root, "check", syntax.Table) {
		r.only(table, "name", "expression", "message")
		check := rule{name: r.name(table, taken)}
		if expression := r.required(table, "expression"); expression != nil && r.template(expression, template.ParseExpression) != nil {
			check.source = expression.Text
			check.holds, _ = template.ParseExpression("not not ("+expression.Text+")", template.Jinja)
			if check.holds == nil {
				r.fault(spec.MethodTemplateInvalid, expression.Pos(), "Write one expression, without {{ and }}.")
			}
		}
		if message := r.optional(table, "message", syntax.String); message != nil {
			check.message = r.template(message, template.Parse)
		}
		c.rules = append(c.rules, check)
	}
	return c
}

// template parses a string, and holds the names that it reads against the output and the inputs.
func (r *reader) template(node *syntax.Node, parse func(string, template.Category) (*template.Template, error)) *template.Template {
	parsed, err := parse(node.Text, template.Jinja)
	if fault, ok := errors.AsType[*template.Error](err); ok {
		r.fault(spec.MethodTemplateInvalid, node.PosInString(fault.Offset), "%s", fault.Message)
		return nil
	}
	analysis := parsed.Analyze()
	for _, fault := range analysis.Faults {
		r.fault(spec.MethodTemplateInvalid, node.PosInString(fault.Offset), "%s", fault.Message)
	}
	output := content(r.output)
	if output.Kind != spec.NodeObject {
		return parsed
	}
	output.Name = "output"
	scope := spec.Node{Kind: spec.NodeObject, Fields: slices.Concat(output.Fields, []spec.Node{output}, r.inputs)}
	for _, read := range analysis.Reads {
		value := r.into(scope, read.Root, node.PosInString(read.Offset))
		for _, step := range read.Path {
			if step.Field != "" {
				value = r.into(value, step.Field, node.PosInString(step.Offset))
			}
		}
	}
	return parsed
}

// Apply returns what the checks find in a run's main output. A check that cannot be worked out has not passed.
func (c *Checks) Apply(output json.RawMessage, memory *spec.WorkingMemory, read ReadPages) (review spec.Review) {
	if memory == nil {
		memory = &spec.WorkingMemory{}
	}
	value := gjson.ParseBytes(output)
	if value.Type == gjson.Null {
		return review
	}
	if len(c.rules) > 0 {
		env := template.Env{Vars: c.scope(value, memory), Strict: true}
		for _, rule := range c.rules {
			if detail := rule.fails(env); detail != "" {
				review.Flags = append(review.Flags, spec.Flag{Check: rule.name, Detail: detail})
			}
		}
	}
	if len(c.grounded) > 0 {
		c.ground(value, memory, read, &review)
	}
	return review
}

func (c *Checks) scope(output gjson.Result, memory *spec.WorkingMemory) map[string]template.Value {
	vars := map[string]template.Value{}
	set := func(name string, value gjson.Result) {
		if vars[name] = (template.None{}); value.Exists() {
			if converted, err := template.FromJSON([]byte(value.Raw)); err == nil {
				vars[name] = converted
			}
		}
	}
	for _, name := range c.inputs {
		input, _ := bare(gjson.ParseBytes(memory.Root[name].Content))
		set(name, input)
	}
	set("output", output)
	for _, name := range c.fields {
		set(name, gjson.Result{})
	}
	if output.IsObject() {
		for name, value := range output.ForEach {
			set(name.Str, value)
		}
	}
	return vars
}

// fails returns why the rule does not hold, or "".
func (r rule) fails(env template.Env) string {
	verdict, err := r.holds.Eval(env)
	switch {
	case err != nil:
		return fmt.Sprintf("It cannot be worked out: %v", err)
	case verdict == template.Bool(true):
		return ""
	case r.message != nil:
		if text, err := r.message.Render(env); err == nil && text != "" {
			return text
		}
	}
	return "This is not true: " + r.source
}
