//go:build unix

package rundir

import "syscall"

// detached puts a process in a session of its own, out of reach of the signals that end its starter's group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
