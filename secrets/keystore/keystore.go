// Package keystore keeps the user's keys in the system's keyring, or else in a
// file that only they can read. Each lookup starts afresh, so a login takes
// effect in servers that are already running. No error holds a key.
package keystore

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Pipelex names the key of the hosted runner. Any other name is a model provider's.
const Pipelex = "pipelex"

const (
	inEnvironment = "the environment"
	inPlugin      = "the plugin's settings"
	inKeyring     = "the system keyring"
)

// A Store finds, saves and removes one user's keys.
type Store struct {
	env     settings.Env
	keyring keyring
}

// In returns the store of the user whose variables are env. It touches nothing.
func In(env settings.Env) Store { return Store{env, systemKeyring{env}} }

// Hosted is how to reach the hosted runner.
type Hosted struct {
	// Key is empty if there is none.
	Key string
	// KeySource says where Key came from, such as "the environment". With no
	// key it is empty, or says why a saved one is not in force.
	KeySource string
	// BaseURL is as it was set, and not yet checked.
	BaseURL string
	// BaseURLSource says what set BaseURL. It is empty for the default.
	BaseURLSource string
}

// Pipelex looks in the plugin's settings, the environment, the keyring if login put the key
// there, and then in the home file. A key that login saved and that is now out of
// reach is an error, since going on without it would switch runners unasked.
func (s Store) Pipelex(ctx context.Context) (Hosted, error) {
	hosted := Hosted{BaseURL: apiclient.DefaultBaseURL}
	if url := s.env.Get(settings.PipelexBaseURL); url != "" {
		hosted.BaseURL, hosted.BaseURLSource = url, inEnvironment
	}
	if key := s.env.Get(settings.PluginKey); key != "" {
		hosted.Key, hosted.KeySource = key, inPlugin
		return hosted, nil
	}
	if key := s.env.Get(settings.PipelexAPIKey); key != "" {
		hosted.Key, hosted.KeySource = key, inEnvironment
		return hosted, nil
	}
	login, err := s.readRecord(Pipelex)
	if err != nil {
		return Hosted{}, err
	}
	found, err := s.find(ctx, Pipelex, login)
	switch {
	case err != nil && login != nil:
		return Hosted{}, err
	case err != nil:
		hosted.KeySource = "none was read: " + spec.AsProblem(err).Detail
	case found.key == "":
	case hosted.BaseURLSource != "" && found.bound && !sameURL(found.baseURL, hosted.BaseURL):
		hosted.KeySource = fmt.Sprintf("none is sent: the saved key is for %s", found.baseURL)
	default:
		hosted.Key, hosted.KeySource = found.key, found.place
		if hosted.BaseURLSource == "" && found.baseURL != "" && !sameURL(found.baseURL, apiclient.DefaultBaseURL) {
			hosted.BaseURL, hosted.BaseURLSource = found.baseURL, found.baseURLSource
		}
	}
	return hosted, nil
}

// Provider returns the key that login saved for a model provider, or "".
func (s Store) Provider(ctx context.Context, name string) (string, error) {
	login, err := s.readRecord(name)
	if err != nil || login == nil || name == Pipelex {
		return "", err
	}
	found, err := s.find(ctx, name, login)
	return found.key, err
}

// Setting returns a variable of the environment, or else as the last login or the home file left it.
func (s Store) Setting(name string) string {
	if value := s.env.Get(name); value != "" {
		return value
	}
	login, _ := s.readRecord(Pipelex)
	if name == settings.PipelexBaseURL && login != nil && login.BaseURL != "" {
		return login.BaseURL
	}
	file, _ := s.homeFile(login)
	return file.get(name)
}

// A savedKey is what was found outside the environment.
type savedKey struct {
	key, place             string
	baseURL, baseURLSource string
	// bound means that login set this very key up for baseURL.
	bound bool
}

func (s Store) find(ctx context.Context, name string, login *record) (savedKey, error) {
	if login != nil && login.Account != "" {
		key, err := s.keyring.get(ctx, login.entry)
		if err != nil {
			return savedKey{}, settings.Invalid("keyring", "The %s key is in %s, which did not give it: %v.", name, inKeyring, err).
				Next("Unlock the keyring and try again. Or run `pipelain-mcp login%[1]s` again, or `pipelain-mcp logout%[1]s` to go on without the key.", flagFor(name))
		}
		return savedKey{key, inKeyring, login.BaseURL, "login", true}, nil
	}
	file, err := s.homeFile(login)
	if err != nil {
		return savedKey{}, err
	}
	found := savedKey{key: file.get(variable(name)), place: file.path, baseURL: file.get(settings.PipelexBaseURL), baseURLSource: file.path}
	if login != nil && login.Fingerprint == fingerprint(found.key) {
		found.baseURL, found.bound = cmp.Or(found.baseURL, apiclient.DefaultBaseURL), true
	}
	return found, nil
}

// variable names a key in the home file. A provider's own variable is left
// alone, since other Pipelex programs read it there.
func variable(name string) string {
	if name == Pipelex {
		return settings.PipelexAPIKey
	}
	return "PIPELAIN_KEY_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func flagFor(name string) string {
	if name == Pipelex {
		return ""
	}
	return " --provider " + name
}

func sameURL(a, b string) bool {
	first, firstErr := apiclient.ParseOrigin(a)
	second, secondErr := apiclient.ParseOrigin(b)
	return firstErr == nil && secondErr == nil && *first == *second
}
