package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const kills = 16

// A killer ends commands with SIGKILL at seeded points of their work.
type killer struct {
	t      *testing.T
	user   *testkit.User
	random *rand.Rand
	// span follows how long the work takes, so that about two in three kills land inside it.
	span   time.Duration
	landed int
}

func newKiller(t *testing.T, user *testkit.User) *killer {
	k := &killer{t: t, user: user, random: rand.New(rand.NewPCG(5, 9)), span: 10 * time.Millisecond}
	t.Cleanup(func() {
		t.Logf("%d of %d kills landed", k.landed, kills)
		assert.Positive(t, k.landed)
	})
	return k
}

// kill starts a command, and counts its delay from the first change below watched.
func (k *killer) kill(watched string, args ...string) {
	stamp := func() (stamps string) {
		_ = filepath.WalkDir(watched, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				if info, err := entry.Info(); err == nil {
					stamps += path + info.ModTime().String()
				}
			}
			return nil
		})
		return stamps
	}
	before, cmd, ended := stamp(), k.user.Command(args...), make(chan struct{})
	require.NoError(k.t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	running := func(wait time.Duration) bool {
		select {
		case <-ended:
			return false
		case <-time.After(wait):
			return true
		}
	}
	for stamp() == before && running(200*time.Microsecond) {
		continue
	}
	running(time.Duration(k.random.Int64N(int64(k.span))))
	_ = cmd.Process.Kill()
	if <-ended; cmd.ProcessState.Success() {
		k.span = k.span * 2 / 3
	} else {
		k.landed, k.span = k.landed+1, k.span*5/4
	}
}

// revise writes one revision of a method with many files, of which some come and go.
func revise(t *testing.T, user *testkit.User, dir string, revision int) map[string]string {
	require.NoError(t, os.RemoveAll(filepath.Join(user.Workspace, dir, "notes")))
	files := map[string]string{"main.mthds": greeting(fmt.Sprint("Hello ", revision))}
	for i := range 24 {
		files[fmt.Sprintf("notes/%d/%d.md", i%3, i+revision%2*4)] = strings.Repeat(fmt.Sprintln(revision, i), 100)
	}
	testkit.WriteFiles(t, filepath.Join(user.Workspace, dir), files)
	return files
}

func TestAKilledSaveIsCompletedByTheNext(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		session, killer := user.Connect(), newKiller(t, user)
		for round := range kills {
			dir := fmt.Sprint("m", round/2) // created in one round, updated in the next
			revise(t, user, dir, round)
			killer.kill(filepath.Join(user.Home, ".pipelain", "folders"), "save", dir)
			want := revise(t, user, dir, 100+round)
			id := session.OK("mthds_save_method", `{"method_dir":%q,"name":%[1]q}`, dir).Get("method_id").Str
			assert.Equal(t, want["main.mthds"], session.OK("mthds_get_method", `{"method_id":%q}`, id).Get("files.0.content").Str)
			require.EqualValues(t, round/2+1, session.OK("mthds_list_methods", `{}`).Get("returned_count").Int())
		}
	})
}

func TestAKilledPullIsCompletedByTheNext(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		session, killer := user.Connect(), newKiller(t, user)
		for round := range kills {
			dir := fmt.Sprint("pulled", round/4)
			old, next := visibleFiles(t, user, dir), revise(t, user, "source", round)
			id := session.OK("mthds_save_method", `{"method_dir":"source","name":"Source"}`).Get("method_id").Str
			killer.kill(filepath.Join(user.Workspace, dir), "get", id, dir)
			left := visibleFiles(t, user, dir)
			for path, content := range left {
				require.True(t, content == old[path] || content == next[path], path)
			}
			if !maps.Equal(left, old) && !maps.Equal(left, next) {
				require.True(t, gjson.Get(textAt(t, user, dir+"/.pipelex/method.json"), "partial_pull").Bool())
				require.True(t, session.Call("mthds_save_method", `{"method_dir":%q}`, dir).IsError)
			}
			if round%2 == 0 { // the draft may move again before the pull is finished
				next = revise(t, user, "source", 101+round)
				session.OK("mthds_save_method", `{"method_dir":"source"}`)
			}
			session.OK("mthds_get_method", `{"method_id":%q,"output_dir":%q}`, id, dir)
			require.Equal(t, next, visibleFiles(t, user, dir))
			assert.NoDirExists(t, filepath.Join(user.Workspace, dir, ".pipelex", ".pulling"))
		}
	})
}

func TestAKilledDownloadLeavesOnlyWholeFiles(t *testing.T) {
	user, api := newHostedAuthor(t)
	want := map[string]string{}
	var items []string
	for i := range 20 {
		want[fmt.Sprintf("items-%d.txt", i)] = strings.Repeat(fmt.Sprintln(i), 20_000)
		items = append(items, fmt.Sprintf(`{"url":%q}`, api.PutFile("a.txt", "text/plain", []byte(want[fmt.Sprintf("items-%d.txt", i)]))))
	}
	session, killer := user.Connect(), newKiller(t, user)
	id := runGiving(session, api, `{"items":[`+strings.Join(items, ",")+`]}`)
	session.OK("mthds_download_artifacts", `{"run_id":%q,"dir":"whole"}`, id)
	whole := visibleFiles(t, user, "whole")
	require.Subset(t, whole, want)
	for round := range kills {
		dir := fmt.Sprint("out", round)
		killer.kill(filepath.Join(user.Workspace, dir), "runs", "download", id, dir)
		left := visibleFiles(t, user, dir)
		require.Subset(t, whole, left)
		if len(left) < len(whole) {
			session.OK("mthds_download_artifacts", `{"run_id":%q,"dir":%q}`, id, dir)
			require.True(t, maps.Equal(whole, visibleFiles(t, user, dir)))
		}
		assert.Equal(t, "*\n", textAt(t, user, dir+"/.gitignore"))
	}
}

func TestTwentyConcurrentSavesFromTwoProcessesLoseNoUpdate(t *testing.T) {
	inBothCatalogs(t, func(t *testing.T, user *testkit.User) {
		const savers = 20
		sessions := []*testkit.Session{user.Connect(), user.Connect()}
		id := sessions[0].OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`).Get("method_id").Str
		want := visibleFiles(t, user, "greet")
		for i := range savers {
			sessions[i%2].OK("mthds_get_method", `{"method_id":%q,"output_dir":"copy%d"}`, id, i)
			user.Write(map[string]string{fmt.Sprintf("copy%d/%[1]d.md", i): "mine"})
			want[fmt.Sprint(i, ".md")] = "mine"
		}
		var group sync.WaitGroup
		for i := range savers {
			group.Go(func() {
				for range savers { // each conflict means that another has won
					saved := sessions[i%2].Call("mthds_save_method", `{"method_dir":"copy%d"}`, i)
					if !saved.IsError || !assert.Equal(t, "pipelex.catalog.update_conflict", saved.Get("problem.code").Str, saved.Text) {
						return
					}
					pulled := sessions[i%2].Call("mthds_get_method", `{"method_id":%q,"output_dir":"copy%d"}`, id, i)
					assert.False(t, pulled.IsError, pulled.Text)
				}
			})
		}
		group.Wait()
		sessions[0].OK("mthds_get_method", `{"method_id":%q,"output_dir":"greet"}`, id)
		assert.Equal(t, want, visibleFiles(t, user, "greet"))

		for i := range savers {
			group.Go(func() {
				assert.False(t, sessions[i%2].Call("mthds_save_method", `{"method_dir":"chain","name":"Once"}`).IsError)
			})
		}
		group.Wait()
		assert.EqualValues(t, 2, sessions[0].OK("mthds_list_methods", `{}`).Get("returned_count").Int())
	})
}
