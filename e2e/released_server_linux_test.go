package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

const serverIndex = "serve/index.db"

// serverArchive is named for the number of migrations that an operator's database has had.
func serverArchive(t *testing.T, operator *testkit.User) string {
	t.Helper()
	return fmt.Sprintf("testdata/servers/v%d.zip", versionIn(t, operator, serverIndex, `SELECT count(*) FROM migrations`))
}

func TestEveryKeptServerOpensWholeAndItsRunsFinish(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/servers/*.zip")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			model := testkit.ScriptedModel(t, testkit.Echo)
			operator := testkit.NewUser(t).UseModel(model.URL)
			kept := unpackStore(t, operator, path)
			execSQL(t, filepath.Join(homeOf(operator), serverIndex), `UPDATE run_orders SET document = replace(document, $1, $2)`, kept.Model, model.URL)
			require.Zero(t, operator.Run("serve", "keys", "revoke", "ada").ExitCode)
			s := newTeam(t, operator)

			assert.JSONEq(t, `{"text":"3 2 1 ended"}`, s.output(kept.Completed))
			_, want := teamsOf("held", 3)
			assert.JSONEq(t, want, s.output(kept.Interrupted))
			assert.Len(t, model.Requests(), 3*2, "the steps that had ended are not paid for again")

			question := s.finish(kept.Waiting).Question
			require.NotNil(t, question)
			_, err := s.Answer(t.Context(), kept.Waiting, question.ID, "yes")
			require.NoError(t, err)
			assert.Equal(t, spec.Completed, s.finish(kept.Waiting).Status)

			assert.Contains(t, s.output(s.begin(contract.Greeting(spec.Method{ID: kept.Method + "@1"}))), "Hello")
			assert.Equal(t, smallPDF, s.download(s.ok("POST /v1/resolve-storage-url", `{"uri":%q}`, kept.File)))
			assert.Contains(t, archives, serverArchive(t, operator), "keep a store of the new format: go test ./e2e -run WriteStore -write-store")
		})
	}
}

func TestWriteStoreOfAServer(t *testing.T) {
	if !*writeStore {
		t.Skip("needs -write-store")
	}
	model := newGate(t, "2 1 held")
	s := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	method, err := s.CreateMethod(t.Context(), "Greeter", contract.Greeter("Hello"))
	require.NoError(t, err)
	_, err = s.Publish(t.Context(), method.ID, method.UpdatedAt)
	require.NoError(t, err)
	batch, _ := teamsOf("held", 3)
	kept := keptStore{
		Model: model.URL, Method: method.ID, File: s.upload("a.pdf", smallPDF).URI,
		Completed: s.finish(s.begin(relayOf("ended"))).ID, Waiting: s.finish(s.begin(approvalOf())).ID, Interrupted: s.begin(batch),
	}
	for range 3 {
		nextOf(t, model.held)
	}
	s.Kill()
	packStore(t, s.operator, serverIndex, serverArchive(t, s.operator), kept)
}
