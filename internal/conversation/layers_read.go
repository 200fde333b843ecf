package conversation

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Layers returns the kind of the methods that have a manifest: a YAML file with msm_version.
func Layers(env settings.Env) kind.Kind {
	return format{env: env, read: readLayers, claims: func(file spec.File) bool {
		const mark = "msm_version"
		text, _ := textfile.Decode(file.Data) // a file that is not text is claimed by its bytes, to be refused by name
		return strings.Contains(text, mark) || bytes.Contains(file.Data, []byte(mark))
	}}
}

func readLayers(s source) (*method, error) {
	manifest, unread := layers.ParseManifest(s.file.Path, s.file.Data)
	stack := &stack{manifest: manifest, file: s.file.Path, trust: trust.In(s.env)}
	m := &method{speaker: stack, scope: "layers/" + manifest.ID}
	_, unbuilt := layers.Registry{Model: func(layer layers.Spec) (llm.Model, error) {
		stack.online = append(stack.online, layer)
		return undecided, checkModel(s.models, layer)
	}}.Build(manifest)
	for _, err := range []error{unread, unbuilt} {
		if faults, ok := errors.AsType[yamlfile.Faults](err); ok {
			m.mistakes = append(m.mistakes, kind.Items(faults)...)
		}
	}
	m.description = stack.describe()
	return m, nil
}

func checkModel(models *deck.Deck, layer layers.Spec) error {
	providers := []string{layers.Offline, "default"}
	for _, provider := range deck.Providers() {
		providers = append(providers, provider.Name)
	}
	for _, endpoint := range models.Endpoints {
		providers = append(providers, endpoint.Provider)
	}
	if !slices.Contains(providers, layer.Provider) {
		if near := nearest.Name(layer.Provider, providers); near != "" {
			return fmt.Errorf("there is none of that name. Write %q if you meant that", near)
		}
		return errors.New("there is none of that name. Use dummy, default, a provider that mthds_models lists, or one from models.toml")
	}
	if ref := languageModel(layer.ModelName()); !models.Known(ref) {
		return errors.New(models.Unknown(ref).Item().Detail)
	}
	return nil
}

// describe lists the layers and hooks in the order that they run, and notes that order.
func (s *stack) describe() spec.Description {
	m := s.manifest
	d := describe(m.ID, spec.Pipe{
		Type: "Layers", Description: strings.TrimSpace("A layered conversation: " + m.Domain + " " + m.Region),
		Arrangement: spec.InSequence, Span: spec.Span{File: s.file, Line: 1, Column: 1, EndLine: 1},
	},
		field("action", spec.ShapeText, true, "respond, clarify, escalate, delegate, use_tool or a custom action"),
		field("action_required", spec.ShapeBoolean, true, "Whether to run tool_name, and send the same text with tool_results"),
		field("tool_name", spec.ShapeText, false, "The tool to run"),
		field("tool_params", spec.ShapeAny, false, "What to run it with"),
		field("status", spec.ShapeText, true, "ok, degraded, or blocked if the reply was withheld"),
		field("flagged", spec.ShapeBoolean, true, "Whether a person should review the reply"),
	)
	list := func(layer layers.Spec, typ, description string) {
		s.order = append(s.order, layer.Name)
		model := layer.ModelName()
		if layer.Provider == layers.Offline {
			model = "rules"
		}
		add(&d, spec.Child{Segment: fmt.Sprint("step_", len(s.order))}, spec.Pipe{
			Ref: domainOf(m.ID) + "." + tools.SafeName(layer.Name), Type: typ, Description: description, Model: model,
			Texts: texts(spec.Text{Key: "instructions", Source: layer.Instructions}), Span: spec.Span{File: s.file, Line: layer.Line, Column: 1, EndLine: layer.Line},
		})
	}
	hooks := func(point string, outbound bool) {
		for _, hook := range m.Hooks {
			if string(hook.Point) == point && outbound == (hook.Direction == layers.Outbound && strings.HasSuffix(point, "translation")) {
				list(hook, "Hook", "Watches "+point)
			}
		}
	}
	outbound := m.Translation
	outbound.Name = "outbound_translation"
	for _, stage := range []struct {
		layers.Spec
		point, description string
	}{
		{m.Translation, "translation", "Puts the message into English"},
		{m.Brain, "brain", "Decides what to do; asking for a tool ends the run here"},
		{m.Validation, "validation", "Releases, flags or blocks the reply, or asks for it once more"},
		{outbound, "translation", "Puts the reply into the user's language"},
	} {
		if isOutbound := stage.Name == outbound.Name; stage.Line > 0 && (!isOutbound || !stage.Native) {
			hooks("before:"+stage.point, isOutbound)
			list(stage.Spec, "Layer", stage.description)
			hooks("after:"+stage.point, isOutbound)
		}
	}
	return d
}
