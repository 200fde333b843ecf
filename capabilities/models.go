package capabilities

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// ModelsRequest holds the arguments of mthds_models.
type ModelsRequest struct {
	Category  spec.ModelCategory `json:"category,omitempty" enum:"llm,extract,img_gen,search,judgment,doc_gen" doc:"Only this kind of model."`
	Reference *string            `json:"reference,omitempty" doc:"A name to check in place of listing: $preset, @alias, ~waterfall or a model's own."`
}

// Models is the result of mthds_models: a deck, or the check of one reference.
type Models struct {
	Outcome
	Category spec.ModelCategory `json:"category,omitempty"`
	Deck     []DeckCategory     `json:"deck,omitempty"`
	*spec.ModelCheck
}

// A DeckCategory lists the references of one kind of model, with their sigils.
type DeckCategory struct {
	Category   spec.ModelCategory `json:"category"`
	Presets    []string           `json:"presets"`
	Aliases    []Alias            `json:"aliases"`
	Waterfalls []Waterfall        `json:"waterfalls"`
}

// An Alias is another name for a model.
type Alias struct {
	Reference string `json:"reference"`
	Target    string `json:"target"`
}

// A Waterfall names models to try in turn.
type Waterfall struct {
	Reference string   `json:"reference"`
	Fallbacks []string `json:"fallbacks"`
}

const modelCaution = " An account may still be denied a model that is named here."

// Models lists the names by which a method may refer to models, or checks one.
func (w *Workshop) Models(ctx context.Context, req ModelsRequest, res *Models) error {
	if err := notBlank("reference", req.Reference); err != nil {
		return err
	}
	if req.Reference == nil && req.Category == spec.CategoryDocGen {
		return spec.InvalidArgument("category", "not_listed", "The category doc_gen has no list.").Next("Give reference to check one name.")
	}
	runner, err := w.choose(ctx, spec.Subject{})
	if err != nil {
		return err
	}
	res.Category = req.Category
	if req.Reference != nil {
		check, err := runner.CheckModel(ctx, *req.Reference, req.Category)
		if err == nil {
			res.reportCheck(*check)
		}
		return err
	}
	deck, err := runner.Models(ctx, req.Category)
	if err != nil {
		return err
	}
	categories := deckCategories(deck, req.Category)
	var omitted int
	res.Deck, omitted = fitting(categories, w.Bounds.share(1))
	res.Summary = "These references can follow `model =` in a method." + modelCaution
	res.NextStep = "Prefer a preset or an alias, or name no model, so that the method runs with any provider."
	if omitted > 0 {
		res.NextStep += fmt.Sprintf(" The categories from %s on are left out: give category to see one.", categories[len(res.Deck)].Category)
	}
	return nil
}

func (res *Models) reportCheck(check spec.ModelCheck) {
	res.ModelCheck = &check
	if check.Resolution != "resolved" {
		check.Resolution = "not_found"
		res.Summary = fmt.Sprintf("No model is known as %s.", check.Reference)
		res.NextStep = "Call mthds_models without reference to list the names."
		if near := slices.Concat(check.OtherKinds, check.Suggestions); len(near) > 0 {
			res.NextStep = "Did you mean " + strings.Join(near, " or ") + "?"
		}
		return
	}
	var meanings []string
	for _, match := range check.Matches {
		if match.ResolvesTo == nil {
			meanings = append(meanings, fmt.Sprintf("no %s model that this runner can serve", match.Category))
			res.NextStep = "A method that uses it validates but cannot run here: choose another, or set up its provider (`pipelain-mcp doctor`)."
		} else {
			meanings = append(meanings, fmt.Sprintf("the %s model %s", match.Category, *match.ResolvesTo))
		}
	}
	res.Summary = fmt.Sprintf("%s stands for %s.%s", check.Reference, strings.Join(meanings, " and "), modelCaution)
}

// deckCategories lists the standard categories, even if empty, and then any other that the runner has.
func deckCategories(deck *spec.Deck, only spec.ModelCategory) []DeckCategory {
	categories := []spec.ModelCategory{only}
	if only == "" {
		categories = []spec.ModelCategory{spec.CategoryLLM, spec.CategoryExtract, spec.CategoryImgGen, spec.CategorySearch, spec.CategoryJudgment}
		others := slices.Concat(slices.Collect(maps.Keys(deck.Aliases)), slices.Collect(maps.Keys(deck.Waterfalls)))
		for _, preset := range deck.Presets {
			others = append(others, preset.Category)
		}
		slices.Sort(others)
		categories = append(categories, slices.DeleteFunc(slices.Compact(others), func(c spec.ModelCategory) bool {
			return c == "" || c == spec.CategoryDocGen || slices.Contains(categories, c) || listCategory(deck, c).isEmpty()
		})...)
	}
	listed := make([]DeckCategory, len(categories))
	for i, category := range categories {
		listed[i] = listCategory(deck, category)
	}
	return listed
}

func listCategory(deck *spec.Deck, category spec.ModelCategory) DeckCategory {
	listed := DeckCategory{Category: category, Presets: []string{}, Aliases: []Alias{}, Waterfalls: []Waterfall{}}
	for _, preset := range deck.Presets {
		if preset.Category == category {
			listed.Presets = append(listed.Presets, "$"+preset.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(deck.Aliases[category])) {
		listed.Aliases = append(listed.Aliases, Alias{"@" + name, deck.Aliases[category][name]})
	}
	for _, name := range slices.Sorted(maps.Keys(deck.Waterfalls[category])) {
		listed.Waterfalls = append(listed.Waterfalls, Waterfall{"~" + name, deck.Waterfalls[category][name]})
	}
	return listed
}

func (c DeckCategory) isEmpty() bool { return len(c.Presets)+len(c.Aliases)+len(c.Waterfalls) == 0 }
