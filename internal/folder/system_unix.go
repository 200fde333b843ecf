//go:build unix

package folder

import (
	"context"
	"os"
	"os/exec"

	"github.com/pipelain/pipelain-mcp/internal/subprocess"
)

func linkFolder(target, link string) error { return os.Symlink(target, link) }

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	return subprocess.Command(ctx, "/bin/sh", "-c", line)
}
