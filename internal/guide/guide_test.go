package guide

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFind(t *testing.T) {
	for _, c := range []struct {
		query, want string
		named       bool
	}{
		{"", Essentials, true},
		{" Concepts ", "concepts", true},
		{"PipeBatch", "lists", true},
		{"parallell", "parallel", false},
		{"optional values", "optional", false},
		{"../guide.go", Essentials, false},
		{"zzzzzz", Essentials, false},
	} {
		topic, named := Find(c.query)
		assert.Equal(t, c.want, topic.Name, c.query)
		assert.Equal(t, c.named, named, c.query)
	}
}

func TestTopicsAreWellFormed(t *testing.T) {
	mention := regexp.MustCompile(`\(topic ([a-z-]+)\)`)
	for _, topic := range Topics() {
		assert.True(t, strings.HasPrefix(topic.Text, "# "), topic.Name)
		assert.Regexp(t, `^.{20,130}\.$`, topic.Summary, topic.Name)
		assert.NotContains(t, topic.Text, "<!-- also", topic.Name)
		for _, alias := range topic.aliases {
			found, _ := Find(alias)
			assert.Equal(t, topic.Name, found.Name, "two topics answer to %q", alias)
		}
		for _, match := range mention.FindAllStringSubmatch(topic.Text, -1) {
			found, _ := Find(match[1])
			assert.Equal(t, match[1], found.Name, "mentioned in %s", topic.Name)
		}
	}
}
