package confine

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// linked returns a folder opened through a link, with a file inside, a file beside it, and links to both.
func linked(t *testing.T) (dir Dir, top string) {
	top = t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(top, "work", "sub"), 0o755))
	for _, name := range []string{"work/sub/in.txt", "work-out.txt"} {
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(name), 0o644))
	}
	for link, target := range map[string]string{"alias": "work", "work/near": "work/sub/in.txt", "work/far": "work-out.txt", "work/up": ".", "work/dangling": "missing"} {
		if err := os.Symlink(filepath.Join(top, target), filepath.Join(top, link)); err != nil {
			t.Skip(err)
		}
	}
	dir, err := Open(filepath.Join(top, "alias"))
	require.NoError(t, err)
	return dir, top
}

func TestEverySpellingOfAFileInsideIsRead(t *testing.T) {
	dir, top := linked(t)
	for _, name := range []string{"sub/in.txt", "near", "../work/sub/in.txt", "up/work/near", top + "/alias/sub/in.txt", top + "/work/sub/in.txt"} {
		data, err := dir.ReadFile(name, 100)
		require.NoError(t, err, name)
		assert.Equal(t, "work/sub/in.txt", string(data))
	}
}

func TestNothingOutsideIsReadOrWritten(t *testing.T) {
	dir, top := linked(t)
	for _, name := range []string{"../work-out.txt", "far", "up/work-out.txt", top + "/work-out.txt", "up/new/file", "../absent"} {
		_, err := dir.ReadFile(name, 100)
		assert.ErrorIs(t, err, ErrOutside, name)
		assert.ErrorIs(t, dir.Write(name, strings.NewReader("x"), WriteOptions{}), ErrOutside, name)
		_, err = dir.MkdirAll(name)
		assert.ErrorIs(t, err, ErrOutside, name)
	}
	assert.Error(t, dir.Write("dangling/file", strings.NewReader("x"), WriteOptions{}))
	require.NoError(t, dir.Write("dangling", strings.NewReader("x"), WriteOptions{}))
	entries, err := os.ReadDir(top)
	require.NoError(t, err)
	assert.Len(t, entries, 3)
}

func TestReadRefusals(t *testing.T) {
	dir, _ := linked(t)
	for name, want := range map[string]error{"sub": ErrNotAFile, "sub/in.txt": ErrTooLarge, "none": fs.ErrNotExist} {
		_, err := dir.ReadFile(name, 3)
		assert.ErrorIs(t, err, want)
	}
	_, err := dir.Sub("near")
	assert.ErrorIs(t, err, ErrNotADir)
}

func TestFailedWriteLeavesTheOldContentAndNothingElse(t *testing.T) {
	dir, _ := linked(t)
	broken := errors.New("the download broke")
	assert.ErrorIs(t, dir.Write("sub/in.txt", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken)), WriteOptions{}), broken)
	assert.ErrorIs(t, dir.Write("sub/in.txt", strings.NewReader("new"), WriteOptions{Exclusive: true}), fs.ErrExist)
	data, err := dir.ReadFile("sub/in.txt", 100)
	require.NoError(t, err)
	assert.Equal(t, "work/sub/in.txt", string(data))
	entries, err := os.ReadDir(filepath.Join(dir.Path(), "sub"))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestWriteKeepsTheModeUnlessOneIsGiven(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no modes")
	}
	path := filepath.Join(t.TempDir(), "run.sh")
	for _, step := range []struct{ given, want fs.FileMode }{{0o775, 0o775}, {0, 0o775}, {0o600, 0o600}} {
		require.NoError(t, WriteFile(path, nil, WriteOptions{Perm: step.given}))
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, step.want, info.Mode().Perm())
	}
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot always be replaced")
	}
	dir, err := Open(t.TempDir())
	require.NoError(t, err)
	var writers sync.WaitGroup
	for _, letter := range "abcd" {
		writers.Go(func() {
			for range 20 {
				assert.NoError(t, dir.Write("a/b", strings.NewReader(strings.Repeat(string(letter), 50_000)), WriteOptions{NoSync: true}))
				data, err := dir.ReadFile("a/b", 1<<20)
				if assert.NoError(t, err) {
					assert.Equal(t, 50_000, bytes.Count(data, data[:1]))
				}
			}
		})
	}
	writers.Wait()
}
