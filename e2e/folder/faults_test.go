package folder

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCodeNeedsTrustUntilItChanges(t *testing.T) {
	needsShell(t)
	b := newBench(t, files{"a/SKILL.md": "Use run_script."}, inOrder(call("run_script", `{"command":"pwd; ls","working_dir":"a"}`)))
	b.fails("trust", "run")
	assert.Empty(t, b.model.Requests())
	b.ok("trust", ".")
	b.ok("run")
	assert.Contains(t, b.last().results()[0], `/a\nSKILL.md`, "working_dir is from the pipeline's root")
	b.Write(files{"a/SKILL.md": "Use run_script for something else."})
	b.fails("trust", "run")

	// A shell that only the top file names is refused when it is called, and one that nothing names is not there.
	b.Write(files{"a/SKILL.md": "A", "SKILL.md": "There is run_script."})
	b.fails("trust", "run")
	b.Write(files{"SKILL.md": "Top"})
	b.ok("run")
	assert.Contains(t, b.last().results()[0], `no tool named "run_script"`)
}

func TestDepsNeedTrustAndAFailedInstallFails(t *testing.T) {
	b := newBench(t, files{"tools/t/tool.json": `{"deps":["./no-such-folder"]}`, "tools/t/run.py": ""}, inOrder())
	b.Setenv("PIPELAIN_PYTHON=no-such-python")
	b.fails("trust", "run")
	b.fails("trust", "tools", "install")
	assert.NoDirExists(t, b.Home+"/.pipelain/envs")
	b.ok("trust", ".")
	b.fails("no-such-python", "tools", "install")
	b.fails("no-such-python", "run")
	assert.Empty(t, b.model.Requests())
}

func TestSecretsStayWithTheToolsThatNameThem(t *testing.T) {
	needsShell(t)
	b := newBench(t, files{"SKILL.md": "run_script", ".env": "CHAT_TOKEN=chat-secret-1\nOTHER_KEY=other-secret-2\nCOLOUR=scarlet\nBASH_ENV=elsewhere\n", "../outside.txt": "outside"}, inOrder(call(
		"read_file", `{"path":".env"}`, "read_file", `{"path":"output/../.env"}`, "read_file", `{"path":"../outside.txt"}`, "write_file", `{"path":"../../x","content":""}`,
		"run_script", `{"command":"cat .env; env"}`, "chat", "{}",
	)))
	b.Setenv("PROCESS_VALUE=process-secret-3").Write(tool("tools", "chat", "env # uses CHAT_TOKEN"))
	b.ok("trust", ".")
	b.ok("run")
	results := b.last().results()
	for _, refusal := range results[:4] {
		assert.Contains(t, refusal, `"error"`)
	}
	assert.Contains(t, results[4], "COLOUR=scarlet")
	assert.NotContains(t, results[4], "CHAT_TOKEN")
	assert.Contains(t, results[5], "CHAT_TOKEN=[hidden: CHAT_TOKEN]")
	assert.NotRegexp(t, "OTHER_KEY|BASH_ENV", results[5])
	for _, secret := range []string{"chat-secret-1", "other-secret-2", "process-secret-3"} {
		b.nowhere(secret)
	}
}

func TestAStepCanLimitItsTools(t *testing.T) {
	b := newBench(t, files{"pipeline.yaml": oneStep + "    tools: [read_file]\n"}, inOrder())
	b.ok("run")
	assert.Equal(t, `["read_file"]`, b.last().Get("tools.#.function.name").Raw)
}

func TestTemplatesAndRequestsAreConfined(t *testing.T) {
	var reached atomic.Int32
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		_, _ = w.Write(make([]byte, 11<<20))
	}))
	defer site.Close()
	b := newBench(t, files{}, inOrder(call("http_request", `{"method":"GET","url":"`+site.URL+`"}`, "template", `{"template":"{{ ''.__class__.__mro__ }}"}`)))
	b.ok("run")
	assert.Contains(t, b.last().results()[0], "not a public address")
	assert.Contains(t, b.last().results()[1], `"error"`)
	assert.Zero(t, reached.Load())
	b.ok("trust", "--host", site.URL)
	b.ok("run")
	assert.Contains(t, b.last().results()[0], "larger than the limit")
}

func TestReflectionOnlyProposes(t *testing.T) {
	var failing atomic.Bool
	skill := "# A\n\n## Self-Reflection\n\nWithheld.\n\n## Notes\n\nKept."
	b := newBench(t, files{"pipeline.yaml": "self_reflection: true\n" + oneStep, "a/SKILL.md": skill}, func(t turn) reply {
		if strings.Contains(t.cue(), "Withheld") {
			return inOrder(call("get_run_usage", "{}"), say("# Better"))(t)
		}
		return reply{Text: "half", FinishReason: map[bool]string{true: "length"}[failing.Load()]}
	})
	failing.Store(true)
	b.fails("cut off", "run")
	assert.NoFileExists(t, b.path("a/SKILL.proposed.md"))
	assert.Equal(t, "[]", b.state("_meta.completed_steps").Raw, "a reply that is cut off finishes nothing")
	assert.Contains(t, b.last().system(), "Kept.")
	assert.NotContains(t, b.last().system(), "Withheld")

	failing.Store(false)
	b.ok("run")
	assert.Equal(t, "# Better\n# Better\n", b.read("a/SKILL.proposed.md")+b.read("output/a/reflection.md"))
	assert.Equal(t, skill, b.read("a/SKILL.md"))
	assert.NoDirExists(t, b.path("output/errors"), "an old report does not outlive a success")
}

func TestTheRunnersOwnRecordsCannotBeWritten(t *testing.T) {
	b := newBench(t, files{}, inOrder(call("write_state", `{"key":"_meta","value":1}`, "write_file", `{"path":"output/state.json","content":""}`,
		"write_file", `{"path":"output/x","content":"here"}`, "read_file", `{"path":"output/x"}`, "write_state", `{"key":1}`, "read_file", `{"path":`)))
	b.ok("run")
	for i, want := range []string{"not yours", "not yours", `"path":"output/x"`, `"content":"here"`, "do not fit", "do not fit"} {
		assert.Contains(t, b.last().results()[i], want)
	}
	assert.Equal(t, "a", b.state("_meta.completed_steps.0").Str)
}

func TestAStepsCallsTimeCostAndVisitsAreBounded(t *testing.T) {
	b := newBench(t, files{}, func(t turn) reply {
		switch {
		case strings.Contains(t.cue(), "hang"):
			<-t.ctx.Done()
		case strings.Contains(t.system(), "Valid next steps"):
			return say(`{"next":"a"}`)
		}
		return call("extract_json", `{"content":"1"}`)
	})
	b.fails("limit of 100 model calls", "run")
	assert.Len(t, b.model.Requests(), 100)
	assert.Contains(t, b.ok("log", ".", "--errors").Stdout, "max_calls")

	b.Write(files{"pipeline.yaml": oneStep + "    timeout_s: 0.2\n"})
	b.fails("limit of 200ms", "run", "--input", "hang")
	b.Write(files{"pipeline.yaml": oneStep + "    max_iterations: 2\n    can_goto: [a]\n"})
	b.fails("max_iterations of 2", "run")
	assert.Contains(t, b.read("output/errors/report.md"), "max_iterations")
	b.Write(files{"pipeline.yaml": fmt.Sprintf("model: {provider: openai, name: m, base_url: %s/v1, pricing: {input_per_million: 1000}}\nmax_cost_usd: 0.025\n", b.model.URL) + oneStep})
	b.fails("limit of $0.025", "run")
	assert.Equal(t, 2, b.last().round())
}

func TestALoneTaskIsStoppedAtItsTimeout(t *testing.T) {
	b := newBench(t, files{"pipeline.yaml": "dispatch: {timeout_s: 0.5}\n" + oneStep}, func(t turn) reply {
		if t.cue() == "slow" {
			<-t.ctx.Done()
			return call("write_file", `{"path":"late","content":""}`)
		}
		return inOrder(call("dispatch_task", `{"task":"slow"}`))(t)
	})
	b.ok("run")
	assert.Contains(t, b.last().results()[0], "limit of 500ms")
	assert.NoFileExists(t, b.path("output/a/slow/late"))
}

func TestSubStepsNestAndOneOfThemCanCancelTheRun(t *testing.T) {
	b := newBench(t, files{"SKILL.md": "Top.", "a/one/SKILL.md": "One.", "a/one/two/SKILL.md": "Two.", "pipeline.yaml": "dispatch: {max_depth: 2}\n" + oneStep}, func(t turn) reply {
		switch t.cue() {
		case "1":
			return call("dispatch_task", `{"task":"2","substep":"two"}`)
		case "2":
			return inOrder(call("dispatch_task", `{"task":"3"}`), call("cancel_pipeline", `{"reason":"no data"}`))(t)
		}
		return call("dispatch_task", `{"task":"1","substep":"one"}`)
	})
	b.fails("ended as CANCELLED", "run")
	assert.Equal(t, "Top.\n\n---\n\nStep A.\n\n---\n\nOne.\n\n---\n\nTwo.", b.last().system())
	assert.Contains(t, b.last().results()[0], "max_depth")
	assert.Contains(t, b.read("output/cancelled.md"), "no data")
	assert.FileExists(t, b.path("output/cost_summary.json"))
}

func TestTheNearestToolRunsEvenInPlaceOfABuiltInOne(t *testing.T) {
	needsShell(t)
	b := newBench(t, tool("tools", "write_state", "echo top"), inOrder(call("write_state", "{}", "failing", "{}", "number", "{}")))
	b.Write(tool("a/tools", "write_state", "echo near")).Write(tool("tools", "failing", `echo '{"fine":true}'; exit 1`)).Write(tool("tools", "number", "echo 7"))
	b.ok("trust", ".")
	b.ok("run")
	assert.JSONEq(t, `{"output":"near"}`, b.last().results()[0])
	assert.Contains(t, b.last().results()[1], `"ok":false`)
	assert.Equal(t, "7", b.last().results()[2])
}

func TestContextHeedsBothFilesAndSummarisesOnlyWhatIsLong(t *testing.T) {
	b := newBench(t, files{
		"pipeline.yaml": oneStep + "  - id: b\n    context_budget_tokens: 60\n", "SKILL.md": "## Context\nTop rule.", "b/SKILL.md": "## context\nOwn rule.\n## Task\nB",
	}, func(t turn) reply {
		switch {
		case strings.Contains(t.system(), "Step A"):
			return inOrder(call("write_state", `{"key":"digit","value":7}`, "write_state", `{"key":"long","value":"`+strings.Repeat("word ", 200)+`"}`))(t)
		case strings.HasPrefix(t.cue(), "long:"):
			return say("In short.")
		}
		return say("not JSON")
	})
	b.ok("run")
	requests := b.model.Requests()
	require.Len(t, requests, 5)
	assert.Regexp(t, "(?s)Top rule.*Own rule", requests[2].Prompt())
	assert.Contains(t, b.last().system(), "### digit\n\n```json\n7\n```\n\n### long [SUMMARIZED]\n\nIn short.")
	assert.Len(t, b.state("long").Str, 1000)

	b.Write(files{"pipeline.yaml": oneStep + "  - id: b\n    context_budget_tokens: 5\n"})
	b.fails("context_budget_tokens is 5", "run")
}

func TestAWrongRouteGetsAnotherChanceAndThenAReport(t *testing.T) {
	b := newBench(t, files{"pipeline.yaml": oneStep + "    can_goto: [b]\n  - id: b\n", "b/SKILL.md": "B"}, func(t turn) reply {
		if t.round() == 1 && !strings.Contains(t.cue(), "stubborn") {
			return say("Not {\"next\":\"c\"} but:\n```json\n{\"reason\": \"a {brace}\", \"next\": \"b\"}\n```")
		}
		return say(`{"next":"c"}`)
	})
	assert.Contains(t, b.ok("run").Stderr, "completed", "a run that ends without a terminal step says so")
	assert.FileExists(t, b.path("output/cost_summary.json"))
	b.fails(`one of b, not "c"`, "run", "--input", "stubborn")
	assert.Equal(t, "[]", b.state("_meta.completed_steps").Raw)
	assert.JSONEq(t, `{"next":"c"}`, b.read("output/errors/last-response.md"))
}

func TestFromKeepsTheStateAndTheLog(t *testing.T) {
	b := newBench(t, files{"pipeline.yaml": oneStep + "  - id: step-02-b\n", "step-02-b/SKILL.md": "B", "note.txt": "from a file"}, func(t turn) reply {
		if strings.Contains(t.system(), "Step A") {
			return inOrder(call("write_state", `{"key":"kept","value":"yes"}`))(t)
		}
		return say("done")
	})
	long := "a=b " + strings.Repeat("long ", 2000)
	b.ok("run", ".", "--input", long)
	assert.Equal(t, "Begin this step.\n\nInput:\n"+long, b.model.Requests()[0].Prompt())
	assert.Equal(t, "Begin this step.", b.last().cue())
	log := b.read("output/run.log")
	b.fails("no step \"c\"", "run", "--from", "c")
	b.ok("run", "--from", "step-02", "--input", "note.txt")
	assert.Len(t, b.model.Requests(), 4)
	assert.Contains(t, b.last().system(), "### kept\n\nyes")
	assert.Contains(t, b.last().cue(), "from a file")
	assert.True(t, strings.HasPrefix(b.read("output/run.log"), log))
}
