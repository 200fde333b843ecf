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

// loadTrial has clients complete runs of a three-step method, and gives the time per completed run.
func loadTrial(b *testing.B, origin, key string, clients, runs int) trial {
	body, err := json.Marshal(apiRequest{Files: chainMethod(3), Inputs: json.RawMessage(`{"text0":"The parcel arrived late."}`)})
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
	const clients = 32
	model := testkit.StandInModel(b, 0)
	serve := func(operator *testkit.User) trial {
		return loadTrial(b, operator.UseModel(model.URL).Serve().URL, operator.ServerKey("bench"), clients, 20*clients)
	}
	reference := testkit.Reference(b, testkit.ReferenceOptions{Model: model})
	took := medians(3,
		serve(testkit.NewUser(b)),
		serve(testkit.NewUser(b).Setenv(testkit.StartPostgres(b).NewDatabase())),
		loadTrial(b, reference.URL, "none", clients, 2*clients),
	)
	compare("`serve` on SQLite, time per three-step run with 32 clients; the reference server", took[0], took[2], 10)
	compare("The same on PostgreSQL", took[1], took[2], 0)
}

func BenchmarkWorkers(b *testing.B) {
	const slots = 16
	model, postgres := testkit.StandInModel(b, 300*time.Millisecond), testkit.StartPostgres(b)
	with := func(workers int) trial {
		operator := testkit.NewUser(b).UseModel(model.URL).Setenv(postgres.NewDatabase())
		for range workers {
			operator.Worker("--concurrency", fmt.Sprint(slots))
		}
		return loadTrial(b, operator.Serve("--concurrency", "0").URL, operator.ServerKey("bench"), 2*workers*slots, 10*workers*slots)
	}
	took := medians(1, with(3), with(1))
	compare("Three workers of 16 runs each, time per run with 300 ms replies; one worker", took[0], took[1], 2.5)
}
