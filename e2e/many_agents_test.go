package e2e

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestEightAgentsShareAWorkspaceAndAHome(t *testing.T) {
	const agents = 8
	user := newAuthor(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL)
	var sessions [agents]*testkit.Session
	for i := range sessions {
		sessions[i] = user.Connect()
	}
	// together makes all agents call a tool at the same moment, each with its number.
	together := func(tool, arguments string) (results [agents]testkit.ToolResult) {
		var group sync.WaitGroup
		for i, session := range sessions {
			group.Go(func() {
				results[i] = session.Call(tool, strings.ReplaceAll(arguments, "#", fmt.Sprint(i)))
				assert.False(t, results[i].IsError, results[i].Text)
			})
		}
		group.Wait()
		return results
	}
	for i, run := range together("mthds_run", `{"method_dir":"chain","inputs":{"topic":"#"},"wait_seconds":120}`) {
		assert.Equal(t, fmt.Sprint("Polish Draft ", i), run.Get("main_stuff.text").Str, run.Text)
	}
	for _, verdict := range together("mthds_validate", `{"method_dir":"chain","graph_page":true}`) {
		assert.True(t, verdict.Get("graph_page.written").Bool(), verdict.Raw)
	}
	assert.Contains(t, textAt(t, user, "chain/method-graph.html"), "</html>")
	together("mthds_save_method", `{"method_dir":"chain","name":"Chain"}`)
	together("mthds_codegen", `{"method_dir":"people","target":"ts-zod","output_dir":"gen"}`)

	assert.Len(t, sessions[0].OK("mthds_list_runs", `{}`).Get("runs").Array(), agents)
	assert.Len(t, sessions[0].OK("mthds_list_methods", `{}`).Get("methods").Array(), 1, "one folder is one method")
	assert.Zero(t, user.Run("codegen", "people", "--target", "ts-zod", "--output-dir", "gen", "--check").ExitCode)
}

// Each agent works on a method of its own and on one that all share, while a person prunes.
func TestEightAgentsWithMixedToolsLoseNothing(t *testing.T) {
	const agents, rounds = 8, 3
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.Contains(request.Prompt(), "for ever") {
			<-ctx.Done()
		}
		return testkit.Echo(ctx, request)
	})
	user := newAuthor(t).UseModel(model.URL).Write(map[string]string{
		"chain/tests/cases.toml": "[[case]]\nname = 'a'\ninputs = { topic = 'tea' }\nexpect = 'Polish Draft tea'\n",
		"documents/main.mthds":   passOnMethod, "a.pdf": smallPDF,
	})
	shared := user.Connect().OK("mthds_save_method", `{"method_dir":"chain","name":"Chain"}`).Get("method_id").Str
	var working, pruning sync.WaitGroup
	var done atomic.Bool
	pruning.Go(func() {
		for !done.Load() {
			pruned := user.Run("runs", "--prune", "--older-than", "0")
			assert.Zero(t, pruned.ExitCode, pruned.Stderr)
		}
	})
	for agent := range agents {
		session, own := user.Connect(), fmt.Sprint("own", agent)
		// expect allows for one fault: that the prune has taken a run that had ended.
		expect := func(path, want, tool, arguments string, values ...any) testkit.ToolResult {
			result := session.Call("mthds_"+tool, arguments, values...)
			if !strings.Contains(result.Text, "may have been pruned") {
				assert.Equal(t, want, result.Get(path).String(), result.Text)
			}
			return result
		}
		working.Go(func() {
			for round := range rounds {
				word := fmt.Sprint("Hi", agent, "x", round)
				user.Write(map[string]string{own + "/main.mthds": greeting(word)})
				id := expect("status", "ok", "save_method", `{"method_dir":%q,"name":%[1]q}`, own).Get("method_id").Str
				expect("main_stuff.text", word+" Ada", "run", `{"method_id":"%s@draft","inputs":{"who":"Ada"},"wait_seconds":200}`, id)
				expect("status", "ok", "get_method", `{"method_id":"%s@draft","output_dir":"copy%s"}`, id, own)
				assert.Equal(t, greeting(word), textAt(t, user, "copy"+own+"/main.mthds"))
				expect("status", "ok", "get_method", `{"method_id":"%s@draft","output_dir":"chain"}`, shared)
				expect("status", "ok", "fix", `{"method_dir":"chain"}`)
				expect("passed", "1", "test", `{"method_dir":"chain"}`)
				expect("status", "ok", "save_method", `{"method_dir":"chain","name":"Chain"}`)
				expect("run_status", "COMPLETED", "run", `{"method_dir":"documents","inputs":{"document":"a.pdf"},"wait_seconds":200}`)
				endless := expect("run_status", "RUNNING", "run", `{"method_dir":"chain","inputs":{"topic":"for ever"}}`)
				expect("run_status", "CANCELLED", "cancel_run", `{"run_id":%s}`, endless.Get("run_id").Raw)
			}
		})
	}
	working.Wait()
	done.Store(true)
	pruning.Wait()
	assert.Len(t, user.Connect().OK("mthds_list_methods", `{}`).Get("methods").Array(), agents+1)
	assert.NotContains(t, user.Run("doctor").Stdout, "damaged")
}
