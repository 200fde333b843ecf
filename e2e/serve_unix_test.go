//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestServeDrainsOnSIGTERM(t *testing.T) {
	model := newGate(t, "2 ")
	s := newTeam(t, testkit.NewUser(t).UseModel(model.URL))
	gaveUp := make(chan error, 1)
	go func() {
		_, err := s.Execute(t.Context(), relayOf("x"))
		gaveUp <- err
	}()
	nextOf(t, model.held)
	require.NoError(t, s.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool { return strings.Contains(s.Log(), "draining") }, servePatience, 10*time.Millisecond)
	model.open()
	assert.Zero(t, s.Wait())
	assert.Equal(t, []string{"1 x", "2 1 x"}, model.prompts())
	runID := spec.AsProblem(<-gaveUp).RunID
	require.NotEmpty(t, runID, "the caller is told which run goes on")

	s.restart()
	assert.JSONEq(t, `{"text":"3 2 1 x"}`, s.output(runID))
	assert.Equal(t, []string{"1 x", "2 1 x", "3 2 1 x"}, model.prompts())
}
