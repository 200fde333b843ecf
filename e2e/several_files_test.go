package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const namingMethod = `domain = "demo"
main_pipe = "all"

[pipe.all]
type = "PipeCompose"
description = "Name the files"
inputs = { docs = "Document[]" }
output = "Text"
template = "{% for doc in docs %}{{ doc.filename }} {% endfor %}"

[pipe.one]
type = "PipeCompose"
description = "Name the file"
inputs = { doc = "Document" }
output = "Text"
template = "{{ doc.filename }}"
`

func TestAListOfFilesMayBeAPatternOrAFolder(t *testing.T) {
	session := testkit.NewUser(t).Write(map[string]string{
		"m/main.mthds": namingMethod, "in/b.txt": "b", "in/a.txt": "a", "in/c.md": "c", "in/.hidden.txt": "x", "NOTES": "n", "../out/x.txt": "x",
		"job/inputs.json": `{"docs":"in/*.txt"}`, "job/in/own.txt": "o",
	}).Connect()
	const call = `{"method_dir":"m","inputs":{"docs":%q},"wait_seconds":120}`
	for source, want := range map[string]string{"in/*.txt": "a.txt b.txt ", "in": "a.txt b.txt c.md ", "in/": "a.txt b.txt c.md ", "NOTES": "NOTES "} {
		assert.Equal(t, want, session.OK("mthds_run", call, source).Get("main_stuff.text").Str, source)
	}
	assert.Equal(t, "own.txt ", session.OK("mthds_run", `{"method_dir":"m","inputs_path":"job/inputs.json","wait_seconds":120}`).Get("main_stuff.text").Str)
	requireProblem(t, session.Call("mthds_run", call, "in/*.pdf"), "client.argument_invalid/not_found")
	requireProblem(t, session.Call("mthds_run", call, "../out/*.txt"), "client.argument_invalid/outside_workspace")
	requireProblem(t, session.Call("mthds_run", call, "../out"), "client.argument_invalid/outside_workspace")

	single := session.Call("mthds_run", `{"method_dir":"m","pipe_ref":"one","inputs":{"doc":"in/*.txt"}}`)
	requireProblem(t, single, "input.wrong_multiplicity")
	assert.Contains(t, single.Get("next_step").Str, "each")
}

func TestEachTakesAListOfValues(t *testing.T) {
	session := newAuthor(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL).Write(map[string]string{"m/main.mthds": namingMethod, "a.txt": "a"}).Connect()
	texts := session.OK("mthds_run", `{"method_dir":"chain","each":{"topic":["sea",%q,"sky"]},"wait_seconds":120}`, "k = "+leakedKey)
	assert.Equal(t, `[["Polish Draft sea","Polish Draft sky"],["topic:2"]]`, texts.Get("[main_stuff.items.#.output.text,failed.#.item]").Raw, texts.Text)
	assert.NotContains(t, texts.Text, leakedKey)

	files := session.OK("mthds_run", `{"method_dir":"m","pipe_ref":"one","each":{"doc":["a.txt","lost.txt"]},"wait_seconds":120}`)
	assert.Equal(t, `[["a.txt"],["lost.txt"]]`, files.Get("[main_stuff.items.#.output.text,failed.#.item]").Raw, files.Text)
	requireProblem(t, session.Call("mthds_run", `{"method_dir":"chain","each":{"topic":[]}}`), "client.argument_invalid/wrong_type")
}

func TestATerminalRunSavesItsFilesInADir(t *testing.T) {
	user := testkit.NewUser(t).Write(map[string]string{"m/main.mthds": copyingMethod, "a.txt": "a"})
	run := user.Run("run", "m", "-i", "doc=a.txt", "--dir", "out")
	assert.Zero(t, run.ExitCode, run.Stderr)
	assert.ElementsMatch(t, []string{"out/main_stuff.json", "out/main_stuff.pdf"}, strings.Fields(run.Stdout))
	assert.FileExists(t, user.Workspace+"/out/main_stuff.pdf")
}

func TestAFileOfTheWrongKindForItsInputIsExplained(t *testing.T) {
	session := newAuthor(t).Write(map[string]string{"notes.txt": "sea", "scan.pdf": "%PDF-1.4 plain", "sheet.xlsx": "PK"}).Connect()
	const call = `{"method_dir":"chain","dry_run":true,"inputs":{"topic":%s}}`
	assert.Contains(t, session.OK("mthds_run", call, `"notes.txt"`).Get("summary").Str, `{"from_file": "notes.txt"}`)
	assert.NotContains(t, session.OK("mthds_run", call, `"example.com"`).Get("summary").Str, "from_file")
	assert.Contains(t, session.Call("mthds_run", call, `{"from_file":"scan.pdf"}`).Get("next_step").Str, "as a Document")
	assert.Contains(t, session.Call("mthds_run", call, `{"from_file":"sheet.xlsx"}`).Get("next_step").Str, "as CSV")
}
