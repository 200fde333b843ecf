// Package install registers this program as an MCP server in a host's configuration file.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/spec"
)

// ServerName is the name of the entry in every host.
const ServerName = "pipelain"

// maxFileBytes is generous because Claude Code keeps its history of projects in the same file.
const maxFileBytes = 256 << 20

// A Host is a program that starts MCP servers.
type Host struct {
	// Name is the host on the command line, and Title in a sentence.
	Name, Title string

	// The file is in the folder that dirVariable names, or else in dir.
	dirVariable, dir, file string
	// register returns the file's text with an entry that starts program, and all else as it was.
	register func(text, program string) (string, error)
}

// Hosts lists the hosts whose configuration can be written.
func Hosts() []Host {
	return []Host{
		// Cursor may start a server of the user's in their home folder.
		{"cursor", "Cursor", "", "~/.cursor", "mcp.json", jsonEntry("--workspace", "${workspaceFolder}")},
		{"claude", "Claude Code", "CLAUDE_CONFIG_DIR", "~", ".claude.json", jsonEntry()},
		{"codex", "Codex", "CODEX_HOME", "~/.codex", "config.toml", codexEntry},
	}
}

// Install makes the host start program, an absolute path. It returns the
// host's file, which is replaced in one step and only if it has to change.
func (h Host) Install(env settings.Env, program string) (path string, changed bool, err error) {
	dir, err := env.ExpandHome(cmp.Or(env.Get(h.dirVariable), h.dir))
	if err != nil {
		return "", false, err
	}
	if path, err = filepath.Abs(filepath.Join(dir, h.file)); err != nil {
		return "", false, err
	}
	target, before, err := read(path)
	if err != nil {
		return "", false, refusal(spec.ClientFileUnreadable, path, err)
	}
	after, err := h.register(before, program)
	switch {
	case errors.Is(err, errTaken):
		return "", false, refusal(spec.ClientTargetExists, path, err).Next("Rename or remove that entry, then run this again.")
	case err != nil:
		return "", false, refusal(spec.ClientFileUnreadable, path, err)
	case after == before:
		return path, false, nil
	}
	if err := write(target, after); err != nil {
		return "", false, refusal(spec.ClientWriteFailed, path, err)
	}
	return path, true, nil
}

func refusal(code spec.Code, path string, cause error) *spec.Problem {
	return spec.Problemf(code, "%s was left as it is: %s.", path, strings.TrimSuffix(cause.Error(), ".")).
		With("path", path).Next("Put that right and run this again, or add the server by hand.")
}

// read returns the file that path leads to, and its text. One that does not exist yet is empty.
func read(path string) (target, text string, err error) {
	if target, err = confine.Resolve(path); err != nil {
		return "", "", err
	}
	if link, err := os.Readlink(target); err == nil {
		return "", "", fmt.Errorf("it is a link to %s, which does not exist", link)
	}
	var data []byte
	dir, err := confine.Open(filepath.Dir(target))
	if err == nil {
		data, err = dir.ReadFile(filepath.Base(target), maxFileBytes)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	text, err = textfile.Decode(data)
	return target, text, err
}

func write(path, text string) error {
	var options confine.WriteOptions
	if info, err := os.Stat(path); err != nil {
		options = confine.WriteOptions{Perm: 0o600, Exclusive: true} // hosts keep keys in these files
	} else if info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return confine.WriteFile(path, []byte(text), options)
}

var errTaken = errors.New("it has a server named " + ServerName + " that is not this program")

// isOurs reports whether an entry's command is this program, or another copy of it.
func isOurs(command, program string) bool {
	return command == program || strings.HasPrefix(command[strings.LastIndexAny(command, `/\`)+1:], "pipelain-mcp")
}

// splice puts with in place of text[start:end], in text's kind of line end.
func splice(text string, start, end int, with string) string {
	if strings.Contains(text, "\r\n") {
		with = strings.ReplaceAll(with, "\n", "\r\n")
	}
	return text[:start] + with + text[end:]
}
