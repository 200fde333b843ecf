//go:build peers

package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A trial does its work once and returns how long the measured part took.
type trial func() time.Duration

// timed is the trial that measures all of work.
func timed(work func()) trial {
	return func() time.Duration {
		start := time.Now()
		work()
		return time.Since(start)
	}
}

// after runs prepare, unmeasured, before each trial.
func (t trial) after(prepare func()) trial {
	return func() time.Duration {
		prepare()
		return t()
	}
}

// median warms the trial up once, then returns the median of rounds runs.
func median(rounds int, t trial) time.Duration { return medians(rounds, t)[0] }

// medians takes the trials in turn, so that a change in the machine's load touches all alike.
func medians(rounds int, trials ...trial) []time.Duration {
	samples := make([][]time.Duration, len(trials))
	for round := range rounds + 1 {
		for i, t := range trials {
			if took := t(); round > 0 {
				samples[i] = append(samples[i], took)
			}
		}
	}
	result := make([]time.Duration, len(trials))
	for i, s := range samples {
		slices.Sort(s)
		result[i] = s[len(s)/2]
	}
	return result
}

// compare prints a row of the table in docs/performance.md. The goal is the least peer/ours, or 0 for none.
func compare[T time.Duration | mebibytes](what string, ours, peer T, goal float64) {
	ratio := float64(peer) / float64(ours)
	verdict := ""
	if goal > 0 {
		verdict = fmt.Sprintf("%.3g×", goal)
		if ratio < goal {
			verdict += ", missed"
		}
	}
	fmt.Printf("| %s | %s | %s | %.3g× | %s |\n", what, show(ours), show(peer), ratio, verdict)
}

// report prints a row for a figure that has no peer.
func report[T time.Duration | mebibytes](what string, ours T) {
	fmt.Printf("| %s | %s | | | |\n", what, show(ours))
}

func show[T time.Duration | mebibytes](figure T) string {
	took, isTime := any(figure).(time.Duration)
	switch {
	case !isTime:
		return fmt.Sprintf("%.0f MiB", float64(figure))
	case took >= time.Second:
		return fmt.Sprintf("%.3g s", took.Seconds())
	case took >= 100*time.Microsecond:
		return fmt.Sprintf("%.3g ms", took.Seconds()*1e3)
	default:
		return fmt.Sprintf("%.3g µs", took.Seconds()*1e6)
	}
}

type mebibytes float64

// peakMemory is the most that a live process has held, which only Linux tells.
func peakMemory(b *testing.B, pid int) mebibytes {
	b.Helper()
	peak, alive := heldAtMost(pid)
	require.True(b, alive)
	return peak
}

// heldAtMost is peakMemory for a process that may have ended.
func heldAtMost(pid int) (peak mebibytes, alive bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err := fmt.Sscan(rest, &peak)
	return peak / 1024, err == nil
}
