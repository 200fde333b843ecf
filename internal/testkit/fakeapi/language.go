package fakeapi

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// A bundle is the little of a tree's first .mthds file that the server understands.
type bundle struct {
	Domain      string
	Description string
	MainPipe    string `toml:"main_pipe"`
	Concept     map[string]any
	Pipe        map[string]pipe

	errors []object
}

type pipe struct {
	Type           string
	Inputs         map[string]string
	Output         string
	Template       any
	Expression     string `toml:"expression_template"`
	Outcomes       map[string]string
	DefaultOutcome string `toml:"default_outcome"`
}

// load finds two kinds of mistake and, like the hosted service, gives them no line.
func load(t tree) *bundle {
	var b bundle
	paths := t.paths()
	first := slices.IndexFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".mthds") })
	if first < 0 {
		return &bundle{errors: []object{{"code": "method.package_invalid", "detail": "There is no bundle."}}}
	}
	file := paths[first]
	if err := toml.Unmarshal(t[file], &b); err != nil {
		return &bundle{errors: []object{{"code": "method.syntax", "detail": "The method does not parse.", "location": object{"file": file}}}}
	}
	for _, code := range slices.Sorted(maps.Keys(b.Pipe)) {
		if concept, _ := splitConcept(b.Pipe[code].Output); nodeKind(concept) == "" && b.Concept[concept] == nil {
			b.errors = append(b.errors, object{
				"code": "method.concept_unresolved", "detail": "No library declares " + concept + ".",
				"params": object{"concept": concept}, "location": object{"pipe": code, "field": "output", "file": file},
			})
		}
	}
	return &b
}

func splitConcept(written string) (concept string, isList bool) {
	concept, _, isList = strings.Cut(strings.TrimPrefix(written, "native."), "[")
	return concept, isList
}

func nodeKind(concept string) string {
	return map[string]string{"Text": "prose", "Image": "image", "Document": "document", "YesNo": "boolean", "JSON": "unknown"}[concept]
}

func (b *bundle) ref(code string) string { return b.Domain + "." + code }

// find returns the code of the pipe that a bare or qualified name selects.
func (b *bundle) find(name string) (string, *reply) {
	code := cmp.Or(strings.TrimPrefix(name, b.Domain+"."), b.MainPipe)
	if _, found := b.Pipe[code]; !found {
		return "", new(refuse(http.StatusUnprocessableEntity, "request.pipe_not_found", nil))
	}
	return code, nil
}

func (b *bundle) verdict() object {
	pending := []string{}
	if b.errors != nil {
		return object{"is_valid": false, "is_runnable": false, "pending_signatures": pending, "errors": b.errors, "message": "The method does not validate."}
	}
	for _, code := range slices.Sorted(maps.Keys(b.Pipe)) {
		if b.Pipe[code].Type == "" {
			pending = append(pending, b.ref(code))
		}
	}
	verdict := b.ioMaps()
	maps.Copy(verdict, object{
		"is_valid": true, "is_runnable": len(pending) == 0, "pending_signatures": pending,
		"default_pipe_ref": orNull(b.ref(b.MainPipe), b.MainPipe != ""),
	})
	return verdict
}

func (b *bundle) ioMaps() object {
	contracts, inputForms, outputForms := object{}, object{}, object{}
	for code, pipe := range b.Pipe {
		inputs, fields := object{}, []object{}
		for _, name := range slices.Sorted(maps.Keys(pipe.Inputs)) {
			contract, node := b.slot(name, pipe.Inputs[name])
			contract["presence"], node["presence"], node["gating"] = "plain", "plain", node["kind"] != "list"
			inputs[name], fields = contract, append(fields, node)
		}
		output, node := b.slot("output", pipe.Output)
		output["optional"] = false
		contracts[b.ref(code)] = object{"inputs": inputs, "output": output}
		inputForms[b.ref(code)], outputForms[b.ref(code)] = object{"fields": fields}, object{"field": node}
	}
	return object{"pipe_io_contracts": contracts, "input_form": inputForms, "output_form": outputForms}
}

func (b *bundle) slot(name, written string) (contract, node object) {
	concept, isList := splitConcept(written)
	ref := "native." + concept
	if nodeKind(concept) == "" {
		ref = b.ref(concept)
	}
	contract = object{"concept_ref": ref, "multiplicity": "single", "item_count": nil, "json_schema": object{"type": "object"}}
	node = object{"kind": cmp.Or(nodeKind(concept), "prose"), "required": true, "concept_ref": ref}
	if isList {
		contract["multiplicity"] = "variable"
		node = object{"kind": "list", "required": true, "concept_ref": ref, "item": node}
	}
	node["name"] = name
	return contract, node
}

// evaluate returns a pipe's text, or false if a condition fails.
func (b *bundle) evaluate(code string, inputs gjson.Result) (string, bool) {
	var pairs []string
	for name, value := range inputs.Map() {
		text := cmp.Or(value.Str, value.Get("content").Str, value.Get("content.text").Str)
		pairs = append(pairs, "{{ "+name+".text }}", text, "{{ "+name+" }}", text, "$"+name, text)
	}
	fill := strings.NewReplacer(pairs...).Replace
	pipe := b.Pipe[code]
	if pipe.Type == "PipeCondition" {
		outcome := cmp.Or(pipe.Outcomes[fill(pipe.Expression)], pipe.DefaultOutcome)
		if outcome == "fail" {
			return "", false
		}
		pipe = b.Pipe[outcome]
	}
	template, _ := pipe.Template.(string)
	return cmp.Or(fill(template), "the output of "+code), true
}

func (s *Server) validate(r request) reply {
	files, _, refusal := s.selected(r)
	if refusal != nil {
		return *refusal
	}
	return reply{http.StatusOK, load(files).verdict()}
}

func (s *Server) pipeIO(r request) reply {
	files, _, refusal := s.selected(r)
	if refusal != nil {
		return *refusal
	}
	b := load(files)
	verdict := b.verdict()
	if b.errors == nil {
		code, refusal := b.find(r.body.Get("pipe_ref").Str)
		if refusal != nil {
			return *refusal
		}
		verdict["pipe_ref"] = b.ref(code)
	}
	return reply{http.StatusOK, verdict}
}

func (s *Server) models(request) reply {
	return reply{http.StatusOK, object{
		"models":     []object{{"name": "writing-factual", "type": "llm"}},
		"aliases":    object{"llm": object{"default-general": "model-1"}},
		"waterfalls": object{},
	}}
}

func (s *Server) checkModel(r request) reply {
	reference := r.URL.Query().Get("reference")
	check := object{
		"reference": reference, "kind": "alias", "name": strings.TrimPrefix(reference, "@"), "category": nil, "resolution": "not_found",
		"matches": []object{}, "suggestions": []string{}, "other_kinds": []string{}, "other_categories": []string{},
	}
	if reference == "@default-general" {
		check["resolution"], check["matches"] = "resolved", []object{{"category": "llm", "resolves_to": "model-1", "target": "model-1"}}
	}
	return reply{http.StatusOK, check}
}
