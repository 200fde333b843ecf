// Package guide is the reference for authors of methods, a Markdown file for each topic.
//
// A file in topics/ begins with "# Title" and a paragraph that sums it up, and
// may name other words that lead to it in a line "<!-- also: a, b -->". Its code
// blocks that carry a file name ("```toml main.mthds") make up one method, which
// a test validates, and dry-runs if one of them is inputs.json.
package guide

import (
	"cmp"
	"embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/nearest"
)

// Essentials names the topic to read first.
const Essentials = "essentials"

//go:embed topics/*.md
var files embed.FS

// A Topic is one page of the guide.
type Topic struct {
	Name    string
	Summary string
	// Text is the whole page, in Markdown.
	Text    string
	aliases []string
}

// Topics returns every topic, in the order of their names.
func Topics() []Topic { return topics() }

var topics = sync.OnceValue(func() (all []Topic) {
	entries, _ := files.ReadDir("topics") // what is embedded can be read
	for _, entry := range entries {
		text, _ := files.ReadFile("topics/" + entry.Name())
		all = append(all, parse(strings.TrimSuffix(entry.Name(), ".md"), string(text)))
	}
	return all
})

func parse(name, text string) Topic {
	topic := Topic{Name: name, Text: strings.ReplaceAll(text, "\r\n", "\n")}
	if before, rest, found := strings.Cut(topic.Text, "<!-- also: "); found {
		aliases, after, _ := strings.Cut(rest, " -->\n\n")
		topic.Text, topic.aliases = before+after, strings.Split(aliases, ", ")
	}
	_, body, _ := strings.Cut(topic.Text, "\n\n")
	topic.Summary, _, _ = strings.Cut(body, "\n\n")
	return topic
}

// Find returns the topic that the query names, and true. Failing that, it
// returns the nearest one, or the essentials if none is near.
func Find(query string) (topic Topic, named bool) {
	index := map[string]Topic{}
	for _, topic := range topics() {
		for _, alias := range topic.aliases {
			index[strings.ToLower(alias)] = topic
		}
	}
	for _, topic := range topics() {
		index[topic.Name] = topic
	}
	query = cmp.Or(strings.ToLower(strings.TrimSpace(query)), Essentials)
	if topic, named = index[query]; named {
		return topic, true
	}
	for word := range strings.FieldsSeq(query) {
		if topic, found := index[word]; found {
			return topic, false
		}
	}
	return index[cmp.Or(nearest.Name(query, slices.Collect(maps.Keys(index))), Essentials)], false
}
