//go:build peers

package apiclient

import (
	"crypto/rand"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

func TestPeerReferenceServer(t *testing.T) {
	server := testkit.Reference(t, testkit.ReferenceOptions{APIKey: "test-key"})
	client := connect(t, Config{BaseURL: server.URL, Key: "test-key"})
	contract.Run(t, client, contract.Runs, contract.Files, contract.Catalog)

	t.Run("execute by blob", func(t *testing.T) {
		word := rand.Text() // the server keeps its blobs from one start to the next
		results, err := client.Execute(t.Context(), contract.Greeting(spec.Method{Tree: contract.Bulky(word)}))
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"text":"%s Ada"}`, word), string(results.MainStuff))
		assert.Contains(t, results.Contracts, "demo.greet")
	})
	t.Run("codegen", func(t *testing.T) {
		code, err := client.Codegen(t.Context(), greeting().Method, "python-pydantic")
		require.NoError(t, err)
		require.Len(t, code.Artifacts, 1)
		assert.Equal(t, "models.py", code.Artifacts[0].Path)
		assert.Contains(t, code.Lock, code.Fingerprint)
	})
	t.Run("keys", func(t *testing.T) {
		for key, code := range map[string]spec.Code{"": spec.AuthMissingCredential, "hunter2": spec.AuthInvalidCredential} {
			_, err := connect(t, Config{BaseURL: server.URL, Key: key}).Models(t.Context(), "")
			refused(t, err, code)
		}
	})
	t.Run("routes that it lacks", func(t *testing.T) {
		executesOnly, err := client.ExecutesOnly(t.Context())
		require.NoError(t, err)
		assert.True(t, executesOnly)
		_, err = client.Start(t.Context(), greeting())
		refused(t, err, spec.RuntimeUnsupported)
		_, err = client.Status(t.Context(), "run_1", 0)
		refused(t, err, spec.RuntimeUnsupported)
		_, err = client.Upload(t.Context(), spec.Upload{Filename: "a.txt"})
		refused(t, err, spec.RuntimeUnsupported)
		_, err = client.ListMethods(t.Context(), spec.MethodQuery{})
		refused(t, err, spec.RequestNotFound)
	})
}
