package template_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

// recording is what Jinja2 did with one line of testdata/cases.txt.
type recording struct{ Mode, Template, Output, Fails string }

func recordings(t testing.TB) (all []recording) {
	data, err := os.ReadFile("testdata/recorded.jsonl")
	require.NoError(t, err)
	for line := range bytes.Lines(data) {
		var r recording
		require.NoError(t, json.Unmarshal(line, &r))
		all = append(all, r)
	}
	return all
}

// variables returns what testdata/record.py renders with.
func variables(t testing.TB) map[string]template.Value {
	data, err := os.ReadFile("testdata/vars.json")
	require.NoError(t, err)
	parsed, err := template.FromJSON(data)
	require.NoError(t, err)
	vars := map[string]template.Value{
		"day":   template.Date{At: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)},
		"clock": template.Time{At: time.Date(0, 1, 1, 15, 4, 0, 0, time.UTC)},
		"stamp": template.DateTime{At: time.Date(2026, 3, 9, 3, 4, 5, 60e6, time.UTC), Zoned: true},
		"local": template.DateTime{At: time.Date(2026, 3, 9, 20, 0, 0, 0, time.FixedZone("", 19800)), Zoned: true},
	}
	for name, v := range parsed.(*template.Dict).All() {
		vars[string(name.(template.String))] = v
	}
	return vars
}

func TestRendersAsJinja2Does(t *testing.T) {
	categories := map[string]template.Category{"plain": template.Jinja, "strict": template.Jinja, "trim": template.Markdown, "escape": template.JinjaXML}
	vars := variables(t)
	for _, want := range recordings(t) {
		got := recording{Mode: want.Mode, Template: want.Template}
		parsed, err := template.Parse(want.Template, categories[want.Mode])
		if err != nil {
			got.Fails = "syntax"
		} else if got.Output, err = parsed.Render(template.Env{Vars: vars, Strict: want.Mode == "strict"}); err != nil {
			got.Fails = "render"
		}
		assert.Equal(t, want, got, "error: %v", err)
	}
}
