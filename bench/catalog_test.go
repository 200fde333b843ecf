//go:build peers

package bench

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// largeTree is a method with 999 documents of 20 kB, none of which another revision shares.
func largeTree(revision int) map[string]string {
	words := strings.Fields("the invoice total is due within thirty days and each key account gets a token of our thanks, as agreed in 2026.\n")
	random := rand.New(rand.NewPCG(1, uint64(revision)))
	files := map[string]string{"large/main.mthds": `domain = "large"` + "\n"}
	for i := range 999 {
		var text strings.Builder
		for text.Len() < 20_000 {
			text.WriteString(words[random.IntN(len(words))])
			text.WriteByte("           \n"[random.IntN(12)])
		}
		files[fmt.Sprintf("large/notes/%02d/%d.md", i%20, i)] = text.String()
	}
	return files
}

func BenchmarkLargeTree(b *testing.B) {
	user := testkit.NewUser(b).Write(largeTree(0))
	workspace, err := bundle.Open(settings.New(user.Env...), user.Workspace)
	require.NoError(b, err)
	report("Read, hash and scan 1,000 files, 20 MB", median(7, timed(func() {
		method, err := workspace.ReadDir("method_dir", "large", spec.DefaultTreeLimits())
		require.NoError(b, err)
		require.Len(b, method.Tree.Files(), 1000)
	})))

	server, serial, id := dial(b, user.Command()), 0, ""
	save := timed(func() {
		id = server.call("mthds_save_method", `{"method_dir":"large","name":"Large"}`).Get("method_id").Str
	})
	report("Save them, all changed", median(3, save.after(func() {
		serial++
		user.Write(largeTree(serial))
	})))
	report("Save them, one changed", median(5, save.after(func() {
		serial++
		user.Write(map[string]string{"large/notes/00/0.md": fmt.Sprint(serial)})
	})))
	pull := timed(func() { server.call("mthds_get_method", `{"method_id":%q,"output_dir":"pulled%d"}`, id, serial) })
	report("Pull them into a new folder", median(3, pull.after(func() { serial++ })))
	report("Pull them, none changed", median(5, pull))
}

func BenchmarkListing(b *testing.B) {
	few, many := catalogOf(b, 100), catalogOf(b, 10_000)
	for _, noun := range []string{"methods", "runs"} {
		list := func(server *stdio) trial {
			return timed(func() { require.EqualValues(b, 20, server.call("mthds_list_"+noun, `{}`).Get("returned_count").Int()) })
		}
		took := medians(101, list(few), list(many))
		report("List 20 of 100 "+noun, took[0])
		report("List 20 of 10,000 "+noun, took[1])
	}
}

// catalogOf starts the server of a user who has count saved methods, and as many runs.
func catalogOf(b *testing.B, count int) *stdio {
	user := testkit.NewUser(b)
	index := store.New(filepath.Join(user.Home, ".pipelain"))
	defer index.Close()
	require.NoError(b, index.Write(b.Context(), func(tx store.Tx) error {
		for i := range count {
			if err := tx.AddRun(&spec.Run{ID: fmt.Sprint("run_local_", i), Status: spec.Completed, PipeCode: "main"}, store.Order{}); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO methods (id, name, search, created, updated_at) SELECT 'mt_local_' || i, 'Method ' || i, 'method ' || i, i, '' FROM n`, count)
		return err
	}))
	return dial(b, user.Command())
}
