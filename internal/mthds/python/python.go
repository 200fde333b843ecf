// Package python calls a method's function in a child process of the user's Python.
// Whether that code may run at all is for its caller to decide.
package python

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	timeLimit      = 5 * time.Minute
	maxAnswerBytes = 32 << 20
)

//go:embed harness.py
var harness []byte

// places bounds the interpreters that run at once, since each takes a core and much memory to start.
var places = make(chan struct{}, max(4, runtime.NumCPU()))

// An Interpreter is the user's Python.
type Interpreter struct {
	path    string
	environ []string
	// TimeLimit bounds one call.
	TimeLimit time.Duration
}

// Find returns the interpreter that PIPELAIN_PYTHON names, or else the one on PATH.
func Find(env settings.Env) (*Interpreter, error) {
	names := []string{"python3", "python"}
	if own := env.Get(settings.Python); own != "" {
		names = []string{own}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			path, err = filepath.Abs(path)
			return &Interpreter{path: path, environ: environ(env), TimeLimit: timeLimit}, err
		}
	}
	return nil, spec.Problemf(spec.RuntimeMisconfigured, "It calls a Python function, and %s was not found.", names[0]).
		Next("Install Python 3 with the pipelex package, or set %s to an interpreter that has it.", settings.Python)
}

// environ keeps only the variables that say where things are, so that no key reaches the function.
func environ(env settings.Env) []string {
	kept := []string{"PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1", "DO_NOT_TRACK=1"}
	for name := range strings.FieldsSeq(`PATH HOME LANG LC_ALL TZ TMPDIR PYTHONPATH PYTHONHOME PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX
		LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR SYSTEMROOT USERPROFILE APPDATA LOCALAPPDATA TEMP TMP PATHEXT`) {
		if v := env.Get(name); v != "" {
			kept = append(kept, name+"="+v)
		}
	}
	return kept
}

// Check fails unless the interpreter has pipelex, which every function imports. It runs none of a method's code.
func (p *Interpreter) Check(ctx context.Context) error {
	_, err := p.ask(ctx, spec.NewTree(), request{})
	return err
}

// Call calls the function of a PipeFunc on its inputs.
func (p *Interpreter) Call(ctx context.Context, pipe *ir.Pipe, vars value.Vars) (*value.Content, error) {
	name := pipe.Body.(*ir.Func).Name
	got, err := p.ask(ctx, pipe.Bundle.Library.Tree, newRequest(pipe, vars))
	if err != nil {
		return nil, err
	}
	output := pipe.Output
	if native := ir.Native(got.Native); native != nil && (output.Concept.Is(ir.Anything) || output.Concept.Is(ir.Dynamic)) {
		output.Concept = native
	}
	content, err := value.Read(output, got.Content)
	if err != nil {
		return nil, spec.Problemf(spec.PipeOutputInvalid, "What %s returned does not fit %s: %v.", name, pipe.Output, err).
			With("function", name).Next("Make the function's result and the pipe's output agree.")
	}
	return content, nil
}

// An answer is what harness.py writes.
type answer struct {
	Content json.RawMessage `json:"content"`
	// Native is the native concept whose content was returned, if any.
	Native ir.NativeCode `json:"native"`
	// MissingModule names a package that is not installed; Raised describes any other exception.
	MissingModule string `json:"missing_module"`
	Raised        string `json:"raised"`
}

// ask runs the harness in a folder of its own, with a copy of the tree.
func (p *Interpreter) ask(ctx context.Context, tree *spec.Tree, req request) (*answer, error) {
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	dir, err := os.MkdirTemp("", "pipelain-func-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	req.Seconds = p.TimeLimit.Seconds()
	if err := lay(dir, tree, req); err != nil {
		return nil, fmt.Errorf("prepare a folder for Python: %w", err)
	}

	limited, cancel := context.WithTimeout(ctx, p.TimeLimit)
	defer cancel()
	var stderr tail
	cmd := subprocess.Command(limited, p.path, filepath.Join(dir, "harness.py"))
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join(dir, "method"), p.environ, &stderr
	ended := cmd.Run()
	got, err := readAnswer(filepath.Join(dir, "answer.json"))
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, os.ErrNotExist) && limited.Err() != nil:
		return nil, spec.Problemf(spec.PipeFunctionTimedOut, "%s did not return within %s.", cmp.Or(req.Function, p.path), p.TimeLimit).
			With("function", req.Function).Next("Make the function do less in one call.")
	case errors.Is(err, os.ErrNotExist):
		return nil, raised(req.Function, fmt.Sprintf("%s ended with no result (%v). %s", p.path, cmp.Or(ended, errors.New("exit status 0")), strings.TrimSpace(string(stderr))))
	case err != nil:
		return nil, raised(req.Function, fmt.Sprintf("The result of %s cannot be read: %v.", req.Function, err))
	case got.MissingModule != "":
		return nil, spec.Problemf(spec.RuntimeMisconfigured, "Its Python function imports %s, which is not installed for %s.", got.MissingModule, p.path).
			With("module", got.MissingModule).Next("Install the package that provides %s there, or set %s to an interpreter that has it.", got.MissingModule, settings.Python)
	case got.Raised != "":
		return nil, raised(req.Function, req.Function+" raised "+got.Raised)
	}
	return got, nil
}

func raised(function, detail string) error {
	return spec.Problemf(spec.PipeFunctionRaised, "%s", strings.TrimSpace(detail)).With("function", function).Next("Correct the function or its inputs.")
}

func lay(dir string, tree *spec.Tree, req request) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	encoded, err := json.Marshal(req)
	if err != nil {
		return err
	}
	failures := []error{root.Mkdir("method", 0o700), root.WriteFile("harness.py", harness, 0o600), root.WriteFile("request.json", encoded, 0o600)}
	for _, file := range tree.Files() {
		path := filepath.Join("method", filepath.FromSlash(file.Path))
		failures = append(failures, root.MkdirAll(filepath.Dir(path), 0o700), root.WriteFile(path, file.Data, 0o600))
	}
	return cmp.Or(failures...)
}

func readAnswer(path string) (*answer, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxAnswerBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxAnswerBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	got := new(answer)
	return got, json.Unmarshal(data, got)
}

// A tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	const size = 1000
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-size):]
	return len(data), nil
}
