package folder

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestTheSamplePipelineDispatchesBranchesAndSurvivesAFailure(t *testing.T) {
	sample := testkit.Shared(t, "corpus", "folder-pipelines", "doc-pipeline")
	chunk := func(name string) string {
		return `{"task":"chunk","substep":"sub-01-chunk","context":{"filename":"` + name + `"}}`
	}
	b := newBench(t, nil, func(t turn) reply {
		switch system := t.system(); {
		case !t.Get("tools").Exists():
			return say(`{"documents":"essential","noise":"skip"}`)
		case strings.Contains(system, `"filename": "bad.txt"`):
			return reply{Status: http.StatusBadRequest, Text: "unreadable"}
		case strings.Contains(system, "# Chunk document"):
			return inOrder(call("write_file", `{"path":"output/step-02-process/good.txt-chunk-1.txt","content":"one"}`), say("1 chunk"))(t)
		case strings.Contains(system, "output/step-01-ingest/`"):
			return inOrder(call("read_file", `{"path":"input/good.txt"}`, "write_state", `{"key":"noise","value":"irrelevant"}`,
				"write_state", `{"key":"documents","value":["good.txt","bad.txt"]}`, "write_state", `{"key":"handoff","value":"two documents"}`))(t)
		case strings.Contains(system, "# Process documents"):
			return inOrder(call("dispatch_task", chunk("good.txt"), "dispatch_task", chunk("bad.txt")),
				call("write_state", fmt.Sprintf(`{"key":"told","value":%q}`, strings.Join(t.results(), "|"))), say(`{"next":"step-05-partial-output"}`))(t)
		}
		return inOrder(call("write_file", `{"path":"partial.md","content":"1 of 2"}`))(t)
	})
	b.Copy("doc", sample).Write(files{"doc/input/good.txt": "one", "doc/input/bad.txt": ""})
	session := b.Connect()
	verdict := session.OK("mthds_validate", `{"method_dir":"doc"}`)
	assert.True(t, verdict.Get("is_valid").Bool(), verdict.Text)
	assert.Contains(t, verdict.Get("warnings").Raw, "DEEPSEEK_API_KEY")
	assert.Contains(t, b.read("doc/method-graph.html"), "step-05-partial-output")
	assert.Contains(t, session.Call("mthds_run", `{"method_dir":"doc"}`).Text, "DEEPSEEK_API_KEY")

	run := session.OK("mthds_run", `{"method_dir":"doc","model":"test-model","wait_seconds":120}`)
	require.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
	assert.Equal(t, `["step-01-ingest","step-02-process","step-05-partial-output"]`, run.Get("main_stuff.steps").Raw)
	assert.Regexp(t, `^\{"ok":true,"result":"1 chunk"\}\|.*"ok":false.*unreadable`, run.Get("main_stuff.state.told").Str)
	assert.Equal(t, `["step-02-process/good.txt-chunk-1.txt","step-05-partial-output/partial.md"]`, run.Get("main_stuff.files.#.filename").Raw)
	assert.Equal(t, "one", b.read("doc/output/step-02-process/good.txt-chunk-1.txt"))
	assert.Contains(t, b.last().system(), "## Handoff from previous step\n\ntwo documents\n\n## Pipeline State\n\n### documents [ESSENTIAL]")
	assert.NotContains(t, b.last().system(), "irrelevant")
	assert.NotContains(t, b.last().system(), "name: doc-pipeline")
	b.ok("log", "--html")
}

func TestAKilledRunGoesOnFromItsLastCall(t *testing.T) {
	needsShell(t)
	var hung atomic.Bool
	reached := make(chan struct{})
	b := newBench(t, tool("tools", "count", "echo $PPID >> output/calls.txt"), func(t turn) reply {
		if t.round() == 2 && !hung.Swap(true) {
			close(reached)
			<-t.ctx.Done()
		}
		return inOrder(call("count", "{}", "write_state", `{"key":"k","value":1}`), call("write_file", `{"path":"x","content":"x","mode":"append"}`))(t)
	})
	b.ok("trust", ".")
	id := strings.TrimSpace(b.ok("run", "--detach").Stdout)
	<-reached
	b.fails("in use by run "+id, "run")
	b.kill("output/calls.txt")

	b.ok("runs", id, "--wait")
	assert.Len(t, b.model.Requests(), 4, "only the call in flight is repeated")
	assert.Len(t, strings.Fields(b.read("output/calls.txt")), 1)
	assert.Equal(t, "x", b.read("output/a/x"))
	assert.EqualValues(t, 1, b.state("k").Int())
	assert.Equal(t, 3, strings.Count(b.read("output/run.log"), `"tool_call"`))
}

func TestASavedPipelineRunsWithoutItsFolderAndHoldsNoneOfItsData(t *testing.T) {
	b := newBench(t, files{".env": "A_TOKEN=private-value", "input/mine.txt": "mine", "output/old.bin": "old", "given.txt": "given"},
		inOrder(call("read_file", `{"path":"input"}`, "write_file", `{"path":"r.md","content":"r"}`)))
	session := b.Connect()
	saved := session.OK("mthds_save_method", `{"method_dir":".","name":"p"}`)
	id := saved.Get("method_id").Str
	session.OK("mthds_publish_method", `{"method_id":%q,"expected_draft_updated_at":%q}`, id, saved.Get("updated_at").Str)
	b.ok("get", id, "../copy")
	for _, name := range []string{".env", "input", "output"} {
		_, err := os.Stat(b.path("../copy/" + name))
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
	run := session.OK("mthds_run", `{"method_id":%q,"inputs":{"text":"hello","files":["given.txt"]},"wait_seconds":120}`, id)
	require.Equal(t, "a/r.md", run.Get("main_stuff.files.0.filename").Str, run.Text)
	assert.Equal(t, "Begin this step.\n\nInput:\nhello", b.last().cue())
	assert.JSONEq(t, `{"entries":["given.txt"],"path":"input"}`, b.last().results()[0])
	assert.NoDirExists(t, b.path("output/a"))
	b.nowhere("private-value")
}

func TestEachItemHasAnOutputOfItsOwn(t *testing.T) {
	b := newBench(t, files{"rows.csv": "text\none\ntwo\n", "input/profile.md": "for all"}, func(t turn) reply {
		return inOrder(call("write_file", fmt.Sprintf(`{"path":"r","content":%q,"mode":"append"}`, t.cue()), "read_file", `{"path":"r"}`), say(strings.Join(t.results(), "")))(t)
	})
	run := b.Connect().OK("mthds_run", `{"method_dir":".","each":{"text":"rows.csv"},"wait_seconds":120}`)
	assert.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
	assert.Equal(t, 1, strings.Count(b.last().results()[1], "Begin"))
	assert.Contains(t, b.last().system(), "input/profile.md")
	assert.NoDirExists(t, b.path("output"))
}

func TestEachStepHasItsModelKeyAndFallback(t *testing.T) {
	b := newBench(t, files{"b/SKILL.md": "B"}, inOrder())
	var seen []string
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		model := gjson.GetBytes(body, "model").Str
		if seen = append(seen, model+" "+r.Header.Get("Authorization")); model == "first" {
			http.Error(w, `{"error":{"message":"no"}}`, http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"ok"}}],"usage":{"prompt_tokens":1000000,"completion_tokens":1}}`)
	}))
	defer own.Close()
	b.Setenv("OPENAI_API_KEY=the-users-key").Write(files{
		".env": "\uFEFFURL=" + own.URL + "/v1\r\nMINE=pa$SWORD-of-mine\r\n",
		"pipeline.yaml": `model:
  provider: openai
  name: first
  base_url: ${URL}
  api_key: ${MINE}
  fallback: {provider: openai, name: second, base_url: "${URL}", api_key: "${MINE}", pricing: {input_per_million: 0.5}}
steps:
  - id: a
  - id: b
    model: {provider: vllm, name: third, base_url: "${URL}", pricing: {input_per_million: 0.25}}
`})
	b.fails("trust --host", "run")
	b.ok("trust", "--host", own.URL)
	b.ok("run")
	assert.Equal(t, []string{"first Bearer pa$SWORD-of-mine", "second Bearer pa$SWORD-of-mine", "third "}, seen)
	assert.Contains(t, b.ok("log", ".", "--cost").Stdout, "$0.750000")
	assert.InDelta(t, 0.75, gjson.Get(b.read("output/cost_summary.json"), "cost").Float(), 1e-9)
	b.nowhere("SWORD-of-mine")

	// Another provider's model gets neither the pipeline's key nor its address, and the user's key never follows a base_url.
	seen = nil
	b.ok("run", "--model", "anthropic/claude-sonnet-5-5")
	b.Write(files{"pipeline.yaml": "model: {provider: openai, name: m, base_url: '${URL}', api_key: '${OPENAI_API_KEY}'}\n" + oneStep})
	b.fails("OPENAI_API_KEY is not set in the method's .env", "run")
	assert.Empty(t, seen)
}

func TestTheSmallTools(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" {
			fmt.Fprint(w, `{"results":[{"url":"https://example.com/","title":"T","content":"S"}]}`)
			return
		}
		_, _ = io.Copy(w, r.Body)
	}))
	defer site.Close()
	b := newBench(t, files{"input/n.txt": "\uFEFF1\r\n2\r\n3\r\n"}, inOrder(call(
		"read_file", `{"path":"input/n.txt","start_line":2,"end_line":2}`,
		"extract_json", `{"content":"{\"a\":[{\"n\":12345678901234567890}]}","path":"a.0.n"}`,
		"extract_json", `{"content":"{}","path":"a.b"}`,
		"extract_json", `{"content":"[1]","path":"4"}`,
		"template", `{"template":"{% for x in xs %}{{ x | upper }}{% endfor %}{{ nothing }}","variables":{"xs":["a","b"]}}`,
		"http_request", `{"method":"POST","url":"`+site.URL+`","body":{"a":1}}`,
		"web_search", `{"query":"q"}`,
		"self_knowledge", `{"topic":"tools"}`,
	)))
	b.Setenv("SEARXNG_URL=" + site.URL)
	b.ok("trust", "--host", site.URL)
	b.ok("run")
	for i, want := range []string{`{"content":"2\n","lines":1,`, `{"result":12345678901234567890}`, `{"result":null}`, "no index", `{"result":"AB"}`, `{"status":200,"body":{"a":1}`, `"title":"T"`, "write_state"} {
		assert.Contains(t, b.last().results()[i], want)
	}
}

func TestTasksKeepToTheirWidthAndWriteTheStateInOrder(t *testing.T) {
	var open, most atomic.Int32
	b := newBench(t, files{"pipeline.yaml": "dispatch: {max_parallel: 2}\n" + oneStep}, func(t turn) reply {
		if strings.Contains(t.system(), "Step A") {
			task := func(n string) string { return `{"name":"Same Name","task":"` + n + `"}` }
			return inOrder(call("dispatch_task", task("1"), "dispatch_task", task("2"), "dispatch_task", task("3"), "dispatch_task", task("4")))(t)
		}
		most.Store(max(most.Load(), open.Add(1)))
		defer open.Add(-1)
		time.Sleep(30 * time.Millisecond)
		return inOrder(call("write_state", `{"key":"last","value":`+t.cue()+`}`, "write_file", `{"path":"n","content":"`+t.cue()+`"}`))(t)
	})
	b.ok("run")
	assert.LessOrEqual(t, most.Load(), int32(2))
	assert.EqualValues(t, 4, b.state("last").Int())
	assert.Equal(t, "13", b.read("output/a/same-name/n")+b.read("output/a/same-name-2/n"))
	assert.Contains(t, b.read("output/run.log"), `"args":{"key":"last","value":3},"task":`, "what a task does is logged")
}

func TestTheStartersAndExamplesAreValid(t *testing.T) {
	b := newBench(t, nil, inOrder())
	b.ok("new", "p", "--kind", "pipeline")
	assert.Contains(t, b.ok("new", "step", "step-01b-check", "--in", "p").Stdout, "is in pipeline.yaml.")
	b.ok("new", "tool", "count", "--in", "p/tools")
	b.ok("new", "tool", "inner", "--in", "p/step-01-read")
	assert.Contains(t, b.ok("tools", "list", "--pipeline", "p").Stdout, "inner (step-01-read/tools/inner)")
	assert.Contains(t, b.ok("tools", "install", "p").Stdout, "no deps")
	assert.Contains(t, b.ok("run", "p", "--dry-run").Stdout, "step-01-read -> step-01b-check")
	assert.NoDirExists(t, b.path("p/output"))

	b.Write(files{"p/.env": "KEPT=1"})
	for _, again := range [][]string{{"p", "--kind", "pipeline"}, {"step", "step-01-read", "--in", "p"}, {"tool", "count", "--in", "p"}} {
		b.fails("already exists", append([]string{"new"}, again...)...)
	}
	assert.Equal(t, "KEPT=1", b.read("p/.env"))
	b.Copy("cv", testkit.Root(t, "examples", "tailored-cv"))
	assert.Empty(t, gjson.Get(b.ok("validate", "cv", "--json").Stdout, "warnings").Raw)
	assert.Empty(t, b.model.Requests())
}

func TestTheDocumentExample(t *testing.T) {
	task := func(name string) string {
		return `{"task":"summarise","substep":"sub-01-summarise","context":{"path":"input/` + name + `"}}`
	}
	b := newBench(t, nil, func(t turn) reply {
		switch system := t.system(); {
		case strings.Contains(system, "# Summarise one document"):
			return inOrder(call("read_file", system[strings.LastIndex(system, "{"):strings.LastIndex(system, "}")+1]), say(strings.Join(t.results(), "")))(t)
		case strings.Contains(system, "# Digest each"):
			return inOrder(call("dispatch_task", task("lease.txt"), "dispatch_task", task("minutes.txt")),
				call("write_state", `{"key":"digests","value":[`+strings.Join(t.results(), ",")+`]}`), say(`{"next":"step-02-index"}`))(t)
		}
		return inOrder(call("write_file", fmt.Sprintf(`{"path":"output/index.md","content":%q}`, t.system())))(t)
	})
	b.Copy("docs", testkit.Root(t, "examples", "document-index"))
	assert.Regexp(t, `(?s)step-01-digest.*sub-01-summarise.*read_file.*step-02-index`, b.ok("run", "docs", "--watch").Stderr)
	assert.Regexp(t, `(?s)Mill Lane.*second lathe`, b.read("docs/output/index.md"))
}

func TestTheHookChecksAPipelineAndLeavesAnotherToolsAlone(t *testing.T) {
	b := newBench(t, files{"tools/t/tool.json": "{", "../other/pipeline.yaml": "trigger: [main]\nsteps:\n  - script: make\n"}, inOrder())
	edited := func(name string) string {
		cmd := b.Command("hook")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name":"PostToolUse","tool_name":"Write","cwd":%q,"tool_input":{"file_path":%q}}`, b.path(".."), b.path(name)))
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	assert.Contains(t, edited("pipeline.yaml"), "tool.json:1:1")
	assert.Contains(t, edited("tools/t/tool.json"), "tool.json:1:1")
	assert.Empty(t, edited("../other/pipeline.yaml"))
}

func TestAnInterruptedRunLeavesTheOutputOfALaterOneAlone(t *testing.T) {
	needsShell(t)
	reached := make(chan struct{})
	b := newBench(t, tool("tools", "pid", "echo $PPID > output/pid"), func(t turn) reply {
		if t.round() == 1 && strings.Contains(t.cue(), "first") {
			close(reached)
			<-t.ctx.Done()
		}
		return inOrder(call("pid", "{}"))(t)
	})
	b.ok("trust", ".")
	id := strings.TrimSpace(b.ok("run", "--detach", "--input", "first").Stdout)
	<-reached
	b.kill("output/pid")
	require.Eventually(t, func() bool { return b.Run("run").ExitCode == 0 }, time.Minute, 50*time.Millisecond)
	state := b.read("output/state.json")
	b.fails("took over", "runs", id, "--wait")
	assert.Equal(t, state, b.read("output/state.json"))
}
