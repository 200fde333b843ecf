package folder

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func check(t *testing.T, yaml string, more ...spec.File) *spec.Verdict {
	t.Helper()
	tree := spec.NewTree(append(more, spec.NewFile("pipeline.yaml", []byte(yaml)), spec.NewFile("a/SKILL.md", nil), spec.NewFile("second/SKILL.md", nil))...)
	verdict, err := Kind{}.Check(t.Context(), spec.Method{Tree: tree})
	require.NoError(t, err)
	return verdict
}

func placed(items []spec.Item) (lines []string) {
	for _, item := range items {
		lines = append(lines, fmt.Sprintf("%s:%d:%d %s", item.Location.File, item.Location.Line, item.Location.Column, item.Detail))
	}
	return lines
}

func TestEachMistakeIsReportedOnceAtItsPlace(t *testing.T) {
	const one = "steps:\n  - id: a\n"
	for yaml, want := range map[string]string{
		"":                                        "1:1 The file is empty",
		"steps: [":                                "not valid YAML",
		"- a":                                     "1:1 The value of the file must be a mapping",
		"name: x":                                 `The key "steps" is missing`,
		"steps: []":                               "1:8 There are no steps",
		"steps: [a]":                              "1:9 The value of item 1",
		one + "  - id: a":                         `3:9 The step "a" is also on line 2`,
		one + "    can_got: [a]":                  `3:5 There is no key "can_got". Did you mean "can_goto"?`,
		one + "  - id: secnd":                     `3:9 The step "secnd" has no folder. Write its instructions in secnd/SKILL.md. Or did you mean the folder "second"?`,
		one + "  - id: ../b":                      "3:9 The id",
		one + "    can_goto: [b]":                 `3:16 There is no step "b"`,
		one + "    can_goto: a":                   "must be a list",
		one + "    max_iterations: 0":             "3:21",
		one + "    tools: [read_fil]":             `3:13 There is no tool "read_fil"`,
		one + "    human_input: {mode: mail}":     `3:25 There is no mode "mail"`,
		one + "    human_input: {mode: tool}":     `The key "tool" is missing`,
		one + "self_reflection: reprot":           `Did you mean "report"`,
		one + "model: {provider: openai}":         `The key "name" is missing`,
		one + "model: gpt":                        "3:8 The value of \"model\" must be a mapping",
		one + "    terminal: yes\n  - id: second": `4:9 The step "second" is unreachable`,
		one + "    human_input: {mode: tool, tool: page}":             `There is no drop-in tool "page"`,
		one + "model: {provider: a, name: b, api_key: '${K:-other}'}": "no syntax for a default",
	} {
		verdict := check(t, yaml)
		if assert.Len(t, verdict.Errors, 1, "%s\n%v", yaml, placed(verdict.Errors)) {
			assert.Contains(t, placed(verdict.Errors)[0], want)
		}
		assert.False(t, verdict.IsValid)
	}
	broken := check(t, one, spec.NewFile("a/sub/tools/t/tool.json", []byte("{\n  name")))
	assert.Contains(t, placed(broken.Errors)[0], "a/sub/tools/t/tool.json:2:3")
}

func TestANoteOrAMissingKeyIsOnlyAWarning(t *testing.T) {
	verdict := check(t, "author: me\nmodel:\n  provider: groq\n  name: m\n  api_key: ${MINE}\nsteps:\n  - id: a\n")
	assert.True(t, verdict.IsValid)
	assert.Regexp(t, `^pipeline.yaml:1:1 The key "author".*\npipeline.yaml:5:12 MINE is not set`, strings.Join(placed(verdict.Warnings), "\n"))
}

func TestDamagedFilesNeverPanic(t *testing.T) {
	const whole = "name: n\nmodel:\n  provider: openai\n  name: m\n  fallback: {provider: x, name: y, pricing: {currency: EUR}}\nsteps:\n  - id: a\n    can_goto: [a, second]\n    human_input:\n      prompt: ${P}\n  - id: second\n    tools: [template]\n"
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		at := random.IntN(len(whole))
		verdict := check(t, whole[:at]+[]string{"", ":", "[", "\n", "- ", "~"}[random.IntN(6)]+whole[min(at+random.IntN(12), len(whole)):])
		assert.NotEmpty(t, verdict.Describe().Pipes)
		assert.Len(t, placed(verdict.Errors), len(verdict.Errors))
	}
}

func TestNewStepLeavesTheRestOfTheFileAlone(t *testing.T) {
	for before, after := range map[string]string{
		"steps:\n- id: a": "steps:\n- id: a\n- id: b\n",
		"\uFEFFsteps:\r\n  - id: a\r\n\r\n    max_calls: 2 # few\r\nname: n\r\n": "\uFEFFsteps:\r\n  - id: a\r\n\r\n    max_calls: 2 # few\r\n  - id: b\r\nname: n\r\n",
		"steps:\n  - id: a\n    terminal: true\n":                                "steps:\n  - id: b\n  - id: a\n    terminal: true\n",
		"steps: [{id: a}]\n": "steps: [{id: a}]\n",
	} {
		file := filepath.Join(t.TempDir(), "pipeline.yaml")
		require.NoError(t, os.WriteFile(file, []byte(before), 0o600))
		_, _, err := NewStep(file, "b")
		assert.Equal(t, before == after, err != nil, err)
		got, _ := os.ReadFile(file)
		assert.Equal(t, after, string(got))
	}
}

func TestASkillsHeadingsInsideCodeAreText(t *testing.T) {
	s := parseSkill("---\r\nname: a: b\r\n---\r\n# T\r\n```\r\n## Self-Reflection\r\n```\r\n## Context\r\nx\r\n### More\r\ny\r\n## Task\r\nz")
	assert.Equal(t, "# T\n```\n## Self-Reflection\n```\n## Context\nx\n### More\ny\n## Task\nz", s.text)
	assert.Equal(t, parseSkill("a\n## Self-Reflection\nb\n"), parseSkill("a\r## Self-Reflection\rb\r"))
	assert.Equal(t, "x\n### More\ny", s.context)
}

func TestAnotherToolsFileGetsNoVerdict(t *testing.T) {
	for yaml, foreign := range map[string]bool{
		"steps:\n  - id: build\n    args: [make]": true, "- hosts: all": true, "Resources:\n  Role: !Ref Other": true,
		"": false, "steps:\n  - id: [": false, "steps:\n  - id: a": false, "owner: me\nmodel: {provider: openai}\nsteps: []": false,
	} {
		_, err := Kind{}.Check(t.Context(), spec.Method{Tree: spec.NewTree(spec.NewFile("pipeline.yaml", []byte(yaml)))})
		assert.Equal(t, foreign, err != nil, yaml)
	}
}

func TestTheChartJoinsOnlyStepsThatFollowEachOther(t *testing.T) {
	for yaml, apart := range map[string]bool{"steps: [{id: a}, {id: second}]": false, "steps: [{id: a, terminal: true}, {id: second}]": true} {
		assert.Equal(t, apart, check(t, yaml).Describe().Pipes[0].Children[1].Apart, yaml)
	}
}
