package folder

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// untilYes loops on a step until the person has said yes.
func untilYes(t turn) reply {
	if strings.Contains(t.system(), "### human_input\n\nyes") {
		return say(`{"next":"b"}`)
	}
	return say(`{"next":"a"}`)
}

func review(mode string) files {
	return files{"b/SKILL.md": "B", "pipeline.yaml": oneStep + "    human_input: {prompt: 'Approve?', " + mode + "}\n    can_goto: [a, b]\n  - id: b\n"}
}

const answer = `{"run_id":%q,"question_id":%q,"answer":%q,"wait_seconds":120}`

func TestARunWaitsAcrossARestartAndAnAnswerCountsOnce(t *testing.T) {
	b := newBench(t, review("mode: console"), untilYes)
	session := b.Connect()
	run := session.OK("mthds_run", `{"method_dir":".","wait_seconds":120}`)
	id, first := run.Get("run_id").Str, run.Get("question.question_id").Str
	assert.Equal(t, "Approve?", run.Get("question.text").Str)
	require.NoError(t, session.Close())
	b.fails("in use by run "+id, "run")

	session = b.Connect()
	status := session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":240}`, id)
	assert.Equal(t, first, status.Get("question.question_id").Str)
	assert.False(t, status.Get("degraded").Bool())
	assert.Contains(t, session.OK("mthds_list_runs", `{}`).Text, first)
	assert.Contains(t, session.OK("mthds_run_results", `{"run_id":%q}`, id).Text, "running")

	second := session.OK("mthds_answer_run", answer, id, first, "no").Get("question.question_id").Str
	require.NotContains(t, []string{"", first}, second)
	assert.Equal(t, second, session.OK("mthds_answer_run", answer, id, first, "no").Get("question.question_id").Str, "a repeat changes nothing")
	assert.Contains(t, session.Call("mthds_answer_run", answer, id, first, "yes").Text, "has had its answer")
	assert.Contains(t, session.Call("mthds_answer_run", answer, id, "q_other", "yes").Text, "has not asked")
	assert.Len(t, b.model.Requests(), 1)

	assert.Equal(t, `["a","a","b"]`, session.OK("mthds_answer_run", answer, id, second, "yes").Get("main_stuff.steps").Raw)
	assert.Len(t, b.model.Requests(), 3)
}

func TestATerminalAsksAndAClosedOneLeavesTheRunWaiting(t *testing.T) {
	b := newBench(t, review(""), untilYes)
	cmd := b.Command("run")
	cmd.Stdin = strings.NewReader(strings.Repeat("no\n", 7) + " yes \r\n") // more restarts than a stalled run gets
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Equal(t, 8, strings.Count(string(output), "Approve?"))

	b.fails("runs answer", "run")
	b.ok("runs", "cancel", strings.TrimSpace(b.read("output/.run")))
	b.fails("runs answer", "run")
}

func TestAnOldDecisionFileIsNoAnswer(t *testing.T) {
	b := newBench(t, review("mode: file"), untilYes)
	b.Write(files{"output/a/decision.md": "yes"})
	session := b.Connect()
	run := session.OK("mthds_run", `{"method_dir":".","wait_seconds":120}`)
	assert.Contains(t, b.read("output/a/waiting.md"), "output/a/decision.md")
	assert.Equal(t, "yes", b.read("output/a/decision.previous.md"))
	run = session.OK("mthds_answer_run", answer, run.Get("run_id").Str, run.Get("question.question_id").Str, "")
	assert.Contains(t, run.Get("question.text").Str, "no decision yet")
	assert.Empty(t, b.model.Requests())

	b.Write(files{"output/a/decision.md": "\uFEFFyes\r\n"})
	run = session.OK("mthds_answer_run", answer, run.Get("run_id").Str, run.Get("question.question_id").Str, "")
	assert.Equal(t, "yes", run.Get("main_stuff.state.human_input").Str)
}

func TestAToolAnswersForAPerson(t *testing.T) {
	needsShell(t)
	b := newBench(t, review("mode: tool, tool: page"), untilYes)
	b.Write(tool("tools", "page", `grep -q Approve && echo '{"response":"yes"}'`))
	b.ok("trust", ".")
	b.ok("run")
	b.Write(tool("tools", "page", `echo '{"error":"nobody there"}'`))
	b.ok("trust", ".")
	b.fails("nobody there", "run")
}

func TestTasksAskSideBySideAndTheKeysAreReadAgain(t *testing.T) {
	needsShell(t)
	b := newBench(t, tool("tools", "show", "echo $COLOUR"), func(t turn) reply {
		if strings.Contains(t.system(), "Step A") {
			return inOrder(call("dispatch_task", `{"task":"x"}`, "dispatch_task", `{"task":"y"}`), call("show", "{}"))(t)
		}
		return inOrder(call("ask_human", `{"question":"`+t.cue()+`"}`), say(strings.Join(t.results(), "")))(t)
	})
	b.Write(files{".env": "COLOUR=red"})
	b.ok("trust", ".")
	session := b.Connect()
	run := session.OK("mthds_run", `{"method_dir":".","wait_seconds":120}`)
	b.Write(files{".env": "COLOUR=blue"})
	require.NoError(t, os.RemoveAll(b.path("tools")))
	for range 2 {
		run = session.OK("mthds_answer_run", answer, run.Get("run_id").Str, run.Get("question.question_id").Str, "to "+run.Get("question.text").Str)
	}
	require.Equal(t, "COMPLETED", run.Get("run_status").Str, run.Text)
	assert.Regexp(t, "to x.*to y.*blue", strings.Join(b.last().results(), ""))
}
