//go:build unix

package gitref

import (
	"os/exec"
	"syscall"
)

// isolate takes the terminal from git, so that ssh cannot prompt on it, and has git's helpers end with it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
