package fix_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/fix"
	"github.com/pipelain/pipelain-mcp/spec"
)

var (
	update = flag.Bool("update", false, "rewrite what each case expects")
	rounds = flag.Int("rounds", 40, "how many times each case is given further mistakes")
)

// eachCase calls test with the method of each archive. That is the files before
// "report", which lists the repairs and the errors left; the changed files follow it.
func eachCase(t *testing.T, test func(t *testing.T, path string, given *txtar.Archive, tree *spec.Tree)) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		if at := slices.IndexFunc(archive.Files, func(file txtar.File) bool { return file.Name == "report" }); at >= 0 {
			archive.Files = archive.Files[:at]
		}
		var files []spec.File
		for _, file := range archive.Files {
			files = append(files, spec.NewFile(file.Name, file.Data))
		}
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, path, archive, spec.NewTree(files...)) })
	}
}

func load(tree *spec.Tree) *check.Result { return check.Load(spec.Method{Tree: tree}, check.Options{}) }

// repaired fixes a method, and checks what must hold of every repair.
func repaired(t testing.TB, tree *spec.Tree) *spec.Repair {
	t.Helper()
	repair, err := fix.Method(t.Context(), spec.Method{Tree: tree}, check.Options{})
	require.NoError(t, err)
	assert.Equal(t, len(repair.Applied) > 0, repair.Tree.Digest() != tree.Digest(), "each change is reported")
	assert.Equal(t, len(repair.Applied) > 0, fix.Applies(load(tree), check.Options{}), "validation foretells it")
	if len(repair.Applied) > 0 {
		again, err := fix.Method(t.Context(), spec.Method{Tree: repair.Tree}, check.Options{})
		require.NoError(t, err)
		assert.Empty(t, again.Applied, "a second run changes nothing")
	}
	return repair
}

func TestRepairs(t *testing.T) {
	eachCase(t, func(t *testing.T, path string, archive *txtar.Archive, tree *spec.Tree) {
		repair := repaired(t, tree)
		var report bytes.Buffer
		for _, item := range repair.Applied {
			fmt.Fprintf(&report, "%s:%d:%d: %s\n", item.Location.File, item.Location.Line, item.Location.Column, item.Detail)
		}
		for _, left := range load(repair.Tree).Errors {
			fmt.Fprintf(&report, "left: %s\n", strings.TrimSpace(string(left.Code)+" "+left.Params.Text("pipe")))
		}
		archive.Files = append(archive.Files, txtar.File{Name: "report", Data: report.Bytes()})
		for _, file := range repair.Tree.Files() {
			if old, _ := tree.File(file.Path); old.SHA256 != file.SHA256 {
				archive.Files = append(archive.Files, txtar.File{Name: "after/" + file.Path, Data: file.Data})
			}
		}
		if *update {
			require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(txtar.Format(archive)))
	})
}

func mapFiles(tree *spec.Tree, change func(spec.File) []byte) *spec.Tree {
	var files []spec.File
	for _, file := range tree.Files() {
		files = append(files, spec.NewFile(file.Path, change(file)))
	}
	return spec.NewTree(files...)
}

func TestLineEndsAndEncodingAreKept(t *testing.T) {
	eachCase(t, func(t *testing.T, _ string, _ *txtar.Archive, tree *spec.Tree) {
		want := repaired(t, tree)
		for _, as := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			save := func(file spec.File) []byte {
				data, err := as.NewEncoder().Bytes(bytes.ReplaceAll(bytes.TrimSpace(file.Data), []byte("\n"), []byte("\r\n")))
				require.NoError(t, err)
				return data
			}
			got := repaired(t, mapFiles(tree, save))
			assert.Equal(t, want.Applied, got.Applied, as)
			assert.Equal(t, mapFiles(want.Tree, save).Digest(), got.Tree.Digest(), as)
		}
	})
}

func codesOf(diagnostics []*check.Diagnostic) (codes []spec.Code) {
	for _, d := range diagnostics {
		codes = append(codes, d.Code)
	}
	return codes
}
