package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/login"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// errLoginUsage quotes nothing of the command line, where a key may have been typed by mistake.
var errLoginUsage = errors.New("login takes at most one of --label NAME, --paste and --provider NAME, and never a key as an argument")

func loginCommand(app *app) *cobra.Command {
	var labels []string
	var paste bool
	var provider string
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Save a Pipelex key, or a model provider's",
		Long: "Save a key in the system keyring, or else in a file that only you can read.\n" +
			"With no flag, the Pipelex app creates one in your browser, and methods then run on the hosted runner.",
		RunE: func(cmd *cobra.Command, args []string) error {
			ways := len(labels)
			for _, chosen := range []bool{paste, cmd.Flags().Changed("provider")} {
				if chosen {
					ways++
				}
			}
			if len(args) > 0 || ways > 1 {
				return usageError{errLoginUsage}
			}
			flow := login.Flow{Env: app.env, Messages: app.stderr, OpenBrowser: app.openBrowser, ReadKey: app.readKey, CheckKey: checkKey}
			var result *login.Result
			var err error
			switch {
			case cmd.Flags().Changed("provider"):
				result, err = app.loginProvider(cmd.Context(), flow, strings.ToLower(provider))
			case paste && !isTerminal(app.stdin):
				err = spec.InvalidArgument("paste", "no_terminal", "--paste needs a terminal.").
					Next("Run it in one. A script can set %s instead.", settings.PipelexAPIKey)
			case paste:
				result, err = flow.Paste(cmd.Context())
			case len(labels) == 0:
				result, err = flow.Browser(cmd.Context(), "")
			default:
				label, refusal := login.CheckLabel(labels[0])
				if refusal != nil {
					return usageError{refusal}
				}
				result, err = flow.Browser(cmd.Context(), label)
			}
			if err != nil {
				return err
			}
			return app.reportLogin(result)
		},
	}
	cmd.SetFlagErrorFunc(func(*cobra.Command, error) error { return errLoginUsage })
	cmd.Flags().StringArrayVar(&labels, "label", nil, "`NAME` the key in the app, replacing any key of that name")
	cmd.Flags().BoolVar(&paste, "paste", false, "enter a Pipelex key that you already have")
	cmd.Flags().StringVar(&provider, "provider", "", "enter, or pipe in, the key of the model provider `NAME`")
	return cmd
}

func (a *app) loginProvider(ctx context.Context, flow login.Flow, name string) (*login.Result, error) {
	models, err := deck.Load(a.env)
	if err != nil {
		return nil, err
	}
	variables, names := map[string]string{}, []string{}
	note := func(provider, keyVariable string) {
		if !slices.Contains(names, provider) && provider != keystore.Pipelex {
			variables[provider], names = keyVariable, append(names, provider)
		}
	}
	for _, endpoint := range models.Endpoints {
		note(endpoint.Provider, endpoint.KeyVariable)
	}
	for _, provider := range deck.Providers() {
		if provider.KeyVariable != "" {
			note(provider.Name, provider.KeyVariable)
		}
	}
	if !slices.Contains(names, name) {
		return nil, usagef("--provider takes one of %s, or a provider described in %s", strings.Join(names, ", "), models.File)
	}
	return flow.Provider(ctx, name, variables[name])
}

func (a *app) reportLogin(result *login.Result) error {
	text := fmt.Sprintf("The %s key is saved in %s.", result.Name, result.SavedIn)
	if result.Email != "" {
		text = fmt.Sprintf("Logged in as %s. %s", result.Email, text)
	}
	for _, warning := range result.Warnings {
		a.notef("warning: %s", warning)
	}
	return a.show(result, text)
}

func (a *app) openBrowser(url string) error {
	// With no display, the opener would start a text browser in this very terminal.
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && a.env.Get("DISPLAY")+a.env.Get("WAYLAND_DISPLAY") == "" {
		return nil
	}
	browser.Stdout, browser.Stderr = nil, nil
	return browser.OpenURL(url)
}

// readKey reads a line from the terminal without showing it, or else all of a pipe.
func (a *app) readKey(ctx context.Context, prompt string) (string, error) {
	const longestKey = 16 << 10
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.stdin, longestKey)) }
	if state, err := term.GetState(int(a.stdin.Fd())); err == nil {
		fmt.Fprint(a.stderr, prompt)
		read = func() ([]byte, error) { return term.ReadPassword(int(a.stdin.Fd())) }
		defer func() {
			_ = term.Restore(int(a.stdin.Fd()), state) // Ctrl-C must not leave the echo off
			fmt.Fprintln(a.stderr)
		}()
	}
	typed := make(chan []byte, 1)
	go func() {
		data, _ := read() // no key is what the caller then reports
		typed <- data
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case data := <-typed:
		key, _ := textfile.Decode(data)
		return key, nil
	}
}

func checkKey(ctx context.Context, baseURL, key string) (*spec.Account, error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client, err := apiclient.New(apiclient.Config{BaseURL: baseURL, Key: key, Agent: apiclient.Agent{Version: version()}})
	if err != nil {
		return nil, err
	}
	return client.Me(ctx)
}

func logoutCommand(app *app) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "logout",
		Short: "Forget a saved key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			name = cmp.Or(strings.ToLower(name), keystore.Pipelex)
			removed, err := keystore.In(app.env).Remove(cmd.Context(), name)
			if err != nil {
				return err
			}
			text := "There was no such saved key."
			if len(removed.Places) > 0 {
				text = fmt.Sprintf("The %s key is removed from %s. It stays valid until you revoke it.", name, strings.Join(removed.Places, " and "))
			}
			if removed.StillInKeyring != nil {
				text = fmt.Sprintf("The %s key is out of use.", name)
				app.notef("warning: It is still in the system keyring, under pipelain-mcp: %v.", removed.StillInKeyring)
			}
			if name == keystore.Pipelex && app.env.Get(settings.PipelexAPIKey) != "" {
				app.notef("warning: %s is set in this shell, and is used until you unset it.", settings.PipelexAPIKey)
			}
			return app.show(struct {
				RemovedFrom []string `json:"removed_from"`
			}{append([]string{}, removed.Places...)}, text)
		},
	}
	cmd.Flags().StringVar(&name, "provider", "", "forget the key of the model provider `NAME`, not the Pipelex key")
	return cmd
}

// show prints the result of a command that no tool shares: as JSON, or else as text.
func (a *app) show(result any, text string) error {
	if !a.json {
		a.printf("%s", text)
		return nil
	}
	encoded, err := json.Marshal(result)
	if err == nil {
		a.printJSON(encoded)
	}
	return err
}
