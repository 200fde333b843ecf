package deck

import (
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A tier is a size of model. Each provider has its own model for each.
type tier int

const (
	noTier tier = iota
	small
	general
	premium
)

// An entry is a preset, an alias or a waterfall. It leads to other references or to a tier.
type entry struct {
	name        string
	targets     []string
	tier        tier
	description string

	temperature float64
	effort      llm.Effort
	quality     string
	images      int
	imageSize   int
}

const (
	exact    = 0.1
	creative = 0.9
)

var llmEntries = []entry{
	{name: "@default-general", tier: general},
	{name: "@default-premium", tier: premium},
	{name: "@default-small", tier: small},
	{name: "@best-gpt", targets: []string{"@default-premium"}},
	{name: "@default-premium-vision", targets: []string{"@default-premium"}},
	{name: "@default-premium-structured", targets: []string{"@default-premium"}},
	{name: "@default-large-context-code", targets: []string{"@default-general"}},
	{name: "@default-large-context-text", targets: []string{"@default-general"}},
	{name: "@default-small-structured", targets: []string{"@default-small"}},
	{name: "@default-small-vision", targets: []string{"@default-small"}},
	{name: "@default-small-creative", targets: []string{"@default-small"}},

	{name: "$writing-factual", targets: []string{"@default-premium"}, temperature: exact, description: "Prose that keeps to the facts"},
	{name: "$writing-factual-cheap", targets: []string{"@default-small"}, temperature: exact, description: "Factual prose, on a small model"},
	{name: "$writing-creative", targets: []string{"@default-premium"}, temperature: creative, description: "Inventive prose"},
	{name: "$writing-creative-cheap", targets: []string{"@default-small-creative"}, temperature: creative, description: "Inventive prose, on a small model"},
	{name: "$retrieval", targets: []string{"@default-large-context-text"}, temperature: exact, description: "Finds facts in long text"},
	{name: "$retrieval-cheap", targets: []string{"@default-small"}, temperature: exact, description: "Finds facts, on a small model"},
	{name: "$retrieval-premium", targets: []string{"@default-general"}, effort: llm.EffortHigh, description: "Finds facts, thinking hard"},
	{name: "$engineering-structured", targets: []string{"@default-premium-structured"}, temperature: exact, description: "Fills in structures"},
	{name: "$engineering-code", targets: []string{"@default-premium"}, temperature: exact, description: "Writes code"},
	{name: "$engineering-code-cheap", targets: []string{"@default-general"}, temperature: exact, description: "Writes code, on the general model"},
	{name: "$engineering-code-cheaper", targets: []string{"@default-small"}, temperature: exact, description: "Writes code, on a small model"},
	{name: "$engineering-codebase-analysis", targets: []string{"@default-large-context-code"}, temperature: exact, description: "Reads a large body of code"},
	{name: "$vision", targets: []string{"@default-premium-vision"}, description: "Reads pictures"},
	{name: "$vision-cheap", targets: []string{"@default-small-vision"}, description: "Reads pictures, on a small model"},
	{name: "$vision-diagram", targets: []string{"@default-premium-vision"}, temperature: exact, description: "Reads diagrams"},
	{name: "$vision-table", targets: []string{"@default-premium-vision"}, temperature: exact, description: "Reads tables in pictures"},
	{name: "$img-gen-prompting", targets: []string{"@default-premium"}, description: "Writes prompts for an image model"},
	{name: "$img-gen-prompting-cheap", targets: []string{"@default-small-creative"}, description: "Writes image prompts, on a small model"},
	{name: "$deep-analysis", targets: []string{"@default-premium"}, effort: llm.EffortHigh, description: "Thinks hard before it answers"},
	{name: "$quick-reasoning", targets: []string{"@default-premium"}, effort: llm.EffortLow, description: "Thinks briefly before it answers"},
	{name: "$testing-text", targets: []string{"@default-small"}, description: "Cheap prose for trials"},
	{name: "$testing-structured", targets: []string{"@default-small-structured"}, temperature: exact, description: "Cheap structures for trials"},
	{name: "$testing-vision", targets: []string{"@default-small-vision"}, description: "Cheap reading of pictures for trials"},
	{name: "$testing-vision-structured", targets: []string{"@default-small-vision"}, temperature: exact, description: "Cheap structures from pictures for trials"},
}

var imageEntries = []entry{
	{name: "@default-general", tier: general},
	{name: "@default-premium", tier: premium},
	{name: "@default-small", tier: small},
	{name: "@best-gpt", targets: []string{"@default-premium"}},

	{name: "$gen-image", targets: []string{"@default-general"}, quality: "medium", description: "An ordinary picture"},
	{name: "$gen-image-fast", targets: []string{"@default-small"}, quality: "low", description: "A quick, rough picture"},
	{name: "$gen-image-high-quality", targets: []string{"@default-premium"}, quality: "high", description: "The best picture"},
	{name: "$gen-image-testing", targets: []string{"@default-small"}, quality: "low", description: "A cheap picture for trials"},
	{name: "$gen-image-testing-img2img", targets: []string{"@default-general"}, description: "A picture from a picture, for trials"},
	{name: "$synthesize-photo", targets: []string{"@default-small"}, quality: "low", description: "A made-up photograph"},
	{name: "$synthesize-ui", targets: []string{"@default-general"}, description: "A made-up screenshot"},
	{name: "$synthesize-chart", targets: []string{"@default-general"}, description: "A made-up chart"},
}

var extractEntries = []entry{
	{name: "@default-extract-document", targets: []string{"~document-extractor"}},
	{name: "@default-premium", targets: []string{"~ocr-extractor"}},
	{name: "@default-extract-image", targets: []string{"~ocr-extractor"}},
	{name: "@default-text-from-pdf", targets: []string{EnginePDFText}},
	{name: "@default-no-inference", targets: []string{EnginePDFText}},
	{name: "@default-extract-web-page", targets: []string{engineWebPage}},
	{name: "~document-extractor", targets: []string{EnginePDFText, EngineVision}},
	{name: "~ocr-extractor", targets: []string{EngineVision}},
	{name: "$extract-testing", targets: []string{"@default-extract-document"}, images: 5, imageSize: 50, description: "Keeps few pictures, for trials"},
}

// The premium tier of a search service is its deep search.
var searchEntries = []entry{
	{name: "@default-search", tier: general},
	{name: "$standard", targets: []string{"@default-search"}, description: "An ordinary web search"},
	{name: "$deep", tier: premium, description: "A slower, more thorough web search"},
}

var judgmentEntries = []entry{
	{name: "@default-judgment", tier: general},
	{name: "@default-judgment-vision", tier: general},
}

var docGenEntries = []entry{
	{name: "@default-pdf", targets: []string{EnginePDF}},
}

// defaults returns a category's built-in entries, and the reference that stands in when a method gives none.
func defaults(category spec.ModelCategory) (entries []entry, fallback string) {
	switch category {
	case spec.CategoryLLM:
		return llmEntries, "@default-general"
	case spec.CategoryImgGen:
		return imageEntries, "$gen-image"
	case spec.CategoryExtract:
		return extractEntries, "@default-extract-document"
	case spec.CategorySearch:
		return searchEntries, "@default-search"
	case spec.CategoryJudgment:
		return judgmentEntries, "@default-judgment"
	case spec.CategoryDocGen:
		return docGenEntries, "@default-pdf"
	}
	return nil, ""
}
