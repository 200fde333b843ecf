package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
)

// killRun kills the process of the one run that a server has started.
func killRun(t *testing.T, session *testkit.Session) {
	t.Helper()
	pids := childrenOf(t, session)
	require.Len(t, pids, 1)
	require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL))
	require.Eventually(t, func() bool { return len(childrenOf(t, session)) == 0 }, patience, 10*time.Millisecond)
}

func TestAKilledEachGoesOnWhereItWas(t *testing.T) {
	var held atomic.Int32
	var released atomic.Bool
	model := testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.HasPrefix(request.Prompt(), "Polish") && !released.Load() {
			held.Add(1)
			<-ctx.Done()
		}
		return testkit.Echo(ctx, request)
	})
	session := newAuthor(t).UseModel(model.URL).Write(map[string]string{"rows.csv": numbered("topic", 6)}).Connect()
	id := session.OK("mthds_run", `{"method_dir":"chain","each":{"topic":"rows.csv"}}`).Get("run_id").Str
	require.Eventually(t, func() bool { return held.Load() == 6 }, patience, 10*time.Millisecond)
	killRun(t, session)
	released.Store(true)
	result := session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
	assert.Equal(t, `[6,"Polish Draft n5"]`, result.Get("[succeeded,main_stuff.items.5.output.text]").Raw, result.Text)
	assert.Len(t, model.Requests(), 6+2*6, "only the calls in flight are repeated")
}

func TestAKilledEachNeverBillsAnItemTwice(t *testing.T) {
	for implementation, succeeded := range map[string]int{"pipelex-hosted": 5, "other": 4} {
		api := fakeapi.New(t, fakeapi.Options{Version: map[string]any{"implementation": implementation}})
		release := api.Hold()
		// One start takes effect, and its answer never comes.
		api.Inject("POST /v1/start", fakeapi.AfterServing(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }))
		session := testkit.NewUser(t).Setenv(api.Env()...).Write(map[string]string{"greet/main.mthds": greetMethod, "rows.csv": numbered("who", 5)}).Connect()
		id := session.OK("mthds_run", `{"method_dir":"greet","each":{"who":"rows.csv"}}`).Get("run_id").Str
		require.Eventually(t, func() bool {
			return api.Billed() == 5 && session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch.running").Int() == 4
		}, patience, 20*time.Millisecond)
		killRun(t, session)
		release()
		result := session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
		assert.EqualValues(t, succeeded, result.Get("succeeded").Int(), result.Text)
		assert.Equal(t, 5, api.Billed(), implementation)
	}
}

func TestACancelledEachIsPickedUpWithoutBillingAgain(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	release := api.Hold()
	session := newAuthor(t).Setenv(api.Env()...).Write(map[string]string{"rows.csv": numbered("who", 10)}).Connect()
	id := session.OK("mthds_run", `{"method_dir":"greet","each":{"who":"rows.csv"}}`).Get("run_id").Str
	require.Eventually(t, func() bool {
		return session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch.running").Int() == 8
	}, patience, 20*time.Millisecond)
	assert.Equal(t, "CANCELLED", session.OK("mthds_cancel_run", `{"run_id":%q}`, id).Get("run_status").Str)
	assert.Equal(t, 8, api.Billed())
	release()
	result := session.OK("mthds_run", `{"method_dir":"greet","each":{"who":"rows.csv"},"reuse_run_id":%q,"wait_seconds":120}`, id)
	assert.EqualValues(t, 10, result.Get("succeeded").Int(), result.Text)
	assert.Equal(t, 10, api.Billed())
}
