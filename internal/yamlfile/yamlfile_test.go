package yamlfile_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
)

const sample = `# a comment
---
version: 1.10
base: &base {rounds: 3, on: yes}
prompt: |
  First line.

  Second: line.
folded: >-
  one
  two
plain: a long
  line
steps:
  - <<: *base
    id: "é\tx"
    rounds: 4
  - {id: 007, tags: [no, 'it''s', 1.50, true, ~, .5]}
`

func TestValuesKeepTheirTextAndPlace(t *testing.T) {
	doc := yamlfile.Parse("a.yaml", []byte(sample))
	top := doc.Root.Only("version", "base", "prompt", "folded", "plain", "steps")
	steps := top.Need("steps").Items()
	require.Len(t, steps, 2)
	assert.Equal(t, "1.10", top.Get("version").Text())
	assert.Equal(t, "First line.\n\nSecond: line.\n", top.Get("prompt").Text())
	assert.Equal(t, 8, top.Get("prompt").EndLine)
	assert.Equal(t, "one two", top.Get("folded").Text())
	assert.Equal(t, "a long line", top.Get("plain").Text())
	assert.Equal(t, 4, steps[0].Get("rounds").Int(1, 1, 9))
	assert.True(t, steps[0].Get("on").Bool(false))
	assert.Equal(t, "é\tx", steps[0].Get("id").Text())
	assert.Equal(t, yamlfile.Place{File: "a.yaml", Line: 16, Column: 9}, steps[0].Get("id").Place)
	assert.Equal(t, "007", steps[1].Get("id").Text())
	assert.Equal(t, `["no","it's",1.50,true,null,0.5]`, string(steps[1].Get("tags").JSON()))
	assert.Equal(t, 7, top.Get("absent").Get("deeper").Int(7, 1, 9))
	assert.Empty(t, doc.Faults())
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := yamlfile.Parse("a.yaml", []byte(sample)).Root
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for _, text := range []string{"\ufeff" + sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, "\n", "\r"), wide, sample + "...\n", sample + "---\n", strings.TrimSpace(sample)} {
		doc := yamlfile.Parse("a.yaml", []byte(text))
		require.Empty(t, doc.Faults())
		assert.Equal(t, string(want.JSON()), string(doc.Root.JSON()))
		assert.Equal(t, want.Get("steps").Place, doc.Root.Get("steps").Place)
	}
}

func TestFaults(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		"":                          "1:1: The file is empty.",
		"# nothing\n":               "1:1: The file is empty.",
		"nane: x":                   `1:1: There is no key "nane". Did you mean "name"?`,
		"count: 1":                  `1:1: The key "name" is missing from the file.`,
		"name:\ncount: 1":           `1:1: The key "name" needs a value.`,
		"name: a\nname: b":          `2:1: The key "name" is also on line 1.`,
		"{name: éé, count: many}":   `1:19: The value of "count" must be a whole number from 1 to 9, not "many".`,
		"name: a\ntags: b, c":       `2:7: The value of "tags" must be a list, not a single value.`,
		"name: a\ntags:\n- b: c":    `3:3: The value of item 1 of "tags" must be a single value`,
		"- name":                    "1:1: The value of the file must be a mapping",
		"name: a: b":                "Put quotes around text that holds a colon.",
		"name: a\ntags:\n\t- b":     "Indent with spaces, not tabs.",
		"name: \"a":                 "This is not valid YAML",
		"```yaml\nname: a\n```":     "Remove the lines of ```",
		"name:\u00a0a\ncount: 1":    "no-break space",
		"name: @a":                  "starts with @",
		"name: *a":                  "1:7: No anchor &a",
		"name: &a [*a]":             "No anchor &a",
		"name: !include b":          "1:7: The tag !include is not supported.",
		"name: a\n---\nname: b":     "2:1: A second YAML document",
		"name: caf\xe9":             "1:10: This is not UTF-8 text.",
		bomb:                        "larger than 8 MiB",
		strings.Repeat("[", 40_000): "nested more than 64 deep",
		strings.Repeat("- ", 9_000): "nested more than 64 deep",
		strings.Repeat("#", 2<<20):  "the limit is 1048576",
	} {
		doc := yamlfile.Parse("a.yaml", []byte(text))
		top := doc.Root.Only("name", "count", "tags")
		top.Need("name").Text()
		top.Get("count").Int(1, 1, 9)
		top.Get("tags").Texts()
		if faults := doc.Faults(); assert.Len(t, faults, 1, want) {
			assert.ErrorContains(t, faults, want)
		}
	}
}

func TestDamagedFilesAreReadOrPlaced(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		const marks = "[]{}:-&*!|>'\"#?<, \n\t"
		text := []byte(sample)
		for range 3 {
			text[random.IntN(len(text))] = marks[random.IntN(len(marks))]
		}
		doc := yamlfile.Parse("a.yaml", text)
		doc.Root.JSON()
		doc.Root.Get("steps").Items()
		require.True(t, doc.Root != nil || len(doc.Faults()) > 0, "%s", text)
		for _, fault := range doc.Faults() {
			require.Positive(t, min(fault.Line, fault.Column), "%s", text)
		}
	}
}
