package store

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

// withRuns returns a store of count runs, in pairs of the same age. The oldest
// two have failed, and belong to a method.
func withRuns(t testing.TB, count int) *Store {
	store := open(t, t.TempDir())
	require.NoError(t, store.Write(t.Context(), func(tx Tx) error {
		_, err := tx.Exec(`
			WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < $1)
			INSERT INTO runs (id, created, status, method_id, run)
			SELECT printf('r%06d', n), n / 2, iif(n < 2, 'FAILED', 'COMPLETED'), iif(n < 2, 'mt_a', ''), printf('{"pipeline_run_id":"r%06d"}', n)
			FROM numbers`, count)
		return err
	}))
	return store
}

func listRuns(t testing.TB, store *Store, query spec.RunQuery) (page *spec.Page[spec.Run], err error) {
	err = store.Read(t.Context(), func(tx Tx) error {
		page, err = tx.ListRuns(query)
		return err
	})
	return page, err
}

func TestPagesHoldEachRunOnceNewestFirst(t *testing.T) {
	store := withRuns(t, 9)
	all := func(query spec.RunQuery) (ids string) {
		for query.Limit = 2; ; {
			page, err := listRuns(t, store, query)
			require.NoError(t, err)
			for _, run := range page.Items {
				ids += run.ID[len(run.ID)-1:]
			}
			if page.NextCursor == nil {
				return ids
			}
			query.Cursor = *page.NextCursor
		}
	}
	assert.Equal(t, "876543210", all(spec.RunQuery{}))
	assert.Equal(t, "10", all(spec.RunQuery{MethodID: "mt_a"}))
	assert.Equal(t, "10", all(spec.RunQuery{Statuses: []spec.RunStatus{spec.Failed, spec.Running}}))

	_, err := listRuns(t, store, spec.RunQuery{Paging: spec.Paging{Cursor: "made up"}})
	assert.ErrorIs(t, err, spec.RequestInvalid)
}

func TestRunEndsOnce(t *testing.T) {
	require.NoError(t, open(t, t.TempDir()).Write(t.Context(), func(tx Tx) error {
		require.NoError(t, tx.AddRun(&spec.Run{ID: "r", Status: spec.Running}, Order{}))
		for _, status := range []spec.RunStatus{spec.Cancelled, spec.Completed} {
			run, err := tx.EndRun("r", status, nil)
			require.NoError(t, err)
			assert.Equal(t, spec.Cancelled, run.Status)
		}
		return nil
	}))
}

func BenchmarkListRuns(b *testing.B) {
	for _, count := range []int{200, 100_000} {
		store := withRuns(b, count)
		for name, query := range map[string]spec.RunQuery{
			"first":    {},
			"deep":     {Paging: spec.Paging{Cursor: "50.r"}},
			"rare":     {Statuses: []spec.RunStatus{spec.Failed, spec.Running}},
			"common":   {Statuses: []spec.RunStatus{spec.Failed, spec.Completed}},
			"a method": {MethodID: "mt_a", Statuses: []spec.RunStatus{spec.Completed}},
		} {
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					_, err := listRuns(b, store, query)
					require.NoError(b, err)
				}
			})
		}
	}
}
