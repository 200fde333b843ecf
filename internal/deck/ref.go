package deck

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Ref is how a method refers to a model.
type Ref struct {
	Category spec.ModelCategory `json:"category"`
	// Name is "$preset", "@alias", "~waterfall", a handle, or the long form of
	// one, such as "preset:name". Empty means the category's default.
	Name string `json:"name,omitempty"`
	// Own, if set, is a model that the method reaches by its own means, which no setting replaces.
	Own *Target `json:"-"`
}

// A form is one of the ways to write a reference.
type form struct{ kind, sigil string }

var (
	presetForm    = form{"preset", "$"}
	aliasForm     = form{"alias", "@"}
	waterfallForm = form{"waterfall", "~"}
	handleForm    = form{"handle", ""}
)

// parse splits a reference into its form and its bare name.
func parse(reference string) (form, string) {
	reference = strings.TrimSpace(reference)
	for _, f := range []form{presetForm, aliasForm, waterfallForm, handleForm} {
		if name, ok := strings.CutPrefix(reference, f.kind+":"); ok {
			return f, strings.TrimSpace(name)
		}
		if name, ok := strings.CutPrefix(reference, f.sigil); ok {
			return f, strings.TrimSpace(name)
		}
	}
	return handleForm, reference
}

// short returns a reference in its short form.
func short(reference string) string {
	f, name := parse(reference)
	return f.sigil + name
}

func isHandle(reference string) bool {
	f, _ := parse(reference)
	return f == handleForm
}

var categories = []spec.ModelCategory{
	spec.CategoryLLM, spec.CategoryExtract, spec.CategoryImgGen, spec.CategorySearch, spec.CategoryJudgment, spec.CategoryDocGen,
}
