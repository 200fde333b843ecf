package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/spec"
)

func open(t testing.TB, home string) *Store {
	store := New(home)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	return store
}

func hold(t *testing.T, store *Store, holder string, tree *spec.Tree) error {
	return store.Write(t.Context(), func(tx Tx) error {
		_, err := tx.HoldTree(holder, tree)
		return err
	})
}

func readTree(t *testing.T, store *Store, digest string) (tree *spec.Tree, err error) {
	err = store.Read(t.Context(), func(tx Tx) error {
		tree, err = tx.Tree(digest)
		return err
	})
	return tree, err
}

func sampleTree(text string) *spec.Tree {
	return spec.NewTree(spec.NewFile("a.txt", []byte(text)))
}

func TestTreeComesBackWhole(t *testing.T) {
	home := filepath.Join(t.TempDir(), "a home #1?%20")
	tree := spec.NewTree(
		spec.NewFile("empty", []byte{}),
		spec.NewFile("digits", []byte("0012")),
		spec.NewFile("é/large.bin", bytes.Repeat([]byte{0, 1, 255}, chunkSize)))
	require.NoError(t, hold(t, open(t, home), "me", tree))

	got, err := readTree(t, open(t, home), tree.Digest())
	require.NoError(t, err)
	assert.Equal(t, tree, got)
	assert.FileExists(t, filepath.Join(home, "index.db"))
}

func TestManyStoresCreateOneHome(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	var group errgroup.Group
	for i := range 8 {
		store := open(t, home)
		group.Go(func() error { return hold(t, store, fmt.Sprint(i), sampleTree(fmt.Sprint(i%2))) })
	}
	require.NoError(t, group.Wait())
}

func TestNewerStoreIsRefusedUntouched(t *testing.T) {
	home := t.TempDir()
	store := open(t, home)
	require.NoError(t, store.Write(t.Context(), func(tx Tx) error {
		_, err := tx.Exec(`PRAGMA user_version = 999`)
		return err
	}))
	require.NoError(t, store.Close())
	before, err := os.ReadFile(store.indexPath())
	require.NoError(t, err)

	problem := spec.AsProblem(hold(t, store, "me", sampleTree("x")))
	assert.Equal(t, spec.StepUpgrade, problem.NextStep.Kind)
	after, err := os.ReadFile(store.indexPath())
	require.NoError(t, err)
	assert.Equal(t, before, after)
}

func TestChangedContentIsNoticed(t *testing.T) {
	store, tree := open(t, t.TempDir()), sampleTree("right")
	require.NoError(t, hold(t, store, "me", tree))
	require.NoError(t, store.Write(t.Context(), func(tx Tx) error {
		_, err := tx.Exec(`UPDATE blob_chunks SET data = $1`, []byte("wrong"))
		return err
	}))
	_, err := readTree(t, store, tree.Digest())
	assert.ErrorContains(t, err, "is damaged")
}

func TestUnusableHome(t *testing.T) {
	t.Run("damaged", func(t *testing.T) {
		home := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(home, "index.db"), bytes.Repeat([]byte("junk"), 999), 0o600))
		err := hold(t, open(t, home), "me", sampleTree("x"))
		assert.ErrorIs(t, err, spec.RuntimeMisconfigured)
		assert.ErrorContains(t, err, "index.db is damaged")
	})
	t.Run("a file", func(t *testing.T) {
		home := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(home, nil, 0o600))
		err := hold(t, open(t, home), "me", sampleTree("x"))
		assert.ErrorIs(t, err, spec.ClientWriteFailed)
		assert.Contains(t, spec.AsProblem(err).NextStep.Detail, "PIPELAIN_HOME")
	})
	t.Run("read-only", func(t *testing.T) {
		if os.Geteuid() == 0 || runtime.GOOS == "windows" {
			t.Skip("a folder's mode does not stop this user")
		}
		home := t.TempDir()
		require.NoError(t, os.Chmod(home, 0o500))
		assert.ErrorIs(t, hold(t, open(t, home), "me", sampleTree("x")), spec.ClientWriteFailed)
	})
}
