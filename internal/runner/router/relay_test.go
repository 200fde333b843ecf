package router

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	executeRoute = "POST /v1/execute"
	patience     = time.Minute
)

func ended(t *testing.T, r *Router, runID string) *spec.Run {
	t.Helper()
	run, err := choose(t, r, spec.Subject{RunID: runID}).Status(t.Context(), runID, patience)
	require.NoError(t, err)
	return run
}

func start(t *testing.T, r *Router, req spec.StartRequest) string {
	t.Helper()
	run, err := choose(t, r, spec.Subject{}).Start(t.Context(), req)
	require.NoError(t, err)
	return run.ID
}

func TestRelayedRunOutlivesItsStarter(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true})
	release, r := api.Hold(), open(t, api.Env()...)
	starter := exec.Command(os.Args[0], startCommand)
	starter.Env = r.env.Environ()
	id := testkit.Run(t, starter)

	keeper := choose(t, r, spec.Subject{RunID: id})
	_, err := keeper.Results(t.Context(), id)
	assert.ErrorIs(t, err, spec.RunNotFinished)
	_, err = keeper.Cancel(t.Context(), id)
	assert.ErrorIs(t, err, spec.RuntimeUnsupported)

	release()
	assert.Equal(t, spec.Completed, ended(t, r, id).Status)
	assert.JSONEq(t, `{"text":"Hello Ada"}`, string(must(keeper.Results(t.Context(), id)).MainStuff))
	listed := must(choose(t, r, spec.Subject{}).ListRuns(t.Context(), spec.RunQuery{})).Items
	require.Len(t, listed, 1)
	assert.Equal(t, id, listed[0].ID)
	assert.Equal(t, 1, api.Billed())
}

func TestRelayedRunIsNeverResent(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true})
	pidFile := filepath.Join(t.TempDir(), "pid")
	r := open(t, append(api.Env(), "PID_FILE="+pidFile)...)

	api.Inject(executeRoute, fakeapi.AfterServing(fakeapi.Drop))
	assert.ErrorIs(t, ended(t, r, start(t, r, greeting())).Error, spec.ClientOutcomeUnknown)

	api.Hold()
	id := start(t, r, greeting())
	require.Eventually(t, func() bool { return api.Billed() == 2 }, patience, 10*time.Millisecond)
	require.NoError(t, must(os.FindProcess(must(strconv.Atoi(string(must(os.ReadFile(pidFile))))))).Kill())
	assert.ErrorIs(t, ended(t, r, id).Error, spec.RunLost)
	assert.Len(t, api.Requests(executeRoute), 2)
}

func TestServerThatOnlyExecutesWithoutSayingSo(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true, Version: map[string]any{"implementation": "another"}})
	r := open(t, api.Env()...)
	api.Inject("POST /v1/start", fakeapi.Answer(404, ""))
	for range 2 { // the second start gets a 501
		assert.Equal(t, spec.Completed, ended(t, r, start(t, r, greeting())).Status)
	}
	assert.Len(t, must(choose(t, r, spec.Subject{}).ListRuns(t.Context(), spec.RunQuery{})).Items, 2)

	api.Inject("POST /v1/start", fakeapi.Answer(504, ""))
	_, err := choose(t, r, spec.Subject{}).Start(t.Context(), greeting())
	assert.ErrorIs(t, err, spec.ClientOutcomeUnknown)
	assert.Equal(t, 2, api.Billed())
}

func TestRelayedRunCarriesItsFiles(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true})
	r := open(t, api.Env()...)
	stored := must(choose(t, r, spec.Subject{}).Upload(t.Context(), spec.Upload{Filename: "a.pdf", ContentType: "application/pdf", Data: []byte("%PDF")}))
	const theirs = spec.StorageScheme + "single-tenant/assets/a.png"
	for i, c := range [][2]string{{stored.URI, "data:application/pdf;base64,JVBERg=="}, {theirs, theirs}} {
		req := greeting()
		req.Inputs = inputs(c[0])
		require.Equal(t, spec.Completed, ended(t, r, start(t, r, req)).Status)
		assert.Equal(t, c[1], gjson.GetBytes(api.Requests(executeRoute)[i].Body, "inputs.who").Str)
	}
}

func TestRelayedRunGoesOnlyWhereItWasMeantTo(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{ExecuteOnly: true})
	_, err := open(t, api.Env()...).relay(t.Context(), "http://127.0.0.1:1", greeting())
	assert.ErrorIs(t, err, spec.ClientNotConfigured)
	assert.Zero(t, api.Billed())
}
