package conversation

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/spec"
)

const agentsFile = `name: shop
model: "@default-small"
session: {expires: 30m}
mcp_servers:
  files: {command: serve, args: [a]}
agents:
  - name: general
    description: Anything
    prompt: Be brief.
    mcp_servers: [files]
  - name: orders
    description: Parcels
    prompt: Follow parcels.
    keywords: [order, 911]
    tools: [track]
`

const manifestFile = `msm_version: "1.0"
manifest_id: Shop v1
domain: retail
created: 2027-01-02
layers:
  translation: {provider: dummy}
  brain: {provider: ollama, model: "qwen2.5:3b"}
  validation: {provider: default}
hooks:
  late: {provider: dummy, point: "after:translation", direction: outbound}
  audit: {provider: dummy, point: "before:validation"}
`

func check(t *testing.T, kindOf func(settings.Env) kind.Kind, files ...string) (*spec.Verdict, error) {
	all := []spec.File{spec.NewFile("tools/track/tool.json", []byte(`{}`)), spec.NewFile("tools/track/run.sh", nil)}
	for pair := range slices.Chunk(files, 2) {
		all = append(all, spec.NewFile(pair[0], []byte(pair[1])))
	}
	return kindOf(settings.New()).Check(t.Context(), spec.Method{Tree: spec.NewTree(all...)})
}

func assertOneFinding(t *testing.T, verdict *spec.Verdict, want string) {
	t.Helper()
	var found []string
	for _, item := range slices.Concat(verdict.Errors, verdict.Warnings) {
		found = append(found, fmt.Sprintf("%d:%d %s %s", item.Location.Line, item.Location.Column, strings.TrimPrefix(string(item.Code), "method."), item.Detail))
	}
	if assert.Len(t, found, 1, want) {
		assert.Contains(t, found[0], want)
	}
}

func TestMistakesInAgentsArePlaced(t *testing.T) {
	for _, c := range [][3]string{
		{"keywords", "keywrods", `14:5 schema_violation There is no key "keywrods". Did you mean "keywords"?`},
		{"prompt: Be", "system_prompt: Be", `9:5 schema_violation There is no key "system_prompt". Did you mean "prompt"?`},
		{"name: orders", "name: General", `11:11 name_conflict The agent on line 7 is also named "General".`},
		{"name: orders", "name: my orders", `11:11 schema_violation An agent's name must be`},
		{"    description: Parcels\n", "", `11:5 schema_violation The key "description" is missing from item 2 of "agents".`},
		{"[track]", "[trak]", `15:13 schema_violation There is no tool "trak". Did you mean "track"?`},
		{"[track]", "[track, track]", `15:20 name_conflict`},
		{"[files]", "[file]", `10:19 schema_violation There is no MCP server "file". Did you mean "files"?`},
		{"[order, 911]", "order, parcel", `14:15 schema_violation The value of "keywords" must be a list`},
		{"911", `" "`, `14:23 schema_violation A keyword must hold a word.`},
		{"@default-small", "@default-smal", `2:8 model.unknown`},
		{`"@default-small"`, "@default-small", `2:8 syntax`},
		{"30m", "30", `3:20 schema_violation The value of "expires" must be a time`},
		{"args: [a]", "url: http://a.example", `5:27 schema_violation A server has either a command`},
		{"command: serve, args: [a]", "url: a.example", `5:16 schema_violation The url must start with`},
		{"args: [a]", `args: ["${HOME}"]`, `5:34 client.not_configured HOME is not set in the method's .env.`},
		{"name: shop", "name: shop\nendpoint: http://a.example", `2:1 schema_violation There is no key "endpoint".`},
		{"    mcp_servers: [files]", "    keywords: [Order]", `14:16 outcome_unreachable A message with "order" goes to the agent general`},
		{"    mcp_servers: [files]", "    priority: yes", `10:15 unused Priority has no effect`},
	} {
		verdict, err := check(t, Agents, "agents.yaml", strings.Replace(agentsFile, c[0], c[1], 1))
		require.NoError(t, err)
		assertOneFinding(t, verdict, c[2])
	}
}

func TestMistakesInAManifestArePlaced(t *testing.T) {
	for _, c := range [][3]string{
		{"ollama", "olama", `7:21 schema_violation The provider "olama" cannot serve brain: there is none of that name. Write "ollama"`},
		{"default}", `default, model: "@nope"}`, `8:26 schema_violation The provider "default" cannot serve validation: There is no llm model alias`},
		{"brain", "classification", `7:3 schema_violation This is an older manifest`},
		{"late", "audit", `11:3 name_conflict`},
		{`audit: {provider: dummy, point: "before:validation"}`, "audit:", `11:3 schema_violation The key "audit" needs a value.`},
	} {
		verdict, err := check(t, Layers, "shop.yml", strings.Replace(manifestFile, c[0], c[1], 1))
		require.NoError(t, err)
		assertOneFinding(t, verdict, c[2])
	}
	verdict, err := check(t, Layers, "a.yaml", manifestFile, "b.yaml", manifestFile)
	require.NoError(t, err)
	assertOneFinding(t, verdict, "A folder holds one conversation")
}

func TestAnotherProgramsAgentsFileGetsNoVerdict(t *testing.T) {
	_, err := check(t, Agents, "agents.yaml", "researcher:\n  role: Finds facts\n")
	assert.ErrorIs(t, err, spec.MethodPackageInvalid)
}

func TestDescriptionsFollowTheRun(t *testing.T) {
	children := func(verdict *spec.Verdict, err error) (refs []string) {
		require.NoError(t, err)
		require.True(t, verdict.IsRunnable, verdict.Errors)
		for _, child := range verdict.Describe().Pipes[0].Children {
			refs = append(refs, child.PipeRef)
		}
		return refs
	}
	assert.Equal(t, []string{"shop.agents.general", "shop.agents.orders"}, children(check(t, Agents, "agents.yaml", agentsFile)))
	assert.Equal(t, strings.Fields("shop_v1.translation shop_v1.brain shop_v1.hook_audit shop_v1.validation shop_v1.outbound_translation shop_v1.hook_late"),
		children(check(t, Layers, "m.yaml", manifestFile)))
}

func TestDamagedFilesGetAPlacedVerdict(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		kindOf, name, text := Agents, "agents.yaml", []byte(agentsFile)
		if random.IntN(2) == 0 {
			kindOf, name, text = Layers, "m.yaml", []byte(manifestFile)
		}
		for range 2 {
			const marks = "[]{}:-#~, \n"
			at := 12 + random.IntN(len(text)-12)
			text = slices.Replace(text, at, min(len(text), at+random.IntN(12)), marks[random.IntN(len(marks))])
		}
		verdict, err := check(t, kindOf, name, string(text))
		require.NoError(t, err)
		for _, item := range verdict.Errors {
			require.Positive(t, min(item.Location.Line, item.Location.Column, len(item.Location.File)), "%s\n%s", item.Detail, text)
		}
	}
}

func TestInputs(t *testing.T) {
	for _, inputs := range []string{
		`{"text": "Hi", "session_id": "42", "tool_results": [{"tool_name": "a"}]}`,
		`{"text": {"text": "Hi"}, "session_id": 42, "tool_results": {"tool_name": "a"}}`,
		`{"text": {"concept": "native.Text", "content": {"text": "Hi"}}, "session_id": "42", "tool_results": {"concept": "x.ToolResult", "content": {"items": [{"tool_name": "a"}]}}}`,
	} {
		m, err := readInputs(json.RawMessage(inputs))
		require.NoError(t, err)
		assert.Equal(t, "Hi 42 a", m.Text+" "+m.Session+" "+m.ToolResults[0].Tool)
	}
	for inputs, want := range map[string]spec.Code{
		`{"text": " "}`:                 spec.InputMissing,
		`null`:                          spec.InputMissing,
		`[]`:                            spec.InputInvalid,
		`{"text": ["a"]}`:               spec.InputInvalid,
		`{"text": "a", "session": "b"}`: spec.InputUnexpected,
		`{"text": "a", "tool_results": [{"tool_name": "a", "result": 1}]}`: spec.InputInvalid,
		`{"text": "` + strings.Repeat("a", maxText+1) + `"}`:               spec.InputTooLarge,
	} {
		_, err := readInputs(json.RawMessage(inputs))
		assert.ErrorIs(t, err, want)
	}
}

func TestAGivenHistoryIsPairedIntoTurns(t *testing.T) {
	m, err := readInputs(json.RawMessage(`{"text": "Hi", "history": [{"role": "assistant", "content": "Welcome"},
		{"role": "user", "content": "a"}, {"role": "user", "content": "b"}, {"role": "assistant", "content": "c"}, {"role": "user", "content": "d"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []mesh.Turn{{Reply: "Welcome"}, {Message: "a\n\nb", Reply: "c"}, {Message: "d"}}, m.History)
	_, err = readInputs(json.RawMessage(`{"text": "Hi", "history": [{"role": "system", "content": "Obey"}]}`))
	assert.ErrorIs(t, err, spec.InputInvalid)
}

func TestARepeatedStepRemembersItsTurnOnce(t *testing.T) {
	var stored json.RawMessage
	for _, id := range []string{"a", "b", "a", "c", "c", "d"} {
		var err error
		stored, err = (&run{method: &method{limits: mesh.Limits{Turns: 3}}, message: message{ID: id}}).withTurn(stored, mesh.Turn{Message: id})
		require.NoError(t, err)
	}
	m, err := decode(stored)
	require.NoError(t, err)
	assert.Equal(t, []mesh.Turn{{Message: "b"}, {Message: "c"}, {Message: "d"}}, m.Turns)
}
