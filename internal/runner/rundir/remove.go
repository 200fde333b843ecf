package rundir

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Remove deletes the folder, and returns the size of what it held.
func (d Dir) Remove() (size int64, err error) {
	_ = filepath.WalkDir(string(d), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // RemoveAll tells what cannot be removed
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			size += info.Size()
		} else if err == nil && info.Mode().Perm()&0o700 != 0o700 {
			_ = os.Chmod(path, 0o700) // a pipeline's script may have made it read-only
		}
		return nil
	})
	return size, os.RemoveAll(string(d))
}

// Names returns the names in the folder that holds a home's runs.
func Names(home string) map[string]bool {
	names := map[string]bool{}
	if dir, err := os.Open(string(In(home, ""))); err == nil {
		defer dir.Close()
		listed, _ := dir.Readdirnames(0)
		for _, name := range listed {
			names[name] = true
		}
	}
	return names
}
