package e2e

import (
	"context"
	"fmt"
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

// measuredEach runs one item on a server, and returns the arguments that run count others, several at once from the start.
func measuredEach(user *testkit.User, session *testkit.Session, count int) string {
	const call = `{"method_dir":"greet","each":{"who":"rows.csv"},%s}`
	user.Write(map[string]string{"rows.csv": "who\nfirst\n"})
	first := session.OK("mthds_run", call, `"wait_seconds":120`)
	user.Write(map[string]string{"rows.csv": numbered("who\nfirst", count)})
	return fmt.Sprintf(call, `"reuse_run_id":`+first.Get("run_id").Raw)
}

func TestAKilledEachNeverBillsAnItemTwice(t *testing.T) {
	for implementation, succeeded := range map[string]int{"pipelex-hosted": 6, "other": 5} {
		api := fakeapi.New(t, fakeapi.Options{Version: map[string]any{"implementation": implementation}})
		user := testkit.NewUser(t).Setenv(api.Env()...).Write(map[string]string{"greet/main.mthds": greetMethod})
		session := user.Connect()
		arguments := measuredEach(user, session, 5)
		require.Eventually(t, func() bool { return len(childrenOf(t, session)) == 0 }, patience, 10*time.Millisecond)
		release := api.Hold()
		// One start takes effect, and its answer never comes.
		api.Inject("POST /v1/start", fakeapi.AfterServing(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }))
		id := session.OK("mthds_run", arguments).Get("run_id").Str
		require.Eventually(t, func() bool {
			return api.Billed() == 6 && session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch.running").Int() == 4
		}, patience, 20*time.Millisecond)
		killRun(t, session)
		release()
		result := session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id)
		assert.EqualValues(t, succeeded, result.Get("succeeded").Int(), result.Text)
		assert.Equal(t, 6, api.Billed(), implementation)
	}
}

func TestACancelledEachIsPickedUpWithoutBillingAgain(t *testing.T) {
	api := fakeapi.New(t, fakeapi.Options{})
	user := newAuthor(t).Setenv(api.Env()...)
	session := user.Connect()
	arguments := measuredEach(user, session, 10)
	release := api.Hold()
	id := session.OK("mthds_run", arguments).Get("run_id").Str
	require.Eventually(t, func() bool {
		return session.OK("mthds_run_status", `{"run_id":%q}`, id).Get("progress.invocations.0.batch.running").Int() == 8
	}, patience, 20*time.Millisecond)
	assert.Equal(t, "CANCELLED", session.OK("mthds_cancel_run", `{"run_id":%q}`, id).Get("run_status").Str)
	assert.Equal(t, 9, api.Billed())
	release()
	result := session.OK("mthds_run", `{"method_dir":"greet","each":{"who":"rows.csv"},"reuse_run_id":%q,"wait_seconds":120}`, id)
	assert.EqualValues(t, 11, result.Get("succeeded").Int(), result.Text)
	assert.Equal(t, 11, api.Billed())
}
