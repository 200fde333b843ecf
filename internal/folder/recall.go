package folder

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// summaryLength is about as many characters as a summary has. A shorter value gains nothing by one.
const summaryLength = 500

// A memo is one key of the state, as a step is told of it.
type memo struct {
	key, tag, text string
}

const essential = " [ESSENTIAL]"

// recall returns what a step is told of the state: the handoff, and the keys
// that its Context section does not rule out, within its budget.
func (t *talk) recall(all state) (string, error) {
	memos, err := t.choose(all.without(metaKey, consumedKey, handoffKey))
	if err != nil {
		return "", err
	}
	handoff := all.get(handoffKey)
	text := recollection(handoff, memos)
	budget := t.current.budget
	if budget == 0 || tokens(text) <= budget {
		return text, nil
	}
	for i, m := range memos {
		if m.tag == essential || len([]rune(m.text)) <= summaryLength {
			continue
		}
		summary, err := t.aside("summary", "Summarise this data for the next step of a pipeline, in under 120 words. Keep its names and numbers.", m.key+":\n"+m.text)
		if err != nil {
			return "", err
		}
		if memos[i].tag, memos[i].text = " [SUMMARIZED]", summary; summary == "" {
			memos[i].tag, memos[i].text = " [TRUNCATED]", clip.Runes(m.text, summaryLength)
		}
	}
	if text = recollection(handoff, memos); tokens(text) > budget {
		return "", spec.Problemf(spec.ModelContextExceeded, "The state for %s is about %d tokens even when summarised, and context_budget_tokens is %d.", t.Step, tokens(text), budget).
			Next("Raise the budget, keep large values in files, or say under ## Context which keys the step can skip.")
	}
	return text, nil
}

func tokens(text string) int { return (len(text) + 3) / 4 }

// choose has the model rank the keys by the step's Context section. What it does not rule out is kept.
func (t *talk) choose(saved state) ([]memo, error) {
	var ranks map[string]json.RawMessage
	if _, guidance := t.instructions(t.Dir); guidance != "" && len(saved) > 0 {
		var keys []string
		for _, e := range saved {
			keys = append(keys, e.Key)
		}
		reply, err := t.aside("context", `Decide which keys of a pipeline's state a step needs. Reply with one JSON object that maps each key to "essential", "include" or "skip".`,
			"The step's guidance:\n"+guidance+"\n\nState keys: "+string(marshal(keys)))
		if err != nil {
			return nil, err
		}
		objectsIn(reply, func(object map[string]json.RawMessage) bool {
			ranks = object
			return false
		})
	}
	var first, rest []memo
	for _, e := range saved {
		m := memo{key: e.Key, text: shown(gjson.ParseBytes(e.Value))}
		switch rank := strings.ToLower(gjson.ParseBytes(ranks[e.Key]).Str); {
		case rank == "essential":
			m.tag = essential
			first = append(first, m)
		case rank != "skip" || e.Key == humanKey && t.current.human != nil: // a step always sees the answer that it asked for
			rest = append(rest, m)
		}
	}
	return slices.Concat(first, rest), nil
}

func recollection(handoff gjson.Result, memos []memo) string {
	var parts []string
	if handoff.String() != "" {
		parts = append(parts, "## Handoff from previous step", shown(handoff))
	}
	if len(memos) > 0 {
		parts = append(parts, "## Pipeline State")
	}
	for _, m := range memos {
		parts = append(parts, "### "+m.key+m.tag, m.text)
	}
	return strings.Join(parts, "\n\n")
}

// aside asks the model something that the step can do without: if the model fails, the reply is "".
func (t *talk) aside(name, system, prompt string, offered ...tools.Tool) (string, error) {
	const mostRounds = 5
	if t.flow.left().Cost <= 0 {
		return "", nil
	}
	loop := tools.Loop{Name: t.Step + "/" + name, Model: t.model, Tools: offered, MaxRounds: mostRounds}
	result, err := loop.RunIn(t.flow, llm.Request{System: system, Messages: []llm.Message{llm.User(prompt)}})
	switch {
	case err == nil:
		return strings.TrimSpace(result.Text()), nil
	case errors.Is(err, tools.ErrInterrupted) && !errors.Is(err, errOutOfTime):
		return "", err
	}
	return "", nil
}
