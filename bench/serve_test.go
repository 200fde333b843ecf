//go:build peers

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func threeSteps() apiRequest {
	return apiRequest{Files: chainMethod(3), Inputs: json.RawMessage(`{"text0":"The parcel arrived late."}`)}
}

// loadTrial has clients complete runs, and gives the time per completed run.
func loadTrial(b *testing.B, origin, key string, run apiRequest, clients, runs int) trial {
	body, err := json.Marshal(run)
	require.NoError(b, err)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: 5 * time.Minute}
	execute := func() error {
		request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, origin+"/v1/execute", bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err == nil && gjson.GetBytes(answer, "state").Str != "COMPLETED" {
			err = fmt.Errorf("%s: %s", response.Status, answer)
		}
		return err
	}
	return func() time.Duration {
		return timed(func() {
			var started atomic.Int64
			var all errgroup.Group
			for range clients {
				all.Go(func() (err error) {
					for err == nil && started.Add(1) <= int64(runs) {
						err = execute()
					}
					return err
				})
			}
			require.NoError(b, all.Wait())
		})() / time.Duration(runs)
	}
}

func BenchmarkServe(b *testing.B) {
	model := testkit.StandInModel(b, 0)
	sqlite, postgres := testkit.NewUser(b).UseModel(model.URL), testkit.NewUser(b).UseModel(model.URL).Setenv(testkit.StartPostgres(b).NewDatabase())
	origins := []string{sqlite.Serve().URL, postgres.Serve().URL, testkit.Reference(b, testkit.ReferenceOptions{Model: model}).URL}
	keys := []string{sqlite.ServerKey("bench"), postgres.ServerKey("bench"), "none"}
	load := func(what string, run apiRequest, clients, ourRuns, theirRuns int, goal float64) {
		took := medians(3,
			loadTrial(b, origins[0], keys[0], run, clients, ourRuns),
			loadTrial(b, origins[1], keys[1], run, clients, ourRuns),
			loadTrial(b, origins[2], keys[2], run, clients, theirRuns),
		)
		compare("`serve` on SQLite, "+what+"; the reference server", took[0], took[2], goal)
		compare("The same on PostgreSQL", took[1], took[2], 0)
	}
	load("time per three-step run with 32 clients", threeSteps(), 32, 640, 64, 10)
	load("a three-step run with one client", threeSteps(), 1, 20, 5, 0)
	load("a 200-item batch", apiRequest{Files: batchMethod(), Inputs: tickets(200)}, 1, 1, 1, 0)
}

func BenchmarkWorkers(b *testing.B) {
	const slots = 16
	model, postgres := testkit.StandInModel(b, 300*time.Millisecond), testkit.StartPostgres(b)
	with := func(workers int) trial {
		operator := testkit.NewUser(b).UseModel(model.URL).Setenv(postgres.NewDatabase())
		for range workers {
			operator.Worker("--concurrency", fmt.Sprint(slots))
		}
		return loadTrial(b, operator.Serve("--concurrency", "0").URL, operator.ServerKey("bench"), threeSteps(), 2*workers*slots, 10*workers*slots)
	}
	took := medians(1, with(3), with(1))
	compare("Three workers of 16 runs each, time per run with 300 ms replies; one worker", took[0], took[1], 2.5)
}

func BenchmarkScaleServe(b *testing.B) {
	model := testkit.StandInModel(b, 0)
	for i, operator := range []*testkit.User{testkit.NewUser(b), testkit.NewUser(b).Setenv(testkit.StartPostgres(b).NewDatabase())} {
		database, server, key := []string{"SQLite", "PostgreSQL"}[i], operator.UseModel(model.URL).Serve(), operator.ServerKey("bench")
		report("`serve` on "+database+", a batch of 10,000 model calls", loadTrial(b, server.URL, key, apiRequest{Files: batchMethod(), Inputs: tickets(10_000), MaxCalls: 10_000}, 1, 1)())
		report("`serve` on "+database+", a run with an output of 50 MB", loadTrial(b, server.URL, key, apiRequest{Files: largeOutputMethod(), Inputs: tickets(50)}, 1, 1)())
		report("Peak memory of that server", peakMemory(b, server.PID))
		server.Kill()
	}
}
