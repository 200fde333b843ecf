package layers

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/keyword"
)

// The sentences that the package itself says.
const (
	apology  = "Sorry, I cannot answer that right now."
	received = "Thank you. We have received your message."
	sayMore  = "Could you tell me more about what you need?"
	handOver = "I am passing you to a person who can help."
)

var arabicSentences = []Term{
	{"عذرًا، لا أستطيع الإجابة عن ذلك الآن.", apology},
	{"شكرًا لك. وصلتنا رسالتك.", received},
	{"هل يمكنك أن تخبرني أكثر عمّا تحتاجه؟", sayMore},
	{"سأحوّلك إلى موظف يستطيع مساعدتك.", handOver},
}

func (s Spec) offlineMeta(confidence float64) Meta {
	return Meta{Model: cmp.Or(s.Model, Offline), Version: s.Version, Confidence: confidence}
}

// offlineTranslator knows a language by its script, and only the words of its
// glossary. What it cannot translate it leaves, and says so.
func offlineTranslator(s Spec) Translator {
	return func(_ context.Context, text, target string) (Translation, error) {
		t := Translation{Meta: s.offlineMeta(1), Source: english, Native: s.Native}
		if target != english {
			t.Text = sentenceIn(target, text, slices.Concat(s.Glossary, arabicSentences))
			if t.Text == "" {
				t.Confidence, t.Status, t.Error = 0, Degraded, "the glossary does not hold this reply"
			}
		} else if t.Source = languageOf(text); t.Source != english && !s.Native {
			if t.Text, t.Confidence = gloss(text, s.Glossary); t.Confidence < 1 {
				t.Status, t.Error = Degraded, "the glossary does not hold every word"
			}
		}
		return t, nil
	}
}

// languageOf guesses a text's language from the script of most of its words. Latin letters count as English.
func languageOf(text string) string {
	scripts := []struct {
		letters  *unicode.RangeTable
		language string
	}{
		{unicode.Arabic, "ar"}, {unicode.Hiragana, "ja"}, {unicode.Katakana, "ja"}, {unicode.Han, "zh"}, {unicode.Hangul, "ko"},
		{unicode.Cyrillic, "ru"}, {unicode.Greek, "el"}, {unicode.Hebrew, "he"}, {unicode.Devanagari, "hi"}, {unicode.Thai, "th"},
		{unicode.Latin, english},
	}
	counts := map[string]int{}
	for _, word := range keyword.Words(text) {
		for _, script := range scripts {
			if unicode.Is(script.letters, []rune(word)[0]) {
				counts[script.language]++
			}
		}
	}
	if counts["ja"] > 0 {
		counts["ja"] += counts["zh"]
	}
	best := english
	for _, script := range slices.Backward(scripts) {
		if count := counts[script.language]; count > 0 && count >= counts[best] {
			best = script.language
		}
	}
	return best
}

// gloss replaces each longest term with its English, and returns the share of the words that are then English.
func gloss(text string, glossary []Term) (translated string, share float64) {
	terms := make([][]string, len(glossary))
	for i, term := range glossary {
		terms[i] = keyword.Words(term.Original)
	}
	words := keyword.Words(text)
	var out []string
	left := 0
	for rest := words; len(rest) > 0; {
		length, meaning := 0, rest[0]
		for i, term := range terms {
			if len(term) > length && slices.Equal(term, rest[:min(len(term), len(rest))]) {
				length, meaning = len(term), glossary[i].English
			}
		}
		if length == 0 && strings.ContainsFunc(meaning, func(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }) {
			left++
		}
		out, rest = append(out, meaning), rest[max(length, 1):]
	}
	if slices.Equal(out, words) {
		return "", 0
	}
	return strings.Join(out, " "), 1 - float64(left)/float64(len(words))
}

// sentenceIn returns the glossary's original for a whole English text, or "".
func sentenceIn(language, text string, glossary []Term) string {
	for _, term := range glossary {
		if strings.EqualFold(strings.TrimSpace(term.English), strings.TrimSpace(text)) && languageOf(term.Original) == language {
			return term.Original
		}
	}
	return ""
}

// offlineBrain follows the first rule that fits the message, as it came or in English.
func offlineBrain(s Spec) Brain {
	rules := append(slices.Clip(s.Rules), Rule{
		Keywords: []string{"a human", "a person", "real person", "manager", "complaint", "موظف", "شكوى"}, Action: Escalate, Reply: handOver,
	})
	var index keyword.Index
	otherwise := Rule{Reply: received}
	for i, rule := range slices.Backward(rules) {
		for _, word := range rule.Keywords {
			index.Add(word, i)
		}
		if len(rule.Keywords) == 0 {
			otherwise = rule
		}
	}
	return func(_ context.Context, payload Payload) (Decision, error) {
		match, found := index.Find(payload.Input.Text + " | " + payload.Text())
		rule, d := otherwise, Decision{Meta: s.offlineMeta(0.5), Reasoning: "no rule's keyword is in the message"}
		if found {
			rule, d = rules[match.Rank], Decision{Meta: s.offlineMeta(1), Intent: match.Keyword, Reasoning: "the message holds a rule's keyword"}
		} else if !strings.ContainsFunc(payload.Input.Text, unicode.IsLetter) {
			rule = Rule{Action: Clarify, Reply: sayMore}
		}
		return rule.apply(d, payload.Input)
	}
}

func (rule Rule) apply(d Decision, input Input) (_ Decision, err error) {
	d.Action, d.Reply = cmp.Or(rule.Action, Respond), rule.Reply
	if rule.Tool == "" {
		return d, nil
	}
	for _, result := range slices.Backward(input.ToolResults) {
		if result.Tool != rule.Tool {
			continue
		}
		if cmp.Or(result.Status, OK) != OK {
			d.Action, d.Reply, d.Reasoning = Escalate, handOver, "the tool failed"
			return d, nil
		}
		var output string
		if json.Unmarshal(result.Output, &output) != nil {
			output = string(result.Output)
		}
		d.Reply = strings.ReplaceAll(rule.Reply, "{result}", output)
		return d, nil
	}
	d.Action, d.Reply, d.Tool = UseTool, "", rule.Tool
	d.Params, err = json.Marshal(map[string]string{"text": input.Text})
	return d, err
}

// offlineValidator sends back a reply that breaks the policy.
func offlineValidator(s Spec) Validator {
	policy := s.policy()
	return func(_ context.Context, payload Payload) (Verdict, error) {
		if violations := policy.violations(payload.Brain.Reply); len(violations) > 0 {
			return Verdict{Meta: s.offlineMeta(1), Violations: violations, Action: Retry}, nil
		}
		return Verdict{Meta: s.offlineMeta(1), Passed: true, Quality: 1}, nil
	}
}

// offlineObserver notes what the stock policy finds in the latest text.
func offlineObserver(s Spec) Observer {
	policy := s.policy()
	return func(_ context.Context, payload Payload) (any, error) {
		return map[string][]string{"findings": policy.violations(payload.latest())}, nil
	}
}

// latest is the reply if there is one yet, and otherwise the message.
func (p Payload) latest() string {
	if p.Brain != nil && p.Brain.Reply != "" {
		return p.Brain.Reply
	}
	return p.Text()
}
