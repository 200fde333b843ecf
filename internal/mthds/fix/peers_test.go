//go:build peers

package fix_test

import (
	"encoding/json"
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
		status, answer := server.Post(t, "/v1/validate", map[string]any{"files": testkit.Texts(tree.Files())})
		var verdict spec.Verdict
		require.NoError(t, json.Unmarshal(answer, &verdict))
		if assert.True(t, verdict.IsValid, "%s: %d %v", c.Name, status, verdict.Errors) {
			confirmed++
		}
	}
	assert.GreaterOrEqual(t, confirmed, 14)
}
