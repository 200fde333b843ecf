package deck

import (
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

// List returns the names of one category, or of all if it is empty.
func (c *Choice) List(category spec.ModelCategory) *spec.Deck {
	list := &spec.Deck{
		Presets:    []spec.Preset{},
		Aliases:    map[spec.ModelCategory]map[string]string{},
		Waterfalls: map[spec.ModelCategory]map[string][]string{},
	}
	for _, category := range within(category) {
		list.Aliases[category], list.Waterfalls[category] = map[string]string{}, map[string][]string{}
		for _, reference := range c.Deck.entryNames(category) {
			switch f, name := parse(reference); f {
			case presetForm:
				list.Presets = append(list.Presets, spec.Preset{Name: name, Category: category})
			case aliasForm:
				list.Aliases[category][name] = c.leadsTo(category, reference)[0]
			case waterfallForm:
				list.Waterfalls[category][name] = c.leadsTo(category, reference)
			}
		}
	}
	return list
}

// Check says what a reference stands for in one category, or in any if it is empty.
func (c *Choice) Check(reference string, category spec.ModelCategory) (*spec.ModelCheck, error) {
	f, name := parse(reference)
	if name == "" {
		return nil, spec.Problemf(spec.RequestInvalid, "The model reference has no name.").With("field", "reference").
			Next("Give a name such as $writing-factual, @default-small or gpt-4o-mini.")
	}
	check := &spec.ModelCheck{
		Reference: reference, Kind: f.kind, Name: name, Resolution: "resolved",
		Matches: []spec.ModelMatch{}, Suggestions: []string{}, OtherKinds: []string{}, OtherCategories: []spec.ModelCategory{},
	}
	for _, category := range within(category) {
		if ref := (Ref{Category: category, Name: reference}); c.Deck.Known(ref) {
			check.Matches = append(check.Matches, c.match(ref))
		}
	}
	if len(check.Matches) > 0 {
		return check, nil
	}
	check.Resolution = "not_found"
	for _, other := range categories {
		switch ref := (Ref{Category: other, Name: reference}); {
		case slices.Contains(within(category), other):
			check.Suggestions = appendNew(check.Suggestions, c.Deck.near(ref))
			check.OtherKinds = appendNew(check.OtherKinds, c.Deck.otherKinds(ref))
		case c.Deck.Known(ref):
			check.OtherCategories = append(check.OtherCategories, other)
		}
	}
	return check, nil
}

func (c *Choice) match(ref Ref) spec.ModelMatch {
	match := spec.ModelMatch{Category: ref.Category}
	if route, err := c.Resolve(ref); err == nil {
		match.ResolvesTo = &route.Targets[0].Model
	}
	name := short(ref.Name)
	switch f, _ := parse(name); f {
	case waterfallForm:
		match.Fallbacks = c.leadsTo(ref.Category, name)
	case handleForm:
		match.Via = []string{}
		for _, other := range c.Deck.entryNames(ref.Category) {
			if other != name && slices.Contains(c.leadsTo(ref.Category, other), name) {
				match.Via = append(match.Via, other)
			}
		}
	default:
		e, _ := c.Deck.entry(ref.Category, name)
		match.Target, match.Description = c.leadsTo(ref.Category, name)[0], e.description
	}
	return match
}

// leadsTo returns what an entry stands for, one step on.
func (c *Choice) leadsTo(category spec.ModelCategory, name string) []string {
	if e, _ := c.Deck.entry(category, name); e.targets != nil {
		return e.targets
	}
	if targets, err := c.follow(category, name, byMethod); err == nil {
		return []string{targets[0].Model}
	}
	return []string{"(not configured)"}
}

func within(category spec.ModelCategory) []spec.ModelCategory {
	if category == "" {
		return categories
	}
	return []spec.ModelCategory{category}
}

func appendNew(list, more []string) []string {
	for _, name := range more {
		if !slices.Contains(list, name) {
			list = append(list, name)
		}
	}
	return list
}
