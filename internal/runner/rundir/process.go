package rundir

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

// handoverTimeout is how long a new process may take to get the run's lock.
const handoverTimeout = 30 * time.Second

// A Handover is what a run's process is told. It goes through a pipe, so its
// keys are in no argument and no file.
type Handover struct {
	RunID string `json:"run_id"`
	// Keys are those that login saved, by provider.
	Keys map[string]string `json:"keys,omitempty"`
}

// A Process is a copy of this program that waits for its [Handover].
type Process struct {
	dir     Dir
	process *os.Process
	stdin   io.WriteCloser
	stdout  io.ReadCloser
	reap    func() error
}

// Launch starts this program with one argument, detached, so that it outlives
// this process and its terminal. The caller must hold [Dir.LockStart], and
// call [Process.Close].
func (d Dir) Launch(argument string, environ []string) (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(d.Log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	command := exec.Command(program, argument)
	command.Stderr, command.SysProcAttr = log, detached()
	command.Env = []string{}
	for _, variable := range environ {
		// These would override the engine's settings.
		if !strings.HasPrefix(variable, "DBOS_") {
			command.Env = append(command.Env, variable)
		}
	}
	p := &Process{dir: d, reap: command.Wait}
	if p.stdin, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if p.stdout, err = command.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, spec.Problemf(spec.RuntimeUnavailable, "The run's process cannot be started: %v.", err).
			Next("If pipelain-mcp has been moved or upgraded since it started, restart it.")
	}
	p.process = command.Process
	return p, nil
}

// Hand gives the process its run, and returns once it holds the run's lock.
func (p *Process) Hand(handover Handover) error {
	impatience := time.AfterFunc(handoverTimeout, func() { _ = p.process.Kill() })
	defer impatience.Stop()
	err := json.NewEncoder(p.stdin).Encode(handover)
	if err == nil {
		_, err = io.ReadFull(p.stdout, make([]byte, 1))
	}
	if err != nil {
		return fmt.Errorf("the run's process ended as it began (%w); see %s", err, p.dir.Log())
	}
	return nil
}

// Close lets go of the process. One that was handed no run exits.
func (p *Process) Close() {
	_ = p.stdin.Close()
	_ = p.stdout.Close()
	go p.reap() //nolint:errcheck // the run's status tells how it ended
}

// Receive reads the [Handover], in the run's process. It returns [io.EOF] if there is no run after all.
func Receive(stdin io.Reader) (handover Handover, err error) {
	err = json.NewDecoder(stdin).Decode(&handover)
	return handover, err
}

// Claim takes the run's lock, in the run's process, and tells the starter so.
func (d Dir) Claim(ctx context.Context, stdout io.Writer) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	if release, err = d.lock(ctx, runLock); err != nil {
		return nil, err
	}
	// The starter may be gone, and writing to it must not end this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	_, _ = fmt.Fprintln(stdout)
	return release, nil
}
