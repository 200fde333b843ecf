package gitref

import (
	"os/exec"
	"syscall"
)

// isolate takes the user's console from git, so that ssh cannot prompt on it.
func isolate(cmd *exec.Cmd) {
	const createNoWindow = 0x08000000
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: createNoWindow}
}
