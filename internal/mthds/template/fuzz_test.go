package template_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

var fuzzedCategories = []template.Category{template.Jinja, template.Markdown, template.JinjaXML, template.LLMPrompt, template.HTML, template.Expression}

func seed(f *testing.F) {
	for _, r := range recordings(f) {
		f.Add(r.Template, uint8(0))
	}
	for _, c := range mthdsCases {
		f.Add(c.source, uint8(4))
	}
}

// located requires that err, if there is one, is an *Error that points into source.
func located(t *testing.T, source string, err error) {
	if err == nil {
		return
	}
	var e *template.Error
	require.ErrorAs(t, err, &e)
	require.NotEmpty(t, e.Message)
	require.True(t, 0 <= e.Offset && e.Offset <= len(source), "offset %d", e.Offset)
}

func FuzzParse(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, source string, n uint8) {
		parse := template.Parse
		if n >= 128 {
			parse = template.ParseExpression
		}
		parsed, err := parse(source, fuzzedCategories[int(n)%len(fuzzedCategories)])
		if located(t, source, err); err != nil {
			return
		}
		analysis := parsed.Analyze()
		for _, fault := range analysis.Faults {
			located(t, source, fault.Error)
		}
		for _, read := range analysis.Reads {
			require.True(t, 0 <= read.Offset && read.Offset < read.End && read.End <= len(source), "%+v", read)
		}
	})
}

func FuzzRender(f *testing.F) {
	seed(f)
	vars := variables(f)
	maps.Copy(vars, inputs())
	f.Fuzz(func(t *testing.T, source string, n uint8) {
		parsed, err := template.Parse(source, fuzzedCategories[int(n)%len(fuzzedCategories)])
		if err != nil {
			return
		}
		_, err = parsed.Eval(template.Env{Vars: vars, Strict: n >= 192})
		located(t, source, err)
	})
}
