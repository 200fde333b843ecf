//go:build peers

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

// An editedMethod is a method in a user's workspace that changes before each trial.
type editedMethod struct {
	user            *testkit.User
	pipes, revision int
	files           method
}

func (m *editedMethod) edit() {
	m.revision++
	m.files = reviewMethod(m.pipes, m.revision)
	m.user.Write(m.files)
}

func (m *editedMethod) validate(b *testing.B, server *stdio, graphPage bool) trial {
	return timed(func() {
		verdict := server.call("mthds_validate", `{"method_dir":".","graph_page":%t}`, graphPage)
		require.True(b, verdict.Get("is_valid").Bool(), verdict)
	}).after(m.edit)
}

func BenchmarkValidateTool(b *testing.B) {
	reference := testkit.Reference(b, testkit.ReferenceOptions{})
	user := testkit.NewUser(b)
	server := dial(b, user.Command())
	for _, size := range []struct{ pipes, referenceRounds int }{{3, 15}, {20, 7}, {200, 3}} {
		m := &editedMethod{user: user, pipes: size.pipes}
		theirs := timed(func() {
			verdict := post(b, reference, "/v1/validate", apiRequest{Files: m.files})
			require.True(b, verdict.Get("is_valid").Bool(), verdict)
		}).after(m.edit)
		compare(fmt.Sprintf("`mthds_validate`, %d pipes; the warm reference server", size.pipes),
			median(101, m.validate(b, server, false)), median(size.referenceRounds, theirs), 100)
	}
	large := &editedMethod{user: user, pipes: 2000}
	report("`mthds_validate`, 2,000 pipes", median(21, large.validate(b, server, false)))
}

func BenchmarkValidateCommand(b *testing.B) {
	plxt := strings.TrimSpace(testkit.Run(b, testkit.ReferenceCommand(b, "exec", "sh", "-c", "command -v plxt")))
	user := testkit.NewUser(b).Setenv("DO_NOT_TRACK=1")
	for _, size := range []struct {
		pipes int
		goal  float64
	}{{20, 1}, {200, 2}} {
		m := &editedMethod{user: user, pipes: size.pipes}
		took := medians(51,
			timed(func() { testkit.Run(b, user.Command("validate", ".")) }).after(m.edit),
			timed(func() {
				lint := exec.Command(plxt, "lint", "review.mthds")
				lint.Dir, lint.Env = user.Workspace, user.Env
				testkit.Run(b, lint)
			}).after(m.edit),
		)
		compare(fmt.Sprintf("The `validate` process, %d pipes; `plxt lint`", size.pipes), took[0], took[1], size.goal)
	}
}
