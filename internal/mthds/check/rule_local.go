package check

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// adviseOnLocalRuns warns of what the language allows and the local runner would refuse or pass over.
func (p *pass) adviseOnLocalRuns(pipe *ir.Pipe) {
	if p.factsOf(pipe).failed {
		return
	}
	ignored := func(asked bool, table *syntax.Node, key, why string) {
		if node := table.Get(key); asked && node != nil {
			p.warnf(spec.RuntimeUnsupported, node, "%s has no effect in a local run, since %s: remove it, or use the hosted runner.", key, why).with("option", key).atKey()
		}
	}
	settings := pipe.Src.Get("model")
	switch body := pipe.Body.(type) {
	case *ir.DocGen:
		if body.Format == "xlsx" || body.Format == "pptx" {
			p.warnf(spec.RuntimeUnsupported, memberOr(pipe.Src, "format"), "The local runner refuses to write %s: use pdf or docx, or the hosted runner.", body.Format).with("format", body.Format)
		}
	case *ir.Extract:
		ignored(body.RenderJS, pipe.Src, "render_js", "a web page's scripts are never run")
	case *ir.Judge:
		for _, question := range body.Questions {
			ignored(true, question.Src, "threshold", "a chat model judges, and gives no probability")
		}
	case *ir.Search:
		const why = "a search returns only text"
		ignored(orZero(body.IncludeImages), pipe.Src, "include_images", why)
		ignored(body.IncludeImages == nil && body.Model != nil && orZero(body.Model.IncludeImages), settings, "include_images", why)
	case *ir.ImgGen:
		const why = "no OpenAI or Gemini image model takes it"
		ignored(body.IsRaw, pipe.Src, "is_raw", why)
		for _, key := range [...]string{"nb_steps", "guidance_scale", "is_moderated", "safety_tolerance"} {
			ignored(true, settings, key, why)
		}
		var handle string
		if body.Model != nil {
			handle = p.deck.Handle(deck.Ref{Category: spec.CategoryImgGen, Name: body.Model.Ref})
		}
		isGemini := strings.Contains(handle, "gemini") || strings.Contains(handle, "nano-banana")
		ignored(body.Seed != nil && !isGemini, pipe.Src, "seed", "only a Gemini model takes one, and this pipe names none")
		ignored(isGemini, pipe.Src, "output_format", "a Gemini model chooses the format itself")
	}
}
