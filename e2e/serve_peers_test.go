//go:build peers && unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerServeOnPostgres(t *testing.T) {
	postgres := testkit.StartPostgres(t)
	testServe(t, func(t testing.TB) *testkit.User { return testkit.NewUser(t).Setenv(postgres.NewDatabase()) })
}

// The server is on PostgreSQL, which is the stricter about what it stores. It can fetch nothing, whatever address is made up.
func TestPeerSchemathesisFindsNoServerError(t *testing.T) {
	operator := testkit.NewUser(t).UseModel(newGate(t, "nothing").URL).Copy("chat", testkit.Root(t, "examples", "support-agents")).
		Setenv(testkit.StartPostgres(t).NewDatabase(), "HTTP_PROXY=http://127.0.0.1:9", "GIT_ALLOW_PROTOCOL=file")
	s := newTeam(t, operator, "chat")
	_, document := s.send(s.key, "GET /openapi.json", "")
	fuzzer := testkit.NewUser(t).Write(map[string]string{"openapi.json": document.Raw})
	cmd := exec.Command(filepath.Join(testkit.Pip(t, "schemathesis>=4,<5"), "schemathesis"), "run", "openapi.json", "--url", s.URL,
		"--header", "Authorization: Bearer "+s.key, "--seed", "1", "--max-examples", "10", "--phases", "examples,coverage,fuzzing", "--max-redirects", "0",
		"--checks", "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
		"--exclude-path-regex", "pipelex-api-keys/.id.", // it would end its own key
		"--request-timeout", "120", "--suppress-health-check", "all", "--no-color")
	cmd.Dir, cmd.Env = fuzzer.Workspace, fuzzer.Env
	testkit.Run(t, cmd)

	statuses := gjson.Get(s.Log(), `..#(msg=="request")#.status`).Array()
	require.Greater(t, len(statuses), 500)
	for _, status := range statuses {
		require.Less(t, status.Int(), int64(500))
	}
	t.Logf("%d requests", len(statuses))
}

func TestPeerComposeFileIsValid(t *testing.T) {
	cmd := exec.Command(filepath.Join(testkit.Conda(t, "docker-compose"), "docker-compose"), "--file", testkit.Root(t, "compose.yaml"), "config", "--format", "json")
	cmd.Env = testkit.NewUser(t).Setenv("POSTGRES_PASSWORD=example").Env
	services := gjson.Get(testkit.Run(t, cmd), "services")
	assert.Equal(t, "127.0.0.1", services.Get("serve.ports.0.host_ip").Str)
	assert.Equal(t, services.Get("serve.environment.PIPELAIN_DATABASE_URL").Str, services.Get("worker.environment.PIPELAIN_DATABASE_URL").Str)
	assert.FileExists(t, filepath.Join(services.Get("worker.build.context").Str, "Dockerfile"))
}
