package codegen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/pipelain/pipelain-mcp/spec"
)

// LockName is the file that lists a folder's generated files.
const LockName = "codegen.lock"

type lock struct {
	Version       int          `toml:"lock_version"`
	Fingerprint   string       `toml:"crate_fingerprint"`
	EngineVersion string       `toml:"engine_version"`
	Artifacts     []lockedFile `toml:"artifacts"`
}

type lockedFile struct {
	Path string `toml:"path"`
	Hash string `toml:"content_hash"`
}

func lockText(code *spec.GeneratedCode) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# %s lists the generated files in this folder. Do not edit it.\n\nlock_version = 1\ncrate_fingerprint = %q\nengine_version = %q\n",
		LockName, code.Fingerprint, code.EngineVersion)
	byPath := func(a, b spec.GeneratedFile) int { return strings.Compare(a.Path, b.Path) }
	for _, file := range slices.SortedFunc(slices.Values(code.Artifacts), byPath) {
		s, _ := readStamp(file.Path, file.Content)
		fmt.Fprintf(&text, "\n[[artifacts]]\npath = %q\ncontent_hash = %q\n", file.Path, s.hash)
	}
	return text.String()
}

// readLock returns the hash of each file that a lock lists.
func readLock(text string) (map[string]string, error) {
	var l lock
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&l); err != nil {
		return nil, err
	}
	if l.Version != 1 {
		return nil, fmt.Errorf("its lock_version is %d, not 1", l.Version)
	}
	hashes := map[string]string{}
	for _, file := range l.Artifacts {
		if _, repeated := hashes[file.Path]; repeated || spec.CheckTreePath(file.Path) != nil || commentPrefix(file.Path) == "" {
			return nil, fmt.Errorf("it lists %q, which is repeated or no generated file's path", file.Path)
		}
		hashes[file.Path] = file.Hash
	}
	return hashes, nil
}

// Verify checks code that a server generated for target, before any of it is shown or written.
func Verify(code *spec.GeneratedCode, target Target) error {
	if err := verify(code, target); err != nil {
		return spec.Problemf(spec.ClientResponseUnreadable, "The server's generated code cannot be trusted: %v.", err).With("status", 200)
	}
	return nil
}

func verify(code *spec.GeneratedCode, target Target) error {
	if code.Kind != kindTypes || code.Target != string(target) || code.LockFilename != LockName {
		return errors.New("it answers another request")
	}
	hashes, err := readLock(code.Lock)
	if err != nil {
		return fmt.Errorf("its lock is unreadable: %w", err)
	}
	for _, file := range code.Artifacts {
		s, _ := readStamp(file.Path, file.Content)
		if hash, listed := hashes[file.Path]; !listed || !s.intact || s.hash != hash || strings.HasSuffix(file.Path, ".go") {
			return fmt.Errorf("%q does not agree with its stamp and the lock", file.Path)
		}
		delete(hashes, file.Path)
	}
	if len(hashes) > 0 {
		return errors.New("its lock lists files that it lacks")
	}
	return nil
}
