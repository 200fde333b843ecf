package bundle

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func folderOf(t *testing.T, files map[string]string) confine.Dir {
	dir, err := confine.Open(t.TempDir())
	require.NoError(t, err)
	testkit.WriteFiles(t, dir.Path(), files)
	return dir
}

func TestTheLinkHasTheWorkshopsForm(t *testing.T) {
	link := Link{Host: "api.example.com:8443", MethodID: "mt_a", Name: "R&D", Token: "2026-01-01T00:00:00.000001+00:00", Version: 2, Partial: true}
	const members = `
  "api_host": "api.example.com:8443",
  "method_id": "mt_a",
  "name": "R&D",
  "synced_updated_at": "2026-01-01T00:00:00.000001+00:00",
  "synced_version": 2,
  "partial_pull": true
}
`
	assert.Regexp(t, `^\{\n  "comment": ".*",\n  "generator": "pipelex-mcp",\Q`+members+`\E$`, string(link.encode()))
	for _, text := range []string{"{" + members, "\ufeff{\r\n" + members, `{"later":1,` + members} {
		read, err := ReadLink(folderOf(t, map[string]string{LinkPath: text}))
		require.NoError(t, err)
		assert.Equal(t, &link, read)
	}
	for text, reason := range map[string]string{"": "link_unreadable", `{"method_id":1}`: "link_unreadable", "{}": "link_damaged", `{"api_host":"h","method_id":"mt_a@1"}`: "link_damaged"} {
		_, err := ReadLink(folderOf(t, map[string]string{LinkPath: text}))
		fault, ok := errors.AsType[*LinkError](err)
		require.True(t, ok, text)
		assert.Equal(t, reason, fault.Reason, text)
	}
}

func treeOfTexts(files map[string]string) *spec.Tree {
	var list []spec.File
	for path, text := range files {
		list = append(list, spec.NewFile(path, []byte(text)))
	}
	return spec.NewTree(list...)
}

// plannedPull plans to bring a folder that holds onDisk, and last synced as base, to wanted.
func plannedPull(t *testing.T, onDisk, base, wanted map[string]string, prepare func(dir string)) (*Checkout, *Pull) {
	dir := folderOf(t, onDisk)
	prepare(dir.Path())
	workspace, err := Open(settings.New(settings.Home+"="+t.TempDir()), dir.Path())
	require.NoError(t, err)
	folder, err := workspace.Checkout(t.Context(), dir)
	require.NoError(t, err)
	t.Cleanup(folder.Close)
	draft := HashesOf(treeOfTexts(wanted))
	return folder, folder.PlanPull(Sides{Wanted: draft, Draft: draft, Base: HashesOf(treeOfTexts(base))})
}

var pulledLink = Link{Host: "local", MethodID: "mt_a", Token: "t"}

func TestAPullFollowsRenamesOfEveryShape(t *testing.T) {
	base := map[string]string{"Case.md": "same", "file": "1", "dir/a.md": "1", "caf\u00e9.md": "1", "run.sh": "1"}
	onDisk := map[string]string{"Case.md": "same", "file": "1", "dir/a.md": "1", "cafe\u0301.md": "1", "run.sh": "1"}
	wanted := map[string]string{"case.md": "same", "file/a.md": "2", "dir": "2", "caf\u00e9.md": "2", "run.sh": "2"}
	folder, plan := plannedPull(t, onDisk, base, wanted, func(dir string) { require.NoError(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o755)) })
	before, err := folder.dir.Stat("run.sh")
	require.NoError(t, err)
	_, err = folder.Apply(plan, treeOfTexts(wanted), pulledLink)
	require.NoError(t, err)
	tree, err := ReadTree("", folder.dir, spec.DefaultTreeLimits())
	require.NoError(t, err)
	assert.Equal(t, HashesOf(treeOfTexts(wanted)), HashesOf(tree))
	after, err := folder.dir.Stat("run.sh")
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())
}

func TestAPullSeesIgnoredFilesAndLinksInItsWay(t *testing.T) {
	onDisk := map[string]string{".gitignore": "private.md\nlinked\n", "private.md": "mine", "real/keep.md": "1"}
	_, plan := plannedPull(t, onDisk, nil, map[string]string{"private.md": "theirs", "linked/a.md": "1", "real": "1"}, func(dir string) {
		if os.Symlink("real", filepath.Join(dir, "linked")) != nil {
			t.Skip("this system makes no symbolic links")
		}
	})
	assert.Equal(t, []string{"private.md"}, plan.Conflicts)
	assert.Equal(t, []string{"linked/a.md", "real"}, plan.Blocked)
}

func TestAnEditMadeDuringAPullIsNotOverwritten(t *testing.T) {
	base := map[string]string{"old.md": "1"}
	for file, code := range map[string]spec.Code{"old.md": spec.ClientWorkspaceBusy, "new.md": spec.ClientTargetExists} {
		wanted := map[string]string{"old.md": "2", "new.md": "2"}
		folder, plan := plannedPull(t, base, base, wanted, func(string) {})
		testkit.WriteFiles(t, folder.dir.Path(), map[string]string{file: "mine"})
		_, err := folder.Apply(plan, treeOfTexts(wanted), pulledLink)
		require.ErrorIs(t, err, code)
		kept, err := folder.dir.ReadFile(file, 10)
		require.NoError(t, err)
		assert.Equal(t, "mine", string(kept))
	}
}

func TestANewFolderIsMovedIntoPlaceWhole(t *testing.T) {
	base := map[string]string{"notes/old.md": "1"}
	wanted := map[string]string{"notes/old.md": "2", "notes/new/a.md": "a", "notes/new/deep/er/b.md": "b", "notes/newer/c.md": "c"}
	folder, plan := plannedPull(t, base, base, wanted, func(string) {})
	stage, err := confine.NewStage(folder.root, stageDir)
	require.NoError(t, err)
	moves, err := folder.stageFiles(stage, plan, treeOfTexts(wanted).Files())
	require.NoError(t, err)
	stage.Close()
	assert.Len(t, moves, 3)

	_, err = folder.Apply(plan, treeOfTexts(wanted), pulledLink)
	require.NoError(t, err)
	for name, text := range wanted {
		written, err := folder.dir.ReadFile(name, 10)
		require.NoError(t, err)
		assert.Equal(t, text, string(written))
	}
}
