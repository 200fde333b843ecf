package deck

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Known reports whether a method may use the reference. That depends on the
// user's settings, and never on which keys there are.
func (d *Deck) Known(ref Ref) bool {
	if strings.TrimSpace(ref.Name) == "" {
		return true
	}
	name := d.meaning(ref.Category, ref.Name)
	if _, ok := d.entry(ref.Category, name); ok {
		return true
	}
	return isHandle(name) && name != "" && d.knownHandle(ref.Category, name)
}

func (d *Deck) knownHandle(category spec.ModelCategory, handle string) bool {
	if l, ok := listed(providerSpelling(handle)); ok {
		return l.serves(category)
	}
	if provider, _, ok := d.qualified(handle); ok {
		endpoint, _ := d.endpoint(provider)
		return endpoint.API.offers(category)
	}
	if chatAsLLM(category) == spec.CategoryLLM && handle == d.Model {
		return true
	}
	// A preset without its sigil is a slip, whatever the server may serve.
	_, preset := d.entry(category, presetForm.sigil+handle)
	endpoint, _ := d.endpoint(d.Provider)
	return d.ownServer() && endpoint.API.offers(category) && !preset
}

// Handle returns the listed model that a reference stands for by default, on
// OpenAI. It is empty where the user's settings could make it another.
func (d *Deck) Handle(ref Ref) string {
	_, fallback := defaults(ref.Category)
	name := d.meaning(ref.Category, cmp.Or(strings.TrimSpace(ref.Name), fallback))
	if _, mapped := d.Names[ref.Category][name]; mapped || d.ownServer() {
		return ""
	}
	e, defined := d.entry(ref.Category, name)
	switch l, isListed := listed(providerSpelling(name)); {
	case e.targets != nil:
		return d.Handle(Ref{Category: ref.Category, Name: e.targets[0]})
	case isListed && l.serves(ref.Category):
		return l.model
	case defined && d.Model == "" && (d.Provider == "" || d.Provider == "openai"):
		openai, _ := builtin("openai")
		return openai.model(ref.Category, e.tier)
	}
	return ""
}

// meaning returns a reference in its short form, with the sigil that a bare alias or waterfall leaves out.
func (d *Deck) meaning(category spec.ModelCategory, reference string) string {
	name := short(reference)
	if isHandle(name) {
		for _, f := range []form{handleForm, aliasForm, waterfallForm} {
			if _, ok := d.entry(category, f.sigil+name); ok {
				return f.sigil + name
			}
		}
	}
	return name
}

// entry finds a name among the user's and the built-in ones. A preset that the
// user has mapped keeps its settings.
func (d *Deck) entry(category spec.ModelCategory, name string) (entry, bool) {
	e := entry{name: name}
	entries, _ := defaults(category)
	i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name })
	if i >= 0 {
		e = entries[i]
	}
	targets, mapped := d.Names[category][name]
	if !mapped && i < 0 && category == spec.CategoryJudgment && isHandle(name) {
		// A language model is the same model when it judges.
		targets = d.Names[spec.CategoryLLM][name]
		mapped = len(targets) > 0 && !slices.ContainsFunc(targets, func(target string) bool { return !isHandle(target) })
	}
	if mapped {
		e.targets = targets
	}
	return e, mapped || i >= 0
}

// entryNames lists a category's presets, aliases, waterfalls and mapped handles.
func (d *Deck) entryNames(category spec.ModelCategory) []string {
	var names []string
	entries, _ := defaults(category)
	for _, e := range entries {
		names = append(names, e.name)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Names[category])) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Suggest returns the references that an unknown one may have meant, best first.
func (d *Deck) Suggest(ref Ref) []string {
	if others := d.otherKinds(ref); len(others) > 0 {
		return others
	}
	return d.near(ref)
}

// otherKinds returns the known references that differ from ref only in their sigil.
func (d *Deck) otherKinds(ref Ref) []string {
	given, name := parse(ref.Name)
	var others []string
	for _, f := range []form{presetForm, aliasForm, waterfallForm, handleForm} {
		_, defined := d.entry(ref.Category, f.sigil+name)
		l, isListed := listed(f.sigil + name)
		if f != given && (defined || isListed && l.serves(ref.Category)) {
			others = append(others, f.sigil+name)
		}
	}
	return others
}

func (d *Deck) near(ref Ref) []string {
	names := d.entryNames(ref.Category)
	for _, l := range catalog {
		if l.serves(ref.Category) {
			names = append(names, l.model)
		}
	}
	others := d.otherKinds(ref)
	return nearest.Names(short(ref.Name), slices.DeleteFunc(names, func(name string) bool { return slices.Contains(others, name) }))
}

// Unknown describes a reference that is not [Deck.Known], as model.unknown.
func (d *Deck) Unknown(ref Ref) *spec.Problem {
	name, suggestions := short(ref.Name), d.Suggest(ref)
	f, _ := parse(name)
	next := "Use a name that mthds_models lists, or " + d.howToMap(ref.Category, name)
	if len(suggestions) > 0 {
		next = fmt.Sprintf("Did you mean %q? Otherwise %s", suggestions[0], d.howToMap(ref.Category, name))
	}
	return spec.Problemf(spec.ModelUnknown, "There is no %s model %s %q.", ref.Category, f.kind, name).
		With("model", name).With("model_type", ref.Category).With("suggestions", append([]string{}, suggestions...)).Next("%s", next)
}

// howToMap ends a sentence with the line that would give a name a meaning.
func (d *Deck) howToMap(category spec.ModelCategory, name string) string {
	example := "PROVIDER/MODEL"
	if category == spec.CategoryExtract || category == spec.CategoryDocGen {
		_, example = defaults(category)
	}
	return fmt.Sprintf("map it in %s: under [%s], write %q = %q.", d.file(), category, name, example)
}
