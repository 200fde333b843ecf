package e2e

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

var writeStore = flag.Bool("write-store", false, "write a store of today's format into testdata/stores")

const passOnMethod = `domain = "demo"
main_pipe = "pass_on"

[concept.Filed]
description = "A filed document"
structure = { document = { type = "concept", concept_ref = "native.Document", description = "The document" } }

[pipe.pass_on]
type = "PipeCompose"
description = "File a document"
inputs = { document = "Document" }
output = "Filed"
construct = { document = { from = "document" } }
`

// largeTopic makes texts that a run keeps beside its database.
var largeTopic = strings.Repeat("tea ", 70_000) + "time"

// A keptStore says what one of testdata/stores holds. It is the archive's comment.
type keptStore struct {
	Model, Method, File                                        string
	Completed, Failed, Interrupted, Waiting, WithUpload, Large string
}

func homeOf(user *testkit.User) string { return filepath.Join(user.Home, ".pipelain") }

// execSQL changes a database of a store that nothing is using.
func execSQL(t *testing.T, path, query string, args ...any) {
	t.Helper()
	db, err := store.OpenSQLite(path)
	require.NoError(t, err)
	_, err = db.Exec(query, args...)
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

// formatOf returns the version of a user's store.
func formatOf(t *testing.T, user *testkit.User) int {
	t.Helper()
	return versionIn(t, user, "index.db", `PRAGMA user_version`)
}

func versionIn(t *testing.T, user *testkit.User, index, query string) int {
	t.Helper()
	db, err := store.OpenSQLite(filepath.Join(homeOf(user), index))
	require.NoError(t, err)
	defer db.Close()
	version, err := store.Column[int](db.QueryRow(query))
	require.NoError(t, err)
	return version
}

func storeArchive(version int) string { return fmt.Sprintf("testdata/stores/v%d.zip", version) }

// unpackStore gives a user a copy of a kept store.
func unpackStore(t *testing.T, user *testkit.User, path string) (kept keptStore) {
	t.Helper()
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	require.NoError(t, os.CopyFS(homeOf(user), archive))
	require.NoError(t, json.Unmarshal([]byte(archive.Comment), &kept))
	return kept
}

func TestEveryKeptStoreOpensWholeAndItsRunsFinish(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/stores/*.zip")
	require.NoError(t, err)
	for _, path := range archives {
		t.Run(filepath.Base(path), func(t *testing.T) {
			model := testkit.ScriptedModel(t, testkit.Echo)
			user := testkit.NewUser(t).UseModel(model.URL)
			kept := unpackStore(t, user, path)
			// A run goes on at the address that it began with, and only within an hour of its last step.
			execSQL(t, filepath.Join(homeOf(user), "index.db"), `UPDATE run_orders SET document = replace(document, $1, $2)`, kept.Model, model.URL)
			execSQL(t, filepath.Join(homeOf(user), "runs", kept.Interrupted, "run.db"),
				`UPDATE run_calls SET ended_at = $1 WHERE ended_at != ''`, store.Timestamp(time.Now()))

			session := user.Connect()
			assert.Len(t, session.OK("mthds_list_runs", `{}`).Get("runs").Array(), 6)
			status := func(id string) testkit.ToolResult {
				return session.Call("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
			}
			assert.Equal(t, "Polish Draft tea", status(kept.Completed).Get("main_stuff.text").Str)
			assert.Contains(t, user.Run("log", kept.Completed).Stdout, "Draft tea")
			assert.Contains(t, status(kept.Failed).Text, "no such thing")
			assert.Equal(t, "Polish Draft "+largeTopic, strings.TrimSpace(user.Run("runs", kept.Large).Stdout))
			assert.Empty(t, model.Requests())

			resumed := status(kept.Interrupted)
			assert.Equal(t, "Polish Draft snow", resumed.Get("main_stuff.text").Str, resumed.Text)
			assert.Len(t, model.Requests(), 1, "the step that had ended is not paid for again")

			question := status(kept.Waiting).Get("question.question_id").Str
			answered := session.OK("mthds_answer_run", `{"run_id":%q,"question_id":%q,"answer":"yes","wait_seconds":120}`, kept.Waiting, question)
			assert.Equal(t, `["ask","act"]`, answered.Get("main_stuff.steps").Raw, answered.Text)

			for version, word := range map[string]string{"1": "Hello", "draft": "Hi"} {
				assert.Equal(t, word+" Ada\n", user.Run("run", kept.Method+"@"+version, "-i", "who=Ada").Stdout)
			}
			saved := user.Run("runs", "download", kept.WithUpload, "saved")
			assert.Contains(t, slices.Collect(maps.Values(visibleFiles(t, user, "saved"))), smallPDF, saved)

			assert.Contains(t, archives, storeArchive(formatOf(t, user)), "keep a store of the new format: go test ./e2e -run WriteStore -write-store")
		})
	}
	require.NotEmpty(t, archives)
}

func TestAStoreFromANewerReleaseIsLeftByteForByte(t *testing.T) {
	user := newAuthor(t)
	kept := unpackStore(t, user, storeArchive(5))
	execSQL(t, filepath.Join(homeOf(user), "index.db"), `PRAGMA user_version = 999`)
	const home = "../home/.pipelain"
	before := visibleFiles(t, user, home)
	for _, args := range [][]string{
		{"runs"}, {"runs", kept.Interrupted}, {"runs", "cancel", kept.Waiting}, {"runs", "--prune", "--older-than", "0"}, {"log", kept.Completed},
		{"methods"}, {"save", "greet", "--name", "Greeter"}, {"run", "greet", "-i", "who=Ada"},
	} {
		output := user.Run(args...)
		assert.Equal(t, 1, output.ExitCode, args)
		assert.Contains(t, output.Stderr, "Upgrade pipelain-mcp", args)
		after := visibleFiles(t, user, home)
		maps.DeleteFunc(after, func(name, content string) bool { return filepath.Dir(name) == "folders" && content == "" }) // a save's lock on its folder
		assert.True(t, maps.Equal(before, after), "%v changed the store", args)
	}
}

// TestWriteStore keeps a store of today's format. Those of released formats are never written again.
func TestWriteStore(t *testing.T) {
	if !*writeStore {
		t.Skip("needs -write-store")
	}
	held := make(chan struct{})
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		switch request.Prompt() {
		case "Polish Draft nothing":
			return testkit.ModelReply{Status: 400, Text: "no such thing"}
		case "Polish Draft snow":
			close(held)
			<-ctx.Done()
		}
		return testkit.Echo(ctx, request)
	})
	user := newAuthor(t).UseModel(model.URL).Write(map[string]string{
		"a.pdf":                 smallPDF,
		"documents/main.mthds":  passOnMethod,
		"approve/pipeline.yaml": "steps:\n  - id: ask\n    human_input: {prompt: 'Approve?'}\n  - id: act\n",
		"approve/ask/SKILL.md":  "Propose.",
		"approve/act/SKILL.md":  "Act.",
	})
	session := user.Connect()
	// Saved methods are run, since a run of a folder records where that folder is.
	save := func(dir string) testkit.ToolResult {
		return session.OK("mthds_save_method", `{"method_dir":%q,"name":%[1]q}`, dir)
	}
	chain := save("chain").Get("method_id").Str
	run := func(method, inputs string, wait int) string {
		return session.Call("mthds_run", `{"method_id":"%s@draft","inputs":%s,"wait_seconds":%d}`, method, inputs, wait).Get("run_id").Str
	}
	greet := save("greet")
	kept := keptStore{
		Model: model.URL, Method: greet.Get("method_id").Str,
		Completed:   run(chain, `{"topic":"tea"}`, 120),
		Failed:      run(chain, `{"topic":"nothing"}`, 120),
		Waiting:     run(save("approve").Get("method_id").Str, `{}`, 120),
		WithUpload:  run(save("documents").Get("method_id").Str, `{"document":"a.pdf"}`, 120),
		Large:       run(chain, fmt.Sprintf(`{"topic":%q}`, largeTopic), 120),
		Interrupted: run(chain, `{"topic":"snow"}`, 0),
	}
	session.OK("mthds_publish_method", `{"method_id":%q,"expected_draft_updated_at":%q}`, kept.Method, greet.Get("updated_at").Str)
	user.Write(map[string]string{"greet/main.mthds": greeting("Hi")})
	save("greet")
	<-held
	for _, pid := range childrenOf(t, session) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // a spare one may have ended
	}
	require.NoError(t, session.Close())

	require.NoError(t, os.RemoveAll(filepath.Join(homeOf(user), "folders"))) // what each saved folder, by its path, last synced
	require.NoError(t, os.Remove(filepath.Join(homeOf(user), "reserve")))
	packStore(t, user, "index.db", storeArchive(formatOf(t, user)), kept)
}

// packStore writes a user's store, whose index is at that place in it, to an archive.
func packStore(t *testing.T, user *testkit.User, index, path string, kept keptStore) {
	t.Helper()
	// An order names the models.toml that it was planned with, for its messages.
	index = filepath.Join(homeOf(user), index)
	execSQL(t, index, `UPDATE run_orders SET document = replace(document, $1, '~')`, user.Home)
	execSQL(t, index, `VACUUM`)
	ownPath := regexp.MustCompile(`.{0,40}` + regexp.QuoteMeta(filepath.Dir(user.Home)) + `.{0,40}`)
	for name, content := range visibleFiles(t, user, "../home/.pipelain") {
		require.Empty(t, ownPath.FindAllString(content, 3), "%s holds a path of this machine", name)
	}
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	comment, err := json.Marshal(kept)
	require.NoError(t, errors.Join(err, archive.SetComment(string(comment)), archive.AddFS(os.DirFS(homeOf(user))), archive.Close()))
	testkit.WriteFiles(t, ".", map[string]string{path: packed.String()})
}
