package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func TestEveryMixOfFiltersPagesThroughJustItsRuns(t *testing.T) {
	s, random := New(t.TempDir()), rand.New(rand.NewPCG(1, 2))
	defer s.Close()
	statuses := []spec.RunStatus{spec.Running, spec.Completed, spec.Failed, spec.Cancelled}
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	var runs []spec.Run
	require.NoError(t, s.Write(t.Context(), func(tx Tx) error {
		for i := range 100 {
			run := spec.Run{ID: fmt.Sprintf("run_%03d", i), Status: statuses[random.IntN(len(statuses))], MethodID: pick("", "a", "b"), CreatedBy: pick("ada", "bob")}
			require.NoError(t, tx.AddRun(&run, Order{}))
			runs = append(runs, run)
		}
		return nil
	}))
	for range 100 {
		query := spec.RunQuery{MethodID: pick("", "a"), Paging: spec.Paging{Limit: 1 + random.IntN(20)}}
		for range random.IntN(4) {
			query.Statuses = append(query.Statuses, statuses[random.IntN(len(statuses))])
		}
		first, last := runs[random.IntN(50)].CreatedAt, runs[50+random.IntN(50)].CreatedAt
		from, _ := time.Parse(time.RFC3339, first)
		to, _ := time.Parse(time.RFC3339, last)
		creation := Creation{By: pick("", "ada"), From: &from, To: &to}

		var want, got []spec.Run
		for _, run := range slices.Backward(runs) {
			if slices.Contains([]string{"", run.MethodID}, query.MethodID) && slices.Contains([]string{"", run.CreatedBy}, creation.By) &&
				(query.Statuses == nil || slices.Contains(query.Statuses, run.Status)) && first <= run.CreatedAt && run.CreatedAt <= last {
				want = append(want, run)
			}
		}
		require.NoError(t, s.Read(t.Context(), func(tx Tx) error {
			for {
				page, err := tx.ListRunsOf(query, creation)
				require.NoError(t, err)
				if got = append(got, page.Items...); page.NextCursor == nil {
					return nil
				}
				query.Cursor = *page.NextCursor
			}
		}))
		assert.Equal(t, want, got, "%+v", query)
	}
}
