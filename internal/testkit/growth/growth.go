// Package growth checks how work grows with its input. It counts allocated bytes, which a busy machine does not change.
package growth

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Linear asserts that four times the size costs little more than four times as much. Prepare
// makes an input of a size, and returns the work to do on it. No parallel test may be running.
func Linear(t *testing.T, size int, prepare func(size int) (work func())) {
	t.Helper()
	allocated := func(size int) float64 {
		work := prepare(size)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		work()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	allocated(size) // builds what is built on first use
	assert.Less(t, allocated(4*size)/allocated(size), 6.0, "bytes allocated at size %d, over those at %d", 4*size, size)
}

// Repeat joins count copies of format, in which %[1]d is the copy's index and %[2]d the next.
func Repeat(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+"%[3]s", i, i+1, "") // the last verb lets a format leave out either number
	}
	return text.String()
}
