package keystore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	ownAPI   = "http://127.0.0.1:1"
	otherAPI = "http://127.0.0.1:2"
)

type fakeKeyring struct {
	keys  map[string]string
	fault error
	reads int
}

func (k *fakeKeyring) get(_ context.Context, e entry) (string, error) {
	k.reads++
	return k.keys[e.Account], k.fault
}

func (k *fakeKeyring) set(_ context.Context, account, key string) (entry, error) {
	if k.fault == nil {
		k.keys[account] = key
	}
	return entry{Account: account}, k.fault
}

func (k *fakeKeyring) remove(_ context.Context, e entry) error {
	if k.fault == nil {
		delete(k.keys, e.Account)
	}
	return k.fault
}

type user struct {
	Store
	t          *testing.T
	ring       *fakeKeyring
	home, file string
}

func newUser(t *testing.T, keyringFault error, homeFile string) user {
	home, ring := t.TempDir(), &fakeKeyring{keys: map[string]string{}, fault: keyringFault}
	if homeFile != "" {
		testkit.WriteFiles(t, home, map[string]string{".pipelex/.env": homeFile})
	}
	return user{Store{settings.New("HOME="+home, "USERPROFILE="+home), ring}, t, ring, home, filepath.Join(home, ".pipelex", ".env")}
}

func (u user) with(variables ...string) user {
	u.env = u.env.With(variables...)
	return u
}

func (u user) hosted() Hosted {
	hosted, err := u.Pipelex(u.t.Context())
	require.NoError(u.t, err)
	return hosted
}

func (u user) save(name, key, baseURL string) Saved {
	saved, err := u.Save(u.t.Context(), name, key, baseURL)
	require.NoError(u.t, err)
	return saved
}

func (u user) content() string {
	data, err := os.ReadFile(u.file)
	require.NoError(u.t, err)
	return string(data)
}

var errAbsent = errors.New("there is none")

func TestLookupOrder(t *testing.T) {
	u := newUser(t, nil, "\ufeffan odd line\r\nPIPELEX_API_KEY=old\r\nexport PIPELEX_API_KEY = 'filed' # mine\r\n#PIPELEX_API_KEY=no\r\nMY_PIPELEX_API_KEY=no\r\nPIPELEX_BASE_URL="+ownAPI+" # dev")
	assert.Equal(t, Hosted{"filed", u.file, ownAPI, u.file}, u.with("PIPELEX_API_KEY=").hosted())
	assert.Equal(t, Hosted{"filed", u.file, otherAPI, inEnvironment}, u.with("PIPELEX_BASE_URL="+otherAPI).hosted())
	assert.Zero(t, u.ring.reads, "the keyring is asked only after a login")
	assert.NoDirExists(t, filepath.Join(u.home, ".pipelain"))

	assert.Equal(t, Saved{Place: inKeyring}, u.save(Pipelex, "ringed", otherAPI))
	assert.Equal(t, Hosted{"ringed", inKeyring, otherAPI, "login"}, u.hosted())
	assert.Equal(t, Hosted{"set", inEnvironment, apiclient.DefaultBaseURL, ""}, u.with("PIPELEX_API_KEY=set").hosted())

	removed, err := u.Remove(t.Context(), Pipelex)
	require.NoError(t, err)
	assert.Equal(t, Removed{Places: []string{inKeyring, u.file}}, removed)
	assert.Empty(t, u.ring.keys)
	assert.Equal(t, Hosted{BaseURL: apiclient.DefaultBaseURL}, u.hosted())
}

func TestAKeyGoesOnlyWhereLoginSetItUp(t *testing.T) {
	for _, fault := range []error{nil, errAbsent} {
		u := newUser(t, fault, "")
		u.save(Pipelex, "key", ownAPI)
		assert.Equal(t, "key", u.with("PIPELEX_BASE_URL="+ownAPI+"/").hosted().Key)
		assert.Equal(t, Hosted{"", "none is sent: the saved key is for " + ownAPI, otherAPI, inEnvironment}, u.with("PIPELEX_BASE_URL="+otherAPI).hosted())
	}
}

func TestASavedKeyOutOfReachIsAnError(t *testing.T) {
	u := newUser(t, nil, "PIPELEX_API_KEY=older")
	u.save(Pipelex, "key", ownAPI)
	u.ring.fault = errors.New("it is locked")
	_, err := u.Pipelex(t.Context())
	assert.ErrorIs(t, err, spec.ClientNotConfigured)
	removed, err := u.Remove(t.Context(), Pipelex)
	require.NoError(t, err)
	assert.Equal(t, u.ring.fault, removed.StillInKeyring)
	assert.Empty(t, u.hosted().Key)

	testkit.WriteFiles(t, u.home, map[string]string{".pipelex/.env": "PIPELEX_API_KEY=caf\xe9"})
	assert.Contains(t, u.hosted().KeySource, "not UTF-8")
	assert.ErrorIs(t, u.Prepare(Pipelex), spec.ClientNotConfigured)
	assert.Empty(t, u.with("PIPELEX_HOME=relative").hosted().Key)
}

func TestHomeFileEditsKeepTheRest(t *testing.T) {
	for before, after := range map[string]string{
		"":           "PIPELEX_API_KEY=new\n",
		"A=1\r\nB=2": "A=1\r\nB=2\r\nPIPELEX_API_KEY=new\r\n",
		"\ufeffexport PIPELEX_API_KEY=\"a\"\r\n# note\r\nPIPELEX_API_KEY=b": "\ufeffexport PIPELEX_API_KEY=new\r\n# note\r\nPIPELEX_API_KEY=new",
		"PIPELEX_BASE_URL=" + otherAPI + "\n":                               "PIPELEX_BASE_URL=" + apiclient.DefaultBaseURL + "\nPIPELEX_API_KEY=new\n",
	} {
		u := newUser(t, errAbsent, before)
		assert.Equal(t, Saved{u.file, errAbsent}, u.save(Pipelex, "new", apiclient.DefaultBaseURL))
		assert.Equal(t, after, u.content())
		if info, err := os.Stat(u.file); assert.NoError(t, err) && runtime.GOOS != "windows" {
			assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
		}
		_, err := u.Save(t.Context(), Pipelex, "a\nB=injected", ownAPI)
		assert.ErrorIs(t, err, spec.ClientArgumentInvalid)
	}
}

func TestLinkedHomeFileIsFoundWithoutItsVariable(t *testing.T) {
	u := newUser(t, errAbsent, "")
	testkit.WriteFiles(t, u.home, map[string]string{"dotfiles/env": "A=1\n", "custom/x": ""})
	if err := os.Symlink(filepath.Join(u.home, "dotfiles/env"), filepath.Join(u.home, "custom/.env")); err != nil {
		t.Skip(err)
	}
	u.with("PIPELEX_HOME=~/custom").save(Pipelex, "key", apiclient.DefaultBaseURL)
	assert.Equal(t, "key", u.hosted().Key)
	u.file = filepath.Join(u.home, "dotfiles/env")
	assert.Equal(t, "A=1\nPIPELEX_API_KEY=key\n", u.content())

	u.ring.fault = nil
	u.save(Pipelex, "newer", apiclient.DefaultBaseURL)
	assert.Equal(t, "A=1\n", u.content(), "the key that was replaced does not stay in the file")
}

func TestProviderKeysSavedAtOnceAreAllKept(t *testing.T) {
	u := newUser(t, errAbsent, "OPENAI_API_KEY=theirs\n")
	keys := map[string]string{"openai": rand.Text()}
	for i := range 5 {
		keys[fmt.Sprint("own-", i)] = rand.Text()
	}
	var logins sync.WaitGroup
	for name, key := range keys {
		logins.Go(func() {
			_, err := u.Save(t.Context(), name, key, "")
			assert.NoError(t, err)
		})
	}
	logins.Wait()
	assert.Len(t, u.Providers(), len(keys))
	keys["absent"], keys["../x"] = "", ""
	for name, want := range keys {
		key, err := u.Provider(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, key)
	}
	assert.Contains(t, u.content(), "OPENAI_API_KEY=theirs\n")
}

func TestKeyringCallsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := within(t.Context(), readTimeout, func() (string, error) {
			<-t.Context().Done()
			return "", nil
		})
		assert.ErrorContains(t, err, "may be locked")
		_, err = within(t.Context(), readTimeout, func() (string, error) { panic("closed") })
		assert.ErrorContains(t, err, "broke")
	})
}
