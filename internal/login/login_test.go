package login

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

func newKey() string { return keyPrefix + rand.Text() }

func skipWhereTheKeyringIsTheUsers(t *testing.T) {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		t.Skip("this would write to the real keyring")
	}
}

// newFlow is a user with no keyring, who types key, about which the API answers with fault.
func newFlow(t *testing.T, key string, fault error) (Flow, *strings.Builder) {
	skipWhereTheKeyringIsTheUsers(t)
	home, messages := t.TempDir(), new(strings.Builder)
	return Flow{
		Env: settings.New("HOME="+home, "DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(home, "no-bus"),
			"PIPELEX_BASE_URL=http://127.0.0.1:1", "PIPELEX_APP_URL=http://127.0.0.1:2"),
		Messages: messages,
		ReadKey:  func(context.Context, string) (string, error) { return key, nil },
		CheckKey: func(context.Context, string, string) (*spec.Account, error) {
			return &spec.Account{Email: "ada@example.com"}, fault
		},
	}, messages
}

func savedKey(t *testing.T, flow Flow) string {
	hosted, err := keystore.In(flow.Env).Pipelex(t.Context())
	require.NoError(t, err)
	return hosted.Key
}

func TestOnlyTheRightCallbackEndsTheWait(t *testing.T) {
	key := newKey()
	flow, _ := newFlow(t, "", nil)
	browsed := make(chan struct{})
	flow.OpenBrowser = func(link string) error {
		defer close(browsed)
		opened, _ := url.Parse(link)
		query := opened.Query()
		assert.Equal(t, "my laptop & co", query.Get("label"))
		assert.Len(t, query.Get("state"), 43)
		fill := strings.NewReplacer("KEY", key, "STATE", query.Get("state")).Replace
		for _, c := range []struct {
			method, target string
			status         int
		}{
			{"POST", "/callback?api_key=KEY&state=STATE", 405}, {"GET", "/favicon.ico", 404},
			{"GET", "/callback?api_key=plx_sk_other&state=wrong", 400}, {"GET", "/callback?api_key=KEY&state=STATE&state=STATE", 400},
			{"GET", "/callback?api_key=&state=STATE", 400}, {"GET", "/callback?api_key=KEY&api_key=KEY&state=STATE", 400},
			{"GET", "/callback?api_key=KEY&state=STATE", 200},
		} {
			request, _ := http.NewRequest(c.method, "http://127.0.0.1:"+query.Get("callback_port")+fill(c.target), nil)
			if response, err := http.DefaultClient.Do(request); assert.NoError(t, err) {
				assert.Equal(t, c.status, response.StatusCode, c.target)
				assert.Equal(t, "no-referrer", response.Header.Get("Referrer-Policy"))
				_ = response.Body.Close()
			}
		}
		return nil
	}
	result, err := flow.Browser(t.Context(), "my laptop & co")
	<-browsed
	require.NoError(t, err)
	assert.Equal(t, "ada@example.com", result.Email)
	assert.Equal(t, key, savedKey(t, flow))
}

func TestWithNoBrowserTheLinkAndThePasteRouteAreOffered(t *testing.T) {
	flow, messages := newFlow(t, "", nil)
	flow.Wait = time.Millisecond
	_, err := flow.Browser(t.Context(), "")
	assert.ErrorIs(t, err, spec.ClientTimeout)
	assert.Regexp(t, `(?m)^http://127.0.0.1:2/auth/cli\?callback_port=\d+&state=[\w-]+$`, messages.String())
	assert.Contains(t, messages.String(), "login --paste")
}

func TestNoKeyIsCreatedIfItCouldNotBeSaved(t *testing.T) {
	for _, setting := range []string{"PIPELEX_HOME=relative", "PIPELEX_APP_URL=http://127.0.0.1/app", "PIPELEX_BASE_URL=127.0.0.1"} {
		flow, messages := newFlow(t, "", nil)
		flow.Env = flow.Env.With(setting)
		_, err := flow.Browser(t.Context(), "")
		assert.ErrorIs(t, err, spec.ClientNotConfigured, setting)
		assert.Empty(t, messages.String())
	}
}

func TestWhatTheCheckDecides(t *testing.T) {
	key := newKey()
	for code, saved := range map[spec.Code]bool{spec.AuthInvalidCredential: false, spec.AuthCredentialExpired: false, spec.ClientUnreachable: true, spec.AuthForbidden: true} {
		flow, _ := newFlow(t, " "+key+"\r\n", spec.Problemf(code, "About %s.", key))
		result, err := flow.Paste(t.Context())
		assert.Equal(t, saved, err == nil, code)
		assert.Equal(t, saved, savedKey(t, flow) == key, code)
		assert.NotContains(t, fmt.Sprint(result, err), key)
	}
}

func TestAKeyOfTheWrongKindIsNotSaved(t *testing.T) {
	for _, typed := range []string{"", keyPrefix, "sk-other", keyPrefix + "a b"} {
		flow, _ := newFlow(t, typed, nil)
		_, err := flow.Paste(t.Context())
		assert.ErrorIs(t, err, spec.ClientArgumentInvalid, typed)
	}
	flow, _ := newFlow(t, newKey(), nil)
	_, err := flow.Provider(t.Context(), "openai", "OPENAI_API_KEY")
	assert.ErrorIs(t, err, spec.ClientArgumentInvalid)
}

func TestTheShellsOwnKeyIsMentioned(t *testing.T) {
	flow, _ := newFlow(t, newKey(), nil)
	flow.Env = flow.Env.With("PIPELEX_API_KEY=other")
	result, err := flow.Paste(t.Context())
	require.NoError(t, err)
	assert.Contains(t, strings.Join(result.Warnings, " "), "PIPELEX_API_KEY is set in this shell")
}

func TestLabels(t *testing.T) {
	for typed, want := range map[string]string{" laptop ": "laptop", strings.Repeat("é", 64): strings.Repeat("é", 64), strings.Repeat("a", 65): "", " ": "", "a\tb": "", keyPrefix + "a": ""} {
		label, err := CheckLabel(typed)
		assert.Equal(t, want, label)
		assert.Equal(t, want == "", err != nil)
	}
}
