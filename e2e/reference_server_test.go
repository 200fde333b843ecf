//go:build peers

package e2e

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func TestPeerToolsOnTheReferenceServer(t *testing.T) {
	model := testkit.StandInModel(t, 0)
	reference := testkit.Reference(t, testkit.ReferenceOptions{APIKey: "test-key", Model: model})
	user := testkit.NewUser(t).Setenv("PIPELEX_BASE_URL="+reference.URL, "PIPELEX_API_KEY=test-key")
	word := rand.Text()
	for dir, tree := range map[string]*spec.Tree{"misspelt": contract.Misspelt(), "bulky": contract.Bulky(word)} {
		for _, file := range tree.Files() {
			user.Write(map[string]string{dir + "/" + file.Path: string(file.Data)})
		}
	}
	session := user.Connect()

	verdict := session.OK("mthds_validate", `{"method_dir":"misspelt"}`)
	assert.Equal(t, "hosted", verdict.Get("runner").Str)
	assert.EqualValues(t, 9, verdict.Get("errors.0.location.line").Int(), verdict.Raw)
	assert.Contains(t, session.OK("mthds_models", `{"category":"llm"}`).Get("deck.0.presets").Raw, "$writing-factual")

	byBlob := session.OK("mthds_run", `{"method_dir":"bulky","inputs":{"who":"Ada"},"wait_seconds":100}`)
	assert.Equal(t, word+" Ada", byBlob.Get("main_stuff.text").Str, byBlob.Text)
	refused := session.Call("mthds_run", `{"method_dir":"bulky","inputs":{"who":"Ada"},"dry_run":true}`)
	assert.Equal(t, string(spec.RuntimeUnsupported), refused.Get("problem.code").Str)

	var runs []string
	for _, name := range []string{"operator_compose_delivery_docket", "controller_condition_parcel_routing", "controller_sequence_menu_card"} {
		user.Copy(name, filepath.Join(testkit.ReferenceCorpus(t), name))
		assert.True(t, session.OK("mthds_validate", `{"method_dir":%q}`, name).Get("is_runnable").Bool(), name)
		inputs := session.OK("mthds_inputs_template", `{"method_dir":%q}`, name).Get("inputs").Raw
		if given, err := os.ReadFile(filepath.Join(user.Workspace, name, "inputs.json")); err == nil {
			inputs = strings.TrimSpace(string(given))
		}
		runs = append(runs, session.OK("mthds_run", `{"method_dir":%q,"inputs":%s}`, name, inputs).Get("run_id").Str)
	}
	require.NoError(t, session.Close())

	later := user.Connect()
	for _, id := range runs {
		status := later.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":100}`, id)
		require.Equal(t, "COMPLETED", status.Get("run_status").Str, status.Text)
		results := later.OK("mthds_run_results", `{"run_id":%q}`, id)
		assert.Equal(t, "hosted", results.Get("runner").Str)
		assert.NotEmpty(t, results.Get("main_stuff").Map())
	}
	assert.Len(t, later.OK("mthds_list_runs", `{}`).Get("runs").Array(), len(runs)+1)
}
