package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// model reads a model reference, or an inline table that holds one. It returns nil if there is none to look up.
func (p *pass) model(node *syntax.Node, category spec.ModelCategory) *ir.Model {
	if node == nil {
		return nil
	}
	model := &ir.Model{Src: node}
	if node.Kind == syntax.Table {
		model.Inline, model.Src = true, p.readSettings(model, node, category)
	}
	if !p.is(model.Src, syntax.String) {
		return nil
	}
	model.Ref = strings.TrimSpace(model.Src.Text)
	if model.Ref == "" || words("$ @ ~ preset: alias: waterfall: handle:").has(model.Ref) {
		p.errorf(spec.MethodModelSettingInvalid, model.Src, "This names no model: write a name that mthds_models lists, or remove the key.").with("field", node.Key)
		return nil
	}
	return model
}

// readSettings reads an inline table, and returns its reference.
func (p *pass) readSettings(m *ir.Model, node *syntax.Node, category spec.ModelCategory) *syntax.Node {
	t := p.open(node, "a model's settings", "model description", map[spec.ModelCategory]words{
		spec.CategoryLLM:     "temperature max_tokens image_detail reasoning_effort reasoning_budget",
		spec.CategoryImgGen:  "quality nb_steps guidance_scale is_moderated safety_tolerance",
		spec.CategoryExtract: "max_nb_images image_min_size",
		spec.CategorySearch:  "include_images include_inline_citations max_results",
	}[category])
	p.text(t.get("description"))
	switch category {
	case spec.CategoryLLM:
		if m.Temperature = p.number(p.unquoted(t.need("temperature", "0.5"))); !(0 <= orZero(m.Temperature) && orZero(m.Temperature) <= 1) {
			p.violation(t.get("temperature"), "temperature must lie between 0 and 1: change it.")
		}
		if limit := t.get("max_tokens"); limit.Str() != "auto" {
			m.MaxTokens = orZero(p.integer(p.unquoted(limit), 1))
		}
		m.ImageDetail = p.choice(t.get("image_detail"), "high low auto")
		if !t.exclusive("reasoning_effort", "reasoning_budget") {
			m.ReasoningEffort = p.choice(t.get("reasoning_effort"), "none minimal low medium high xhigh max")
			m.ReasoningBudget = orZero(p.integer(p.unquoted(t.get("reasoning_budget")), 1))
		}
	case spec.CategoryImgGen:
		t.exclusive("quality", "nb_steps")
		m.Quality, m.Steps = p.choice(t.get("quality"), "low medium high"), orZero(p.integer(p.unquoted(t.get("nb_steps")), 1))
		m.IsModerated = p.flag(t.get("is_moderated"))
		if scale := p.number(p.unquoted(t.get("guidance_scale"))); scale != nil {
			if m.GuidanceScale = *scale; !(*scale > 0) {
				p.violation(t.get("guidance_scale"), "guidance_scale must be above 0: change it.")
			}
		}
		if m.SafetyTolerance = orZero(p.integer(p.unquoted(t.get("safety_tolerance")), 1)); m.SafetyTolerance > 6 {
			p.violation(t.get("safety_tolerance"), "safety_tolerance goes from 1 to 6: change it.")
		}
	case spec.CategoryExtract:
		m.MaxImages, m.ImageMinSize = p.integer(t.get("max_nb_images"), 0), p.integer(t.get("image_min_size"), 0)
	case spec.CategorySearch:
		m.IncludeImages, m.IncludeInlineCitations = p.flag(t.get("include_images")), p.flag(t.get("include_inline_citations"))
		m.MaxResults = p.integer(t.get("max_results"), 1)
	}
	if category == spec.CategoryLLM {
		return t.need("model", `"@default-general"`)
	}
	return t.need("model", `"..."`)
}

// modelsAreKnown looks up each model. The reference does not look into an inline table, so there it is a warning.
func (p *pass) modelsAreKnown(pipe *ir.Pipe) {
	category, models := pipe.Models()
	for _, model := range models {
		if ref := (deck.Ref{Category: category, Name: model.Ref}); !p.deck.Known(ref) {
			item := p.deck.Unknown(ref).Item()
			note := p.errorf
			if model.Inline {
				note = p.warnf
			}
			d := note(item.Code, model.Src, "%s", item.Detail)
			d.Params, d.Suggestions = item.Params, p.deck.Suggest(ref)
		}
	}
	if _, isJudge := pipe.Body.(*ir.Judge); isJudge && !pipe.Src.Has("model") && !p.factsOf(pipe).failed {
		p.errorf(spec.ModelUnspecified, pipe.Src, `A PipeJudge has no default model: add model = "@default-judgment".`).with("model_type", category).in(wiring)
	}
}

// smallImageNames are held to the abilities of the model that they stand for in the reference.
const smallImageNames words = "$gen-image-fast $gen-image-testing $synthesize-photo @default-small default-small"

// modelsAreAble checks settings against what the built-in models are known to refuse.
func (p *pass) modelsAreAble(pipe *ir.Pipe) {
	category, models := pipe.Models()
	for _, model := range models {
		if doc, isDocGen := pipe.Body.(*ir.DocGen); isDocGen {
			p.engineIsAble(doc, model)
		}
		gen, isImgGen := pipe.Body.(*ir.ImgGen)
		if !isImgGen && model.ReasoningEffort == "" && model.ReasoningBudget == 0 {
			continue
		}
		var capability, key string
		switch handle := p.deck.Handle(deck.Ref{Category: category, Name: model.Ref}); {
		case isImgGen:
			if handle != "" && smallImageNames.has(model.Ref) {
				handle = "gpt-image-1-mini"
			}
			if key, offer := refusedOption(handle, gen); key != "" {
				p.violation(memberOr(pipe.Src, key), "The model %s does not offer this %s: %s, or name another model.", handle, key, offer)
			}
			continue
		case strings.HasPrefix(handle, "gpt-4") && model.ReasoningEffort != "":
			capability, key = "reasoning", "reasoning_effort"
		case strings.HasPrefix(handle, "gpt-") && model.ReasoningBudget > 0:
			capability, key = "a reasoning budget", "reasoning_budget"
		default:
			continue
		}
		p.errorf(spec.ModelCapabilityUnsupported, memberOr(model.Src.Parent, key), "The model %s does not support %s: remove %s, or name another model.", model.Ref, capability, key).
			with("model", model.Ref).with("capability", capability).atKey().in(wiring)
	}
}

// engineIsAble holds a PipeDocGen that names the layout engine to the one thing that it prints.
func (p *pass) engineIsAble(doc *ir.DocGen, model *ir.Model) {
	if p.factsOf(p.pipe).failed || p.deck.Handle(deck.Ref{Category: spec.CategoryDocGen, Name: model.Ref}) != deck.EnginePDF {
		return
	}
	if doc.Format != "pdf" || doc.Template != nil {
		p.errorf(spec.ModelCapabilityUnsupported, model.Src, "The engine %s only prints a pdf with no template: remove model.", model.Ref).
			with("model", model.Ref).with("capability", "printing this "+doc.Format).in(wiring)
	}
}

// refusedOption returns the key of an option that an image model lacks, and what it offers.
func refusedOption(handle string, gen *ir.ImgGen) (key, offer string) {
	var (
		ratios, tiers words
		sizeFits      bool
		sizes         string
		long, short   = max(gen.Width, gen.Height), min(gen.Width, gen.Height)
	)
	switch {
	case strings.HasPrefix(handle, "gpt-image-1"):
		ratios, tiers, sizes = "square landscape_3_2 portrait_2_3", "1k", "use 1024x1024, 1536x1024 or 1024x1536"
		sizeFits = short == 1024 && slices.Contains([]int{1024, 1536}, long)
	case strings.HasPrefix(handle, "gpt-image-2"):
		ratios, tiers = "square landscape_4_3 landscape_3_2 landscape_16_9 landscape_21_9 portrait_3_4 portrait_2_3 portrait_9_16 portrait_9_21", "1k 2k"
		sizes = "use multiples of 16 below 3840, no more than 3 to 1, with 655,360 to 8,294,400 pixels in all"
		sizeFits = long%16 == 0 && short%16 == 0 && long < 3840 && long <= 3*short && 655_360 <= long*short && long*short <= 8_294_400
		if gen.Background == "transparent" {
			return "background", "use opaque or auto"
		}
	default:
		return "", ""
	}
	switch {
	case gen.AspectRatio != "" && !ratios.has(gen.AspectRatio):
		return "aspect_ratio", "use one of " + ratios.String()
	case gen.SizeTier != "" && !tiers.has(gen.SizeTier):
		return "size", "use " + tiers.String()
	case long > 0 && !sizeFits:
		return "size", sizes
	}
	return "", ""
}
