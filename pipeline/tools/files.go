package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/secrets"
)

const maxFile = 10 << 20

// Files is the tools read, grep, glob and ls, for one folder. No path or link
// leads out of it, and no tool reaches a file that holds keys, such as
// .env.local, id_rsa or anything under .git.
type Files struct {
	// Dir is the folder. Empty means the working directory.
	Dir string
	// Write adds mkdir, write, edit and rm.
	Write bool
	// Allow limits a tool, by its name, to the paths that match one of its
	// patterns, such as "src/**/*.go". An empty list takes the tool away. Without
	// a list of its own, grep has that of read, and any other tool has no limit.
	Allow map[string][]string
}

// A folder is [Files] while it is open.
type folder struct {
	dir   confine.Dir
	root  *os.Root
	allow map[string][]string
}

// Open fails if the folder is missing, or Allow has a mistake.
func (f Files) Open(context.Context) ([]Tool, func(), error) {
	dir, err := confine.Open(cmp.Or(f.Dir, "."))
	if err != nil {
		return nil, nil, err
	}
	open := &folder{dir: dir, allow: maps.Clone(f.Allow)}
	if read, limited := f.Allow["read"]; limited {
		if _, own := f.Allow["grep"]; !own {
			open.allow["grep"] = read
		}
	}
	tools := open.readers()
	if f.Write {
		tools = append(tools, open.writers()...)
	}
	for name, patterns := range f.Allow {
		if !slices.ContainsFunc(tools, func(tool Tool) bool { return tool.Name == name }) {
			return nil, nil, fmt.Errorf("%q in Files.Allow is not read, grep, glob or ls, nor, with Write, mkdir, write, edit or rm", name)
		}
		if i := slices.IndexFunc(patterns, func(pattern string) bool { return !doublestar.ValidatePattern(pattern) }); i >= 0 {
			return nil, nil, fmt.Errorf("%q in Files.Allow is not a valid pattern", patterns[i])
		}
	}
	tools = slices.DeleteFunc(tools, func(tool Tool) bool {
		patterns, limited := open.allow[tool.Name]
		return limited && len(patterns) == 0
	})
	for i, tool := range tools {
		if patterns := open.allow[tool.Name]; len(patterns) > 0 {
			tools[i].Description += " Only for " + strings.Join(patterns, ", ") + "."
		}
	}
	if open.root, err = dir.Root(); err != nil {
		return nil, nil, err
	}
	return tools, func() { _ = open.root.Close() }, nil
}

// locate returns where a path really is in the folder, with slashes, unless a key file is on the way.
func (f *folder) locate(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return "", fmt.Errorf("%s is %w", path, confine.ErrOutside)
	}
	rel, err := f.dir.Rel(cmp.Or(path, "."))
	if err != nil {
		return "", err
	}
	rel = filepath.ToSlash(rel)
	if secrets.KeyFile(rel) || !filepath.IsAbs(path) && secrets.KeyFile(filepath.ToSlash(path)) {
		return "", keyFile(path)
	}
	return rel, nil
}

// reach is locate for a path that the tool must be allowed.
func (f *folder) reach(tool, path string) (string, error) {
	rel, err := f.locate(path)
	if err != nil {
		return "", err
	}
	return rel, f.permit(tool, rel)
}

func (f *folder) permit(tool, rel string) error {
	if secrets.KeyFile(rel) {
		return keyFile(rel)
	}
	patterns, limited := f.allow[tool]
	if limited && !slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "./"), rel) }) {
		return fmt.Errorf("%s is not allowed for %s, only for %s", tool, rel, strings.Join(patterns, ", "))
	}
	return nil
}

func keyFile(path string) error { return fmt.Errorf("%s may hold keys, so no tool can reach it", path) }

// text returns a file's text, and its bytes. It does not look for keys.
func (f *folder) text(rel string) (string, []byte, error) {
	data, err := confine.Read(f.root, rel, maxFile)
	if err != nil {
		return "", nil, err
	}
	text, err := textfile.Decode(data)
	if err == nil && strings.Contains(text, "\x00") {
		err = errors.New("it is not a text file")
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", rel, err)
	}
	return text, data, nil
}

// withhold refuses a file that has a key in it, whatever its name.
func withhold(rel string, data []byte) error {
	if found := secrets.Scan(rel, data); len(found) > 0 {
		return fmt.Errorf("%w (%s)", keyFile(rel), found[0])
	}
	return nil
}
