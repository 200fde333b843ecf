package bundle

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/pipelain/pipelain-mcp/spec"
)

// SplitPattern returns the folder in which a doublestar pattern starts, and the rest of it.
func SplitPattern(pattern string) (folder, rest string) {
	return doublestar.SplitPattern(filepath.ToSlash(pattern))
}

// FindInputs returns the paths, in order, of the files that a doublestar pattern matches
// in any case, or of all those below a folder. It leaves out dot-named files and those
// that file managers and Office leave behind, and refuses more than limit.
func (w *Workspace) FindInputs(argument, pattern string, limit int) ([]string, error) {
	base, rest := SplitPattern(pattern)
	// What is there under the very name is meant, even if that holds a bracket.
	if dir, rel, err := w.Locate(argument, pattern); err == nil {
		if info, err := dir.Stat(rel); err == nil && !info.IsDir() {
			return []string{pattern}, nil
		} else if err == nil {
			base, rest = filepath.ToSlash(pattern), "**"
		}
	} else if !strings.ContainsAny(pattern, "*?[{") {
		return nil, err
	}
	if rest = strings.ToLower(rest); !doublestar.ValidatePattern(rest) {
		return nil, spec.InvalidArgument(argument, "bad_pattern", "%s is not a pattern: a bracket or a brace is not closed.", pattern).Next("Write it like invoices/**/*.pdf.")
	}
	folder, err := w.Folder(argument, base)
	if err != nil {
		return nil, err
	}
	root, err := folder.Root()
	if err != nil {
		return nil, w.refusal(argument, base, err)
	}
	defer root.Close()
	var found []string
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch tooDeep := !strings.Contains(rest, "**") && strings.Count(name, "/") >= strings.Count(rest, "/"); {
		case err != nil:
			return w.refusal(argument, path.Join(base, name), err)
		case name == ".":
		case entry.IsDir() && (tooDeep || alwaysExcluded(entry.Name(), true) || entry.Name() == "__MACOSX"):
			return fs.SkipDir
		case entry.IsDir() || isLitter(entry.Name()) || !doublestar.MatchUnvalidated(rest, strings.ToLower(name)):
		case len(found) == limit:
			return spec.InvalidArgument(argument, "too_many", "%s has more than %d files.", pattern, limit).Next("Split them over several runs.")
		default:
			found = append(found, path.Join(base, name))
		}
		return nil
	})
	if err == nil && found == nil {
		err = spec.InvalidArgument(argument, "not_found", "No file matches %s.", pattern).Next("Paths start at %s. Use ** to look in subfolders, as in invoices/**/*.pdf.", w.Root())
	}
	return found, err
}

func isLitter(name string) bool {
	return hidden(name) || strings.HasPrefix(name, "~$") || slices.Contains([]string{"thumbs.db", "desktop.ini"}, strings.ToLower(name))
}
