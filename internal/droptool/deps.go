package droptool

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/spec"
)

const installTimeLimit = 15 * time.Minute

// Deps returns the requirements of all the tools that can run, sorted.
func (s *Shed) Deps() (deps []string) {
	for _, tool := range s.Specs {
		if tool.Script != "" {
			deps = append(deps, tool.Deps...)
		}
	}
	slices.Sort(deps)
	return slices.Compact(deps)
}

// environment returns where the deps are installed, or "" if there are none.
func (s *Shed) environment() (string, error) {
	deps := s.Deps()
	if len(deps) == 0 {
		return "", nil
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", s.Owner, s.Env.Get(settings.Python), deps))
	return s.Env.Home("envs", fmt.Sprintf("%x", id[:10]))
}

func pythonIn(environment string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(environment, "Scripts", "python.exe")
	}
	return filepath.Join(environment, "bin", "python")
}

// Install puts the deps in a virtual environment of the method's own, unless
// they are there already, and returns its folder. With no deps it returns "".
func (s *Shed) Install(ctx context.Context) (string, error) {
	dir, err := s.environment()
	if dir == "" || err != nil {
		return "", err
	}
	if _, err := s.Env.MakeHome("envs"); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return "", err
	}
	defer lock.Close()
	done := filepath.Join(dir, "installed.txt")
	if exists(done) && exists(pythonIn(dir)) {
		return dir, nil
	}
	python, err := s.python()
	if err == nil {
		err = s.setUp(ctx, python, "-I", "-m", "venv", "--clear", "--system-site-packages", dir)
	}
	if err == nil {
		err = s.setUp(ctx, pythonIn(dir), append([]string{"-I", "-m", "pip", "install", "--quiet", "--no-input", "--disable-pip-version-check"}, s.Deps()...)...)
	}
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(done, []byte(strings.Join(s.Deps(), "\n")), 0o600)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// setUp runs a command of an installation, which gets the user's settings for pip and the network.
func (s *Shed) setUp(ctx context.Context, program string, args ...string) error {
	root, err := s.Root()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, installTimeLimit)
	defer cancel()
	output := &subprocess.Tail{Size: 1500}
	cmd := subprocess.Command(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = root, subprocess.BaseEnv(), output, output
	for _, variable := range s.Env.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if strings.HasPrefix(name, "PIP_") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasSuffix(name, "_PROXY") || strings.HasSuffix(name, "_CA_BUNDLE") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	if err := subprocess.Run(cmd); err != nil {
		return spec.Problemf(spec.RuntimeMisconfigured, "The tools' deps (%s) could not be installed: %v. %s", strings.Join(s.Deps(), ", "), err, strings.TrimSpace(output.String())).
			Next("Correct deps in tool.json, and check that Python has venv and can reach its package index.")
	}
	return nil
}
