package rundir

import "syscall"

const detachedProcess = 0x00000008

// detached gives a process no console and a group of its own, out of reach of its starter's Ctrl+C.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: detachedProcess | syscall.CREATE_NEW_PROCESS_GROUP}
}
