package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheFlowchartIsRewrittenOnlyWhenItChanges(t *testing.T) {
	user := newAuthor(t)
	session := user.Connect()
	validate := func() os.FileInfo {
		result := session.OK("mthds_validate", `{"method_dir":"chain"}`)
		require.JSONEq(t, `{"path":"chain/method-graph.html","written":true}`, result.Get("graph_page").Raw)
		info, err := os.Stat(filepath.Join(user.Workspace, "chain", "method-graph.html"))
		require.NoError(t, err)
		return info
	}
	first := validate()
	assert.True(t, os.SameFile(first, validate()))
	user.Write(map[string]string{"chain/main.mthds": strings.Replace(chainMethod, "Polish $poem", "Polish $verse", 1)})
	assert.False(t, os.SameFile(first, validate()))
}

func TestAPersonsPageIsLeftAlone(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"chain/method-graph.html": "<p>mine"})
	result := user.Connect().OK("mthds_validate", `{"method_dir":"chain"}`)
	assert.True(t, result.Get("is_valid").Bool())
	assert.Equal(t, "client.target_exists", result.Get("graph_page.error.code").Str)
	page, err := os.ReadFile(filepath.Join(user.Workspace, "chain", "method-graph.html"))
	require.NoError(t, err)
	assert.Equal(t, "<p>mine", string(page))
}

func TestValidatePrintsMermaid(t *testing.T) {
	assert.Equal(t, `flowchart TD
  in0(["topic: Text"]) --> n0
  subgraph n0["main (Sequence)"]
    direction TB
    n1["draft (LLM)"]
    n1 -->|"poem: Text"| n2
    n2["polish (LLM)"]
    n2 --> result2(["final: Text"])
  end
  n0 --> out(["Text"])
`, newAuthor(t).Run("validate", "--mermaid", "chain").Stdout)
}
