package confine

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystem puts all that was written to dir's file system on the disk, and reports whether it could.
func syncFileSystem(dir *os.Root) bool {
	file, err := dir.Open(".")
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd())) == nil
}
