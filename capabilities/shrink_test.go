package capabilities

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func pickText(t *testing.T, value, text string) (gjson.Result, position, error) {
	t.Helper()
	path, err := parseOutputPath(text)
	if err != nil {
		return gjson.Result{}, position{}, err
	}
	return path.pick(gjson.Parse(value))
}

func TestPathPicksAPart(t *testing.T) {
	const value = `{"text":"héllo","a.b":1,"items":[{"n":1},{"n":2},{}]}`
	for path, want := range map[string]string{
		"$": value, "text": `"héllo"`, "$.text[1:3]": `"él"`, "text[9:]": `""`, `["a.b"]`: "1", "items[1].n": "2", "items.0.n": "1",
		"items[-1]": "{}", "items[*].n": "[1,2,null]", "items[].n": "[1,2,null]", "items[1:][0]": `{"n":2}`, "[1:2]": `{"a.b":1}`,
	} {
		part, _, err := pickText(t, value, path)
		require.NoError(t, err, path)
		assert.Equal(t, want, part.Raw, path)
	}
	for path, want := range map[string]string{
		"txt": "members text, a.b, items", "items[3]": "a list of 3 items", "items[*].m": "$.items[0] is", "text.x": "a string",
		"items[": "not a path", "items[2:1]": "not a path", "a..b": "not a path", `["a`: "not a path", `["`: "not a path",
	} {
		_, _, err := pickText(t, value, path)
		assert.ErrorContains(t, err, want, path)
	}
}

// randomValue builds values whose every leaf is distinct, and adds the leaves to all.
func randomValue(random *rand.Rand, depth int, all map[string]bool) string {
	kind := random.IntN(3)
	if depth == 0 || kind == 0 {
		leaf := fmt.Sprint(1e6 + len(all))
		all[leaf] = true
		if random.IntN(3) == 0 {
			return `{"id":` + leaf + `,"text":` + quote(strings.Repeat("é\"\n<", random.IntN(300))) + "}"
		}
		return leaf
	}
	var items []string
	var members object
	for i := range random.IntN(1 + 40/depth/depth) {
		items = append(items, randomValue(random, depth-1, all))
		members.add(fmt.Sprint([]string{"k", "odd key."}[i%2], i), items[i])
	}
	return []string{arrayOf(items), members.String()}[kind-1]
}

func TestFollowingTheCutsReadsEverything(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		unread := map[string]bool{}
		value, room := randomValue(random, 3, unread), 400+random.IntN(2000)
		letters := strings.Count(value, "é")
		for paths := []string{"$"}; len(paths) > 0; paths = paths[1:] {
			part, at, err := pickText(t, value, paths[0])
			require.NoError(t, err)
			text, cuts := shrinkAt(part, room, at)
			require.True(t, json.Valid([]byte(text)), text)
			require.LessOrEqual(t, len(text), room)
			letters -= strings.Count(text, "é")
			for leaf := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < '0' || r > '9' }) {
				delete(unread, leaf)
			}
			for _, cut := range cuts {
				require.NotEqual(t, paths[0], cut.Path, "reading on makes no progress")
				paths = append(paths, cut.Path)
			}
		}
		require.Empty(t, unread)
		require.Zero(t, letters, "each character is read exactly once")
	}
}

func TestALongMemberDoesNotPushOutShortOnes(t *testing.T) {
	text, cuts := shrink(`{"body":`+quote(strings.Repeat("x", 5000))+`,"total":12.50}`, 200)
	assert.Equal(t, "12.50", gjson.Get(text, "total").Raw)
	shown := strings.Count(text, "x")
	assert.Equal(t, []Cut{{fmt.Sprintf("$.body[%d:]", shown), 5000 - shown}}, cuts)
}

func TestACutOfEveryItemsFieldReadsOn(t *testing.T) {
	value := `{"items":[` + strings.Repeat(`{"n":"aaaaaaaa"},`, 30) + `{"n":"last"}]}`
	part, at, err := pickText(t, value, "items[*].n")
	require.NoError(t, err)
	_, cuts := shrinkAt(part, 300, at)
	require.Len(t, cuts, 1)
	rest, _, err := pickText(t, value, cuts[0].Path)
	require.NoError(t, err)
	assert.Len(t, rest.Array(), cuts[0].Omitted)
	assert.Equal(t, "last", rest.Get("@reverse|0").Str)
}
