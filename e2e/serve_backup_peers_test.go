//go:build peers && unix

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// follow runs, in a folder, the commands that the manual has under a heading.
func follow(t *testing.T, operator *testkit.User, folder, heading string) {
	testkit.Apt(t, "sqlite3", "sqlite3")
	manual, err := os.ReadFile(testkit.Root(t, "docs", "serve.md"))
	require.NoError(t, err)
	commands := regexp.MustCompile("(?m)^# " + heading + "\n((?:.*[^`\n]\n)+)").FindSubmatch(manual)
	require.NotNil(t, commands, heading)
	cmd := exec.Command("sh", "-ec", string(commands[1]))
	cmd.Dir, cmd.Env = folder, operator.Env
	testkit.Run(t, cmd)
}

// The backup goes to another machine, which has another home folder.
func TestPeerABackupOfServeIsRestored(t *testing.T) {
	postgres := testkit.StartPostgres(t)
	for database, variables := range map[string]func() []string{
		"SQLite":     func() []string { return nil },
		"PostgreSQL": func() []string { return []string{postgres.NewDatabase()} },
	} {
		t.Run(database, func(t *testing.T) {
			model, folder := newGate(t, "2 1 held"), t.TempDir()
			s := newTeam(t, testkit.NewUser(t).Setenv(variables()...).UseModel(model.URL), "--lease", "1s")
			reader, revoked := s.operator.ServerKey("reader", "--read-only"), s.operator.ServerKey("former")
			require.Zero(t, s.operator.Run("serve", "keys", "revoke", "former").ExitCode)
			method := s.ok("POST /v1/methods", `{"name":"Race",%s}`, filesOf(relayRace))
			id := method.Get("method_id").Str
			s.ok("POST /v1/methods/"+id+"/publish", `{"expected_draft_updated_at":%s}`, method.Get("updated_at").Raw)
			s.ok("POST /v1/methods/"+id+"/examples", `{"name":"One","inputs":{"baton":"e"}}`)
			content := strings.Repeat("more than one chunk\n", 100_000)
			file := s.upload("long.txt", content)
			ended := s.begin(relayOf("ended"))
			s.output(ended)
			req, want := teamsOf("held", 3)
			unfinished := s.begin(req)
			for range 3 {
				nextOf(t, model.held)
			}
			listings := map[string]string{}
			for _, route := range []string{"methods", "methods/" + id + "/versions", "methods/" + id + "/examples", "files", "runs", "runs/" + ended + "/results"} {
				listings[route] = s.ok("GET /v1/"+route, "").Raw
			}

			follow(t, s.operator, folder, database+": back up, while running")
			s.upload("late.txt", "after the backup")
			s.Kill()

			check := func(t *testing.T, operator *testkit.User) {
				follow(t, operator, folder, database+": restore, with all stopped")
				restored := &team{t: t, operator: operator, key: s.key, Daemon: operator.Serve("--lease", "1s")}
				restored.Client = restored.clientWith(s.key)
				for route, listing := range listings {
					assert.JSONEq(t, listing, restored.ok("GET /v1/"+route, "").Raw, route)
				}
				assert.Len(t, restored.download(restored.ok("POST /v1/resolve-storage-url", `{"uri":%q}`, file.URI)), len(content))
				for key, want := range map[string]int{reader: 403, revoked: 401} {
					status, _ := restored.send(key, "POST /v1/start", "{}")
					assert.Equal(t, want, status)
				}
				for range 3 {
					nextOf(t, model.held)
				}
				s = restored
			}
			check(t, testkit.NewUser(t).Setenv(variables()...).UseModel(model.URL))
			// Again over what a killed server has left.
			s.upload("later.txt", "after the restore")
			s.Kill()
			check(t, s.operator)

			model.open()
			assert.JSONEq(t, want, s.output(unfinished))
			assert.Len(t, model.Requests(), 3+9+2*3, "each restore repeats only the calls that were in flight")
			assert.Contains(t, s.ok("POST /v1/execute", `{"method_id":%q,"inputs":{"baton":"new"}}`, id).Raw, "3 2 1 new")
		})
	}
}

func TestPeerAFolderPipelineThatIsRestoredWithoutItsFilesFails(t *testing.T) {
	model, folder := newGate(t, ""), t.TempDir()
	s := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	runID := s.begin(spec.StartRequest{Method: spec.Method{Tree: spec.NewTree(
		spec.NewFile("pipeline.yaml", []byte("name: one\nsteps:\n  - id: a\n    terminal: true\n")), spec.NewFile("a/SKILL.md", []byte("Say hello.")),
	)}})
	nextOf(t, model.held)
	follow(t, s.operator, folder, "SQLite: back up, while running")
	s.Kill()

	s.operator = testkit.NewUser(t).UseModel(model.URL)
	follow(t, s.operator, folder, "SQLite: restore, with all stopped")
	s.restart("--lease", "1s")
	require.ErrorIs(t, s.finish(runID).Error, spec.RunLost)
}
