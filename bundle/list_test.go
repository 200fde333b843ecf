package bundle

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func onDisk(paths ...string) (items []Item) {
	for _, path := range paths {
		items = append(items, Item{Path: &path})
	}
	return items
}

func TestListIsRootedAtTheCommonFolder(t *testing.T) {
	f := newFixture(t, map[string]string{"p/m/b.mthds": method, "p/m/t/a.HTML": "x", "p/m/.gitignore": "*"})
	f.link("../alias", ".")
	throughLink := filepath.Join(f.home, "alias/p/m/t/a.HTML")
	read, err := f.ReadFiles(onDisk(throughLink, "p/m/b.mthds", "./p/m/b.mthds"), spec.DefaultTreeLimits())
	require.NoError(t, err)
	assert.Equal(t, []string{"b.mthds", "t/a.HTML"}, pathsOf(read.Tree))
	assert.Equal(t, []string{"p/m/b.mthds", throughLink}, read.Sent)
	assert.Equal(t, f.abs("p/m"), read.Dir)
}

func TestInlineItemsGetFreeNames(t *testing.T) {
	f := newFixture(t, map[string]string{"m/a.mthds": method, "Bundle.mthds": method})
	items := onDisk("m/a.mthds", "Bundle.mthds")
	for _, uri := range []*string{new(`C:\x\named.mthds`), new("file:///named.mthds"), new(".hidden.mthds"), new("notes.txt"), nil} {
		items = append(items, Item{Content: new(method), URI: uri, Path: new("ignored")})
	}
	read, err := f.ReadFiles(items, spec.DefaultTreeLimits())
	require.NoError(t, err)
	want := []string{"Bundle.mthds", "bundle-2.mthds", "bundle-3.mthds", "bundle-4.mthds", "bundle-5.mthds", "m/a.mthds", "named.mthds"}
	assert.Equal(t, want, pathsOf(read.Tree))
	assert.Equal(t, want, read.Sent)
	assert.Empty(t, read.Dir)
}

func TestListRefusals(t *testing.T) {
	f := newFixture(t, map[string]string{"a.mthds": method, "blank.mthds": " ", "a.html": "x", ".x/b.mthds": method, "dir.mthds/a": "", ".env": "A=1", "../out.mthds": method})
	f.link("out.mthds", "../out.mthds")
	f.link("env.html", ".env")
	for _, c := range []struct {
		items         []Item
		field, reason string
	}{
		{onDisk("a.html"), "files", "no_method_file"},
		{onDisk("a.mthds", " "), "files[1].path", "empty"},
		{[]Item{{}}, "files[0].path", "empty"},
		{[]Item{{Content: new("\n")}}, "files[0].content", "empty"},
		{[]Item{{Content: new(method), URI: new("")}}, "files[0].uri", "empty"},
		{onDisk("a.mthds", "/nowhere/notes.txt"), "files[1].path", "wrong_extension"},
		{onDisk("a.mthds", "env.html"), "files[1].path", "wrong_extension"},
		{onDisk("none.mthds"), "files[0].path", "not_found"},
		{onDisk("dir.mthds"), "files[0].path", "not_a_file"},
		{onDisk("out.mthds"), "files[0].path", "outside_workspace"},
		{onDisk("a.mthds", ".x/b.mthds"), "files[1].path", "excluded_name"},
		{onDisk("blank.mthds"), "files[0].path", "empty_bundle"},
		{[]Item{{Content: new(newKey())}}, "files[0].content", "secret_suspected"},
		{onDisk("a.mthds", "none.mthds", "../out.mthds"), "files[1].path", "several_faults"},
	} {
		_, err := f.ReadFiles(c.items, spec.DefaultTreeLimits())
		assert.Equal(t, c.field, refused(t, err, c.reason).Location.Field)
	}
	_, err := f.ReadFiles(onDisk("a.html", "a.mthds"), spec.TreeLimits{MaxFiles: 2, MaxFileBytes: 5, MaxTotalBytes: 5})
	assert.Equal(t, "files[1].path", refused(t, err, "file_too_large").Location.Field)
}
