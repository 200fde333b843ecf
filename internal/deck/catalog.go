package deck

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The engines of extraction and document generation, which need no provider.
// They are the Model of a [Target] whose provider is [Builtin].
const (
	Builtin = "builtin"

	EnginePDFText = "pypdfium2-extract-pdf" // a PDF's own text
	EngineVision  = "vision-ocr"            // the vision model reads the page
	engineWebPage = "linkup-fetch"          // a web page as Markdown
	EnginePDF     = "reportlab-pdf"         // writes a PDF
)

// linkupDeep is the model that stands for Linkup's deep search.
const linkupDeep = "linkup-deep"

// A listing is a model that a method may name. A zero price is unknown, and an
// empty provider means that only the hosted runner serves it.
type listing struct {
	category spec.ModelCategory
	provider string
	model    string
	price    llm.Price
}

// The prices are the providers' list prices, as LiteLLM 1.115 tabulates them.
// An image model's are those of image tokens, which are the dearer.
var catalog = []listing{
	{spec.CategoryLLM, "openai", "gpt-6.2-astra", llm.Price{Input: 8, CachedInput: 0.4, Output: 40, Long: llm.LongPrice{Above: 272_000, Input: 16, Output: 60}}},
	{spec.CategoryLLM, "openai", "gpt-6.2-sol", llm.Price{Input: 2, CachedInput: 0.1, Output: 10, Long: llm.LongPrice{Above: 272_000, Input: 4, Output: 15}}},
	{spec.CategoryLLM, "openai", "gpt-6.1-sol", llm.Price{Input: 2, CachedInput: 0.1, Output: 10, Long: llm.LongPrice{Above: 272_000, Input: 4, Output: 15}}},
	{spec.CategoryLLM, "openai", "gpt-6.1-terra", llm.Price{Input: 1, CachedInput: 0.05, Output: 5, Long: llm.LongPrice{Above: 272_000, Input: 2, Output: 7.5}}},
	{spec.CategoryLLM, "openai", "gpt-6-astra", llm.Price{Input: 10, CachedInput: 1, Output: 50, Long: llm.LongPrice{Above: 272_000, Input: 20, Output: 75}}},
	{spec.CategoryLLM, "openai", "gpt-6-sol", llm.Price{Input: 2, CachedInput: 0.2, Output: 10, Long: llm.LongPrice{Above: 272_000, Input: 4, Output: 15}}},
	{spec.CategoryLLM, "openai", "gpt-6-luna", llm.Price{Input: 0.1, CachedInput: 0.01, Output: 0.5, Long: llm.LongPrice{Above: 272_000, Input: 0.2, Output: 0.75}}},
	{spec.CategoryLLM, "openai", "gpt-5.6-sol", llm.Price{Input: 5, CachedInput: 0.5, Output: 30, Long: llm.LongPrice{Above: 272_000, Input: 10, Output: 45}}},
	{spec.CategoryLLM, "openai", "gpt-5.6-terra", llm.Price{Input: 2, CachedInput: 0.2, Output: 12, Long: llm.LongPrice{Above: 272_000, Input: 4, Output: 18}}},
	{spec.CategoryLLM, "openai", "gpt-5.6-luna", llm.Price{Input: 0.2, CachedInput: 0.02, Output: 1.2, Long: llm.LongPrice{Above: 272_000, Input: 0.4, Output: 1.8}}},
	{spec.CategoryLLM, "openai", "gpt-5.5", llm.Price{Input: 5, CachedInput: 0.5, Output: 30, Long: llm.LongPrice{Above: 272_000, Input: 10, Output: 45}}},
	{spec.CategoryLLM, "openai", "gpt-5.5-pro", llm.Price{Input: 30, Output: 180, Long: llm.LongPrice{Above: 272_000, Input: 60, Output: 270}}},
	{spec.CategoryLLM, "openai", "gpt-5.4", llm.Price{Input: 2.5, CachedInput: 0.25, Output: 15, Long: llm.LongPrice{Above: 272_000, Input: 5, Output: 22.5}}},
	{spec.CategoryLLM, "openai", "gpt-5.4-pro", llm.Price{Input: 30, Output: 180, Long: llm.LongPrice{Above: 272_000, Input: 60, Output: 270}}},
	{spec.CategoryLLM, "openai", "gpt-5.4-mini", llm.Price{Input: 0.75, CachedInput: 0.075, Output: 4.5}},
	{spec.CategoryLLM, "openai", "gpt-5.4-nano", llm.Price{Input: 0.2, CachedInput: 0.02, Output: 1.25}},
	{spec.CategoryLLM, "openai", "gpt-5.3-codex", llm.Price{Input: 1.75, CachedInput: 0.175, Output: 14}},
	{spec.CategoryLLM, "openai", "gpt-5.2", llm.Price{Input: 1.75, CachedInput: 0.175, Output: 14}},
	{spec.CategoryLLM, "openai", "gpt-5.2-pro", llm.Price{Input: 21, Output: 168}},
	{spec.CategoryLLM, "openai", "gpt-5.1", llm.Price{Input: 1.25, CachedInput: 0.125, Output: 10}},
	{spec.CategoryLLM, "openai", "gpt-5", llm.Price{Input: 1.25, CachedInput: 0.125, Output: 10}},
	{spec.CategoryLLM, "openai", "gpt-5-mini", llm.Price{Input: 0.25, CachedInput: 0.025, Output: 2}},
	{spec.CategoryLLM, "openai", "gpt-5-nano", llm.Price{Input: 0.05, CachedInput: 0.005, Output: 0.4}},
	{spec.CategoryLLM, "openai", "gpt-4.1", llm.Price{Input: 2, CachedInput: 0.5, Output: 8}},
	{spec.CategoryLLM, "openai", "gpt-4.1-mini", llm.Price{Input: 0.4, CachedInput: 0.1, Output: 1.6}},
	{spec.CategoryLLM, "openai", "gpt-4.1-nano", llm.Price{Input: 0.1, CachedInput: 0.025, Output: 0.4}},
	{spec.CategoryLLM, "openai", "gpt-4o", llm.Price{Input: 2.5, CachedInput: 1.25, Output: 10}},
	{spec.CategoryLLM, "openai", "gpt-4o-mini", llm.Price{Input: 0.15, CachedInput: 0.075, Output: 0.6}},
	{spec.CategoryLLM, "openai", "o3", llm.Price{Input: 2, CachedInput: 0.5, Output: 8}},
	{spec.CategoryLLM, "openai", "o4-mini", llm.Price{Input: 1.1, CachedInput: 0.275, Output: 4.4}},

	{spec.CategoryLLM, "anthropic", "claude-fable-5-2", llm.Price{Input: 8, CachedInput: 0.2, Output: 40}},
	{spec.CategoryLLM, "anthropic", "claude-fable-5-1", llm.Price{Input: 10, CachedInput: 0.25, Output: 50}},
	{spec.CategoryLLM, "anthropic", "claude-fable-5", llm.Price{Input: 10, CachedInput: 1, Output: 50}},
	{spec.CategoryLLM, "anthropic", "claude-opus-5-5", llm.Price{Input: 4, CachedInput: 0.2, Output: 20}},
	{spec.CategoryLLM, "anthropic", "claude-opus-5", llm.Price{Input: 5, CachedInput: 0.5, Output: 25}},
	{spec.CategoryLLM, "anthropic", "claude-opus-4-8", llm.Price{Input: 5, CachedInput: 0.5, Output: 25}},
	{spec.CategoryLLM, "anthropic", "claude-opus-4-7", llm.Price{Input: 5, CachedInput: 0.5, Output: 25}},
	{spec.CategoryLLM, "anthropic", "claude-opus-4-6", llm.Price{Input: 5, CachedInput: 0.5, Output: 25}},
	{spec.CategoryLLM, "anthropic", "claude-opus-4-5", llm.Price{Input: 5, CachedInput: 0.5, Output: 25}},
	{spec.CategoryLLM, "anthropic", "claude-sonnet-5-5", llm.Price{Input: 2, CachedInput: 0.1, Output: 10}},
	{spec.CategoryLLM, "anthropic", "claude-sonnet-5", llm.Price{Input: 2, CachedInput: 0.2, Output: 10}},
	{spec.CategoryLLM, "anthropic", "claude-sonnet-4-6", llm.Price{Input: 3, CachedInput: 0.3, Output: 15}},
	{spec.CategoryLLM, "anthropic", "claude-sonnet-4-5", llm.Price{Input: 3, CachedInput: 0.3, Output: 15}},
	{spec.CategoryLLM, "anthropic", "claude-haiku-5-5", llm.Price{Input: 0.1, CachedInput: 0.01, Output: 0.5, Long: llm.LongPrice{Above: 100_000, Input: 0.5, Output: 2.5}}},
	{spec.CategoryLLM, "anthropic", "claude-haiku-4-5", llm.Price{Input: 1, CachedInput: 0.1, Output: 5}},

	{spec.CategoryLLM, "gemini", "gemini-pro-latest", llm.Price{Input: 2, CachedInput: 0.2, Output: 12, Long: llm.LongPrice{Above: 200_000, Input: 4, Output: 18}}},
	{spec.CategoryLLM, "gemini", "gemini-flash-latest", llm.Price{Input: 0.75, CachedInput: 0.075, Output: 3.75}},
	{spec.CategoryLLM, "gemini", "gemini-flash-lite-latest", llm.Price{Input: 0.3, CachedInput: 0.03, Output: 2.5}},
	{spec.CategoryLLM, "gemini", "gemini-4-neon", llm.Price{Input: 3, CachedInput: 0.15, Output: 15}},
	{spec.CategoryLLM, "gemini", "gemini-3.8-flash", llm.Price{Input: 0.75, CachedInput: 0.075, Output: 3.75}},
	{spec.CategoryLLM, "gemini", "gemini-3.7-flash", llm.Price{Input: 0.75, CachedInput: 0.075, Output: 3.75}},
	{spec.CategoryLLM, "gemini", "gemini-3.6-flash", llm.Price{Input: 0.75, CachedInput: 0.075, Output: 3.75}},
	{spec.CategoryLLM, "gemini", "gemini-3.5-flash", llm.Price{Input: 1.5, CachedInput: 0.15, Output: 9}},
	{spec.CategoryLLM, "gemini", "gemini-3.5-flash-lite", llm.Price{Input: 0.3, CachedInput: 0.03, Output: 2.5}},
	{spec.CategoryLLM, "gemini", "gemini-3.1-pro-preview", llm.Price{Input: 2, CachedInput: 0.2, Output: 12, Long: llm.LongPrice{Above: 200_000, Input: 4, Output: 18}}},
	{spec.CategoryLLM, "gemini", "gemini-3.1-flash-lite", llm.Price{Input: 0.25, CachedInput: 0.025, Output: 1.5}},
	{spec.CategoryLLM, "gemini", "gemini-3-flash-preview", llm.Price{Input: 0.5, CachedInput: 0.05, Output: 3}},
	{spec.CategoryLLM, "gemini", "gemini-2.5-pro", llm.Price{Input: 1.25, CachedInput: 0.125, Output: 10, Long: llm.LongPrice{Above: 200_000, Input: 2.5, Output: 15}}},
	{spec.CategoryLLM, "gemini", "gemini-2.5-flash", llm.Price{Input: 0.3, CachedInput: 0.03, Output: 2.5}},
	{spec.CategoryLLM, "gemini", "gemini-2.5-flash-lite", llm.Price{Input: 0.1, CachedInput: 0.01, Output: 0.4}},

	{spec.CategoryLLM, "mistral", "mistral-large-latest", llm.Price{Input: 0.7, CachedInput: 0.07, Output: 2.1}},
	{spec.CategoryLLM, "mistral", "mistral-medium-latest", llm.Price{Input: 1.5, CachedInput: 0.15, Output: 7.5}},
	{spec.CategoryLLM, "mistral", "mistral-small-latest", llm.Price{Input: 0.15, CachedInput: 0.015, Output: 0.6}},

	{spec.CategoryLLM, "deepseek", "deepseek-flash", llm.Price{Input: 0.3, CachedInput: 0.006, Output: 1.2}},
	{spec.CategoryLLM, "deepseek", "deepseek-v4-pro", llm.Price{Input: 1.32, CachedInput: 0.044, Output: 3.96}},

	{spec.CategoryLLM, "groq", "openai/gpt-oss-120b", llm.Price{Input: 0.33, CachedInput: 0.165, Output: 0.71}},
	{spec.CategoryLLM, "groq", "openai/gpt-oss-20b", llm.Price{Input: 0.17, CachedInput: 0.09, Output: 0.36}},

	{spec.CategoryImgGen, "openai", "gpt-image-2.6-sunburst", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-2.6-flare", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-2.5-sunburst", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-2.5-flare", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-2", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-2-2026-04-21", llm.Price{Input: 8, Output: 30}},
	{spec.CategoryImgGen, "openai", "gpt-image-1.5", llm.Price{Input: 8, Output: 32}},
	{spec.CategoryImgGen, "openai", "gpt-image-1", llm.Price{Input: 10, Output: 40}},
	{spec.CategoryImgGen, "openai", "gpt-image-1-mini", llm.Price{Input: 2.5, Output: 8}},

	{spec.CategoryImgGen, "gemini", "gemini-nano-banana-2.1", llm.Price{Input: 1.5, Output: 30}},
	{spec.CategoryImgGen, "gemini", "gemini-3-pro-image", llm.Price{Input: 2, Output: 120}},
	{spec.CategoryImgGen, "gemini", "gemini-3.1-flash-image", llm.Price{Input: 0.5, Output: 60}},
	{spec.CategoryImgGen, "gemini", "gemini-3.1-flash-lite-image", llm.Price{Input: 0.25, Output: 30}},
	{spec.CategoryImgGen, "gemini", "gemini-2.5-flash-image", llm.Price{Input: 0.3, Output: 30}},

	{spec.CategorySearch, "linkup", "linkup-standard", llm.Price{Call: 0.00587}},
	{spec.CategorySearch, "linkup", linkupDeep, llm.Price{Call: 0.05867}},
	{spec.CategorySearch, "exa", "exa", llm.Price{}},
	{spec.CategorySearch, "searxng", "searxng", llm.Price{}},

	{spec.CategoryExtract, Builtin, EnginePDFText, llm.Price{}},
	{spec.CategoryExtract, Builtin, EngineVision, llm.Price{}},
	{spec.CategoryExtract, Builtin, engineWebPage, llm.Price{}},
	{spec.CategoryExtract, "", "mistral-ocr", llm.Price{}},
	{spec.CategoryExtract, "", "docling-extract-text", llm.Price{}},
	{spec.CategoryJudgment, "", "jev-1.13.0", llm.Price{}},
	{spec.CategoryDocGen, Builtin, EnginePDF, llm.Price{}},
}

// serves reports whether the listed model does the work of a category.
func (l listing) serves(category spec.ModelCategory) bool {
	return l.category == category || l.category == chatAsLLM(category)
}

// chatAsLLM gives judgments to language models, since any of them can judge.
func chatAsLLM(category spec.ModelCategory) spec.ModelCategory {
	if category == spec.CategoryJudgment {
		return spec.CategoryLLM
	}
	return category
}

// listed finds a model by its provider's name for it, or for a dated snapshot of it.
func listed(model string) (listing, bool) {
	model = withoutDate(model)
	i := slices.IndexFunc(catalog, func(l listing) bool { return l.model == model })
	if i < 0 {
		return listing{}, false
	}
	return catalog[i], true
}

func withoutDate(model string) string {
	if i := strings.LastIndex(model, "-20"); i > 0 {
		if date := strings.ReplaceAll(model[i:], "-", ""); len(date) == len("20060102") && strings.Trim(date, "0123456789") == "" {
			return model[:i]
		}
	}
	return model
}

// providerSpelling turns a handle as MTHDS methods spell it, such as
// claude-4.5-sonnet, into its provider's name for the same model.
func providerSpelling(handle string) string {
	spelling := handle
	switch parts := strings.Split(handle, "-"); {
	case handle == "nano-banana":
		spelling = "gemini-2.5-flash-image"
	case handle == "nano-banana-2":
		spelling = "gemini-3.1-flash-image"
	case handle == "nano-banana-pro":
		spelling = "gemini-3-pro-image"
	case len(parts) == 3 && parts[0] == "claude":
		spelling = "claude-" + parts[2] + "-" + strings.ReplaceAll(parts[1], ".", "-")
	case len(parts) == 2 && parts[0] == "mistral":
		spelling += "-latest"
	case parts[0] == "gemini":
		spelling += "-preview"
	}
	if _, ok := listed(spelling); ok {
		return spelling
	}
	return handle
}
