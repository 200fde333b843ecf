package e2e

import (
	"fmt"
	"strings"
	"sync"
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
