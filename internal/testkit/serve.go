package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// A Daemon is a `serve` or `worker` process, which is killed when the test ends.
type Daemon struct {
	// Server has a URL only for `serve`.
	Server
	Process *os.Process
	log     string
	exited  chan struct{}
	cmd     *exec.Cmd
}

// ServerKey makes a key for the user's server.
func (u *User) ServerKey(name string, flags ...string) string {
	u.t.Helper()
	return strings.TrimSpace(Run(u.t, u.Command(append([]string{"serve", "keys", "add", name}, flags...)...)))
}

// Serve starts `serve` on a free port of loopback, unless args name an address.
func (u *User) Serve(args ...string) *Daemon {
	u.t.Helper()
	return u.daemon("listening", append([]string{"serve", "--listen", "127.0.0.1:0"}, args...))
}

// Worker starts `worker`.
func (u *User) Worker(args ...string) *Daemon {
	u.t.Helper()
	return u.daemon("working", append([]string{"worker"}, args...))
}

// daemon returns once the process has logged ready.
func (u *User) daemon(ready string, args []string) *Daemon {
	u.t.Helper()
	log, err := os.Create(filepath.Join(u.t.TempDir(), "log.jsonl"))
	require.NoError(u.t, err)
	defer log.Close()
	d := &Daemon{cmd: u.Command(args...), log: log.Name(), exited: make(chan struct{})}
	d.cmd.Stderr = log
	require.NoError(u.t, d.cmd.Start())
	d.Process, d.PID = d.cmd.Process, d.cmd.Process.Pid
	go func() {
		_ = d.cmd.Wait()
		close(d.exited)
	}()
	u.t.Cleanup(func() {
		if d.Kill(); u.t.Failed() {
			u.t.Logf("%s logged:\n%.4000s", args[0], gjson.Get(d.Log(), `..#(level!="INFO")#`).Raw)
		}
	})
	for deadline := time.After(2 * time.Minute); ; {
		if line := gjson.Get(d.Log(), `..#(msg=="`+ready+`")`); line.Exists() {
			d.URL = line.Get("url").Str
			return d
		}
		select {
		case <-time.After(10 * time.Millisecond):
			continue
		case <-d.exited:
		case <-deadline:
		}
		u.t.Fatalf("%s did not start:\n%s", args[0], d.Log())
	}
}

// Log is all that the process has written to standard error.
func (d *Daemon) Log() string {
	log, _ := os.ReadFile(d.log)
	return string(log)
}

// Wait returns the process's exit code, once it has one.
func (d *Daemon) Wait() int {
	<-d.exited
	return d.cmd.ProcessState.ExitCode()
}

// Kill ends the process with no warning.
func (d *Daemon) Kill() {
	_ = d.Process.Kill()
	d.Wait()
}

// A Postgres is a PostgreSQL server on loopback.
type Postgres struct {
	bin, dir, port string
	databases      int
	t              testing.TB
}

// StartPostgres starts Debian's PostgreSQL, installing it if need be, and stops it when the test ends.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	Apt(t, "pg_ctlcluster", "postgresql")
	installed, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	require.NotEmpty(t, installed)
	// The test's own folder is closed to PostgreSQL's user.
	dir, err := os.MkdirTemp("", "pipelain-postgres-")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		Run(t, exec.Command("chown", "postgres", dir))
	}
	port := FreePort(t)
	p := &Postgres{port: port, bin: filepath.Dir(installed[0]), dir: dir, t: t}
	Run(t, p.command("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"))
	t.Cleanup(func() { _ = p.command("pg_ctl", "stop", "--mode=immediate").Run() })
	Run(t, p.command("pg_ctl", "start", "--log=log", "--timeout=300", "-o", "-c max_connections=300 -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -p "+port))
	return p
}

// NewDatabase makes an empty database, and returns the NAME=value that names it.
func (p *Postgres) NewDatabase() string {
	p.t.Helper()
	p.databases++
	name := "team" + strconv.Itoa(p.databases)
	Run(p.t, p.command("createdb", "--host=127.0.0.1", "--port="+p.port, "--username=postgres", name))
	return "PIPELAIN_DATABASE_URL=postgres://postgres@127.0.0.1:" + p.port + "/" + name + "?sslmode=disable"
}

// Crash stops the server with no checkpoint, and starts it again.
func (p *Postgres) Crash() {
	p.t.Helper()
	Run(p.t, p.command("pg_ctl", "restart", "--mode=immediate", "--log=log", "--timeout=300"))
}

func (p *Postgres) command(name string, args ...string) *exec.Cmd {
	words := append([]string{filepath.Join(p.bin, name)}, args...)
	if os.Geteuid() == 0 { // it refuses to run as root
		words = append([]string{"runuser", "-u", "postgres", "--"}, words...)
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = p.dir, []string{"PATH=" + os.Getenv("PATH"), "PGDATA=" + filepath.Join(p.dir, "data")}
	return cmd
}
