package spec

// A ModelCategory is a kind of work that models do. The empty one means all.
type ModelCategory string

// The categories.
const (
	CategoryLLM      ModelCategory = "llm"
	CategoryExtract  ModelCategory = "extract"
	CategoryImgGen   ModelCategory = "img_gen"
	CategorySearch   ModelCategory = "search"
	CategoryJudgment ModelCategory = "judgment"
	CategoryDocGen   ModelCategory = "doc_gen"
)

// A Deck lists the names by which methods may refer to models, without sigils.
type Deck struct {
	Presets    []Preset                              `json:"models"`
	Aliases    map[ModelCategory]map[string]string   `json:"aliases,omitempty"`
	Waterfalls map[ModelCategory]map[string][]string `json:"waterfalls,omitempty"`
}

// A Preset names a model together with its settings.
type Preset struct {
	Name     string        `json:"name"`
	Category ModelCategory `json:"type"`
}

// A ModelCheck says what one model reference stands for.
type ModelCheck struct {
	Reference       string          `json:"reference"`
	Kind            string          `json:"kind"` // preset, alias, waterfall or handle
	Name            string          `json:"name"`
	Resolution      string          `json:"resolution"` // resolved or not_found
	Matches         []ModelMatch    `json:"matches"`
	Suggestions     []string        `json:"suggestions"`
	OtherKinds      []string        `json:"other_kinds"`
	OtherCategories []ModelCategory `json:"other_categories"`
}

// A ModelMatch is a reference's meaning in one category.
type ModelMatch struct {
	Category ModelCategory `json:"category"`
	// ResolvesTo is nil for a known name that the runner cannot serve.
	ResolvesTo  *string  `json:"resolves_to"`
	Target      string   `json:"target,omitempty"`
	Description string   `json:"description,omitempty"`
	Fallbacks   []string `json:"fallbacks,omitzero"`
	Via         []string `json:"via,omitzero"`
}
