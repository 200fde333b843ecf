// Package bundle reads methods and input files from the disk. Every read stays
// inside the workspace and passes the secret scanner.
package bundle

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

const reasonOutside = "outside_workspace"

// A Workspace is the part of the disk that a person has opened to the tools:
// a root, from which relative paths start, and whatever else they allowed.
// It is immutable and holds nothing open.
//
// Its methods take the name of the tool argument that gave the path, and
// refuse with a [*spec.Problem] placed there.
type Workspace struct {
	env     settings.Env
	trust   trust.Store
	root    confine.Dir
	source  string
	allowed []allowance
	// typed is set if a person, and not a model, gives the arguments.
	typed bool
	// drafts is set if an empty bundle may be read.
	drafts bool
}

// An allowance opens a folder, or only the entry of it that is named.
type allowance struct {
	dir  confine.Dir
	only string
}

// Open returns the workspace at root, which a person chose.
func Open(env settings.Env, root string) (*Workspace, error) {
	return open(env, root, "the working directory")
}

func open(env settings.Env, root, source string) (*Workspace, error) {
	dir, err := confine.Open(root)
	if err != nil {
		return nil, settings.Invalid("workspace", "The workspace %s, from %s, cannot be opened: %v.", root, source, cause(err)).Next(howToChoose)
	}
	return &Workspace{env: env, trust: trust.In(env), root: dir, source: source}, nil
}

// Terminal returns the workspace of a command: its working directory and the
// paths that the person typed. A path found inside a file is not among those.
func Terminal(env settings.Env, workingDir string, typed ...string) (*Workspace, error) {
	workspace, err := Open(env, workingDir)
	if err != nil {
		return nil, err
	}
	workspace.typed = true
	return workspace.Allow(typed...), nil
}

// Root returns the absolute path of the workspace's root, with links resolved.
func (w *Workspace) Root() string { return w.root.Path() }

// Source says in words where the root came from.
func (w *Workspace) Source() string { return w.source }

// Allow returns a workspace that also holds paths, to which a person has said
// yes. Each is a folder, a file, or something not yet written.
func (w *Workspace) Allow(paths ...string) *Workspace {
	wider := *w
	wider.allowed = slices.Clone(w.allowed)
	for _, path := range paths {
		if path == "" {
			continue
		}
		resolved := w.resolve(path)
		for parent := resolved; ; parent = filepath.Dir(parent) {
			if dir, err := confine.Open(parent); err == nil {
				only, _ := filepath.Rel(parent, resolved)
				wider.allowed = append(wider.allowed, allowance{dir, only})
				break
			} else if parent == filepath.Dir(parent) {
				break
			}
		}
	}
	return &wider
}

// Locate returns the allowed folder that holds path, and where path really is
// inside it. The path need not exist, so this is how a write finds its place.
func (w *Workspace) Locate(argument, path string) (dir confine.Dir, rel string, err error) {
	absolute := w.abs(path)
	rel, err = w.root.Rel(absolute)
	if err == nil {
		return w.root, rel, nil
	}
	for _, allowed := range w.allowed {
		if rel, err := allowed.dir.Rel(absolute); err == nil && within(allowed.only, rel) {
			return allowed.dir, rel, nil
		}
	}
	return confine.Dir{}, "", w.refusal(argument, path, err)
}

// Destination is [Workspace.Locate] for a folder to write in. A tool names one
// relative to the root, unless it is in another of the allowed folders.
func (w *Workspace) Destination(argument, path string) (dir confine.Dir, rel string, err error) {
	dir, rel, err = w.Locate(argument, path)
	if folder := settingsFolder(rel); folder != "" && !w.typed {
		return confine.Dir{}, "", spec.InvalidArgument(argument, "excluded_name", "%s is in %s, whose files steer git or a coding agent, so no tool writes there.", path, folder).
			Next("Choose another folder.")
	}
	if w.typed || !filepath.IsAbs(path) || err == nil && dir.Path() != w.Root() {
		return dir, rel, err
	}
	refusal := spec.InvalidArgument(argument, "absolute", "%s is an absolute path.", argument)
	if err != nil {
		return confine.Dir{}, "", refusal.Next("Give a folder inside the workspace %s, relative to it.", w.Root())
	}
	return confine.Dir{}, "", refusal.Next("Give it relative to the workspace: %s", filepath.ToSlash(rel))
}

// settingsFolder returns the part of rel, if any, that hosts keep a model from writing in unasked.
func settingsFolder(rel string) string {
	parts := strings.Split(strings.ToLower(filepath.ToSlash(rel)), "/")
	for i, part := range parts {
		isCheckout := part == ".claude" && i+1 < len(parts) && parts[i+1] == "worktrees"
		if slices.Contains([]string{".git", ".claude", ".codex", ".cursor", ".agents", ".vscode"}, part) && !isCheckout {
			return part
		}
	}
	return ""
}

// Folder returns the existing folder at path.
func (w *Workspace) Folder(argument, path string) (confine.Dir, error) {
	parent, rel, err := w.Locate(argument, path)
	if err != nil {
		return confine.Dir{}, err
	}
	dir, err := parent.Sub(rel)
	if err != nil {
		return confine.Dir{}, w.refusal(argument, path, err)
	}
	return dir, nil
}

// Outside reports whether err refuses a path only because it is outside the
// workspace, and which. A person's yes to that path goes to [Workspace.Allow].
func Outside(err error) (path string, ok bool) {
	if err == nil {
		return "", false
	}
	problem := spec.AsProblem(err)
	for _, item := range append([]spec.Item{problem.Item()}, problem.Errors...) {
		if item.Params.Text("reason") == reasonOutside {
			return item.Params.Text("path"), true
		}
	}
	return "", false
}

func (w *Workspace) abs(path string) string {
	if expanded, err := w.env.ExpandHome(path); err == nil {
		path = expanded
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.Root(), path)
}

// resolve returns where path really is, if that can be told without asking another machine.
func (w *Workspace) resolve(path string) string {
	absolute := w.abs(path)
	if len(filepath.VolumeName(absolute)) > len("C:") {
		return absolute
	}
	if resolved, err := confine.Resolve(absolute); err == nil {
		return resolved
	}
	return absolute
}

// within reports whether path is dir or below it, judging by spelling alone.
func within(dir, path string) bool {
	_, ok := confine.Below(dir, path)
	return ok
}
