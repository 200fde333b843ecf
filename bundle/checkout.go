package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// lockPatience is how long a call waits for another that is writing to the same folder.
const lockPatience = 30 * time.Second

// stateFile is where the user's home keeps something about a folder.
func (w *Workspace) stateFile(dir confine.Dir, extension string) (string, error) {
	home, err := w.env.MakeHome("folders")
	return filepath.Join(home, spec.NewFile("", []byte(dir.Path())).SHA256[:32]+extension), err
}

// Lock waits for the sole right, among the user's processes, to save, pull or download in a folder.
func (w *Workspace) Lock(ctx context.Context, dir confine.Dir) (release func(), err error) {
	path, err := w.stateFile(dir, ".lock")
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	lock := flock.New(path)
	switch _, err := lock.TryLockContext(waiting, 5*time.Millisecond); {
	case err == nil:
		return func() { _ = lock.Close() }, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waiting.Err() != nil:
		return nil, spec.Problemf(spec.ClientWorkspaceBusy, "Another save, pull or download is at work in %s.", dir.Path()).With("path", dir.Path())
	default:
		return nil, WriteFailed(path, err)
	}
}

// A Checkout is a folder that is locked for a save or a pull.
//
// Its link travels with its files, through copies and version control, so the
// link alone says which draft they come from. The user's home adds what a link
// cannot hold: that this very folder synced, with which files, and what was under way.
type Checkout struct {
	// Link is nil if the folder has none.
	Link *Link

	dir     confine.Dir
	root    *os.Root
	release func()
	// onDisk is the link as it was read or last written.
	onDisk     *Link
	memory     memory
	memoryPath string
}

type memory struct {
	Dir    string `json:"dir"`
	Synced Link   `json:"synced"`
	Files  Hashes `json:"files"`
	// Pulling holds the files of a pull that has not ended.
	Pulling Hashes  `json:"pulling,omitempty"`
	Saving  *Intent `json:"saving,omitempty"`
	// SavingFrom is the link that the folder had when Saving began.
	SavingFrom *Link `json:"saving_from,omitempty"`
}

// An Intent is a save that may have reached its catalog without the folder learning of it.
type Intent struct {
	Host  string `json:"host"`
	Files Hashes `json:"files"`
	// MethodID is empty for a new method, which has Name and is newer than the time After.
	MethodID string `json:"method_id,omitempty"`
	Name     string `json:"name,omitempty"`
	After    string `json:"after,omitempty"`
}

// Checkout locks a folder and reads its link, which may fail with a [*LinkError]. The caller closes it.
func (w *Workspace) Checkout(ctx context.Context, dir confine.Dir) (_ *Checkout, err error) {
	c := &Checkout{dir: dir}
	if c.memoryPath, err = w.stateFile(dir, ".json"); err != nil {
		return nil, err
	}
	if c.release, err = w.Lock(ctx, dir); err != nil {
		return nil, err
	}
	if c.root, err = dir.Root(); err != nil {
		c.release()
		return nil, unreadable("", dir.Path(), err)
	}
	if c.Link, err = readLink(c.root); err != nil {
		c.Close()
		return nil, err
	}
	c.onDisk = c.Link
	// To have forgotten is safe: the folder then counts as a copy.
	if data, err := os.ReadFile(c.memoryPath); err != nil || json.Unmarshal(data, &c.memory) != nil {
		c.memory = memory{}
	}
	return c, nil
}

// Close unlocks the folder.
func (c *Checkout) Close() {
	_ = c.root.Close()
	c.release()
}

// Synced reports whether this very folder, and not one that it was copied from, has synced with the linked method.
func (c *Checkout) Synced() bool {
	return c.Link != nil && c.memory.Synced.Host == c.Link.Host && c.memory.Synced.MethodID == c.Link.MethodID
}

// Base returns the files as they were when the link was written, or nil if they are not remembered.
func (c *Checkout) Base() Hashes {
	if c.Synced() && (c.Link.Partial || c.memory.Synced.Token == c.Link.Token && c.memory.Synced.Version == c.Link.Version) {
		return c.memory.Files
	}
	return nil
}

// Unfinished returns the save that was under way when an earlier call ended, if any.
func (c *Checkout) Unfinished() *Intent {
	if !sameLink(c.memory.SavingFrom, c.onDisk) {
		return nil
	}
	return c.memory.Saving
}

// Intend notes a save that is about to be sent. Nil says that none is under way.
func (c *Checkout) Intend(intent *Intent) error {
	if intent == nil && c.memory.Saving == nil {
		return nil
	}
	c.memory.Saving, c.memory.SavingFrom = intent, c.onDisk
	return c.remember()
}

// Commit records that the folder and the catalog agree on files, and writes the link.
func (c *Checkout) Commit(link Link, files Hashes) error {
	c.Link = &link
	c.memory.Synced, c.memory.Files, c.memory.Pulling = link, files, nil
	if err := c.remember(); err != nil {
		return err
	}
	if err := c.writeLink(link); err != nil {
		return err
	}
	return c.Intend(nil)
}

func (c *Checkout) remember() error {
	c.memory.Dir = c.dir.Path()
	data, err := json.Marshal(c.memory)
	if err == nil {
		err = confine.WriteFile(c.memoryPath, data, confine.WriteOptions{Perm: 0o600, NoSync: true})
	}
	return WriteFailed(c.memoryPath, err)
}

// writeLink replaces the link, provided that nothing else has since it was read.
func (c *Checkout) writeLink(link Link) error {
	if present, err := readLink(c.root); err != nil || !sameLink(present, c.onDisk) {
		return changedMeanwhile(LinkPath)
	}
	if !sameLink(&link, c.onDisk) {
		if err := confine.Write(c.root, LinkPath, bytes.NewReader(link.encode()), confine.WriteOptions{}); err != nil {
			return WriteFailed(LinkPath, err)
		}
	}
	c.onDisk = &link
	return nil
}

func changedMeanwhile(path string) error {
	return spec.Problemf(spec.ClientWorkspaceBusy, "%s changed during the call, so it was left alone.", path).With("path", path)
}

// WriteFailed explains an error in writing path. It passes nil and problems on.
func WriteFailed(path string, err error) error {
	if _, explained := err.(*spec.Problem); err == nil || explained { //nolint:errorlint // a wrapped problem is a cause
		return err
	}
	return spec.Problemf(spec.ClientWriteFailed, "%s could not be written: %v.", path, cause(err)).
		With("path", path).With("reason", cause(err).Error()).Next("Make its folder writable, with free space, then repeat the call.")
}
