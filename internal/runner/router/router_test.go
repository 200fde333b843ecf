package router

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

const startCommand = "__start"

// TestMain is also a run's process, and a host that starts a run, prints its id and exits.
func TestMain(m *testing.M) {
	ctx := context.Background()
	switch os.Args[len(os.Args)-1] {
	case runner.WorkCommand:
		env := settings.FromProcess()
		if path := env.Get("PID_FILE"); path != "" {
			must(0, os.WriteFile(path, fmt.Append(nil, os.Getpid()), 0o600))
		}
		must(0, newRouter(env).Local().Work(ctx, os.Stdin, os.Stdout))
	case startCommand:
		chosen := must(newRouter(settings.FromProcess()).Choose(ctx, spec.Subject{}))
		fmt.Print(must(chosen.Start(ctx, greeting())).ID)
	default:
		os.Exit(m.Run())
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRouter(env settings.Env) *Router {
	return New(runner.Options{Env: env, Kinds: []kind.Kind{mthds.Kind{Env: env}}}, func() apiclient.Agent { return apiclient.Agent{HostName: "test-host"} })
}

func greeting() spec.StartRequest {
	return contract.Greeting(spec.Method{Tree: contract.Greeter("Hello")})
}

// open returns the router of a new user who has the variables.
func open(t *testing.T, variables ...string) *Router {
	t.Helper()
	r := newRouter(settings.New(testkit.NewUser(t).Setenv(variables...).Env...))
	t.Cleanup(func() { assert.NoError(t, r.Local().Close()) })
	return r
}

func choose(t *testing.T, r *Router, about spec.Subject) spec.Runner {
	t.Helper()
	chosen, err := r.Choose(t.Context(), about)
	require.NoError(t, err)
	return chosen
}

func TestChoice(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	ours := fakeapi.New(t, fakeapi.Options{Version: map[string]any{"extensions": []spec.Extension{spec.ExtensionKinds}}})
	key, base := "PIPELEX_API_KEY="+fakeapi.Key, "PIPELEX_BASE_URL="+api.URL
	typed, folder := contract.Greeter("Hello"), spec.NewTree(spec.NewFile("pipeline.yaml", nil))
	for name, c := range map[string]struct {
		env   []string
		about spec.Subject
		want  spec.RunnerName
	}{
		"nothing set":              {nil, spec.Subject{Tree: typed}, spec.Local},
		"a key":                    {[]string{key}, spec.Subject{Tree: typed}, spec.Hosted},
		"a base URL":               {[]string{base}, spec.Subject{}, spec.Hosted},
		"empty variables":          {[]string{"PIPELEX_API_KEY=", "PIPELEX_BASE_URL= "}, spec.Subject{}, spec.Local},
		"forced local":             {[]string{key, base, "PIPELAIN_RUNNER=local"}, spec.Subject{}, spec.Local},
		"forced hosted":            {[]string{"PIPELAIN_RUNNER=Hosted"}, spec.Subject{}, spec.Hosted},
		"local run after a login":  {[]string{key}, spec.Subject{RunID: "run_local_a"}, spec.Local},
		"relayed run after logout": {nil, spec.Subject{RunID: "run_relay_a"}, spec.Hosted},
		"local method":             {[]string{key, "PIPELAIN_RUNNER=hosted"}, spec.Subject{MethodID: "mt_local_a@2", Tree: typed}, spec.Local},
		"hosted method":            {[]string{key, "PIPELAIN_RUNNER=local"}, spec.Subject{MethodID: "mt_a"}, spec.Hosted},
		"unknown id and no server": {nil, spec.Subject{RunID: "a"}, spec.Local},
		"local link":               {[]string{key}, spec.Subject{LinkHost: "local", Tree: typed}, spec.Local},
		"hosted link and no key":   {nil, spec.Subject{LinkHost: "api.pipelex.com"}, spec.Hosted},
		"another kind":             {[]string{key}, spec.Subject{Tree: folder}, spec.Local},
		"another kind, any server": {api.Env(), spec.Subject{Tree: folder}, spec.Local},
		"another kind, our server": {ours.Env(), spec.Subject{Tree: folder}, spec.Hosted},
	} {
		t.Run(name, func(t *testing.T) {
			r := open(t, c.env...)
			assert.Equal(t, c.want, choose(t, r, c.about).Identity().Name)
			assert.Empty(t, must(os.ReadDir(must(r.env.UserHome()))), "choosing opens nothing")
		})
	}
	assert.Len(t, api.Requests("GET /v1/version"), 1, "only another kind of method makes it ask")
}

func TestNoSilentSwitch(t *testing.T) {
	down := httptest.NewServer(nil)
	down.Close()
	for name, c := range map[string]struct {
		env   string
		about spec.Subject
		want  spec.Code
	}{
		"misspelt runner":        {"PIPELAIN_RUNNER=locl", spec.Subject{}, spec.ClientNotConfigured},
		"bad base URL":           {"PIPELEX_BASE_URL=" + down.URL + "/v1", spec.Subject{}, spec.ClientNotConfigured},
		"link to another server": {"PIPELEX_BASE_URL=" + down.URL, spec.Subject{LinkHost: "127.0.0.1:1"}, spec.ClientArgumentInvalid},
		"server down":            {"PIPELEX_BASE_URL=" + down.URL, spec.Subject{}, spec.ClientUnreachable},
		"hosted with no key":     {"PIPELAIN_RUNNER=hosted", spec.Subject{}, spec.AuthMissingCredential},
	} {
		chosen, err := open(t, c.env).Choose(t.Context(), c.about)
		if err == nil {
			_, err = chosen.Start(t.Context(), greeting())
		}
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestKeyIsLookedUpOnEachCall(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	r := open(t)
	assert.Equal(t, spec.Local, choose(t, r, spec.Subject{}).Identity().Name)

	file := must(r.env.PipelexHome(".env"))
	save := func(lines ...string) error {
		testkit.WriteFiles(t, filepath.Dir(file), map[string]string{".env": strings.Join(lines, "\n")})
		_, err := choose(t, r, spec.Subject{}).Models(t.Context(), "")
		return err
	}
	err := save("PIPELEX_BASE_URL="+api.URL, "PIPELEX_API_KEY=wrong")
	require.ErrorIs(t, err, spec.AuthInvalidCredential)
	assert.Contains(t, spec.AsProblem(err).Message, "The key from "+file+" was refused")
	require.NoError(t, save(api.Env()...))
	assert.Contains(t, api.Requests("GET /v1/models")[1].Header.Get("User-Agent"), "host=test-host")
}

func TestContractOnTheLocalRunner(t *testing.T) {
	contract.Run(t, choose(t, open(t), spec.Subject{}))
}

func TestLocalRunByAddress(t *testing.T) {
	r, mirror := open(t, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"), t.TempDir()
	testkit.WriteFiles(t, mirror, map[string]string{"main.mthds": string(contract.Greeter("Hello").Files()[0].Data)})
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
		cmd.Dir, cmd.Env = mirror, r.env.Environ()
		return strings.TrimSpace(testkit.Run(t, cmd))
	}
	git("config", "--global", "url."+mirror+".insteadOf", "https://github.com/acme/greeter.git")
	git("init")
	git("add", ".")
	git("commit", "--message=first")

	run := ended(t, r, start(t, r, contract.Greeting(spec.Method{Ref: "github.com/acme/greeter"})))
	assert.Equal(t, spec.Completed, run.Status)
	assert.Equal(t, &spec.Provenance{Address: "github.com/acme/greeter", CommitSHA: git("rev-parse", "HEAD")}, run.Provenance)
}

func TestHostedErrorsGetTheirLines(t *testing.T) {
	for _, executeOnly := range []bool{false, true} {
		r := open(t, fakeapi.New(t, fakeapi.Options{ExecuteOnly: executeOnly}).Env()...)
		server, method := choose(t, r, spec.Subject{}), spec.Method{Tree: contract.Misspelt()}
		run, err := server.Start(t.Context(), contract.Greeting(method))
		if executeOnly {
			err = ended(t, r, run.ID).Error
		}
		for _, found := range [][]spec.Item{
			must(server.Validate(t.Context(), method)).Errors, must(server.PipeIO(t.Context(), method, "")).Errors, spec.AsProblem(err).Errors,
		} {
			require.Len(t, found, 1)
			assert.Equal(t, "No library declares Txet.", found[0].Detail)
			assert.Equal(t, 9, found[0].Location.Line)
			assert.Contains(t, found[0].Suggestions, "Text")
		}
	}
}

func TestContractOnAHostedServer(t *testing.T) {
	contract.Run(t, choose(t, open(t, fakeapi.New(t, fakeapi.Options{}).Env()...), spec.Subject{}))
}

func TestContractOnAServerThatOnlyExecutes(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true})
	contract.Run(t, choose(t, open(t, api.Env()...), spec.Subject{}), contract.Catalog)
}

func TestPlainLinksCanBeForbidden(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	server := choose(t, open(t, append(api.Env(), "PIPELEX_MCP_ARTIFACTS_ALLOW_HTTP=no")...), spec.Subject{})
	_, err := server.Open(t.Context(), must(server.Resolve(t.Context(), []string{api.PutFile("a.txt", "text/plain", nil)}))[0])
	assert.ErrorIs(t, err, spec.ClientLinkRefused)
}

func inputs(who string) json.RawMessage { return must(json.Marshal(map[string]string{"who": who})) }
