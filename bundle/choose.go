package bundle

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
)

const howToChoose = "Start the server in the project's folder, or give it `--workspace DIR` or " + settings.Workspace + "=DIR."

// Hints are what the server's arguments and its host say about the workspace.
type Hints struct {
	// Argument and AllowDirs are the values of --workspace and --allow-dir.
	Argument  string
	AllowDirs []string
	// SandboxURI is the file URI of the project, as Codex sends it.
	SandboxURI string
	// Roots are the URIs of the host's roots, the project first.
	Roots      []string
	WorkingDir string
}

// Choose returns the workspace of a server. A person's own setting is taken as
// it stands. Failing that, it is the first of the host's hints that can be a
// project: the home folder, one above it or a plugin's own folder never is.
func Choose(env settings.Env, hints Hints) (*Workspace, error) {
	var found, roots []candidate
	for _, uri := range hints.Roots {
		roots = append(roots, candidate{filePath(uri, runtime.GOOS), "the host's roots", false})
	}
	found = append(found,
		candidate{hints.Argument, "--workspace", true},
		candidate{env.Get(settings.Workspace), settings.Workspace, true},
		candidate{filePath(hints.SandboxURI, runtime.GOOS), "the host's sandbox folder", false})
	found = append(append(found, roots...),
		candidate{env.Get("CLAUDE_PROJECT_DIR"), "CLAUDE_PROJECT_DIR", false},
		candidate{hints.WorkingDir, "the working directory", false})

	workspace, err := openFirst(env, found, hints.WorkingDir)
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if root.path != "" && root.objection(env) == "" {
			workspace = workspace.Allow(root.path)
		}
	}
	return workspace.Allow(slices.DeleteFunc(slices.Clone(hints.AllowDirs), unexpanded)...), nil
}

type candidate struct {
	path, source string
	// deliberate marks a person's setting, as opposed to a host's habit.
	deliberate bool
}

func openFirst(env settings.Env, candidates []candidate, workingDir string) (*Workspace, error) {
	sentences := []string{"No project folder is known."}
	for _, c := range candidates {
		if c.path == "" {
			continue
		}
		if !unexpanded(c.path) {
			path, err := env.ExpandHome(c.path)
			if err != nil {
				return nil, err
			}
			if c.path = path; !filepath.IsAbs(path) {
				// A relative setting only points at wherever the host started the server.
				c.path, c.deliberate = filepath.Join(workingDir, path), false
			}
		}
		objection := c.objection(env)
		if objection == "" {
			return open(env, c.path, c.source)
		}
		sentences = append(sentences, fmt.Sprintf("%s, from %s, %s.", c.path, c.source, objection))
	}
	return nil, settings.Invalid("workspace", "%s", strings.Join(sentences, " ")).Next(howToChoose)
}

// objection says why the candidate must not be the boundary, or is empty.
func (c candidate) objection(env settings.Env) string {
	if unexpanded(c.path) {
		return "is a variable that the host did not expand"
	}
	dir, err := confine.Open(c.path)
	if c.deliberate || err != nil {
		return ""
	}
	if dir.Path() == filepath.Dir(dir.Path()) {
		return "is the whole disk"
	}
	if home, err := env.UserHome(); err == nil {
		switch rel, err := dir.Rel(home); {
		case err != nil:
		case rel == ".":
			return "is the home folder"
		default:
			return "holds the home folder"
		}
	}
	if isPluginFolder(env, dir) {
		return "is the plugin's own folder"
	}
	return ""
}

// isPluginFolder recognises an installed copy, or a plugin that holds this very
// program. A project that is itself some other plugin is neither.
func isPluginFolder(env settings.Env, dir confine.Dir) bool {
	if strings.Contains(filepath.ToSlash(dir.Path()), "/plugins/cache/") {
		return true
	}
	for _, variable := range []string{"CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"} {
		if path := env.Get(variable); path != "" {
			if plugin, err := confine.Open(path); err == nil && within(plugin.Path(), dir.Path()) {
				return true
			}
		}
	}
	for _, manifest := range []string{".codex-plugin/plugin.json", ".claude-plugin/plugin.json", "plugin.json"} {
		if _, err := os.Stat(filepath.Join(dir.Path(), manifest)); err == nil {
			program, _ := os.Executable()
			_, err := dir.Rel(program)
			return program != "" && err == nil
		}
	}
	return false
}

func unexpanded(path string) bool { return strings.Contains(path, "${") }

// filePath returns the path that a file URI means on a system, or "" if it is no such URI.
func filePath(uri, goos string) string {
	rest, isFile := strings.CutPrefix(uri, "file://")
	if !isFile {
		return ""
	}
	// Some hosts escape nothing, so this is not left to url.Parse, which would cut at # or ?.
	if unescaped, err := url.PathUnescape(rest); err == nil {
		rest = unescaped
	}
	if path, local := strings.CutPrefix(rest, "localhost/"); local {
		rest = "/" + path
	}
	if goos != "windows" {
		if !strings.HasPrefix(rest, "/") {
			return ""
		}
		return rest
	}
	rest = strings.TrimLeft(strings.ReplaceAll(rest, "/", `\`), `\`)
	if len(rest) >= 2 && rest[1] == ':' {
		return strings.ToUpper(rest[:1]) + rest[1:]
	}
	return `\\` + rest
}
