package droptool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

const timeLimit = 300 * time.Second

// A Shed runs the tools of one method. They run from a copy of the tree, so the
// code that runs is the code that was trusted; whether it may run at all is for
// the caller to decide. A Shed is safe for concurrent use.
type Shed struct {
	// Env is the user's variables, of which a tool gets none but PATH and the like.
	Env  settings.Env
	Tree *spec.Tree
	// Specs are all of the method's tools, whose deps share one environment.
	Specs []Spec
	// Owner tells this method's environment from another's that has the same deps.
	Owner string
	// Dir is where the tree is copied to, and where tools start. If it is empty,
	// a temporary folder is made, which [Shed.Close] removes.
	Dir string
	// Variables, if set, returns what a tool's environment gains, as NAME=value.
	Variables func(Spec) []string

	mu              sync.Mutex
	laid, temporary bool
}

// Root returns the folder that holds the copy of the tree, which the first call makes.
func (s *Shed) Root() (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.laid {
		return s.Dir, nil
	}
	if s.Dir == "" {
		if s.Dir, err = os.MkdirTemp("", "pipelain-tools-"); err != nil {
			return "", err
		}
		s.temporary = true
	}
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	for _, file := range s.Tree.Files() {
		if err := confine.Write(root, filepath.FromSlash(file.Path), bytes.NewReader(runnable(file)), confine.WriteOptions{Perm: 0o700, NoSync: true}); err != nil {
			return "", err
		}
	}
	s.laid = true
	return s.Dir, nil
}

// runnable returns a file's content, and a script's as its interpreter needs it however it was saved.
func runnable(file spec.File) []byte {
	if slices.Contains([]string{".sh", ".py", ".js"}, path.Ext(file.Path)) {
		if text, err := textfile.Decode(file.Data); err == nil {
			return []byte(strings.ReplaceAll(text, "\r\n", "\n"))
		}
	}
	return file.Data
}

// Close removes the copy of the tree, if it is in a temporary folder.
func (s *Shed) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.temporary {
		_ = os.RemoveAll(s.Dir)
		s.Dir, s.laid, s.temporary = "", false, false
	}
}

// Tool returns a tool that [Read] found, for a tool loop. Nothing is done until it is called.
func (s *Shed) Tool(tool Spec) tools.Tool {
	made, _ := tools.Raw(tool.Name, tool.Description, tool.Schema, func(ctx context.Context, arguments json.RawMessage) (string, error) { // Read has checked the schema
		return s.Call(ctx, tool, arguments)
	})
	return made
}

// Call runs a tool's script. The result is the JSON that it prints, or else
// {"output": what it prints}. A script that exits with an error has failed, whatever it prints.
func (s *Shed) Call(ctx context.Context, tool Spec, arguments json.RawMessage) (string, error) {
	if tool.Script == "" {
		return "", fmt.Errorf("%s has no run.py, run.sh or run.js", tool.Dir)
	}
	interpreter, err := s.interpreter(ctx, tool)
	if err != nil {
		return "", err
	}
	root, err := s.Root()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("stopped after %s", timeLimit))
	defer cancel()
	stdout, stderr := &subprocess.Tail{Size: tools.MaxResult}, &subprocess.Tail{Size: 4000}
	cmd := subprocess.Command(ctx, interpreter, filepath.Join(root, filepath.FromSlash(tool.Script)))
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = root, s.Environ(), bytes.NewReader(slices.Concat(arguments, []byte("\n"))), stdout, stderr
	if s.Variables != nil {
		cmd.Env = append(cmd.Env, s.Variables(tool)...)
	}
	err = subprocess.Run(cmd)
	printed := strings.TrimSpace(stdout.String())
	switch {
	case err != nil:
		said := cmp.Or(gjson.Get(printed, "error").String(), printed)
		return "", errors.New(strings.TrimSpace(fmt.Sprintf("%s failed (%v): %s\n%s", tool.Name, cmp.Or(context.Cause(ctx), err), said, stderr)))
	case json.Valid([]byte(printed)):
		return printed, nil
	}
	return `{"output":` + string(gjson.AppendJSONString(nil, printed)) + `}`, nil
}

// Environ returns the variables with which the method's programs start. They hold no key.
func (s *Shed) Environ() []string {
	env := append(subprocess.BaseEnv(), "PYTHONUTF8=1", "PYTHONDONTWRITEBYTECODE=1")
	if dir, err := s.environment(); dir != "" && err == nil {
		env = append(env, "PATH="+filepath.Dir(pythonIn(dir))+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	return env
}

func (s *Shed) interpreter(ctx context.Context, tool Spec) (string, error) {
	dir, err := s.Install(ctx)
	switch extension := path.Ext(tool.Script); {
	case err != nil:
		return "", err
	case extension == ".sh":
		return find("bash", "sh")
	case extension == ".js":
		return find("node")
	case dir != "":
		return pythonIn(dir), nil
	}
	return s.python()
}

func (s *Shed) python() (string, error) {
	if own := s.Env.Get(settings.Python); own != "" {
		return find(own)
	}
	return find("python3", "python")
}

func find(names ...string) (string, error) {
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return filepath.Abs(program)
		}
	}
	return "", spec.Problemf(spec.RuntimeMisconfigured, "A tool needs %s, which was not found.", names[0]).Next("Install it, or add its folder to PATH.")
}
