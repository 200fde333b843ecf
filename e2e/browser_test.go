//go:build peers

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerPagesInABrowser(t *testing.T) {
	const markup = `</script><script>alert(1)</script><img src=http://127.0.0.1:9/x><b>bold</b>`
	bin, chromium := testkit.Npm(t, "playwright-core@1"), testkit.Chromium(t)
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL).
		Write(map[string]string{"chain/main.mthds": strings.Replace(chainMethod, "Polish $poem", "Polish $poem "+markup, 1)})
	session := user.Connect()
	flowchart := session.OK("mthds_validate", `{"method_dir":"chain"}`).Get("graph_page.path").Str
	id := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"rain"},"wait_seconds":120}`).Get("run_id").Str
	require.Zero(t, user.Run("log", id, "--html").ExitCode)

	for page, shown := range map[string][]string{
		flowchart:                     {"main.mthds:18", "Polish $poem " + markup},
		"runs/" + id + "/report.html": {"succeeded", "15 tokens", "Polish Draft rain " + markup},
	} {
		seen := gjson.Parse(testkit.Run(t, exec.Command(filepath.Join(bin, "node"), "testdata/browser/visit.js",
			filepath.Join(bin, "..", "playwright-core"), chromium, filepath.Join(user.Workspace, page), "polish")))
		assert.Equal(t, "[]", seen.Get("errors").Raw, page)
		assert.Equal(t, "[]", seen.Get("requests").Raw, page)
		for _, text := range shown {
			assert.Contains(t, seen.Get("panel").Str, text, page)
		}
		assert.Equal(t, "polish", seen.Get("focusedAfterEscape").Str, page)
		assert.NotEqual(t, seen.Get("backgrounds.0").Str, seen.Get("backgrounds.1").Str, page)
	}
}
