//go:build peers

package e2e

import (
	"testing"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestPeerTemplatesAndOutputsAreValidInputsOfTheReference(t *testing.T) {
	user := newAuthor(t)
	assertRoundTrips(t, user.Setenv("PIPELEX_BASE_URL="+testkit.Reference(t, testkit.ReferenceOptions{}).URL))
}
