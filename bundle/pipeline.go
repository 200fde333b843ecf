package bundle

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

const maxInputFolderFiles = 10_000

// PipelineFile returns the path of the file that makes dir a folder pipeline, or "".
func PipelineFile(dir string) string {
	entries, _ := os.ReadDir(dir)
	if name := pipelineName(entries); name != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

func pipelineName(entries []fs.DirEntry) string {
	for _, name := range []string{"pipeline.yaml", "pipeline.yml"} {
		if hasFile(entries, name) && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() && isBundle(entry.Name()) }) {
			return name
		}
	}
	return ""
}

// ListInputFolder returns the slash-separated names of the files below a folder
// pipeline's input/, but for dot-named ones. [Workspace.ReadInput] reads each.
func (w *Workspace) ListInputFolder(argument, pipelineDir string) (names []string, err error) {
	path := filepath.Join(pipelineDir, "input")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	dir, err := w.Folder(argument, path)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(os.DirFS(dir.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return unreadable(argument, filepath.Join(path, name), err)
		case hidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case len(names) == maxInputFolderFiles:
			return spec.InvalidArgument(argument, "too_many_files", "%s holds more than %d files.", path, maxInputFolderFiles).Next("Split them over several runs.")
		case !hidden(entry.Name()) && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
