package pause_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/pause"
)

func TestWaitsEndWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
		defer cancel()
		assert.NoError(t, pause.For(ctx, 10*time.Second))
		assert.Len(t, slices.Collect(pause.Every(ctx, 10*time.Second)), 3)
		assert.ErrorIs(t, pause.For(ctx, time.Hour), context.DeadlineExceeded)
	})
}
