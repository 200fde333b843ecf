//go:build peers

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func BenchmarkCodegen(b *testing.B) {
	reference := testkit.Reference(b, testkit.ReferenceOptions{})
	user := testkit.NewUser(b)
	server := dial(b, user.Command())
	for _, pipes := range []int{3, 20, 200} {
		m := &editedMethod{user: user, pipes: pipes}
		ours := timed(func() {
			code := server.call("mthds_codegen", `{"method_dir":".","target":"ts-zod"}`)
			require.True(b, code.Get("is_valid").Bool(), code)
		})
		theirs := timed(func() {
			code := post(b, reference, "/v1/codegen", apiRequest{Files: m.files, Kind: "types", Target: "ts-zod"})
			require.True(b, code.Get("is_valid").Bool(), code)
		})
		compare(fmt.Sprintf("`mthds_codegen`, %d pipes; the reference server", pipes), median(51, ours.after(m.edit)), median(7, theirs.after(m.edit)), 20)
	}
}

func BenchmarkFlowchart(b *testing.B) {
	user := testkit.NewUser(b)
	server := dial(b, user.Command())
	for _, pipes := range []int{3, 20, 200} {
		m := &editedMethod{user: user, pipes: pipes}
		took := medians(101, m.validate(b, server, true), m.validate(b, server, false))
		compare(fmt.Sprintf("`mthds_validate` with the flowchart, %d pipes; without", pipes), took[0], took[1], 0.5)
	}
}
