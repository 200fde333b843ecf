package template_test

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

func TestRefusesDeepNesting(t *testing.T) {
	for _, shape := range [][3]string{
		{"{{ ", "(", ""}, {"{{ ", "[", ""}, {"{{ ", "-", "1 }}"}, {"{{ ", "not ", "1 }}"}, {"{{ a", ".b", " }}"}, {"{{ a", "|e", " }}"},
		{"{{ a", "()", " }}"}, {"{{ 1", " + 1", " }}"}, {"{{ 1", " if 1", " }}"}, {"{{ 1", " if 1 else 1", " }}"}, {"{{ a|b", ".c", " }}"},
		{"", "{% if 1 %}", ""}, {"", "{% for a in b %}", ""}, {"{% filter e", "|e", " %}"},
	} {
		source := shape[0] + strings.Repeat(shape[1], 20_000) + shape[2]
		if closer, ok := map[string]string{"(": ")", "[": "]"}[shape[1]]; ok {
			source += strings.Repeat(closer, 20_000) + " }}"
		}
		_, err := template.Parse(source, template.Basic)
		assert.ErrorContains(t, err, "levels deep", shape[1])
	}
}

func TestRefusesHugeTemplates(t *testing.T) {
	for source, want := range map[string]string{
		strings.Repeat("x", 17<<20):        "larger than 16 MiB",
		strings.Repeat("$a,", 1<<20):       "more than 500000 parts",
		"{{ " + strings.Repeat("(", 1<<20): "more than 500000 parts",
	} {
		_, err := template.Parse(source, template.Basic)
		assert.ErrorContains(t, err, want)
	}
}

func TestRefusesTooMuchWork(t *testing.T) {
	grow := func(start, step, use string) string {
		return "{% set ns = namespace(v=" + start + ") %}{% for i in range(5000) %}{% set ns.v = " + step + " %}{% endfor %}{{ " + use + " }}"
	}
	for _, source := range []string{
		"{{ 'x' * 10 ** 18 }}",
		"{{ [1] * 10 ** 10 }}",
		"{{ 9 ** (9 ** 9) }}",
		"{{ 99999999999999999999 }}",
		"{{ 'x'|center(10 ** 18) }}",
		"{{ 'x\ny'|indent(10 ** 18) }}",
		"{{ '%99999999999999999999d' % 1 }}",
		"{{ '%.999999999f' % 1 }}",
		"{{ '{:099999999999,}'.format(1) }}",
		"{{ '\t'.expandtabs(10 ** 18) }}",
		"{{ ('x' * 10 ** 5)|replace('x', 'y' * 10 ** 5) }}",
		"{{ range(10 ** 5)|join('x' * 10 ** 5) }}",
		"{{ ('x' * 10 ** 7)|list }}",
		"{{ [1]|batch(10 ** 18, 0)|list }}",
		"{{ [1]|slice(10 ** 18)|list }}",
		"{{ [1]|tojson(10 ** 18) }}",
		"{{ lipsum(10 ** 18) }}",
		"{{ ('> ' * 10 ** 6)|markdown }}",
		"{% set r = range(10 ** 5) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
		"{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(99) }}",
		"{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
		"{% set ns = namespace() %}{% set ns.me = ns %}{{ ns }}",
		grow("'x'", "ns.v ~ ns.v", "1"),
		grow("[1]", "ns.v + ns.v", "1"),
		grow("1", "[ns.v, ns.v]", "ns.v"),
		grow("1", "[ns.v]", "ns.v == ns.v"),
		grow("1", "[ns.v]", "ns.v|tojson"),
		grow("1", "(ns.v,)", "{ns.v: 1}"),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := render(source, template.JinjaXML, template.Env{})
		runtime.ReadMemStats(&after)
		if assert.NotNil(t, err, source) {
			assert.Equal(t, template.KindBudget, err.Kind, "%s: %v", source, err)
		}
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(512<<20), source)
	}
}

func TestRefusesHugeRanges(t *testing.T) {
	for _, source := range []string{"{{ range(10 ** 18) }}", "{{ range(-9 * 10 ** 18, 9 * 10 ** 18) }}", "{{ range(0, -10 ** 9, -1) }}"} {
		_, err := render(source, template.Basic, template.Env{})
		assert.ErrorContains(t, err, "at most 100000 items", source)
	}
}

func TestShortRowsCannotInflateATable(t *testing.T) {
	table := func(columns, rows int) string {
		return template.MarkdownToHTML(strings.Repeat("|a", columns) + "\n" + strings.Repeat("|-", columns) + "\n" + strings.Repeat("a\n", rows))
	}
	assert.Equal(t, 6*9, strings.Count(table(6, 9), "<td>"))
	assert.Less(t, len(table(500, 2000)), 10_000)
}

func TestNoMarkdownTakesQuadraticWork(t *testing.T) {
	const size = 400_000
	sources := []string{"[a]: http://x/" + strings.Repeat("y", size/2) + "\n\n" + strings.Repeat("[a]\n\n", size/10)}
	for _, unit := range []string{"> ", "- ", "1. ", "[", "[a](", "[a](<b", "![[]()", "*a_ ", "*a **a ", "a**b", "~~a ", "`a ``b ", "<a:", "[a]: b\n", "a\n", "(http://a", "a_", "|a\n", "&a", "\\`"} {
		sources = append(sources, strings.Repeat(unit, size/len(unit)))
	}
	for _, source := range sources {
		began := time.Now()
		page := template.MarkdownToHTML(source + " end")
		assert.Less(t, time.Since(began), 20*time.Second, source[:20])
		assert.Less(t, len(page), 8*size, source[:20])
		assert.Contains(t, page[len(page)-1000:], "end", source[:20])
	}
}

func TestALongMarkdownReportIsConverted(t *testing.T) {
	report := strings.Repeat("- **A** [b](http://c)\n  - d\n", 5000) + "\n|e|\n|-|\n" + strings.Repeat("|*f*|\n", 5000)
	got, err := render("{{ report|markdown }}", template.HTML, template.Env{Vars: map[string]template.Value{"report": template.String(report)}})
	require.Nil(t, err)
	for _, tag := range []string{"<strong>", "<a href", "<li>d", "<em>"} {
		assert.Equal(t, 5000, strings.Count(got, tag), tag)
	}
}

func TestLargeOrdinaryWorkFits(t *testing.T) {
	env := template.Env{Vars: map[string]template.Value{"book": template.String(strings.Repeat("A line of a long book.\n", 400_000))}}
	got, err := render("@book\n{% for i in range(100000) %}{{ loop.index }}: {{ i|string|trim }}\n{% endfor %}", template.Basic, env)
	require.Nil(t, err)
	assert.True(t, strings.HasSuffix(got, "100000: 99999\n"))
}
