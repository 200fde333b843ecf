package bundle

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/text/unicode/norm"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A Change replaces a file of a method, under the same path or a new one.
type Change struct{ Old, New spec.File }

// Renames reports whether the file gets a new path.
func (c Change) Renames() bool { return c.Old.Path != c.New.Path }

// Rewrite makes changes in the folder that a method was read from, each
// atomically, and returns how many it made. It makes none if a file no longer
// is as it was read, is read-only, or would take the place of another.
func (w *Workspace) Rewrite(ctx context.Context, argument, dir string, changes []Change) (made int, err error) {
	folder, err := confine.Open(dir)
	if err != nil {
		return 0, WriteFailed(dir, err)
	}
	release, err := w.Lock(ctx, folder)
	if err != nil {
		return 0, err
	}
	defer release()
	rewrites := make([]rewrite, len(changes))
	for i, change := range changes {
		r := &rewrites[i]
		if *r, err = w.openRewrite(argument, dir, change); err != nil {
			return 0, err
		}
		defer r.root.Close()
		if err := r.check(); err != nil {
			return 0, err
		}
	}
	for i, r := range rewrites {
		if err := r.write(); err != nil {
			return i, WriteFailed(r.New.Path, err)
		}
	}
	return len(changes), nil
}

// A rewrite is a change, with the names that its files have inside root.
type rewrite struct {
	Change
	root     *os.Root
	from, to string
	perm     fs.FileMode
}

func (w *Workspace) openRewrite(argument, dir string, change Change) (rewrite, error) {
	spell := norm.NFC
	if _, err := os.Lstat(filepath.Join(dir, change.Old.Path)); err != nil {
		spell = norm.NFD // a tree's paths are composed, whatever the disk holds
	}
	boundary, from, err := w.Locate(argument, filepath.Join(dir, spell.String(change.Old.Path)))
	if err != nil {
		return rewrite{}, err
	}
	r := rewrite{Change: change, from: from, to: from}
	if change.Renames() {
		r.to = filepath.Join(filepath.Dir(from), filepath.Base(change.New.Path))
	}
	r.root, err = boundary.Root()
	return r, WriteFailed(change.Old.Path, err)
}

func (r *rewrite) check() error {
	data, err := confine.Read(r.root, r.from, int64(len(r.Old.Data)))
	info, statErr := r.root.Stat(r.from)
	if err != nil || statErr != nil || !bytes.Equal(data, r.Old.Data) {
		return changedMeanwhile(r.Old.Path)
	}
	if r.perm = info.Mode().Perm(); r.perm&0o200 == 0 {
		return spec.Problemf(spec.ClientWriteFailed, "%s is read-only, so no file was changed.", r.Old.Path).
			With("path", r.Old.Path).With("reason", "read_only").Next("Make it writable, then repeat the call.")
	}
	if _, err := r.root.Lstat(r.to); r.Renames() && !errors.Is(err, fs.ErrNotExist) {
		return spec.Problemf(spec.ClientTargetExists, "%s cannot be renamed, since %s exists. No file was changed.", r.Old.Path, r.New.Path).
			With("path", r.New.Path).Next("Move or remove one of the two, then repeat the call.")
	}
	return nil
}

func (r *rewrite) write() error {
	if err := r.check(); err != nil { // again, since writing the files before it took time
		return err
	}
	err := confine.Write(r.root, r.to, bytes.NewReader(r.New.Data), confine.WriteOptions{Perm: r.perm, Exclusive: r.Renames()})
	if err == nil && r.Renames() {
		err = r.root.Remove(r.from)
	}
	return err
}
