// Package login obtains a key from a person, through the browser or a prompt, and saves it.
package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	defaultAppURL = "https://app.pipelex.com"
	defaultWait   = 5 * time.Minute
	keyPrefix     = "plx_sk_"
	maxLabel      = 64
)

// A Flow is all that a login needs from outside.
type Flow struct {
	Env settings.Env
	// Messages takes what the person must read on the way.
	Messages io.Writer
	// OpenBrowser may block. If it is nil or fails, the person opens the printed link.
	OpenBrowser func(url string) error
	// ReadKey asks for a key without showing it.
	ReadKey func(ctx context.Context, prompt string) (string, error)
	// CheckKey is asked about each Pipelex key before it is saved.
	CheckKey KeyCheck
	// Wait limits the wait for the browser. Zero means five minutes.
	Wait time.Duration
}

// A Result says what a login saved, and where.
type Result struct {
	// Name is "pipelex" or a model provider's.
	Name    string `json:"name"`
	SavedIn string `json:"saved_in"`
	// Email is the account's, if the API confirmed the key.
	Email    string   `json:"email,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// CheckLabel returns the label as the app will take it, or says why it would not.
func CheckLabel(label string) (string, error) {
	label = strings.TrimSpace(label)
	switch length := utf8.RuneCountInString(label); {
	case strings.HasPrefix(label, keyPrefix):
		return "", errors.New("that looks like a key, and a label only names one; to enter a key, use --paste")
	case length == 0 || length > maxLabel || !utf8.ValidString(label) || strings.ContainsFunc(label, unicode.IsControl):
		return "", fmt.Errorf("a label has 1 to %d characters and no control character", maxLabel)
	}
	return label, nil
}

// Browser has the Pipelex app create a key, in place of the one with the same label if a label is given.
func (f Flow) Browser(ctx context.Context, label string) (*Result, error) {
	keys := keystore.In(f.Env)
	baseURL, err := prepare(keys)
	if err != nil {
		return nil, err
	}
	app, err := apiclient.ParseOrigin(cmp.Or(keys.Setting(settings.PipelexAppURL), defaultAppURL))
	if err != nil {
		return nil, settings.Invalid("app_url", "%s must be an http or https address with no path, user, query or fragment.", settings.PipelexAppURL).
			Next("Set it to an address such as %s, or unset it.", defaultAppURL)
	}
	key, err := f.awaitKey(ctx, app, label)
	if err != nil {
		return nil, err
	}
	result, err := f.savePipelex(ctx, keys, baseURL, key)
	if err != nil {
		fmt.Fprintf(f.Messages, "The app created a key that was not saved. You can revoke it at %s.\n", app)
	}
	return result, err
}

// Paste saves a Pipelex key that the person already has.
func (f Flow) Paste(ctx context.Context) (*Result, error) {
	keys := keystore.In(f.Env)
	baseURL, err := prepare(keys)
	if err != nil {
		return nil, err
	}
	key, err := f.ReadKey(ctx, "Paste your Pipelex key (it will not be shown): ")
	if err != nil {
		return nil, err
	}
	return f.savePipelex(ctx, keys, baseURL, key)
}

// Provider saves the key of a model provider, over which keyVariable takes precedence.
func (f Flow) Provider(ctx context.Context, name, keyVariable string) (*Result, error) {
	keys := keystore.In(f.Env)
	if err := keys.Prepare(name); err != nil {
		return nil, err
	}
	key, err := f.ReadKey(ctx, fmt.Sprintf("Paste your %s key (it will not be shown): ", name))
	if err != nil {
		return nil, err
	}
	if key = strings.TrimSpace(key); strings.HasPrefix(key, keyPrefix) {
		return nil, spec.InvalidArgument("key", "not_a_key", "That is a Pipelex key, which must not be sent to %s.", name).
			Next("Run `pipelain-mcp login --paste` to save it.")
	}
	return f.save(ctx, keys, &Result{Name: name}, keyVariable, key, "")
}

// prepare finds out, before a key is created, whether it could be checked and saved.
func prepare(keys keystore.Store) (baseURL string, err error) {
	origin, err := apiclient.ParseOrigin(cmp.Or(keys.Setting(settings.PipelexBaseURL), apiclient.DefaultBaseURL))
	if err != nil {
		return "", err
	}
	return origin.String(), keys.Prepare(keystore.Pipelex)
}

func (f Flow) savePipelex(ctx context.Context, keys keystore.Store, baseURL, key string) (*Result, error) {
	const keyCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._~-"
	key = strings.TrimSpace(key)
	body, prefixed := strings.CutPrefix(key, keyPrefix)
	if !prefixed || body == "" || strings.Trim(body, keyCharacters) != "" {
		return nil, spec.InvalidArgument("key", "not_a_key", "That is not a Pipelex key, which starts with %s and has no space. Nothing was saved.", keyPrefix).
			Next("Copy the whole key and try again. For a model provider's key, use `pipelain-mcp login --provider NAME`.")
	}
	verdict := f.CheckKey.Judge(ctx, baseURL, key)
	result := &Result{Name: keystore.Pipelex, Email: verdict.Email}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case verdict.Refusal != "":
		return nil, spec.Problemf(verdict.Refusal, "%s refused the key. Nothing was saved.", baseURL).
			Next("Check that the key is current and is for that address, then log in again.")
	case verdict.Doubt != "":
		result.Warnings = append(result.Warnings, "The key could not be checked: "+verdict.Doubt)
	}
	return f.save(ctx, keys, result, settings.PipelexAPIKey, key, baseURL)
}

func (f Flow) save(ctx context.Context, keys keystore.Store, result *Result, keyVariable, key, baseURL string) (*Result, error) {
	saved, err := keys.Save(ctx, result.Name, key, baseURL)
	if err != nil {
		return nil, err
	}
	result.SavedIn = saved.Place
	if saved.NoKeyring != nil {
		result.Warnings = append(result.Warnings, fmt.Sprintf("No keyring could be used (%v), so the key is in a file that only you can read.", saved.NoKeyring))
	}
	if own := f.Env.Get(keyVariable); keyVariable != "" && own != "" && own != key {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s is set in this shell, and is used in place of the saved key until you unset it.", keyVariable))
	}
	return result, nil
}
