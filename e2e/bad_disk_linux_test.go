package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// mountSmallDisk puts a disk of 8 MiB at dir. Its fill function leaves only free bytes on it, until undo is called.
func mountSmallDisk(t *testing.T, dir string) (fill func(free int64) (undo func())) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o700))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		t.Skip("this user cannot mount a disk:", err)
	}
	t.Cleanup(func() { assert.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return func(free int64) func() {
		filler := filepath.Join(dir, ".filler")
		require.ErrorIs(t, os.WriteFile(filler, make([]byte, 9<<20), 0o600), syscall.ENOSPC)
		info, err := os.Stat(filler)
		require.NoError(t, err)
		require.NoError(t, os.Truncate(filler, info.Size()-free))
		return func() { require.NoError(t, os.Remove(filler)) }
	}
}

func succeeds(t *testing.T, user *testkit.User, args ...string) string {
	t.Helper()
	output := user.Run(args...)
	require.Zero(t, output.ExitCode, "%v: %s", args, output.Stderr)
	return strings.TrimSpace(output.Stdout)
}

func isRefused(t *testing.T, user *testkit.User, cause string, args ...string) {
	t.Helper()
	output := user.Run(args...)
	assert.Equal(t, 1, output.ExitCode, args)
	assert.Regexp(t, cause, output.Stdout+output.Stderr, args)
	assert.Contains(t, output.Stderr, "\nNext: ", args)
}

// finishedRun runs the greeting, and returns the run's id.
func finishedRun(t *testing.T, user *testkit.User) string {
	t.Helper()
	id := succeeds(t, user, "run", "greet", "-i", "who=Ada", "--detach")
	succeeds(t, user, "runs", id, "--wait")
	return id
}

func TestAFullOrReadOnlyHomeLosesNothing(t *testing.T) {
	user := newAuthor(t)
	fill := mountSmallDisk(t, user.Home)
	id := finishedRun(t, user)
	methodID := gjson.Get(succeeds(t, user, "save", "greet", "--json"), "method_id").Str
	user.Write(map[string]string{"greet/main.mthds": greeting("Hi")})
	refusedFor := func(cause string) {
		isRefused(t, user, cause, "run", "greet", "-i", "who=Bo")
		isRefused(t, user, cause, "save", "greet")
		succeeds(t, user, "validate", "greet")
		assert.Contains(t, succeeds(t, user, "runs"), id)
		assert.Equal(t, "Hello Ada", succeeds(t, user, "runs", id))
		assert.Contains(t, succeeds(t, user, "log", id), "Hello Ada")
		assert.Contains(t, succeeds(t, user, "methods"), "greet")
		assert.Contains(t, succeeds(t, user, "get", methodID+"@draft"), "Hello")
		succeeds(t, user, "runs", "download", id)
	}
	undo := fill(0)
	refusedFor("is full|no space left")
	undo()
	require.NoError(t, syscall.Mount("", user.Home, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
	refusedFor("be written")
	require.NoError(t, syscall.Mount("", user.Home, "", syscall.MS_REMOUNT, ""))

	assert.Equal(t, "Hello Ada", succeeds(t, user, "runs", id))
	succeeds(t, user, "save", "greet")
	for range 5 {
		finishedRun(t, user)
	}
	fill(0)
	assert.Contains(t, succeeds(t, user, "runs", "--prune", "--older-than", "0"), "Removed 6 runs", "the advice for a full disk works on one")
	assert.Contains(t, succeeds(t, user, "methods"), "greet")
}

func TestPruneWorksOnAFullDiskWhateverHoldsTheRoom(t *testing.T) {
	user := newAuthor(t).Write(map[string]string{"documents/main.mthds": passOnMethod})
	fill := mountSmallDisk(t, user.Home)
	session := user.Connect() // keeps the index's log from being folded in
	upload := func(name string) string {
		user.Write(map[string]string{name: smallPDF + "\n%" + strings.Repeat(name, 300_000)})
		return session.OK("mthds_run", `{"method_dir":"documents","inputs":{"document":%q},"wait_seconds":120}`, name).Get("run_id").Str
	}
	id := upload("a.pdf")
	execSQL(t, filepath.Join(homeOf(user), "index.db"), `WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 40)
		INSERT INTO runs (id, created, status, method_id, run) SELECT id || n, created - n, status, method_id, run FROM copies, runs`)
	for n := range 40 {
		testkit.WriteFiles(t, homeOf(user), map[string]string{fmt.Sprintf("runs/%s%d/run.db", id, n+1): "data"})
	}
	for _, removed := range []string{"Removed 41 runs and 1 file", "Removed 1 run"} {
		undo := fill(0)
		assert.Contains(t, succeeds(t, user, "runs", "--prune", "--older-than", "0"), removed)
		assert.NoDirExists(t, filepath.Join(homeOf(user), "runs", id))
		assert.Empty(t, session.OK("mthds_list_runs", `{}`).Get("runs").Array())
		assert.Less(t, sizeOfFolder(t, homeOf(user)), int64(3600<<10), "only the reserve and an empty index are left")
		undo()
		id = finishedRun(t, user)
	}
	require.NoError(t, os.Remove(filepath.Join(homeOf(user), "reserve")))
	require.NoError(t, session.Close())
	fill(0)
	isRefused(t, user, "is full", "runs", "--prune", "--older-than", "0")
	assert.Equal(t, "Hello Ada", succeeds(t, user, "runs", id), "a prune that cannot unlist a run leaves it whole")
}

func TestARunGoesOnAfterItsDiskFilledUp(t *testing.T) {
	model, asked, release := heldModel(t)
	user := newAuthor(t).UseModel(model.URL)
	fill := mountSmallDisk(t, user.Home)
	session := user.Connect()
	id := session.OK("mthds_run", `{"method_dir":"chain","inputs":{"topic":"tea"}}`).Get("run_id").Str
	<-asked
	require.Eventually(t, func() bool { // and so has no progress left to write
		return session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.#").Int() == 2
	}, patience, 20*time.Millisecond)
	undo := fill(0)
	release()
	const status = `{"run_id":%q,"wait_seconds":20}`
	assert.Contains(t, session.Call("mthds_run_status", status, id).Text, "is full")
	undo()
	resumed := session.Call("mthds_run_status", status, id)
	assert.Equal(t, "Polish Draft tea", resumed.Get("main_stuff.text").Str, resumed.Text)
}

func TestAFullWorkspaceKeepsItsFiles(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	fill := mountSmallDisk(t, user.Workspace)
	user.Write(map[string]string{"people/main.mthds": peopleMethod})
	generate := []string{"codegen", "people", "--target", "ts-zod", "--output-dir", "gen"}
	succeeds(t, user, generate...)
	succeeds(t, user, "save", "people")
	user.Write(map[string]string{"people/more.mthds": "domain = \"demo\"\n[concept]\nNote = \"A note\"\n"})
	before := visibleFiles(t, user, ".")
	undo := fill(0)
	isRefused(t, user, "no space left", generate...)
	assert.Contains(t, user.Run("save", "people").Stdout, "no space left")
	assert.Equal(t, before, visibleFiles(t, user, "."))
	undo()
	succeeds(t, user, generate...)
	succeeds(t, user, "save", "people")
}

func TestDamageIsNamedAndStaysWhereItIs(t *testing.T) {
	user := newAuthor(t)
	first, second := finishedRun(t, user), finishedRun(t, user)
	junk := strings.Repeat("junk", 999)
	blanks, err := filepath.Glob(filepath.Join(homeOf(user), "runs", "blank-*"))
	require.NoError(t, err)
	require.Len(t, blanks, 1)
	for _, damage := range []string{junk, ""} {
		require.NoError(t, os.WriteFile(blanks[0], []byte(damage), 0o600))
		finishedRun(t, user)
		testkit.WriteFiles(t, homeOf(user), map[string]string{"runs/" + first + "/run.db": damage})
		isRefused(t, user, "run.db is damaged", "runs", first)
		assert.Equal(t, "Hello Ada", succeeds(t, user, "runs", second))
	}
	testkit.WriteFiles(t, homeOf(user), map[string]string{"index.db": junk, "index.db-wal": ""})
	isRefused(t, user, "index.db is damaged", "runs")
	isRefused(t, user, "index.db is damaged", "save", "greet")
	assert.Contains(t, user.Run("doctor").Stdout, "index.db is damaged")
	assert.Equal(t, junk, textAt(t, user, "../home/.pipelain/index.db"))
}
