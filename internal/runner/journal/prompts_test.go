package journal

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestAConversationIsStoredOnceAndReadWhole(t *testing.T) {
	db, err := store.OpenSQLite(filepath.Join(t.TempDir(), "run.db"), "synchronous(OFF)", "journal_mode(MEMORY)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(Schema)
	require.NoError(t, err)

	turn := strings.Repeat("words ", leastRepeated)
	var prompts []string
	for turns := range 20 {
		prompts = append(prompts, strings.Repeat(turn, turns))
	}
	prompts = append(prompts, prompts[19], "another start", continuesMark+"only text", continuesMark+turn, continuesMark+turn+"and more")
	j := New(db, "r")
	for _, prompt := range prompts {
		call := &Call{Entry: Entry{Path: "talk"}, Call: spec.Call{Prompt: prompt}}
		require.NoError(t, j.AddCall(call))
		require.NoError(t, j.EndCall(call))
	}

	calls, err := New(db, "r").callsAt("talk")
	require.NoError(t, err)
	require.Len(t, calls, len(prompts))
	for i, call := range calls {
		assert.Equal(t, prompts[i], call.Prompt, "call %d", i)
	}
	stored, err := store.Column[int](db.QueryRow(`SELECT sum(length(prompt)) FROM run_calls`))
	require.NoError(t, err)
	assert.Less(t, stored, 21*len(turn))
}
