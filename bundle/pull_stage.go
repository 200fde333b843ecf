package bundle

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A move brings one file from the stage to its name, or a folder that is new with all that is in it.
type move struct {
	name   string
	staged confine.Staged
	// file is the path in the method, if it moves one file.
	file string
	// folders holds the contents of the new folder's files, by their folder's path and their name.
	folders map[string]map[string][]byte
}

// stageFiles puts files on the stage and on the disk, and returns the moves that take them to their places.
func (c *Checkout) stageFiles(stage *confine.Stage, p *Pull, files []spec.File) ([]*move, error) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var moves []*move
	whole := map[string]*move{}
	for _, file := range files {
		name := p.name(file.Path)
		dir := path.Dir(name)
		if m := c.moveOfFolder(dir, whole, &moves); m != nil {
			if m.folders[dir] == nil {
				m.folders[dir] = map[string][]byte{}
			}
			m.folders[dir][path.Base(name)] = file.Data
			continue
		}
		m := &move{name: name, file: file.Path}
		moves = append(moves, m)
		group.Go(func() (err error) {
			var perm fs.FileMode
			if p.Local[file.Path] != "" {
				if info, err := c.root.Lstat(name); err == nil {
					perm = info.Mode().Perm()
				}
			}
			m.staged, err = stage.Add(bytes.NewReader(file.Data), perm)
			return WriteFailed(file.Path, err)
		})
	}
	for _, m := range moves {
		if m.folders != nil {
			m.staged = stage.NewFolder()
		}
		for dir, contents := range m.folders {
			group.Go(func() error {
				return WriteFailed(dir, stage.AddIn(m.staged, strings.TrimPrefix(dir, m.name), contents))
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return moves, WriteFailed(stageDir, stage.Sync())
}

// moveOfFolder returns the move of the outermost new folder that is dir or holds it, or nil. It adds a new one to moves.
func (c *Checkout) moveOfFolder(dir string, known map[string]*move, moves *[]*move) *move {
	m, seen := known[dir]
	if seen || dir == "." {
		return m
	}
	if m = c.moveOfFolder(path.Dir(dir), known, moves); m == nil {
		if _, err := c.root.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			m = &move{name: dir, folders: map[string]map[string][]byte{}}
			*moves = append(*moves, m)
		}
	}
	known[dir] = m
	return m
}
