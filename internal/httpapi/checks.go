package httpapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/codegen"
	"github.com/pipelain/pipelain-mcp/spec"
)

func (c *call) category() (spec.ModelCategory, error) {
	known := []spec.ModelCategory{spec.CategoryLLM, spec.CategoryExtract, spec.CategoryImgGen, spec.CategorySearch, spec.CategoryJudgment, spec.CategoryDocGen}
	category := spec.ModelCategory(c.query("type"))
	if category != "" && !slices.Contains(known, category) {
		return "", invalid("type", "type must be one of %v.", known)
	}
	return category, nil
}

func (c *call) models() (any, error) {
	category, err := c.category()
	if err != nil {
		return nil, err
	}
	return c.Backend.Models(c.ctx, category)
}

func (c *call) checkModel() (any, error) {
	category, err := c.category()
	if err != nil {
		return nil, err
	}
	check, err := c.Backend.CheckModel(c.ctx, c.query("reference"), category)
	return struct {
		*spec.ModelCheck
		Category *spec.ModelCategory `json:"category"`
	}{check, orNull(category)}, err
}

func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// A verdict has the members that the protocol requires and a [spec.Verdict] does not need.
type verdict struct {
	*spec.Verdict
	DefaultPipeRef *string `json:"default_pipe_ref"`
	Message        string  `json:"message"`
}

func verdictOf(v *spec.Verdict) *verdict {
	if v == nil {
		return nil
	}
	message := "The method is valid."
	if len(v.Errors) > 0 {
		message = fmt.Sprintf("The method is invalid. Its first error, of %d: %s", len(v.Errors), v.Errors[0].Detail)
	}
	return &verdict{v, orNull(v.DefaultPipeRef), message}
}

// soleMethod is the method of a tooling route, which unlike a run takes no id beside files.
func (c *call) soleMethod(body any, wire *spec.WireMethod, unhonoured ...string) (spec.Method, error) {
	if err := c.decode(body, unhonoured...); err != nil {
		return spec.Method{}, err
	} else if wire.Files != nil && wire.ID != "" {
		return spec.Method{}, invalid("method_id", "Name the method in exactly one way: by its files, its address or its id.")
	}
	return c.method(*wire)
}

func (c *call) validate() (any, error) {
	var body spec.ValidateBody
	method, err := c.soleMethod(&body, &body.WireMethod)
	if err != nil {
		return nil, err
	}
	found, err := c.Backend.Validate(c.ctx, method)
	if err != nil {
		return nil, err
	}
	if found.Library != nil {
		if all, err := found.Library.IOMaps(); err == nil { // else the entry pipe's must do
			found.IOMaps = all
		}
	}
	answer := struct {
		*verdict
		Markdown string `json:"rendered_markdown,omitempty"`
	}{verdict: verdictOf(found)}
	if slices.Contains(body.Render, "markdown") {
		answer.Markdown = markdownOf(found)
	}
	return answer, nil
}

// markdownOf puts the findings in an indented block, where the text that they quote stays text.
func markdownOf(v *spec.Verdict) string {
	var text strings.Builder
	if v.IsValid {
		text.WriteString("# The method is valid\n")
	} else {
		text.WriteString("# The method is invalid\n")
	}
	for _, item := range slices.Concat(v.Errors, v.Warnings) {
		line := fmt.Sprintf("%s: %s", item.Code, item.Detail)
		if at := item.Location; at != nil && at.Line > 0 {
			line = fmt.Sprintf("%s:%d: %s", at.File, at.Line, line)
		}
		fmt.Fprintf(&text, "\n    %s\n", strings.Join(strings.Fields(line), " "))
	}
	return text.String()
}

type pipeIO struct {
	*verdict
	PipeRef *string           `json:"pipe_ref"`
	Files   map[string]string `json:"files,omitzero"`
}

func (c *call) pipeIO() (any, error) {
	var body spec.PipeIOBody
	method, err := c.soleMethod(&body, &body.WireMethod)
	if err != nil {
		return nil, err
	}
	described, err := c.Backend.Inspect(c.ctx, method, body.PipeRef, body.AllPipes)
	if err != nil {
		return nil, err
	}
	answer := pipeIO{verdict: verdictOf(&described.Verdict), PipeRef: orNull(described.PipeRef)}
	if body.IncludeFiles && described.Library != nil {
		answer.Files = described.Library.Sources()
	} else if body.IncludeFiles && described.IsValid {
		answer.Files = map[string]string{}
	}
	return answer, nil
}

func (c *call) resolveCrate() (any, error) {
	var body spec.WireMethod
	method, err := c.soleMethod(&body, &body)
	if err != nil {
		return nil, err
	}
	found, err := c.Backend.Validate(c.ctx, method)
	if err != nil || !found.IsValid {
		return verdictOf(found), err
	} else if found.Library == nil {
		return nil, spec.Problemf(spec.RequestUnsupported, "Only an MTHDS method has a crate.").Next("POST /v1/pipe-io describes a method of any kind.")
	}
	crate, err := found.Library.Crate()
	return struct {
		IsValid bool            `json:"is_valid"`
		Crate   json.RawMessage `json:"crate"`
		Message string          `json:"message"`
	}{true, crate, "The method is resolved."}, err
}

func (c *call) codegen() (any, error) {
	var body spec.CodegenBody
	method, err := c.soleMethod(&body, &body.WireMethod, "pipe_ref")
	switch {
	case err != nil:
		return nil, err
	case body.Kind != "types":
		return nil, invalid("kind", `kind must be "types".`)
	case !slices.Contains(codegen.Targets(), codegen.Target(body.Target)):
		return nil, invalid("target", "target must be one of %v.", codegen.Targets())
	}
	found, err := c.Backend.Validate(c.ctx, method)
	if err != nil || !found.IsValid {
		return verdictOf(found), err
	}
	description := found.Describe()
	code, err := codegen.Generate(codegen.Request{Target: codegen.Target(body.Target), Description: description, Method: method, Package: cmp.Or(description.Name, "method")})
	return struct {
		*spec.GeneratedCode
		Message string `json:"message"`
	}{code, "The types were generated."}, err
}
