//go:build unix

package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/mcptools"
)

func TestCancellingStopsEveryChildProcess(t *testing.T) {
	for name, start := range map[string]func(ctx context.Context, script string) (string, error){
		"shell": func(ctx context.Context, script string) (string, error) { return pipeline.Shell(ctx, script) },
		"command": func(ctx context.Context, script string) (string, error) {
			return pipeline.AI[string](ctx, "Run", task, relays("sh", fmt.Sprintf(`{"args":["-c",%q]}`, script)), pipeline.WithTools(tools.Commands{Allow: []string{"sh"}}))
		},
		"server": func(ctx context.Context, script string) (string, error) {
			return pipeline.AI[string](ctx, "Run", task, says("x"), pipeline.WithTools(mcptools.Server{Command: []string{"sh", "-c", script}}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			// A grandchild holds this pipe open for as long as it lives.
			pipe := filepath.Join(t.TempDir(), "alive")
			require.NoError(t, syscall.Mkfifo(pipe, 0o600))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			failed := make(chan error)
			go func() {
				_, err := start(ctx, "sleep 120 > '"+pipe+"' & wait")
				failed <- err
			}()
			alive, err := os.Open(pipe)
			require.NoError(t, err)
			defer alive.Close()

			cancel()
			cancelled := time.Now()
			assert.ErrorIs(t, <-failed, context.Canceled)
			_, err = io.ReadAll(alive)
			assert.NoError(t, err)
			assert.Less(t, time.Since(cancelled), time.Minute)
		})
	}
}
