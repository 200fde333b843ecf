//go:build peers

package fix_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestPeerReferenceAcceptsRepairedMethods(t *testing.T) {
	server := testkit.Reference(t, testkit.ReferenceOptions{})
	confirmed := 0
	for _, c := range aged(t) {
		tree := repaired(t, readTree(t, c.Dir)).Tree
		if len(load(tree).Errors) > 0 {
			continue
		}
		files := map[string]string{}
		for _, file := range tree.Files() {
			files[file.Path] = string(file.Data)
		}
		body, err := json.Marshal(map[string]any{"files": files})
		require.NoError(t, err)
		response, err := http.Post(server.URL+"/v1/validate", "application/json", bytes.NewReader(body))
		require.NoError(t, err)
		var verdict spec.Verdict
		require.NoError(t, json.NewDecoder(response.Body).Decode(&verdict))
		require.NoError(t, response.Body.Close())
		if assert.True(t, verdict.IsValid, "%s: %s %v", c.Name, response.Status, verdict.Errors) {
			confirmed++
		}
	}
	assert.GreaterOrEqual(t, confirmed, 14)
}
