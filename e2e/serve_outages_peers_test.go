//go:build peers && unix

package e2e

import (
	"context"
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A wire stands between workers and PostgreSQL.
type wire struct {
	databaseURL string
	// frozen is held to keep every byte waiting.
	frozen sync.RWMutex

	mu sync.Mutex
	// up ends when the wire is cut.
	up  context.Context
	cut context.CancelFunc
}

func newWire(t *testing.T, databaseURL string) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(databaseURL)
	w := &wire{databaseURL: strings.Replace(databaseURL, address, listener.Addr().String(), 1)}
	w.up, w.cut = context.WithCancel(t.Context())
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			w.mu.Lock()
			up := w.up
			w.mu.Unlock()
			far, err := new(net.Dialer).DialContext(up, "tcp", address)
			if err != nil {
				_ = near.Close()
				continue
			}
			link, end := context.WithCancel(up)
			context.AfterFunc(link, func() { _, _ = near.Close(), far.Close() })
			go w.pass(near, far, end)
			go w.pass(far, near, end)
		}
	}()
	return w
}

func (w *wire) pass(from io.Reader, to io.Writer, end func()) {
	defer end()
	for chunk := make([]byte, 32<<10); ; {
		n, err := from.Read(chunk)
		w.frozen.RLock()
		_, failure := to.Write(chunk[:n])
		w.frozen.RUnlock()
		if err != nil || failure != nil {
			return
		}
	}
}

// outage drops every connection, and refuses new ones until it is mended.
func (w *wire) outage(t *testing.T) (mend func()) {
	w.cut()
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.up, w.cut = context.WithCancel(t.Context())
	}
}

func (w *wire) freeze(*testing.T) (thaw func()) {
	w.frozen.Lock()
	return w.frozen.Unlock
}

// newWiredCluster has its workers, and not its server, behind a wire.
func newWiredCluster(t *testing.T, postgres *testkit.Postgres, model *testkit.Model) (*cluster, *wire) {
	c := newCluster(t, postgres, model)
	w := newWire(t, c.databaseURL)
	c.databaseURL = w.databaseURL
	return c, w
}

func terminate(t *testing.T, worker *testkit.Daemon) {
	t.Helper()
	require.NoError(t, worker.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(time.Minute, worker.Kill).Stop()
	assert.Zero(t, worker.Wait())
}

func TestPeerOutages(t *testing.T) {
	postgres := testkit.StartPostgres(t)
	var databases sync.Mutex
	run := func(name string, test func(*testing.T, *cluster, *wire, *gate)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			model := newGate(t, "2 ")
			databases.Lock()
			unlock := sync.OnceFunc(databases.Unlock)
			defer unlock()
			c, w := newWiredCluster(t, postgres, model.Model)
			unlock()
			test(t, c, w, model)
		})
	}

	for name, fault := range map[string]func(*wire, *testing.T) func(){"down": (*wire).outage, "silent": (*wire).freeze} {
		run("SIGTERM ends a worker whose database is "+name, func(t *testing.T, c *cluster, w *wire, model *gate) {
			worker, runID := c.worker("--lease", "2s", "--drain", "1s"), c.begin(relayOf("x"))
			nextOf(t, model.held)
			mend := fault(w, t)
			model.open()
			terminate(t, worker)
			mend()
			c.worker("--lease", "2s")
			assert.JSONEq(t, `{"text":"3 2 1 x"}`, c.output(runID))
		})

		run("no worker is taken for dead after its database was "+name, func(t *testing.T, c *cluster, w *wire, model *gate) {
			workers := []*testkit.Daemon{c.worker("--lease", "3s"), c.worker("--lease", "3s"), c.worker("--lease", "3s")}
			req, want := teamsOf("t", 48)
			runID := c.begin(req)
			for range 48 {
				nextOf(t, model.held)
			}
			mend := fault(w, t)
			time.Sleep(3200 * time.Millisecond)
			mend()
			time.Sleep(1500 * time.Millisecond)
			model.open()
			assert.JSONEq(t, want, c.output(runID))
			assert.Len(t, model.Requests(), 3*48, "calls that outlast the outage are not made again")
			for _, worker := range workers {
				assert.NotContains(t, worker.Log(), "taking over")
			}
		})
	}

	run("a worker whose steps wait for a lock keeps its lease", func(t *testing.T, c *cluster, _ *wire, model *gate) {
		c.worker("--lease", "2s")
		req, want := teamsOf("t", 16)
		runID := c.begin(req)
		for range 16 {
			nextOf(t, model.held)
		}
		other := c.worker("--lease", "2s")
		db, _ := c.database()
		stalled, err := db.Begin()
		require.NoError(t, err)
		_, err = stalled.Exec(`UPDATE run_spending SET calls = calls`)
		require.NoError(t, err)
		model.open()
		time.Sleep(3 * time.Second)
		require.NoError(t, stalled.Rollback())
		assert.JSONEq(t, want, c.output(runID))
		assert.NotContains(t, other.Log(), "taking over")
	})

	run("a worker that drains ties no run to its disk", func(t *testing.T, c *cluster, _ *wire, model *gate) {
		leaving := c.worker()
		c.begin(relayOf("x"))
		nextOf(t, model.held)
		require.NoError(t, leaving.Process.Signal(syscall.SIGTERM))
		require.Eventually(t, func() bool { return strings.Contains(leaving.Log(), "draining") }, servePatience, time.Millisecond)
		var runIDs []string
		for range 10 {
			runIDs = append(runIDs, c.begin(approvalOf()))
		}
		time.Sleep(1500 * time.Millisecond) // it hands back what it has taken
		model.open()
		assert.Zero(t, leaving.Wait())
		c.worker("--lease", "2s")
		for _, runID := range runIDs {
			run, err := c.Status(t.Context(), runID, time.Minute)
			require.NoError(t, err)
			require.Equal(t, spec.Running, run.Status)
			require.NotNil(t, run.Question)
		}
	})
}
