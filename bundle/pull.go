package bundle

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	stageDir = linkDir + "/.pulling"
	// asideDir keeps the edits that a pull replaced and the files that it removed.
	asideDir = linkDir + "/replaced"
)

// Apply carries a pull out. tree holds its Write and its Conflicts, whose edits are kept in the folder
// that it returns. The link is marked partial until every file is on the disk, which
// stops a save; the same pull then completes the work.
func (c *Checkout) Apply(p *Pull, tree *spec.Tree, link Link) (aside string, err error) {
	if len(tree.Files()) > 0 || len(p.Remove) > 0 || !sameLink(&link, c.Link) {
		if aside, err = c.changeFiles(p, tree, link); err != nil {
			return aside, err
		}
	}
	return aside, c.Commit(link, p.sides.Wanted)
}

func (c *Checkout) changeFiles(p *Pull, tree *spec.Tree, link Link) (aside string, err error) {
	stage, err := confine.NewStage(c.root, stageDir)
	if err != nil {
		return "", WriteFailed(stageDir, err)
	}
	defer stage.Close()
	moves, err := c.stageFiles(stage, p, tree.Files())
	if err != nil {
		return "", err
	}
	if err := c.beginPull(p, link); err != nil {
		return "", err
	}

	if len(p.Remove)+len(p.Conflicts) > 0 {
		aside = path.Join(asideDir, time.Now().UTC().Format("2006-01-02T150405.000000Z"))
		if err := confine.Write(c.root, asideDir+"/.gitignore", strings.NewReader("*\n"), confine.WriteOptions{NoSync: true}); err != nil {
			return "", WriteFailed(asideDir, err)
		}
	}
	for _, file := range slices.Concat(p.Remove, p.Conflicts) {
		if err := c.setAside(p.name(file), aside); err != nil {
			return aside, WriteFailed(file, err)
		}
		delete(p.Local, file)
	}
	dirs := map[string]bool{}
	for _, m := range moves {
		if dir := path.Dir(m.name); !dirs[dir] {
			if dirs[dir] = true; c.root.MkdirAll(dir, 0o777) != nil {
				return aside, inTheWay(dir)
			}
		}
		if err := c.place(stage, m.staged, m.name, p.Local[m.file]); err != nil {
			return aside, err
		}
		for dir := range m.folders {
			dirs[dir] = true
		}
	}
	for dir := range dirs {
		confine.SyncDir(c.root, dir)
	}
	return aside, nil
}

// beginPull marks the link, which keeps its old token so that nothing takes the new draft for seen.
func (c *Checkout) beginPull(p *Pull, link Link) error {
	partial := Link{Host: link.Host, MethodID: link.MethodID, Name: link.Name}
	if c.Link != nil {
		partial = *c.Link
	}
	partial.Partial = true
	c.memory = memory{Synced: partial, Files: p.sides.Base, Pulling: p.sides.Wanted}
	if err := c.remember(); err != nil {
		return err
	}
	return c.writeLink(partial)
}

// setAside moves a file below aside, and removes the folders that this leaves empty.
func (c *Checkout) setAside(name, aside string) error {
	to := path.Join(aside, name)
	if err := c.root.MkdirAll(path.Dir(to), 0o777); err != nil {
		return err
	}
	if err := c.root.Rename(name, to); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if c.root.Remove(dir) != nil {
			break
		}
	}
	return nil
}

// place puts a staged file at name, provided that what is there still has the planned hash, or is nothing.
func (c *Checkout) place(stage *confine.Stage, file confine.Staged, name, planned string) error {
	if planned != "" {
		if sum, _ := c.probe(name); sum != planned {
			return changedMeanwhile(name)
		}
	}
	err := stage.Place(file, name, planned == "")
	if errors.Is(err, fs.ErrExist) {
		return inTheWay(name)
	}
	return WriteFailed(name, err)
}

func inTheWay(name string) error {
	return spec.Problemf(spec.ClientTargetExists, "Something is in the way at %s, so the pull stopped there.", name).
		With("path", name).At(spec.Location{Field: "output_dir"}).Next("Move it away, then pull again to finish.")
}
