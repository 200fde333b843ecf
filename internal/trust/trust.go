// Package trust records what a person has allowed past the guards: a file, a
// host, or a method's code. Nothing that a tool's arguments reach may call Add.
package trust

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

const folder = "trust"

// Kind says which guard a grant opens.
type Kind string

// The kinds of grant.
const (
	File Kind = "file"
	Host Kind = "host"
	Code Kind = "code"
)

// A Grant is one thing that a person allowed.
type Grant struct {
	Kind Kind `json:"kind"`
	// ID is a file's SHA-256 in hex, a HOST:PORT, or a [CodeDigest].
	ID string `json:"id"`
	// Path is where the file or the method was, as a reminder only.
	Path  string    `json:"path,omitempty"`
	Since time.Time `json:"since,omitzero"`
}

// A Store keeps grants in PIPELAIN_HOME. Each is a file of its own, so processes
// need no lock and see each other's changes at once. The zero value trusts nothing.
type Store struct {
	env settings.Env
}

// In returns the store of the user whose variables are env. It touches no file.
func In(env settings.Env) Store { return Store{env} }

// File reports whether the file with this SHA-256, in hex, is trusted.
func (s Store) File(sha256 string) bool { return s.has(File, sha256) }

// Host reports whether a [netguard.HostPort] is trusted.
func (s Store) Host(hostPort string) bool { return s.has(Host, hostPort) }

// Code reports whether the method's code, as it is now, is trusted.
func (s Store) Code(method spec.Method) bool { return s.has(Code, CodeDigest(method)) }

func (s Store) has(kind Kind, id string) bool {
	path, err := s.env.Home(folder, fileName(kind, id))
	if err != nil {
		return false
	}
	_, err = os.Stat(path)
	return err == nil
}

// Add records a grant as of now.
func (s Store) Add(grant Grant) error {
	dir, err := s.env.MakeHome(folder)
	if err != nil {
		return err
	}
	grant.Since = time.Now().UTC().Truncate(time.Second)
	data, err := json.Marshal(grant)
	if err != nil {
		return err
	}
	return confine.WriteFile(filepath.Join(dir, fileName(grant.Kind, grant.ID)), data, confine.WriteOptions{Perm: 0o600})
}

// Remove withdraws a grant, if it was given.
func (s Store) Remove(grant Grant) error {
	path, err := s.env.Home(folder, fileName(grant.Kind, grant.ID))
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// List returns the grants by kind and path.
func (s Store) List() ([]Grant, error) {
	dir, err := s.env.Home(folder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	grants := []Grant{}
	for _, entry := range entries {
		var grant Grant
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil && json.Unmarshal(data, &grant) == nil && entry.Name() == fileName(grant.Kind, grant.ID) {
			grants = append(grants, grant)
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Path, b.Path), cmp.Compare(a.ID, b.ID))
	})
	return grants, nil
}

func fileName(kind Kind, id string) string {
	sum := sha256.Sum256([]byte(id))
	return string(kind) + "-" + hex.EncodeToString(sum[:]) + ".json"
}

// ParseHost returns the grant id of HOST:PORT, or of an http or https URL, as a person typed it.
func ParseHost(text string) (string, error) {
	address := strings.TrimSpace(text)
	if _, _, err := net.SplitHostPort(address); err == nil && !strings.Contains(address, "/") {
		address = "http://" + address
	}
	if u, err := url.Parse(address); err == nil && u.Hostname() != "" && !strings.Contains(u.Host, "*") && (u.Scheme == "http" || u.Scheme == "https") {
		if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err == nil && port > 0 {
			return netguard.HostPort(u), nil
		}
	}
	return "", spec.InvalidArgument("host", "not_a_host", "%q is not one host and port.", text).
		Next("Write it as HOST:PORT, such as localhost:8080.")
}

// HostRefused explains a refusal by [netguard], with its exit.
func HostRefused(refused *netguard.RefusedError) *spec.Problem {
	return spec.Problemf(spec.SecurityAddressRefused, "%v.", refused).With("host", refused.HostPort).
		Next("Use a public URL, or ask the user to run `pipelain-mcp trust --host %s` in a terminal.", refused.HostPort)
}
