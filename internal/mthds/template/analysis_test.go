package template_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

func analyze(t testing.TB, source string) template.Analysis {
	parsed, err := template.Parse(source, template.LLMPrompt)
	require.NoError(t, err, source)
	return parsed.Analyze()
}

func describe(r template.Read) string {
	var b strings.Builder
	add := func(wanted bool, text string) {
		if wanted {
			b.WriteString(text)
		}
	}
	add(true, r.Sigil+r.Root)
	for _, step := range r.Path {
		add(step.Field != "", "."+step.Field)
		add(step.Field == "", "[]")
	}
	add(r.Filter != "", "|"+r.Filter)
	add(r.Method != "", "."+r.Method+"()")
	add(r.Via != "", " via "+r.Via)
	add(r.Tested, " tested")
	add(r.Iterated, " iterated")
	add(r.Conditional, " maybe")
	return b.String()
}

func TestReads(t *testing.T) {
	for source, want := range map[string]string{
		"$a.b\n@c\n@?d.e":                                                                 "$a.b|format; @c|tag; @?d.e|tag maybe",
		"{{ a['b'][0][i].c|with_images|trim }}":                                           "a.b[][].c|with_images; i",
		"{{ a.text.split(b)[0].c }} {{ a.xs[1:n] }}":                                      "a.text.split(); b; a.xs; n",
		"{% if a and not b.c %}{{ d or e }}{% endif %}":                                   "a tested; b.c tested maybe; d maybe; e maybe",
		"{{ a if b == c else d }}":                                                        "a maybe; b; c; d maybe",
		"{% for l in o.lines %}$l.sku,{{ loop }}{% endfor %}$l":                           "o.lines iterated; $o.lines[].sku|format via l maybe; $l|format",
		"{% for l in ls|sort|reverse if l.ok %}{% endfor %}":                              "ls|sort; ls[].ok via l tested maybe",
		"{% for l in ls|map('f') %}{{ l.x }}{% endfor %}":                                 "ls|map",
		"{% for k, v in a.items() %}{{ v.x }}{% endfor %}":                                "a.items()",
		"{% for a in a %}{% else %}{{ a }}{% endfor %}":                                   "a iterated; a maybe",
		"{{ x }}{% set x = a.b %}{{ x.c }}":                                               "x; a.b; a.b.c via x",
		"{% with x = a, y = x %}{{ y }}{% endwith %}":                                     "a; x; x via y",
		"{% if 1 %}{% set x = 1 %}{% endif %}{{ x }}":                                     "x",
		"{% if 1 %}{% set x = 1 %}{% else %}{% set x = 2 %}{% endif %}{{ x }}":            "",
		"{% set x = a %}{% if 1 %}{% set x = b %}{% endif %}{{ x.c }}":                    "a; b maybe",
		"{% macro m(p, q=a) %}{{ p }}{{ later }}{{ b }}{% endmacro %}{% set later = 1 %}": "a maybe; b maybe",
		"{% call(p) m() %}{{ p }}{% endcall %}{% set ns.x = 1 %}":                         "m; ns",
		"{{ range(n) }} {{ range }} {{ dict.x }}":                                         "n; range; dict.x",
		"{# {{ a }} #}{% raw %}{{ b }}{% endraw %}{% filter upper %}$c{% endfilter %}":    "$c|format",
	} {
		var got []string
		for _, read := range analyze(t, source).Reads {
			got = append(got, describe(read))
		}
		assert.Equal(t, want, strings.Join(got, "; "), source)
	}
}

// guardCases say whether each read of the optional input x is safe. TestPeerReferenceAgrees checks them.
var guardCases = map[string]bool{
	"@?x":      true,
	"@?x.text": false,
	"{% if (x is defined) == true %}{% endif %}":           false,
	"{% if not (x and x.text) %}{% endif %}":               true,
	"{% if (x and x.text) or 1 %}{% endif %}":              true,
	"{% if x %}{% macro m() %}$x{% endmacro %}{% endif %}": true,
	"{% if x is not undefined %}$x{% endif %}":             false,
	"@x":                                false,
	"{% if x %}$x.text{% endif %}":      true,
	"{% if x %}{% endif %}$x":           false,
	"{% if x %}{% else %}$x{% endif %}": false,
	"{% if 0 %}{% elif x is defined %}$x{% endif %}":        true,
	"{% if x %}{% elif x.text %}{% endif %}":                false,
	"{% if 1 and x %}$x{% endif %}":                         true,
	"{% if x and x.text %}{% endif %}":                      true,
	"{% if x.text and x %}{% endif %}":                      false,
	"{% if x or 1 %}$x{% endif %}":                          false,
	"{% if x or 1 %}{% endif %}":                            true,
	"{% if not x %}{% endif %}":                             true,
	"{% if not x %}{% else %}$x{% endif %}":                 false,
	"{% if x is not none %}$x{% endif %}":                   false,
	"{% if x is undefined or x is none %}{% endif %}":       true,
	"{% if x is string %}{% endif %}":                       false,
	"{% if x.text is defined %}{% endif %}":                 false,
	"{{ x.text if x else '' }}":                             true,
	"{{ '' if x else x.text }}":                             false,
	"{{ x is defined }}":                                    false,
	"{{ x is defined and x.text }}":                         false,
	"{{ x and x.text }}":                                    false,
	"{{ x or 'none' }}":                                     false,
	"{{ not x }}":                                           false,
	"{{ x|default('') }}":                                   false,
	"{% for i in [1] if x %}{% endfor %}":                   true,
	"{% for i in [1] if x %}$x{% endfor %}":                 false,
	"{% if x %}{% for i in [1] %}$x{% endfor %}{% endif %}": true,
}

func TestGuards(t *testing.T) {
	for source, want := range guardCases {
		reads := analyze(t, source).Reads
		require.NotEmpty(t, reads, source)
		assert.Equal(t, want, !slices.ContainsFunc(reads, func(r template.Read) bool { return !r.Guarded }), source)
	}
}

func TestAnalysisSpansTheOriginalSource(t *testing.T) {
	const source = "é $$ $one.two\r\n  @?three\r\nsee @four.x, me@five @@six @?seven\r\n" +
		"{{ eight._hidden._stuff_name|nope }}{% if 1 %}{{ 1 is odder }}{% endif %}{% import 'x' as y %}"
	found := analyze(t, source)

	var spans []string
	for _, read := range found.Reads {
		spans = append(spans, source[read.Offset:read.End])
		for _, step := range read.Path {
			spans = append(spans, source[step.Offset:step.End])
		}
	}
	for _, name := range slices.Concat(found.InlineSigils, found.Private, found.Tests) {
		spans = append(spans, name.Name+"="+source[name.Offset:name.End])
	}
	assert.Equal(t, []string{"one", "two", "three", "eight", "_hidden", "_stuff_name", "four.x=@four.x", "seven=@?seven", "_hidden=_hidden", "odder=odder"}, spans)

	require.Len(t, found.Faults, 3)
	for i, kind := range []template.Kind{template.KindUnknownFilter, template.KindUnknownTest, template.KindInclude} {
		fault := found.Faults[i]
		assert.Equal(t, kind, fault.Kind)
		assert.Equal(t, strings.Index(source, fault.Name), fault.Offset)
		assert.Equal(t, kind == template.KindUnknownTest, fault.Conditional)
	}
}

func TestPrintfStyleFormatIsAFault(t *testing.T) {
	faults := analyze(t, "{{ '%.2f'|format(x) }} {{ '5%'|format }} {{ x|format('json') }}").Faults
	require.Len(t, faults, 1)
	assert.Contains(t, faults[0].Message, "'%.2f' % x")
}

func TestListsFiltersByCategory(t *testing.T) {
	assert.Subset(t, template.Filters(template.HTML), []string{"markdown", "tag", "upper"})
	assert.NotContains(t, template.Filters(template.Expression), "tag")
	assert.Contains(t, template.Tests(), "defined")
}

func BenchmarkParseAndAnalyze(b *testing.B) {
	const prompt = "You are a careful editor. Rewrite the draft for $audience, in at most $limit.number words.\n\n@draft\n\nKeep its meaning.\n"
	b.ReportAllocs()
	for b.Loop() {
		parsed, _ := template.Parse(prompt, template.LLMPrompt)
		parsed.Analyze()
	}
}
