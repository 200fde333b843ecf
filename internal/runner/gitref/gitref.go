// Package gitref fetches the method that a method_ref names, with the user's
// own git, so that their mirrors, proxies and credentials apply.
package gitref

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

const timeLimit = 2 * time.Minute

// Fetch returns the method at ref, and the commit that it was read from. Each
// call asks the server which commit that is, and downloads it only the first time.
func Fetch(ctx context.Context, env settings.Env, ref string) (*spec.Tree, *spec.Provenance, error) {
	return fetch(ctx, env, ref, maxDownloadBytes)
}

func fetch(ctx context.Context, env settings.Env, ref string, maxDownload int64) (*spec.Tree, *spec.Provenance, error) {
	at, err := parseAddress(ref)
	if err != nil {
		return nil, nil, err
	}
	cacheDir, err := env.Home("git")
	if err != nil {
		return nil, nil, err
	}
	scratch, err := os.MkdirTemp("", "pipelain-git-")
	if err != nil {
		return nil, nil, spec.Problemf(spec.ClientWriteFailed, "There is nowhere to fetch the method to: %v.", err).Next("Check the temporary folder.")
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()

	g, kept := git{env: env, dir: scratch, address: at, maxDownload: maxDownload}, cache{cacheDir, at}
	commit, err := g.remoteCommit(ctx)
	if err != nil {
		return nil, nil, err
	}
	tree := kept.read(commit)
	if tree == nil {
		// The address may have moved on since it was asked about.
		if commit, err = g.fetch(ctx); err != nil {
			return nil, nil, err
		}
		if tree, err = g.readTree(ctx, commit); err != nil {
			return nil, nil, err
		}
		kept.write(commit, tree)
	}
	provenance := &spec.Provenance{Address: at.String(), CommitSHA: commit}
	if at.tag != "" {
		provenance.Tag = &at.tag
	}
	return tree, provenance, nil
}

// readTree writes out the package's files and reads them as any method's folder is read.
func (g git) readTree(ctx context.Context, commit string) (*spec.Tree, error) {
	entries, err := g.list(ctx, commit)
	if err != nil {
		return nil, err
	}
	if entries, err = g.selectPackage(ctx, entries); err != nil {
		return nil, err
	}
	var size int64
	entries = slices.DeleteFunc(entries, func(file entry) bool {
		hidden := strings.Contains(strings.TrimSuffix("/"+file.path, "/.gitignore"), "/.")
		if !hidden {
			size += file.size
		}
		return hidden
	})
	limits := spec.DefaultTreeLimits()
	if limits.CheckTotal(len(entries), size) != nil {
		return nil, g.explain(errTooLarge, "")
	}
	contents, err := g.read(ctx, entries)
	if err != nil {
		return nil, err
	}
	folder, err := writeOut(filepath.Join(g.dir, "files"), entries, contents)
	if err != nil {
		return nil, g.address.problem(spec.MethodPackageInvalid, "The files of %s cannot be written out: %v.", g.address, err)
	}
	tree, err := bundle.ReadTree("method_ref", folder, limits)
	if problem, ok := errors.AsType[*spec.Problem](err); ok {
		detail := strings.ReplaceAll(problem.Detail, folder.Path(), g.address.String())
		return nil, g.address.problem(spec.MethodPackageInvalid, "%s", detail).With("reason", problem.Params.Text("reason")).
			Next("Ask the method's author to correct it, or clone the repository and give the folder.")
	}
	return tree, err
}

func writeOut(dir string, entries []entry, contents [][]byte) (confine.Dir, error) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return confine.Dir{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return confine.Dir{}, err
	}
	defer root.Close()
	for i, file := range entries {
		if err := writeEntry(root, file, contents[i]); err != nil {
			return confine.Dir{}, err
		}
	}
	return confine.Open(dir)
}

func writeEntry(root *os.Root, file entry, content []byte) error {
	if err := root.MkdirAll(path.Dir(file.path), 0o700); err != nil {
		return err
	}
	if _, err := root.Lstat(file.path); err == nil { // on a disk that ignores letter case
		return &fs.PathError{Op: "create", Path: file.path, Err: fs.ErrExist}
	}
	if file.isLink {
		// The tree rule refuses a link unless it is ignored, and never asks where it leads.
		return root.Symlink(".nowhere", file.path)
	}
	return root.WriteFile(file.path, content, 0o600)
}

// A cache keeps one file for each commit of an address. A file that cannot be
// read or written only costs another download.
type cache struct {
	dir     string
	address address
}

func (c cache) path(commit string) string {
	return filepath.Join(c.dir, fmt.Sprintf("%s-%.8x.json", commit, sha256.Sum256([]byte(c.address.String()))))
}

func (c cache) read(commit string) *spec.Tree {
	var wire spec.WireTree
	if data, err := os.ReadFile(c.path(commit)); err != nil || json.Unmarshal(data, &wire) != nil {
		return nil
	}
	tree, _ := wire.Tree(func(spec.Blob) ([]byte, error) { return nil, fs.ErrNotExist })
	return tree
}

func (c cache) write(commit string, tree *spec.Tree) {
	if data, err := json.Marshal(tree.Wire(false)); err == nil && os.MkdirAll(c.dir, 0o700) == nil {
		_ = confine.WriteFile(c.path(commit), data, confine.WriteOptions{Perm: 0o600})
	}
}
