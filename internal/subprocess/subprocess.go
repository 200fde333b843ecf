// Package subprocess starts programs that must not outlive the call that needs them.
package subprocess

import (
	"context"
	"errors"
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

// Run runs a [Command] to its end, and then kills what it has left running.
func Run(cmd *exec.Cmd) error {
	err := cmd.Run()
	Sweep(cmd)
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// Sweep kills what a [Command] that has just ended has left running.
func Sweep(cmd *exec.Cmd) {
	if cmd.Process != nil {
		_ = cmd.Cancel() // there is usually nothing to kill
	}
}
