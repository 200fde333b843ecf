package spill

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

var large = bytes.Repeat([]byte("7"), Large)

func filesOf(t *testing.T, d Dir) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(string(d), "*"))
	require.NoError(t, err)
	return files
}

func TestATextComesBackAsItWasAndIsKeptOnce(t *testing.T) {
	d := Dir(t.TempDir())
	reference, err := d.Put(large)
	require.NoError(t, err)
	assert.Less(t, len(reference), 100)
	for _, dir := range []Dir{d, ""} {
		for _, text := range [][]byte{nil, large[1:], large, reference, []byte(mark)} {
			stored, err := dir.Put(text)
			require.NoError(t, err)
			back, err := dir.Get(stored)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(text, back))
		}
	}
	assert.Len(t, filesOf(t, d), 3, "the large one, and the two that look like references")
}

func TestAFileThatIsCutOrGoneIsDamage(t *testing.T) {
	d := Dir(t.TempDir())
	reference, err := d.Put(large)
	require.NoError(t, err)
	for _, damage := range []func(string) error{func(path string) error { return os.Truncate(path, 9) }, os.Remove} {
		require.NoError(t, damage(filesOf(t, d)[0]))
		_, err = d.Get(reference)
		assert.ErrorIs(t, err, store.ErrDamaged)
	}
}

func TestAChangedByteInASmallTextIsDamage(t *testing.T) {
	d := Dir(t.TempDir())
	stored, err := d.Put([]byte(`{"total":25.5}`))
	require.NoError(t, err)
	for i := 1; i < len(stored); i++ {
		changed := bytes.Clone(stored)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, stored[:i]} {
			_, err = d.Get(damaged)
			assert.ErrorIs(t, err, store.ErrDamaged)
		}
	}
}

func TestAHandlerSeesTextsAndItsEngineReferences(t *testing.T) {
	d := Dir(t.TempDir())
	handler := d.Around(func(f flow.Flow, task json.RawMessage) (flow.Outcome, error) {
		if bytes.Equal(task, large) {
			echo, err := f.Step("echo", func(context.Context) (json.RawMessage, error) { return append(task, '1'), nil })
			return flow.Outcome{Value: append(echo, '2')}, err
		}
		outcomes, err := f.Fork(flow.Group{Size: 2, Task: func(int) (json.RawMessage, error) { return large, nil }})
		return flow.Outcome{Value: append(outcomes[1].Value, '3')}, err
	})
	outcome, err := flow.Memory{}.Run(t.Context(), handler, json.RawMessage("0"))
	require.NoError(t, err)
	value, err := d.Get(outcome.Value)
	require.NoError(t, err)
	assert.Equal(t, "7123", string(value[Large-1:]))
	assert.Len(t, filesOf(t, d), 4, "the task, the step's result, and two outcomes")
}
