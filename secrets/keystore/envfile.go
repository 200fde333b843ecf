package keystore

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

const (
	maxEnvFileBytes = 1 << 20
	byteOrderMark   = "\ufeff"
)

// An envFile is the .env file in PIPELEX_HOME, which other Pipelex programs
// read and write too. An edit leaves every other line as it was.
type envFile struct {
	path   string
	target string // path, with links resolved
	mark   string
	lines  []string // each with its line end
}

// homeFile reads the home file, which need not exist. It is the one that login wrote, unless a setting names another.
func (s Store) homeFile(login *record) (envFile, error) {
	path, err := s.env.PipelexHome(".env")
	if login != nil && login.File != "" && s.env.Get(settings.PipelexHome) == "" {
		path, err = login.File, nil
	}
	if err != nil {
		return envFile{}, err
	}
	file := envFile{path: path}
	if err := file.read(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return envFile{}, settings.Invalid("home_file", "%s cannot be read: %v.", path, err).
			Next("Make it a UTF-8 text file of at most 1 MiB that your user can read.")
	}
	return file, nil
}

func (f *envFile) read() (err error) {
	if f.target, err = confine.Resolve(f.path); err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(f.target))
	if err != nil {
		return err
	}
	defer dir.Close()
	data, err := confine.Read(dir, filepath.Base(f.target), maxEnvFileBytes)
	if err != nil {
		return err
	}
	if bytes.HasPrefix(data, []byte(byteOrderMark)) {
		f.mark = byteOrderMark
	}
	text, err := textfile.Decode(data)
	f.lines = slices.Collect(strings.Lines(text))
	return err
}

// checkWritable also creates the file's folder.
func (f *envFile) checkWritable() error {
	dir := filepath.Dir(f.target)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return writeFailed(f.path, err)
	}
	probe, err := os.CreateTemp(dir, ".pipelain-*.tmp")
	if err != nil {
		return writeFailed(f.path, err)
	}
	return writeFailed(f.path, errors.Join(probe.Close(), os.Remove(probe.Name())))
}

// editHomeFile holds a lock from the read to the write, so two logins lose neither key.
func (s Store) editHomeFile(login *record, edit func(*envFile)) error {
	dir, err := s.env.MakeHome(recordsFolder)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return writeFailed(lock.Path(), err)
	}
	defer lock.Close()
	file, err := s.homeFile(login)
	if err != nil {
		return err
	}
	before := slices.Clone(file.lines)
	if edit(&file); slices.Equal(file.lines, before) {
		return nil
	}
	data := []byte(file.mark + strings.Join(file.lines, ""))
	return writeFailed(file.path, confine.WriteFile(file.target, data, confine.WriteOptions{Perm: 0o600}))
}

// get returns the last value assigned to name. A dotenv library would not do:
// one odd line would fail the whole file, with an error that quotes the rest of it.
func (f *envFile) get(name string) string {
	for _, line := range slices.Backward(f.lines) {
		_, value, assigns := cutAssignment(line, name)
		if !assigns {
			continue
		}
		if value != "" && strings.Contains("\"'`", value[:1]) {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, "#")
		}
		return strings.TrimSpace(value)
	}
	return ""
}

func (f *envFile) set(name, value string) {
	replaced, lineEnd := false, "\n"
	for i, line := range f.lines {
		end := line[len(strings.TrimRight(line, "\r\n")):]
		if end != "" {
			lineEnd = end
		}
		if lead, _, assigns := cutAssignment(line, name); assigns {
			f.lines[i], replaced = lead+name+"="+value+end, true
		}
	}
	if replaced {
		return
	}
	if last := len(f.lines) - 1; last >= 0 && !strings.HasSuffix(f.lines[last], "\n") {
		f.lines[last] += lineEnd
	}
	f.lines = append(f.lines, name+"="+value+lineEnd)
}

func (f *envFile) remove(name string) {
	f.lines = slices.DeleteFunc(f.lines, func(line string) bool {
		_, _, assigns := cutAssignment(line, name)
		return assigns
	})
}

// cutAssignment splits a line that assigns name into what comes before the name, such as "export ", and the value.
func cutAssignment(line, name string) (lead, value string, assigns bool) {
	left, value, found := strings.Cut(line, "=")
	lead, named := strings.CutSuffix(strings.TrimRight(left, " \t"), name)
	word := strings.TrimSpace(lead)
	return lead, strings.TrimSpace(value), found && named && (word == "" || word == "export" && !strings.HasSuffix(lead, word))
}
