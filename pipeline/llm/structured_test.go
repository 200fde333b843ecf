package llm_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

func readReply(text string) (json.RawMessage, error) {
	return llm.ReadStructured(&llm.Response{Message: llm.Assistant(text)}, nil)
}

func TestReadStructuredRepairs(t *testing.T) {
	for reply, want := range map[string]string{
		`{"a":1}`:                             `{"a":1}`,
		"\uFEFF 42\r\n":                       `42`,
		"```json\r\n{\"a\":1}\r\n```":         `{"a":1}`,
		"```\n[1,2,]\n```":                    `[1,2]`,
		`Here it is: {"a":1}. Anything else?`: `{"a":1}`,
		`As [1] and [see below] say, for {name}: {"a":1}`:  `{"a":1}`,
		`It's 5" long: {"a":"}"}`:                          `{"a":"}"}`,
		"{\"a\":[1,2,\n],\"b\":{\"c\":\",}\",},\n}":        `{"a":[1,2],"b":{"c":",}"}}`,
		"Sure:\n```json\n{\"a\":\"```x``` \\\" \\\\\"}```": "{\"a\":\"```x``` \\\" \\\\\"}",
		`{"a":1} So, again: { "a": 1 }`:                    `{"a":1}`,
		`<think>{"a":0}? No.</think> {"a":1}`:              `{"a":1}`,
		`Done: {"z":12345678901234567890,"a":1.50}`:        `{"z":12345678901234567890,"a":1.50}`,
	} {
		value, err := readReply(reply)
		if assert.NoError(t, err, reply) {
			assert.Equal(t, want, string(value))
		}
	}
}

func TestReadStructuredNeverGuesses(t *testing.T) {
	for _, reply := range []string{
		``, `I cannot say.`, `{`, `{"a":1`, `{"a":"unfinished`, `{"items":[{"a":1},{"a":2}`, `[{"a":1},`,
		`{'a':1}`, `{a:{"b":1}}`, `{"a":1 "b":{"c":2}}`, `{"a":NaN}`, `{"a":1,,}`, `[,]`, `{,}`, "{ // why\n\"a\":{\"b\":1}}",
		`{"a":1} or {"a":2}`, `{"a":1} Or rather: {"a":`, `{"a":1}, "b":2}`, `"a":{"b":1}}`, `<think>Maybe {"a":1}`,
	} {
		value, err := readReply(reply)
		assert.Error(t, err, "%s gave %s", reply, value)
	}
}

// randomJSON returns a value, and the same with trailing commas.
func randomJSON(r *rand.Rand, depth int) (clean, sloppy string) {
	if depth > 0 && (depth > 3 || r.IntN(2) == 0) {
		atoms := []string{`1`, `-2.5e3`, `null`, `true`, `""`, `"a,]"`, `"{\"x\":1,}"`, `"\\"`, "\"```\"", `"é}"`}
		atom := atoms[r.IntN(len(atoms))]
		return atom, atom
	}
	brackets := []string{"{}", "[]"}[min(depth, r.IntN(2))]
	var cleans, sloppies []string
	for i := range r.IntN(4) {
		key := ""
		if brackets == "{}" {
			key = `"k` + string(rune('a'+i)) + `":`
		}
		c, s := randomJSON(r, depth+1)
		cleans, sloppies = append(cleans, key+c), append(sloppies, key+s)
	}
	if len(sloppies) > 0 && r.IntN(2) == 0 {
		sloppies = append(sloppies, "\n")
	}
	return brackets[:1] + strings.Join(cleans, ",") + brackets[1:], brackets[:1] + strings.Join(sloppies, ",") + brackets[1:]
}

func TestReadStructuredKeepsAnyValueAndRefusesAnyPartOfOne(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	wrappers := [][2]string{{"", ""}, {"```json\n", "\n```"}, {"Here [1] it is:\n", "\nBye {you}."}}
	for range 1000 {
		clean, sloppy := randomJSON(r, 0)
		wrapper := wrappers[r.IntN(len(wrappers))]
		value, err := readReply(wrapper[0] + sloppy + wrapper[1])
		require.NoError(t, err, sloppy)
		require.Equal(t, clean, string(value))

		cut := wrapper[0] + sloppy[:1+r.IntN(len(sloppy)-1)]
		_, err = readReply(cut)
		require.Error(t, err, cut)
	}
}

// replying returns a model that gives the replies in turn, and the requests that it gets. A reply that ends in … is cut off.
func replying(replies ...string) (llm.Model, *[]llm.Request) {
	var requests []llm.Request
	return llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		if requests = append(requests, request); len(requests) > len(replies) {
			return nil, llm.Errorf(llm.ErrUnavailable, "down")
		}
		text, cut := strings.CutSuffix(replies[len(requests)-1], "…")
		response := &llm.Response{Message: llm.Assistant(text), Stop: llm.StopEnd, Usage: llm.Usage{Calls: 1, CostUSD: new(0.5)}}
		if cut {
			response.Stop = llm.StopLength
		}
		return response, nil
	}), &requests
}

func hasThree(value json.RawMessage) error {
	if gjson.GetBytes(value, "items.#").Int() != 3 {
		return errors.New("items must have 3 entries")
	}
	return nil
}

func TestStructuredSendsAFailedReplyBackWithTheReason(t *testing.T) {
	model, requests := replying(`{"items":[1]}`, `{"items":[1,2,3]}…`, "```json\n{\"items\":[4,5,6,]}\n```")
	request := ask("Three numbers.")
	value, response, err := llm.Structured(t.Context(), model, request, hasThree)
	require.NoError(t, err)
	assert.JSONEq(t, `{"items":[4,5,6]}`, string(value))
	assert.Equal(t, llm.Usage{Calls: 3, CostUSD: new(1.5)}, response.Usage)

	last := (*requests)[2].Messages
	require.Len(t, last, 5)
	assert.Equal(t, llm.Assistant(`{"items":[1]}`), last[1])
	assert.Contains(t, last[2].Text(), "items must have 3 entries")
	assert.Contains(t, last[4].Text(), "cut off")
	assert.Len(t, request.Messages, 1)
}

func TestStructuredFailsQuotingTheReply(t *testing.T) {
	long := "{" + strings.Repeat("é", 5000) + "the end"
	for _, test := range []struct {
		reply, quoted string
		kind          llm.Kind
	}{
		{`{"items":[]}`, `items must have 3 entries. The reply was: {"items":[]}`, llm.ErrSchemaMismatch},
		{"", "no JSON value", llm.ErrSchemaMismatch},
		{long + "…", "the end", llm.ErrTruncated},
	} {
		model, requests := replying(test.reply, test.reply, test.reply)
		_, _, err := llm.Structured(t.Context(), model, ask("Three numbers."), hasThree)
		require.ErrorIs(t, err, test.kind)
		assert.ErrorContains(t, err, test.quoted)
		assert.Less(t, len(err.Error()), 1200)
		assert.Equal(t, strings.TrimSuffix(test.reply, "…"), failureOf(t, err).Reply)
		assert.Equal(t, 3, llm.Spent(nil, err).Calls)
		assert.NotEmpty(t, (*requests)[1].Messages[1].Text(), "no provider takes an empty turn")
	}
}

func TestStructuredKeepsTheCostOfAttemptsBeforeAnOutage(t *testing.T) {
	model, _ := replying("no")
	_, _, err := llm.Structured(t.Context(), model, ask("Three numbers."), nil)
	require.ErrorIs(t, err, llm.ErrUnavailable)
	assert.Equal(t, llm.Usage{Calls: 1, CostUSD: new(0.5)}, llm.Spent(nil, err))
}

func TestCostIsUnknownRatherThanZero(t *testing.T) {
	price := &llm.Price{Input: 2, CachedInput: 0.2, Output: 10, Long: llm.LongPrice{Above: 1_000_000, Input: 4, Output: 15}}
	used := llm.Usage{Calls: 1, InputTokens: 1_000_000, CachedTokens: 500_000, CacheWriteTokens: 200_000, OutputTokens: 100_000}
	known := price.Charge(used)
	assert.InDelta(t, 0.6+0.5+0.1+1, *known.CostUSD, 1e-9)
	assert.InDelta(t, 8+1.5, *price.Charge(llm.Usage{Calls: 1, InputTokens: 2_000_000, OutputTokens: 100_000}).CostUSD, 1e-9)
	assert.Zero(t, *(&llm.Price{}).Charge(used).CostUSD, "a price of zero is known")

	assert.Nil(t, (*llm.Price)(nil).Charge(used).CostUSD)
	assert.Nil(t, price.Charge(llm.Usage{Calls: 1}).CostUSD, "the server counted no tokens")
	assert.Nil(t, known.Add(used).Add(known).CostUSD)
	assert.Equal(t, known, llm.Usage{}.Add(known).Add(llm.Usage{}))
}
