package hook

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// An event is as much of a host's PostToolUse message as the hook needs.
type event struct {
	// dir is the agent's working directory.
	dir string
	// files are the absolute paths that the tool wrote, moved or deleted.
	files []string
}

func parseEvent(message, workingDir string) event {
	e := event{dir: absolute(workingDir, gjson.Get(message, "cwd").Str)}
	input := gjson.Get(message, "tool_input")
	paths := patchedPaths(input.Get("command").Str)
	if path := input.Get("file_path").Str; path != "" {
		paths = append(paths, path)
	}
	for _, path := range paths {
		e.files = append(e.files, absolute(e.dir, path))
	}
	slices.Sort(e.files)
	e.files = slices.Compact(e.files)
	return e
}

// patchedPaths returns the paths in the headers of one of Codex's patches.
func patchedPaths(patch string) (paths []string) {
	for line := range strings.Lines(patch) {
		line = strings.TrimSpace(line)
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, found := strings.CutPrefix(line, header); found {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
