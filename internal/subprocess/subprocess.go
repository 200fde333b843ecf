// Package subprocess starts programs that must not outlive the call that needs them.
package subprocess

import (
	"context"
	"os/exec"
	"time"
)

// Command is [exec.CommandContext] for a program that has no terminal, and that is
// killed when ctx ends. Except on Windows, so is all that it has started.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.WaitDelay = time.Second // for a stray child that holds the output open
	isolate(cmd)
	return cmd
}
