// Package settings reads the user's variables and finds the folders that they name.
package settings

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// The variables of the hosted runner.
const (
	PipelexAPIKey    = "PIPELEX_API_KEY"
	PipelexBaseURL   = "PIPELEX_BASE_URL"
	PipelexHome      = "PIPELEX_HOME"
	PipelexAppURL    = "PIPELEX_APP_URL"
	PipelexAllowHTTP = "PIPELEX_MCP_ARTIFACTS_ALLOW_HTTP"
	// PluginKey is the Pipelex key from the plugin's settings. It has a name of its own,
	// since Claude Code passes a setting left blank as "", which would hide the shell's key.
	PluginKey = "PIPELAIN_PLUGIN_KEY"
)

// The variables of the default model.
const (
	Provider = "PIPELAIN_PROVIDER"
	Model    = "PIPELAIN_MODEL"
	APIKey   = "PIPELAIN_API_KEY"
	APIURL   = "PIPELAIN_API_URL"
)

// The other variables.
const (
	Home        = "PIPELAIN_HOME"
	Runner      = "PIPELAIN_RUNNER"
	Workspace   = "PIPELAIN_WORKSPACE"
	Python      = "PIPELAIN_PYTHON"
	DatabaseURL = "PIPELAIN_DATABASE_URL"
)

// Env is an immutable set of variables. The zero value has none.
type Env struct {
	variables []string
}

// FromProcess returns the variables of this process.
func FromProcess() Env { return Env{os.Environ()} }

// New returns the variables given as NAME=value.
func New(variables ...string) Env { return Env{}.With(variables...) }

// With returns the variables with more, given as NAME=value, which take precedence.
func (e Env) With(variables ...string) Env { return Env{slices.Concat(e.variables, variables)} }

// Environ returns the variables as NAME=value, for a child process.
func (e Env) Environ() []string { return append([]string{}, e.variables...) }

// Get returns a variable without surrounding space. Empty means unset.
func (e Env) Get(name string) string {
	for _, variable := range slices.Backward(e.variables) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// UserHome returns the user's home folder.
func (e Env) UserHome() (string, error) {
	name := "HOME"
	if runtime.GOOS == "windows" {
		name = "USERPROFILE"
	}
	home := e.Get(name)
	if !filepath.IsAbs(home) {
		return "", Invalid(name, "%s does not name the user's home folder.", name).Next("Set %s to an absolute path.", name)
	}
	return filepath.Clean(home), nil
}

// Home returns a path below PIPELAIN_HOME. It creates nothing.
func (e Env) Home(elem ...string) (string, error) { return e.folder(Home, ".pipelain", elem) }

// MakeHome is [Env.Home] for a folder about to be written: it is created, for its owner alone.
func (e Env) MakeHome(elem ...string) (string, error) {
	dir, err := e.Home(elem...)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", spec.Problemf(spec.ClientWriteFailed, "The data folder cannot be created: %v.", err).
			With("path", dir).Next("Set %s to a folder that you can write.", Home)
	}
	return dir, nil
}

// PipelexHome returns a path below PIPELEX_HOME. It creates nothing.
func (e Env) PipelexHome(elem ...string) (string, error) {
	return e.folder(PipelexHome, ".pipelex", elem)
}

// ExpandHome replaces a leading ~ in path with the user's home folder.
func (e Env) ExpandHome(path string) (string, error) {
	rest, found := strings.CutPrefix(path, "~")
	if !found || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path, nil
	}
	home, err := e.UserHome()
	return filepath.Join(home, rest), err
}

// folder refuses a relative setting, which would mean another folder under each host.
func (e Env) folder(variable, defaultName string, elem []string) (string, error) {
	value := e.Get(variable)
	if value == "" {
		value = "~/" + defaultName
	}
	dir, err := e.ExpandHome(value)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(dir) {
		return "", Invalid(variable, "%s is %q, which is not an absolute path.", variable, value).
			Next("Set %s to an absolute path or one that starts with ~/, or unset it.", variable)
	}
	return filepath.Join(dir, filepath.Join(elem...)), nil
}

// Invalid refuses the value of a setting.
func Invalid(setting, format string, args ...any) *spec.Problem {
	return spec.Problemf(spec.ClientNotConfigured, format, args...).With("setting", setting)
}
