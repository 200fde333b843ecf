package store

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSessionsExpireAndAreBounded(t *testing.T) {
	s := New(t.TempDir())
	defer s.Close()
	start := time.Now()
	grow := func(state json.RawMessage) (json.RawMessage, error) { return append(state, '1'), nil }
	require.NoError(t, s.Write(t.Context(), func(tx Tx) error {
		for _, c := range []struct {
			after time.Duration
			want  string
		}{{0, "1"}, {59 * time.Minute, "11"}, {118 * time.Minute, "111"}, {178 * time.Minute, "1"}} {
			require.NoError(t, tx.UpdateSession("a", start.Add(c.after), time.Hour, grow))
			state, err := tx.Session("a", start.Add(c.after))
			require.NoError(t, err)
			assert.Equal(t, c.want, string(state))
		}

		later := start.Add(24 * time.Hour)
		_, err := tx.Exec(`
			WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < $1)
			INSERT INTO sessions SELECT CAST(n AS TEXT), n, $2, '1' FROM counter`, mostSessions, later.Add(time.Hour).UnixMicro())
		require.NoError(t, err)
		require.NoError(t, tx.UpdateSession("b", later, time.Hour, grow))
		ids, err := Collect(tx, Column[string], `SELECT id FROM sessions ORDER BY updated`)
		assert.Equal(t, []any{mostSessions, "2", "b"}, []any{len(ids), ids[0], ids[len(ids)-1]})
		return err
	}))
}
