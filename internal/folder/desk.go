package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/spec"
)

// The runner's own files in output/.
const (
	lockFile      = ".lock"
	ownerFile     = ".run"
	stateFile     = "state.json"
	logFile       = "run.log"
	costFile      = "cost_summary.json"
	cancelledFile = "cancelled.md"
	errorsDir     = "errors"
)

// A desk is a job's place on the disk, in this process: its output folder, and
// a stage for its programs with copies of the pipeline and of its input files.
type desk struct {
	job
	host   kind.FolderHost
	output confine.Dir
	shed   *droptool.Shed
	lock   *flock.Flock

	logging sync.Mutex
	staging sync.Mutex
	staged  bool
}

// inFolder reports whether a run writes in the pipeline's own output/.
func (p *program) inFolder(host kind.FolderHost) bool {
	return p.folder != "" && !host.Workplace().Shared
}

// desk returns the job's desk, which its strands share.
func (p *program) desk(ctx context.Context, host kind.FolderHost, j job) (*desk, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if d := p.desks[j.ID]; d != nil {
		return d, nil
	}
	scratch := filepath.Join(host.Workplace().Scratch, j.ID)
	d := &desk{job: j, host: host, shed: p.shed(filepath.Join(scratch, "pipeline"))}
	err := os.MkdirAll(d.shed.Dir, 0o700)
	if err == nil && p.inFolder(host) {
		err = d.claim(ctx, p.folder, filepath.Join(scratch, "claimed"))
	} else if err == nil {
		d.output, err = outputOf(d.shed.Dir)
	}
	if err != nil {
		d.release()
		return nil, writeProblem(err)
	}
	p.desks[j.ID] = d
	return d, nil
}

func (p *program) leave(d *desk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.desks, d.ID)
	d.release()
}

func (d *desk) release() {
	if d.lock != nil {
		_ = d.lock.Close()
	}
}

func writeProblem(err error) *spec.Problem {
	if problem, ok := errors.AsType[*spec.Problem](err); ok {
		return problem
	}
	return spec.Problemf(spec.ClientWriteFailed, "The pipeline's output cannot be written: %v.", err).Next("Make output/ an ordinary folder that you can write.")
}

func outputOf(folder string) (output confine.Dir, err error) {
	dir, err := confine.Open(folder)
	if err == nil {
		output, err = dir.MkdirAll("output")
	}
	if err == nil && !strings.EqualFold(output.Path(), filepath.Join(dir.Path(), "output")) {
		err = errors.New("output is a link")
	}
	return output, err
}

// LastRun returns the id of the run that last wrote in a pipeline's folder, or "".
func LastRun(folder string) string {
	dir, err := confine.Open(folder)
	if err != nil {
		return ""
	}
	owner, _ := dir.ReadFile("output/"+ownerFile, 200)
	return strings.TrimSpace(string(owner))
}

func busy(folder string) *spec.Problem {
	owner := LastRun(folder)
	return spec.Problemf(spec.ClientWorkspaceBusy, "The pipeline's output/ is in use by run %s.", owner).With("pipeline_run_id", owner).
		Next("Let that run end, answer it if it waits for a person, or stop it with mthds_cancel_run.")
}

// checkFree refuses an output/ whose run is at work, or waits for a person.
func checkFree(ctx context.Context, host kind.FolderHost, folder string) error {
	owner := LastRun(folder)
	if owner == "" {
		return nil
	}
	lock := flock.New(filepath.Join(folder, "output", lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); err == nil && !free || host.Waits(ctx, owner) {
		return busy(folder)
	}
	return nil
}

// claim locks the folder's output/ for this process. A run takes it over once, which it
// notes at mark; if another has taken it over since, the files that this one wrote are gone.
func (d *desk) claim(ctx context.Context, folder, mark string) (err error) {
	if d.output, err = outputOf(folder); err != nil {
		return err
	}
	lockPath := filepath.Join(d.output.Path(), lockFile)
	if info, err := os.Lstat(lockPath); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not an ordinary file", lockPath)
	}
	d.lock = flock.New(lockPath)
	patience, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if _, err := d.lock.TryLockContext(patience, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return busy(folder)
	} else if err != nil {
		return err
	}
	self, owner := d.host.Workplace().RunID, LastRun(folder)
	switch _, unclaimed := os.Stat(mark); {
	case owner == self:
	case owner != "" && unclaimed == nil:
		return spec.Problemf(spec.RunInterrupted, "While this run was interrupted, run %s took over the pipeline's output/.", owner).
			Next("To go on, run it again with reuse_run_id %q.", self)
	case owner != "" && d.host.Waits(ctx, owner):
		return busy(folder)
	default:
		err = d.write(ownerFile, self+"\n")
	}
	return errors.Join(err, os.WriteFile(mark, nil, 0o600))
}

// write replaces a file of output/ atomically.
func (d *desk) write(name, content string) error {
	return d.output.Write(name, strings.NewReader(content), confine.WriteOptions{NoSync: true})
}

func (d *desk) inOutput(do func(*os.Root) error) error {
	root, err := d.output.Root()
	if err != nil {
		return err
	}
	defer root.Close()
	return do(root)
}

func (d *desk) append(name, content string) error {
	return d.inOutput(func(root *os.Root) error {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(content)
		return errors.Join(err, file.Close())
	})
}

// log adds a line to run.log, whose other members are given as names and JSON values. A run does not fail for its log.
func (d *desk) log(sort, step string, members ...string) {
	line := stateOf(append([]string{"type", quote(sort), "ts", quote(time.Now().Format(time.RFC3339Nano)), "step", quote(step)}, members...)).object()
	d.logging.Lock()
	defer d.logging.Unlock()
	_ = d.append(logFile, string(line)+"\n")
}

// stage lays out what the pipeline's programs see, and returns its path. There is no .env in it.
func (d *desk) stage(ctx context.Context) (string, error) {
	d.staging.Lock()
	defer d.staging.Unlock()
	path, err := d.shed.Root()
	if err != nil || d.staged {
		return path, err
	}
	dir, err := confine.Open(path)
	if err == nil {
		_, err = dir.MkdirAll("input")
	}
	if err != nil {
		return "", err
	}
	for _, input := range d.Files {
		file, err := d.host.ReadFile(ctx, input.URL)
		if err == nil {
			err = dir.Write("input/"+input.Name, bytes.NewReader(file.Data), confine.WriteOptions{NoSync: true})
		}
		if err != nil {
			return "", err
		}
	}
	link := filepath.Join(path, "output")
	if _, err = os.Lstat(link); errors.Is(err, fs.ErrNotExist) {
		err = linkFolder(d.output.Path(), link)
	}
	d.staged = err == nil
	return path, err
}
