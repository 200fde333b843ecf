package run

import "testing"

// LimitSteps lowers the limit on a run's steps until the test ends. The test must not be parallel.
func LimitSteps(t *testing.T, limit int64) {
	usual := maxSteps
	maxSteps = limit
	t.Cleanup(func() { maxSteps = usual })
}
