package keystore

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/settings"
)

const recordsFolder = "logins"

// A record says where login put a key, in the keyring's entry or else in File.
// It is what lets a server find the key when its host has stripped the variables.
type record struct {
	entry
	File string `json:"file,omitempty"`
	// BaseURL is the API of a Pipelex key in the keyring.
	BaseURL string `json:"base_url,omitempty"`
	// Fingerprint tells the key in File from one that another program has put there since.
	Fingerprint string `json:"fingerprint,omitempty"`
}

func fingerprint(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:4])
}

// Providers returns the model providers for which login saved a key. It asks no keyring.
func (s Store) Providers() []string {
	dir, err := s.env.Home(recordsFolder)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok && name != Pipelex && validName(name) {
			names = append(names, name)
		}
	}
	return names
}

func validName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// readRecord returns nil if login has saved no key under name.
func (s Store) readRecord(name string) (*record, error) {
	path, err := s.env.Home(recordsFolder, name+".json")
	if err != nil || !validName(name) {
		return nil, nil // login could not have written one
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var login record
	if err == nil {
		err = json.Unmarshal(data, &login)
	}
	if err != nil {
		return nil, settings.Invalid("login", "%s, which says where the %s key is, cannot be read: %v.", path, name, err).
			Next("Run `pipelain-mcp login%[1]s` again, or `pipelain-mcp logout%[1]s`.", flagFor(name))
	}
	return &login, nil
}

func (s Store) writeRecord(name string, login record) error {
	dir, err := s.env.MakeHome(recordsFolder)
	if err != nil {
		return err
	}
	data, err := json.Marshal(login)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, name+".json")
	return writeFailed(path, confine.WriteFile(path, data, confine.WriteOptions{Perm: 0o600}))
}

func (s Store) removeRecord(name string) error {
	path, err := s.env.Home(recordsFolder, name+".json")
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return writeFailed(path, err)
	}
	return nil
}
