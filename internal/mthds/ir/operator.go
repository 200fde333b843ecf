package ir

import "github.com/pipelain/pipelain-mcp/internal/mthds/syntax"

// An LLM asks a language model. Templates and models are nil where none is written.
type LLM struct {
	Prompt       *Template
	SystemPrompt *Template
	// DomainPrompt is the domain's system prompt, set only if the pipe has none of
	// its own. It attaches no files.
	DomainPrompt     *Template
	Model            *Model
	ModelToStructure *Model
	Style            Style
	// TwoSteps is set by structuring_method = "preliminary_text": the pipe then
	// runs as this sequence, which drafts a text and structures it.
	TwoSteps *Sequence
}

// A Structure turns its one text input into its output.
type Structure struct{ Model *Model }

// A Compose builds its output from a Template or a Construct, with no model.
type Compose struct {
	Template *Template
	Style    Style
	// ExtraContext is a table of further values for Template, or nil.
	ExtraContext *syntax.Node
	Construct    []*Member
}

// A Member is one entry of a construct. One of Literal, From, Template and Nested is set.
type Member struct {
	Name    string
	Literal *syntax.Node
	From    Path
	// KeyedBy is list_to_dict_keyed_by, which goes with From.
	KeyedBy  string
	Template *Template
	Nested   []*Member
	Src      *syntax.Node
}

// An Extract reads the pages of its one input.
type Extract struct {
	Model             *Model
	MaxPageImages     *int
	PageImageCaptions bool
	PageViews         bool
	// PageViewsDPI is 0 if it is not written.
	PageViewsDPI   int
	RenderJS       bool
	IncludeRawHTML bool
}

// A Search asks the web.
type Search struct {
	Prompt         *Template
	Model          *Model
	IncludeImages  *bool
	MaxResults     *int
	FromDate       string
	ToDate         string
	IncludeDomains []string
	ExcludeDomains []string
}

// An ImgGen makes images. Its options are empty where they are not written.
type ImgGen struct {
	Prompt         *Template
	NegativePrompt *Template
	Model          *Model
	AspectRatio    string
	// SizeTier is "0.5k", "1k", "2k" or "4k"; an exact size is in Width and Height.
	SizeTier      string
	Width, Height int
	IsRaw         bool
	// Seed is nil for "auto".
	Seed         *int
	Background   string
	OutputFormat string
}

// A Judge answers questions about the evidence in its prompt.
type Judge struct {
	Prompt *Template
	Model  *Model
	// Questions are in the order written. A pipe's lone question has no Name, and its answer is the whole output.
	Questions []*Question
}

// A Question is one thing that a [Judge] is asked.
type Question struct {
	Name string
	Text *Template
	// Verdict is YesNo, Choice or Rating.
	Verdict NativeCode
	// Yes and No are the criteria of a YesNo, or empty; Threshold is 0 if it is not written.
	Yes, No   string
	Threshold float64
	// Options are a Choice's options, with the key as Label, or a Rating's levels.
	Options []Option
	Src     *syntax.Node
}

// An Option is one possible answer to a [Question].
type Option struct{ Label, Description string }

// A DocGen prints its inputs as a document.
type DocGen struct {
	// Format is "pdf", "xlsx", "docx" or "pptx".
	Format string
	Model  *Model
	// Template is the HTML, written inline or read from TemplateFile.
	Template *Template
	// TemplateFile is a path from the root of the library's tree, or empty.
	TemplateFile string
	Filename     *Template
}

// A Func calls a Python function.
type Func struct {
	// Name is as written: "funcs.fees.late_fee".
	Name string
	// File is the module's path from the root of the library's tree.
	File string
}

// A Model is a reference to a model, with the settings of an inline table.
type Model struct {
	// Ref is trimmed and keeps its sigil: "$writing-factual", "@best-gpt", "gpt-4o".
	Ref    string
	Inline bool

	// For language models. MaxTokens is 0 for "auto".
	Temperature     *float64
	MaxTokens       int
	ImageDetail     string
	ReasoningEffort string
	ReasoningBudget int

	// For image models.
	Quality         string
	Steps           int
	GuidanceScale   float64
	IsModerated     *bool
	SafetyTolerance int

	// For extraction.
	MaxImages    *int
	ImageMinSize *int

	// For search.
	IncludeImages          *bool
	IncludeInlineCitations *bool
	MaxResults             *int

	// Src is the string that holds Ref.
	Src *syntax.Node
}

// Type implements [Body].
func (*LLM) Type() string { return "PipeLLM" }

// Type implements [Body].
func (*Structure) Type() string { return "PipeStructure" }

// Type implements [Body].
func (*Compose) Type() string { return "PipeCompose" }

// Type implements [Body].
func (*Extract) Type() string { return "PipeExtract" }

// Type implements [Body].
func (*Search) Type() string { return "PipeSearch" }

// Type implements [Body].
func (*ImgGen) Type() string { return "PipeImgGen" }

// Type implements [Body].
func (*Judge) Type() string { return "PipeJudge" }

// Type implements [Body].
func (*DocGen) Type() string { return "PipeDocGen" }

// Type implements [Body].
func (*Func) Type() string { return "PipeFunc" }
