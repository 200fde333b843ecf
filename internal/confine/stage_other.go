//go:build !linux

package confine

import "os"

func syncFileSystem(*os.Root) bool { return false }
