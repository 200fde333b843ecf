package check_test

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
	"golang.org/x/text/encoding/unicode"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/spec"
)

var update = flag.Bool("update", false, "rewrite the want section of each case")

// A ruleCase is an archive of a valid method, then "edits", then "want". Each line of
// edits is "old => new" (several joined by " && ", with ¶ for a line break), and is applied alone.
// Want holds what is then reported. A file named ADDRESS//PATH belongs to that package.
type ruleCase struct {
	path    string
	archive *txtar.Archive
	files   []txtar.File
	edits   []string
	want    *txtar.File
}

func readCases(t testing.TB) (cases []ruleCase) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		require.NoError(t, err)
		last := len(archive.Files) - 1
		edits := strings.Split(strings.TrimSpace(string(archive.Files[last-1].Data)), "\n")
		cases = append(cases, ruleCase{path, archive, archive.Files[:last-1], edits, &archive.Files[last]})
	}
	return cases
}

func (c ruleCase) edited(t testing.TB, edits string) []txtar.File {
	files := slices.Clone(c.files)
	for edit := range strings.SplitSeq(strings.ReplaceAll(edits, "¶", "\n"), " && ") {
		old, replacement, _ := strings.Cut(edit, " =>")
		i := slices.IndexFunc(files, func(file txtar.File) bool { return bytes.Contains(file.Data, []byte(old)) })
		require.GreaterOrEqual(t, i, 0, "%s has no %q", c.path, old)
		files[i].Data = bytes.Replace(files[i].Data, []byte(old), []byte(strings.TrimPrefix(replacement, " ")), 1)
	}
	return files
}

func load(files []txtar.File, save func([]byte) []byte) *check.Result {
	trees := map[string][]spec.File{}
	for _, file := range files {
		address, path, inPackage := strings.Cut(file.Name, "//")
		if !inPackage {
			address, path = "", file.Name
		}
		trees[address] = append(trees[address], spec.NewFile(path, save(file.Data)))
	}
	method := spec.Method{Tree: spec.NewTree(trees[""]...), Dependencies: map[string]*spec.Tree{}}
	for address, files := range trees {
		if address != "" {
			method.Dependencies[address] = spec.NewTree(files...)
		}
	}
	return check.Load(method, check.Options{})
}

func asIs(data []byte) []byte { return data }

func printed(result *check.Result) string {
	var out strings.Builder
	for i, d := range slices.Concat(result.Errors, result.Warnings) {
		level := "error"
		if i >= len(result.Errors) {
			level = "warning"
		}
		fmt.Fprintf(&out, "  %s:%d:%d %s %s: %s\n", d.Location.File, d.Location.Line, d.Location.Column, level, d.Code, d.Detail)
	}
	return out.String()
}

func TestRules(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(filepath.Base(c.path), func(t *testing.T) {
			require.Empty(t, printed(load(c.files, asIs)), "the method as it stands is the passing example")
			var got strings.Builder
			for _, edit := range c.edits {
				report := printed(load(c.edited(t, edit), asIs))
				assert.NotEmpty(t, report, edit)
				got.WriteString(edit + "\n" + report)
			}
			if *update {
				c.want.Data = []byte(got.String())
				require.NoError(t, os.WriteFile(c.path, txtar.Format(c.archive), 0o644))
			}
			assert.Equal(t, string(c.want.Data), got.String())
		})
	}
}

func TestHowAFileWasSavedChangesNothing(t *testing.T) {
	crlf := func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")) }
	ways := map[string]func([]byte) []byte{
		"CRLF":             crlf,
		"BOM":              func(data []byte) []byte { return append([]byte("\ufeff"), data...) },
		"no last new line": func(data []byte) []byte { return bytes.TrimSuffix(data, []byte("\n")) },
		"UTF-16": func(data []byte) []byte {
			encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf(data))
			require.NoError(t, err)
			return encoded
		},
	}
	for _, c := range readCases(t) {
		for _, edit := range c.edits {
			files := c.edited(t, edit)
			clean := printed(load(files, asIs))
			for name, save := range ways {
				assert.Equal(t, clean, printed(load(files, save)), "%s: %s: %s", name, c.path, edit)
			}
		}
	}
}

func TestFilesThatAreNotRead(t *testing.T) {
	latin1 := []txtar.File{{Name: "a.mthds", Data: []byte("domain = \"d\"\ndescription = \"caf\xe9\"\n")}}
	assert.Equal(t, "  a.mthds:2:19 error method.syntax: This character is not UTF-8: save the file as UTF-8.\n", printed(load(latin1, asIs)))

	retired := []txtar.File{{Name: "a.plx", Data: []byte(`domain = "d"`)}}
	assert.Regexp(t, `^  a.plx:1:1 error method.package_invalid: .*mthds_fix`, printed(load(retired, asIs)))
}

// FuzzLoad holds that any bundle gets a verdict, and each of its errors a line.
func FuzzLoad(f *testing.F) {
	for _, c := range readCases(f) {
		f.Add(c.files[0].Data)
	}
	f.Fuzz(func(t *testing.T, bundle []byte) {
		result := load([]txtar.File{{Name: "a.mthds", Data: bundle}}, asIs)
		for _, d := range slices.Concat(result.Errors, result.Warnings) {
			require.Positive(t, d.Location.Line, d.Detail)
			require.NotEmpty(t, d.Detail)
		}
	})
}
