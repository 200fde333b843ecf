package capabilities

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/inlinetoml"
	"github.com/pipelain/pipelain-mcp/spec"
)

// TemplateRequest holds the arguments of mthds_inputs_template.
type TemplateRequest struct {
	Selector
	PipeRef  *string `json:"pipe_ref,omitempty" doc:"domain.pipe_code; default the entry pipe."`
	Explicit *bool   `json:"explicit,omitempty" doc:"Default true: each input is {concept, content}. False gives bare values."`
	Format   string  `json:"format,omitempty" enum:"json,toml" doc:"Default json."`
}

// A Template is the result of mthds_inputs_template.
type Template struct {
	Outcome
	IsValid bool `json:"is_valid"`
	Findings
	PipeRef       string          `json:"pipe_ref,omitempty"`
	Format        string          `json:"format,omitempty"`
	Explicit      *bool           `json:"explicit,omitempty"`
	Inputs        json.RawMessage `json:"inputs,omitempty" type:"object"`
	InputsTOML    *string         `json:"inputs_toml,omitempty"`
	Truncated     bool            `json:"truncated,omitempty"`
	MethodVersion spec.Version    `json:"method_version,omitempty"`
}

// InputsTemplate shows a pipe's inputs, with placeholders to replace.
func (w *Workshop) InputsTemplate(ctx context.Context, req TemplateRequest, res *Template) error {
	if err := notBlank("pipe_ref", req.PipeRef); err != nil {
		return err
	}
	method, runner, err := w.openMethod(ctx, req.Selector)
	if err != nil {
		return err
	}
	io, fields, err := w.inputForm(ctx, runner, method, valueOf(req.PipeRef))
	if io != nil && !io.IsValid {
		res.MethodVersion = req.versionNamed(io.MethodVersion)
		w.reportInvalid(&io.Verdict, &res.Findings, &res.Outcome)
		return nil
	} else if err != nil {
		return err
	}
	res.IsValid, res.PipeRef, res.MethodVersion = true, io.PipeRef, req.versionNamed(io.MethodVersion)
	res.Format, res.Explicit = cmp.Or(req.Format, "json"), cmp.Or(req.Explicit, new(true))

	res.Summary = "The inputs of " + io.PipeRef + "."
	if signature := signatureOf(io.IOMaps, io.PipeRef); signature != nil {
		res.Summary = "The inputs of " + signature.String()
	}
	res.NextStep = "Replace the placeholders, drop the optional inputs that you do not need, and pass the rest to mthds_run. A file is a path in the workspace or a URL."

	inputs, cuts := shrink(templateOf(fields, *res.Explicit), w.Bounds.share(1))
	if res.Truncated = len(cuts) > 0; res.Truncated {
		res.NextStep += " The template is cut at each …: continue its lists in the same way, and read the method for its other fields."
	}
	if res.Format == "toml" {
		res.InputsTOML = new(templateTOML(gjson.Parse(inputs), fields, *res.Explicit))
	} else {
		res.Inputs = json.RawMessage(inputs)
	}
	return nil
}

func templateOf(fields []spec.Node, explicit bool) string {
	var inputs object
	for _, field := range fields {
		if explicit || needsEnvelope(element(field)) {
			inputs.add(field.Name, envelope(conceptOf(field), placeholder(field, field.Name, asContent)))
		} else {
			inputs.add(field.Name, placeholder(field, field.Name, asBare))
		}
	}
	return inputs.String()
}

// A placement is where a placeholder stands, which decides whether a scalar sits under its content key.
type placement int

const (
	asContent placement = iota
	asBare
	asField
)

// maxPlaceholders bounds a list of fixed length, whose items are all alike.
const maxPlaceholders = 100

func placeholder(node spec.Node, name string, where placement) string {
	switch node.Kind {
	case spec.NodeList:
		if node.Item == nil {
			return "[]"
		}
		item := placeholder(*node.Item, name+"_item", where)
		return arrayOf(slices.Repeat([]string{item}, max(1, min(node.ItemCount, maxPlaceholders, 1<<20/len(item)))))
	case spec.NodeObject:
		var fields object
		for _, field := range node.Fields {
			fields.add(field.Name, placeholder(field, field.Name, asField))
		}
		return fields.String()
	}
	switch key := contentKey(node); {
	case key == "":
		return "{}"
	case where == asBare:
		return scalarPlaceholder(node, key)
	case where == asContent || isFile(node) || node.ConceptRef != "":
		return objectOf(key, scalarPlaceholder(node, key))
	}
	return scalarPlaceholder(node, name)
}

func scalarPlaceholder(node spec.Node, name string) string {
	switch {
	case isFile(node):
		return `"https://mock.invalid/url"`
	case node.Kind == spec.NodeBoolean:
		return "false"
	case node.Kind == spec.NodeNumber && nativeOf(node) == "Number":
		return "1"
	case node.Kind == spec.NodeNumber && valueOf(node.Integer):
		return "0"
	case node.Kind == spec.NodeNumber:
		return "0.0"
	case node.Kind == spec.NodeDate && valueOf(node.Datetime):
		return `"2026-01-01T12:00:00"`
	case node.Kind == spec.NodeDate:
		return `"2026-01-01"`
	case len(node.Choices) > 0:
		return quote(node.Choices[0])
	case node.Format == "time":
		return `"12:00:00"`
	}
	return quote(name + "_value")
}

// templateTOML writes a template as TOML: a table for each explicit input, or
// else a line under a comment that gives the concept.
func templateTOML(inputs gjson.Result, fields []spec.Node, explicit bool) string {
	var blocks []string
	for name, value := range inputs.ForEach {
		field, _ := fieldNamed(fields, name.Str)
		if explicit && value.IsObject() {
			blocks = append(blocks, fmt.Sprintf("[%s]\n%s\n", inlinetoml.Key(name.Str), strings.Join(inlinetoml.Entries(value), "\n")))
		} else {
			blocks = append(blocks, fmt.Sprintf("# concept: %s\n%s = %s\n", conceptSpec(field), inlinetoml.Key(name.Str), inlinetoml.Value(value)))
		}
	}
	return strings.Join(blocks, "\n")
}

func conceptSpec(field spec.Node) string {
	text := conceptOf(field)
	switch {
	case field.ItemCount > 0:
		return fmt.Sprintf("%s[%d]", text, field.ItemCount)
	case field.Kind == spec.NodeList:
		return text + "[]"
	case field.Presence == spec.Force:
		return text + "!"
	}
	return text + optionalMark(field.Presence == spec.Optional)
}
