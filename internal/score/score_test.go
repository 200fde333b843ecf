package score

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// invoice describes a pipe from a text, doc, to an invoice.
func invoice(pipe string) (*spec.PipeIO, error) {
	if pipe != "" {
		return nil, spec.Problemf(spec.RequestPipeNotFound, "No such pipe.")
	}
	line := spec.Node{Kind: spec.NodeObject, ConceptRef: "d.Line", Fields: []spec.Node{{Name: "sku", Kind: spec.NodeText}, {Name: "amount", Kind: spec.NodeNumber}}}
	output := spec.Node{Kind: spec.NodeObject, ConceptRef: "d.Invoice", Fields: []spec.Node{
		{Name: "supplier", Kind: spec.NodeText}, {Name: "total", Kind: spec.NodeNumber}, {Name: "issued", Kind: spec.NodeDate},
		{Name: "kind", Kind: spec.NodeEnum, Choices: []string{"bill", "credit"}}, {Name: "note", Kind: spec.NodeProse, ConceptRef: "native.Text"},
		{Name: "lines", Kind: spec.NodeList, Item: &line}, {Name: "extra", Kind: spec.NodeUnknown},
	}}
	return &spec.PipeIO{PipeRef: "d.read", Verdict: spec.Verdict{IsValid: true, IOMaps: spec.IOMaps{
		InputForm:  map[string]spec.InputForm{"d.read": {Fields: []spec.Node{{Name: "doc", Kind: spec.NodeProse, Required: true, Gating: new(true)}}}},
		OutputForm: map[string]spec.OutputForm{"d.read": {Field: output}},
	}}}, nil
}

func treeOf(path, text string) *spec.Tree { return spec.NewTree(spec.NewFile(path, []byte(text))) }

const oneCase = "[[case]]\nname = 'a'\ninputs = { doc = 'x' }\n"

func scored(t *testing.T, cases string, outputs ...string) *Report {
	t.Helper()
	suite, err := SuiteOf(treeOf(CasesFile, cases), invoice)
	require.NoError(t, err, cases)
	var items []spec.ItemResult
	for i, output := range outputs {
		items = append(items, spec.ItemResult{Source: suite.Cases[i%len(suite.Cases)].Name, Output: json.RawMessage(output)})
	}
	return suite.Score(items, make([]string, len(items)))
}

func TestOnlyWhatIsListedIsCompared(t *testing.T) {
	for _, c := range []struct{ rest, output, wrong string }{
		{`expect = { total = 25.5 }`, `{"total":25.50,"supplier":"any"}`, ""},
		{`expect = { total = 0.3 }`, `{"total":0.30000000000000004}`, ""},
		{`expect = { total = 9007199254740993 }`, `{"total":9007199254740992}`, "total"},
		{`expect = { total = 0 }`, `{"total":null}`, "total"},
		{`expect = { total = 1 }`, `{"total":"1"}`, "total"},
		{"expect = { total = 25.5 }\ncompare.tolerance = 0.01", `{"total":25.51}`, ""},
		{"expect = { total = 25.5 }\ncompare.tolerance = 0.01", `{"total":25.52}`, "total"},
		{"expect = { total = 5, lines = [{ amount = 5 }] }\ncompare.tolerance = { lines.amount = 1 }", `{"total":6,"lines":[{"amount":6}]}`, "total"},
		{`expect = { supplier = "Café, Ltd." }`, `{"supplier":"cafe  ltd"}`, "supplier"},
		{"expect = { supplier = 'Café, Ltd.' }\ncompare.loose = true", `{"supplier":"cafe  ltd"}`, ""},
		{"expect = { supplier = '-5 °C' }\ncompare.loose = true", `{"supplier":"5 C"}`, "supplier"},
		{"expect = { supplier = 'C++' }\ncompare.loose = true", `{"supplier":"C#"}`, "supplier"},
		{"expect = { supplier = 'A-' }\ncompare.loose = true", `{"supplier":"A"}`, "supplier"},
		{"expect = { supplier = '<5' }\ncompare.loose = true", `{"supplier":">5"}`, "supplier"},
		{"expect = { supplier = '#7 - a-b (−5 %)' }\ncompare.loose = true", `{"supplier":"7 A B, -5%"}`, ""},
		{"expect = { supplier = '?' }\ncompare.loose = true", `{"supplier":"!"}`, "supplier"},
		{`expect = { supplier = "Cafe\u0301" }`, `{"supplier":"Café"}`, ""},
		{`expect = { issued = 2026-03-04, note = "hi" }`, `{"issued":"2026-03-04","note":{"text":"hi"}}`, ""},
		{`expect = { issued = 2026-03-04T10:00:00Z }`, `{"issued":"2026-03-04T11:00:00+01:00"}`, ""},
		{`expect = { lines = [{ sku = "a" }, { sku = "b" }] }`, `{"lines":[{"sku":"b"},{"sku":"a"}]}`, "lines[0].sku lines[1].sku"},
		{`expect = { lines = [{ sku = "a" }, { sku = "b" }] }`, `{"lines":[{"sku":"a"}]}`, "lines"},
		{`expect = { lines = [] }`, `{"lines":[{"sku":"a"}]}`, "lines"},
		{"expect = { lines = [{ sku = 'a' }, { sku = 'a', amount = 1 }] }\ncompare.unordered = ['lines']", `{"lines":[{"sku":"a","amount":1},{"sku":"a","amount":2}]}`, ""},
		{"expect = { lines = [{ sku = 'a', amount = 1 }, { sku = 'b', amount = 2 }] }\ncompare.unordered = true", `{"lines":[{"sku":"b","amount":3},{"sku":"a","amount":1}]}`, "lines[0].amount"},
		{`absent = ["supplier", "lines[*].sku"]`, `{"supplier":null,"lines":[{"sku":null},{"sku":"a"}]}`, "lines[1].sku"},
		{`flags = []`, `{}`, ""},
	} {
		report := scored(t, oneCase+c.rest, c.output)
		var wrong []string
		for _, failure := range report.Failures {
			wrong = append(wrong, failure.Path)
		}
		assert.Equal(t, c.wrong, strings.Join(wrong, " "), "%s against %s", c.rest, c.output)
		assert.Equal(t, c.wrong == "", report.Passed == 1, c.rest)
	}
}

func TestAFailedRunIsWrongInEveryField(t *testing.T) {
	suite, err := SuiteOf(treeOf(CasesFile, oneCase+"expect = { total = 1, lines = [] }\nabsent = ['supplier']\n[[case]]\nname = 'b'\ninputs.doc = ''\nfails = true"), invoice)
	require.NoError(t, err)
	problem := spec.Problemf(spec.InputFileUnreadable, "Damaged.")
	items := []spec.ItemResult{{Source: "a", Problem: problem}, {Source: "b", Problem: problem}}
	report := suite.Score(items, []string{"1", "2"})
	assert.Equal(t, []FieldScore{{"total", 0, 1}, {"lines.(length)", 0, 1}, {"supplier", 0, 1}, {"(run)", 1, 1}}, report.Fields)
	assert.Len(t, report.Failures, 1)
	assert.Zero(t, suite.Score(items, []string{"1", ""}).Passed, "a case whose file is missing is not the failure that it expects")

	items[1].Problem = spec.Problemf(spec.ProviderUnavailable, "Down.")
	assert.Zero(t, suite.Score(items, []string{"1", "2"}).Passed, "nor is a provider that is down")
}

func TestADraftedCasePassesOnItsOutputInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"a", "", "q\"\\\n\t\x7f\x01", "é😀\u2028", "<&>"}
	for range 200 {
		lines := make([]string, random.IntN(5))
		for i := range lines {
			sku, _ := json.Marshal(texts[random.IntN(len(texts))])
			lines[i] = fmt.Sprintf(`{"sku":%s,"amount":%s}`, sku, []string{"1", "-2.5", "1e+21", "null"}[random.IntN(4)])
		}
		output := func() string {
			return `{"supplier":null,"extra":{"a b":[[1],{}]},"lines":[` + strings.Join(lines, ",") + `]}`
		}
		drafted := Draft(`a "b"`, json.RawMessage(`{"doc":"x"}`), json.RawMessage(output()))
		assert.Equal(t, 1, scored(t, drafted, output()).Passed, drafted)
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		assert.Equal(t, 1, scored(t, "compare.unordered = true\n"+drafted, output()).Passed, drafted)
	}
}

func TestOnlyAClearDifferenceIsSignificant(t *testing.T) {
	for _, c := range []struct {
		better, worse int
		p             float64
	}{{0, 0, 1}, {2, 1, 1}, {5, 0, 0.0625}, {6, 0, 0.03125}, {1, 9, 22.0 / 1024}} {
		cases, before, after := "", []string{`{"total":1}`}, []string{`{"total":1}`}
		for i := range c.better + c.worse {
			before, after = append(before, fmt.Sprintf(`{"total":%d}`, min(1, max(0, i-c.better+1)))), append(after, fmt.Sprintf(`{"total":%d}`, min(1, max(0, c.better-i))))
		}
		for i := range before {
			cases += fmt.Sprintf("[[case]]\nname = 'c%d'\ninputs.doc = ''\nexpect.total = 1\n", i)
		}
		comparison := scored(t, cases, after...).Against(scored(t, cases, before...))
		assert.Len(t, comparison.Fixed, c.better)
		assert.Len(t, comparison.Regressed, c.worse)
		assert.InDelta(t, c.p, comparison.P, 1e-9)
	}
}

func TestEachMistakeIsOneFindingAtItsPlace(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{CasesFile, oneCase + "expect = { totl = 1 }", "4:12 Did you mean total?"},
		{CasesFile, "\ufeff" + strings.ReplaceAll(oneCase, "\n", "\r\n") + "expect = { lines = [{ skew = 'a' }] }", "4:23 Did you mean sku?"},
		{CasesFile, oneCase + "expect = { total = '1' }", "4:20 a number here"},
		{CasesFile, oneCase + "expect = { kind = 'bil' }", "4:19 Did you mean bill?"},
		{CasesFile, oneCase + "expect = { total = nan }", "4:20 not a number"},
		{CasesFile, oneCase + "expected = { total = 1 }", "4:1 Did you mean expect?"},
		{CasesFile, oneCase + "expect = {}", "1: expects nothing"},
		{CasesFile, oneCase + "fails = true\n" + oneCase + "fails = true", "6:8 used twice"},
		{CasesFile, oneCase + "fails = true\ncompare.tolerance = -1", "5:21 0 or more"},
		{CasesFile, oneCase + "flags = ['adds']", "4:10 no check"},
		{CasesFile, "[[case]]\nname = 'a'\nfails = true", "1: the input \"doc\""},
		{CasesFile, "[case]\nname = 'a'", "1: two brackets"},
		{CasesFile, "[[case]]\nname = ", "2: "},
		{CasesFile, "pipe = 'other'", "1:8 No such pipe"},
		{ChecksFile, "grounded = ['lines.amont']", "1:13 Did you mean amount?"},
		{ChecksFile, "grounded = 'total'", "1:12 an array"},
		{ChecksFile, "[[check]]\nname = 'a'\nexpression = 'total >'", "3: "},
		{ChecksFile, "[[check]]\nname = 'a'\nexpression = 'total | rond > 1'", "3:23 rond"},
		{ChecksFile, "[[check]]\nname = 'a'\nexpression = 'output.lines[0].amont > 1'", "3:31 Did you mean amount?"},
		{ChecksFile, "[[check]]\nname = 'a'", "1: expression"},
		{ChecksFile, "# caf\xe9", "1:6 UTF-8"},
	} {
		findings := Lint(treeOf(c.path, c.text), invoice)
		if place, words, _ := strings.Cut(c.want, " "); assert.Len(t, findings, 1, c.text) {
			assert.Regexp(t, "^"+place, fmt.Sprintf("%d:%d", findings[0].Location.Line, findings[0].Location.Column), c.text)
			assert.Contains(t, findings[0].Detail, words)
		}
	}
}

func TestLintIsFreeForAMethodWithoutTheFiles(t *testing.T) {
	tree := treeOf("main.mthds", "")
	assert.Zero(t, testing.AllocsPerRun(10, func() { Lint(tree, nil) }))
}

func reviewed(t *testing.T, checks, output string, memory map[string]spec.Stuff) spec.Review {
	t.Helper()
	c, err := ChecksOf(treeOf(ChecksFile, checks), "d.read", invoice)
	require.NoError(t, err)
	return c.Apply(json.RawMessage(output), &spec.WorkingMemory{Root: memory}, nil)
}

func TestACheckThatCannotBeWorkedOutIsAFlag(t *testing.T) {
	const checks = "[[check]]\nname = 'adds up'\nexpression = '''\n(lines | sum(attribute='amount') - total) | abs < 0.005\n'''\n[[check]]\nname = 'named'\nexpression = 'supplier in doc'"
	doc := map[string]spec.Stuff{"doc": {Content: json.RawMessage(`{"text":"From Acme"}`)}}
	assert.Empty(t, reviewed(t, checks, `{"supplier":"Acme","total":0.3,"lines":[{"amount":0.1},{"amount":0.2}]}`, doc).Flags)
	flags := reviewed(t, checks, `{"supplier":"Bolt","total":null,"lines":[]}`, doc).Flags
	require.Len(t, flags, 2)
	assert.Contains(t, flags[0].Detail, "cannot be worked out")
	assert.Equal(t, "This is not true: supplier in doc", flags[1].Detail)
}

func TestGroundingGivesThePageAndNeverTrustsAModel(t *testing.T) {
	memory := map[string]spec.Stuff{
		"pages":   {Concept: "native.Page", Content: json.RawMessage(`{"items":[{"text_and_images":{"text":{"text":"Acme"}}},{"text_and_images":{"text":{"text":"Due\nTotal   1,250.00\nThanks"}}}]}`)},
		"summary": {Concept: "native.Text", Content: json.RawMessage(`{"text":"Bolt"}`)},
	}
	const output = `{"supplier":"Bolt","total":1250,"note":null,"kind":"bill"}`
	review := reviewed(t, `grounded = ["supplier", "total", "note"]`, output, memory)
	assert.Equal(t, []spec.Evidence{{Path: "total", In: "pages", Page: 2, Quote: "Total 1,250.00"}}, review.Evidence)
	assert.Equal(t, []spec.Flag{{Check: "grounded", Path: "supplier", Detail: `"Bolt" is not in the source text.`}}, review.Flags)
	assert.Empty(t, reviewed(t, "grounded = ['supplier']\nsource = ['summary']", output, memory).Flags)
	assert.Contains(t, reviewed(t, "grounded = ['supplier']\nsource = ['typo']", output, memory).Flags[0].Detail, `nothing named "typo"`)
	assert.Contains(t, reviewed(t, "grounded = ['supplier']", output, nil).Flags[0].Detail, "no source text")
}

func TestAValueIsFoundHoweverItIsSpelt(t *testing.T) {
	for value, c := range map[string]struct{ in, notIn []string }{
		`1250.5`:       {[]string{"£1,250.50.", "1.250,50 €", "1 250,50", "1'250.50", "EUR1250.5"}, []string{"11,250.50", "1250.55", "1,250", "12,50.5"}},
		`25`:           {[]string{"25.00", "x25,", "25%"}, []string{"125", "25.5", "0.25", "2026-03-25", "10:25", "25.03.2026"}},
		`-9`:           {[]string{"-9.00", "(9.00)", "9.00 CR"}, []string{"19"}},
		`"Café Tools"`: {[]string{"CAFE\n tools, Ltd", "ﬁne café-tools"}, []string{"Café Toolshed", "Café and Tools"}},
		`"東京"`:         {[]string{"株式会社東京商事"}, []string{"京都"}},
		`"2026-03-04"`: {[]string{"04/03/2026", "3/4/26", "March 4th, 2026", "4 Mar 2026", "4. März 2026", "2026年3月4日", "2026-03-04T10:00"}, []string{"14 March 2026", "4 May 2026", "2026-03-05"}},
	} {
		for _, text := range c.in {
			quote, found := newHaystack("first\n" + text + "\nlast").find(gjson.Parse(value))
			assert.True(t, found, "%s in %s", value, text)
			assert.Equal(t, strings.Join(strings.Fields(text), " "), quote)
		}
		for _, text := range c.notIn {
			_, found := newHaystack(text).find(gjson.Parse(value))
			assert.False(t, found, "%s in %s", value, text)
		}
	}
}
