package server

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var update = flag.Bool("update", false, "rewrite the tools' snapshots and their part of docs/tools.md")

func golden(t *testing.T, path, want string) {
	t.Helper()
	if *update {
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, _ := os.ReadFile(path)
	assert.Equal(t, want, string(got), "%s is out of date: go test ./server -update", path)
}

func definitionOf(t *testing.T, tool tool) gjson.Result {
	t.Helper()
	definition, err := json.MarshalIndent(tool.Tool, "", "  ")
	require.NoError(t, err)
	return gjson.ParseBytes(definition)
}

func TestDefinitionsMatchTheirSnapshots(t *testing.T) {
	for _, tool := range tools() {
		golden(t, filepath.Join("testdata", "tools", tool.Name+".json"), definitionOf(t, tool).Get(`@pretty:{"width":140}`).Raw)
	}
	snapshots, err := os.ReadDir(filepath.Join("testdata", "tools"))
	require.NoError(t, err)
	assert.Len(t, snapshots, len(tools()), "a snapshot has no tool")
}

func TestReferenceIsGeneratedFromTheDefinitions(t *testing.T) {
	const path, mark = "../docs/tools.md", "<!-- The rest is generated: go test ./server -update -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	written, _, found := strings.Cut(string(page), mark)
	require.True(t, found)
	var generated strings.Builder
	for _, tool := range tools() {
		writeReference(&generated, definitionOf(t, tool))
	}
	golden(t, path, written+mark+generated.String())
}

func writeReference(page *strings.Builder, tool gjson.Result) {
	effect := "Writes, but replaces nothing of yours."
	switch {
	case tool.Get("annotations.readOnlyHint").Bool():
		effect = "Read-only."
	case tool.Get("annotations.openWorldHint").Bool():
		effect = "Can call models and the web."
	case tool.Get("annotations.destructiveHint").Bool():
		effect = "Can replace or end something."
	}
	fmt.Fprintf(page, "\n## %s\n\n%s %s\n\n| Argument | Type | Meaning |\n|---|---|---|\n", tool.Get("name"), tool.Get("description"), effect)
	cell := strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`).Replace
	for name, schema := range tool.Get("inputSchema.properties").ForEach {
		kind := schema.Get("type").Str
		if schema.Get("enum").Exists() {
			kind = strings.Join(texts(schema.Get("enum")), ", ")
		} else if members := texts(schema.Get("items.properties.@keys")); members != nil {
			kind = "array of {" + strings.Join(members, ", ") + "}"
		}
		if slices.Contains(texts(tool.Get("inputSchema.required")), name.Str) {
			kind += ", required"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", name.Str, kind, cell(schema.Get("description").Str))
	}
}

func texts(list gjson.Result) []string {
	var all []string
	for _, item := range list.Array() {
		all = append(all, item.Str)
	}
	return all
}

func TestDefinitionsFitEveryHost(t *testing.T) {
	words := utf8.RuneCountInString(instructions)
	for _, tool := range tools() {
		words += utf8.RuneCountInString(tool.Description)
		definition := definitionOf(t, tool)
		assert.LessOrEqual(t, len(definition.Get("inputSchema.@ugly").Raw), 4500, tool.Name)
		assert.NotEmpty(t, tool.Annotations.Title, tool.Name)
		assertPortable(t, tool.Name, definition.Get("inputSchema"))
		members := texts(definition.Get("outputSchema.properties.@keys"))
		assert.Len(t, members, len(definition.Get("outputSchema.properties").Map()), "%s: two result members have one name", tool.Name)
		for name, schema := range definition.Get("outputSchema.properties").ForEach {
			assert.True(t, schema.Get("type").Str != "" || schema.Get("anyOf").IsArray(), "%s: result member %s", tool.Name, name)
		}
	}
	assert.LessOrEqual(t, words, 7500)

	opening, _, _ := strings.Cut(instructions, "\n")
	assert.LessOrEqual(t, utf8.RuneCountInString(opening), 240, "the first paragraph must reach every model whole")
}

// assertPortable holds an input schema to one plain type for each value, and words for each argument.
func assertPortable(t *testing.T, at string, schema gjson.Result) {
	t.Helper()
	assert.Contains(t, []string{"string", "integer", "number", "boolean", "array", "object"}, schema.Get("type").Str, at)
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "$ref"} {
		assert.NotContains(t, schema.Map(), keyword, at)
	}
	for name, property := range schema.Get("properties").ForEach {
		assert.Regexp(t, `^[a-z0-9_]{1,64}$`, name.Str, at)
		assert.NotEmpty(t, property.Get("description").Str, "%s.%s", at, name)
		assertPortable(t, at+"."+name.Str, property)
	}
	if schema.Get("type").Str == "array" {
		assertPortable(t, at+"[]", schema.Get("items"))
	}
}

func TestWordsNameOnlyToolsThatExist(t *testing.T) {
	text := instructions
	var names []string
	for _, tool := range tools() {
		text, names = text+definitionOf(t, tool).Raw, append(names, tool.Name)
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') }) {
		if strings.HasPrefix(word, "mthds_") {
			assert.Contains(t, names, word)
		}
	}
}
