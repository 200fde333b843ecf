package codegen

import (
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/pipelain/pipelain-mcp/spec"
)

// The search for orphans stops at either bound.
const (
	maxOrphans = 50
	maxScanned = 20_000
)

// A Standing says how a folder differs from the code that it should hold.
type Standing struct {
	IsCurrent bool `json:"is_current"`
	// Orphans are stamped files that are not part of the code. They are never deleted.
	Orphans          []string `json:"orphans"`
	OrphansTruncated bool     `json:"orphans_truncated"`
	Drifts           []Drift  `json:"drifts,omitempty"`
}

// A Drift is a file that is not as it would be generated now.
type Drift struct {
	Path string `json:"path"`
	// Category is missing, hand-edited or modified.
	Category string `json:"category"`
	Detail   string `json:"detail"`
}

// Compare checks dir against code. It writes nothing.
func Compare(dir *os.Root, code *spec.GeneratedCode) Standing {
	status := Standing{Orphans: []string{}}
	lockOnDisk, err := readFile(dir, LockName)
	locked, lockErr := readLock(lockOnDisk)
	if err != nil || lockErr != nil {
		status.Drifts = append(status.Drifts, Drift{LockName, "missing", "There is no readable lock."})
	}
	for _, file := range code.Artifacts {
		wanted, _ := readStamp(file.Path, file.Content)
		content, err := readFile(dir, file.Path)
		switch present, _ := readStamp(file.Path, content); {
		case err != nil:
			status.Drifts = append(status.Drifts, Drift{file.Path, "missing", "It has not been generated."})
		case !present.intact:
			status.Drifts = append(status.Drifts, Drift{file.Path, "hand-edited", "It no longer matches its stamp."})
		case present.hash != wanted.hash:
			status.Drifts = append(status.Drifts, Drift{file.Path, "modified", "The method has changed since it was generated."})
		case lockErr == nil && locked[file.Path] != present.hash:
			status.Drifts = append(status.Drifts, Drift{file.Path, "modified", "The lock lists another version of it."})
		}
	}
	status.findOrphans(dir.FS(), code)
	status.IsCurrent = len(status.Drifts) == 0 && len(status.Orphans) == 0
	return status
}

func (s *Standing) findOrphans(dir fs.FS, code *spec.GeneratedCode) {
	skipped := []string{"node_modules", ".git", "dist", "build", "target", ".next", ".venv", "__pycache__"}
	scanned := 0
	_ = fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error { // the function returns no error
		if scanned++; scanned > maxScanned || len(s.Orphans) == maxOrphans {
			s.OrphansTruncated = true
			return fs.SkipAll
		}
		switch {
		case err != nil:
			s.OrphansTruncated = true
		case entry.IsDir() && name != "." && (slices.Contains(skipped, entry.Name()) || hasLock(dir, name)):
			return fs.SkipDir
		case entry.Type().IsRegular() && startsWithStamp(dir, name) &&
			!slices.ContainsFunc(code.Artifacts, func(file spec.GeneratedFile) bool { return file.Path == name }):
			s.Orphans = append(s.Orphans, name)
		}
		return nil
	})
}

// hasLock reports that a folder holds other generated code, with a lock of its own.
func hasLock(dir fs.FS, name string) bool {
	_, err := fs.Stat(dir, name+"/"+LockName)
	return err == nil
}

func startsWithStamp(dir fs.FS, name string) bool {
	if commentPrefix(name) == "" {
		return false
	}
	file, err := dir.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(2*len(stampOpen))))
	_, found := readStamp(name, string(head))
	return found
}
