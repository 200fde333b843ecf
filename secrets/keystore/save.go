package keystore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Saved says where a key went.
type Saved struct {
	// Place is "the system keyring", or the path of the home file.
	Place string
	// NoKeyring is why the key went to the file, if it did.
	NoKeyring error
}

// Prepare checks that a key could be saved under name, before one is created.
func (s Store) Prepare(name string) error {
	if !validName(name) {
		return spec.InvalidArgument("provider", "not_listed", "%q cannot name a key.", name).Next("Use lowercase letters, digits, - and _.")
	}
	if _, err := s.env.MakeHome(recordsFolder); err != nil {
		return err
	}
	file, err := s.homeFile(nil)
	if err != nil {
		return err
	}
	return file.checkWritable()
}

// Save keeps key under name, in place of any other. The base URL is that of a Pipelex key.
func (s Store) Save(ctx context.Context, name, key, baseURL string) (Saved, error) {
	if err := s.Prepare(name); err != nil {
		return Saved{}, err
	}
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune("\"'`#$\\", r) }) {
		return Saved{}, spec.InvalidArgument("key", "not_a_key", "That is not a key: it is empty, or holds a space, a quote or the like.").
			Next("Copy the key alone, and try again.")
	}
	home, err := s.env.Home()
	if err != nil {
		return Saved{}, err
	}
	previous, _ := s.readRecord(name)
	// Two data folders of one user share a keyring, and must not share an entry.
	kept, noKeyring := s.keyring.set(ctx, fmt.Sprintf("%s (%s)", name, home), key)
	if noKeyring == nil {
		if err := s.writeRecord(name, record{entry: kept, BaseURL: baseURL}); err != nil || previous == nil || previous.File == "" {
			return Saved{Place: inKeyring}, err
		}
		// The key that an earlier login left in the file has been replaced. Another program's stays.
		return Saved{Place: inKeyring}, s.editHomeFile(previous, func(file *envFile) {
			if fingerprint(file.get(variable(name))) == previous.Fingerprint {
				file.remove(variable(name))
			}
		})
	}
	if ctx.Err() != nil {
		return Saved{}, ctx.Err()
	}

	saved := Saved{NoKeyring: noKeyring}
	if err := s.editHomeFile(nil, func(file *envFile) {
		saved.Place = file.path
		file.set(variable(name), key)
		if name == Pipelex && !sameURL(cmp.Or(file.get(settings.PipelexBaseURL), apiclient.DefaultBaseURL), baseURL) {
			file.set(settings.PipelexBaseURL, baseURL)
		}
	}); err != nil {
		return Saved{}, err
	}
	return saved, s.writeRecord(name, record{File: saved.Place, Fingerprint: fingerprint(key)})
}

// Removed says what became of a key.
type Removed struct {
	// Places are where it was, and is no more.
	Places []string
	// StillInKeyring is why it could not be taken out of the keyring, if so. It is out of use all the same.
	StillInKeyring error
}

// Remove forgets the key saved under name, in the keyring and in the home file.
func (s Store) Remove(ctx context.Context, name string) (Removed, error) {
	var removed Removed
	if !validName(name) {
		return removed, nil
	}
	login, _ := s.readRecord(name)
	if login != nil && login.Account != "" {
		if err := s.keyring.remove(ctx, login.entry); err == nil {
			removed.Places = append(removed.Places, inKeyring)
		} else if !errors.Is(err, errNoEntry) {
			removed.StillInKeyring = err
		}
	}
	if err := s.removeRecord(name); err != nil {
		return removed, err
	}
	// Once the record is gone, a lookup turns to the usual file, so that must not hold a key either.
	for _, from := range []*record{login, nil} {
		if file, err := s.homeFile(from); err != nil {
			return removed, err
		} else if file.get(variable(name)) != "" {
			if err := s.editHomeFile(from, func(file *envFile) { file.remove(variable(name)) }); err != nil {
				return removed, err
			}
			removed.Places = append(removed.Places, file.path)
		}
	}
	return removed, nil
}

// writeFailed explains a failed write, and passes nil on.
func writeFailed(path string, err error) error {
	if err == nil {
		return nil
	}
	return spec.Problemf(spec.ClientWriteFailed, "%s cannot be written: %v.", path, err).With("path", path).
		Next("Let your user write it, and try again.")
}
