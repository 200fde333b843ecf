package capabilities

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/spec"
)

const maxInvocations = 50

// trimProgress keeps the invocations that fit, in their order. Those that are
// running or in trouble come first, with the ones above them.
func (w *Workshop) trimProgress(progress *spec.Progress) (trimmed *spec.Progress, omitted int) {
	if progress == nil || w.Bounds.Bytes == 0 {
		return progress, 0
	}
	all := progress.Invocations
	index := make(map[string]int, len(all))
	for i, invocation := range all {
		index[invocation.Path] = i
	}
	var wanted []int
	want := func(i int) {
		if len(wanted) < maxInvocations && !slices.Contains(wanted, i) {
			wanted = append(wanted, i)
		}
	}
	for _, notable := range []func(spec.Invocation) bool{
		func(v spec.Invocation) bool { return v.Status == spec.StepFailed },
		func(v spec.Invocation) bool { return v.Attempts > 1 || v.LastFailure != nil || v.Degradation != nil },
		func(v spec.Invocation) bool { return v.Status == spec.StepRunning },
		func(spec.Invocation) bool { return true },
	} {
		for _, invocation := range all {
			if len(wanted) == maxInvocations || !notable(invocation) {
				continue
			}
			end := 0
			for segment := range strings.SplitSeq(invocation.Path, "/") {
				end += len(segment) + 1
				if i, ok := index[invocation.Path[:end-1]]; ok {
					want(i)
				}
			}
		}
	}

	kept := make([]spec.Invocation, len(wanted))
	for i, at := range wanted {
		kept[i] = w.trimInvocation(all[at])
	}
	kept, _ = fitting(kept, w.Bounds.share(2))
	slices.SortFunc(kept, func(a, b spec.Invocation) int { return index[a.Path] - index[b.Path] })
	trimmed = new(*progress)
	trimmed.Summary, trimmed.Invocations = clip.Ellipsis(progress.Summary, 500), kept
	return trimmed, len(all) - len(kept)
}

func (w *Workshop) trimInvocation(invocation spec.Invocation) spec.Invocation {
	invocation.SkipReason = clip.Ellipsis(invocation.SkipReason, 300)
	if failure := invocation.LastFailure; failure != nil && failure.Problem != nil {
		// Every step above a failed one repeats its problem, and the run's own error has it in full.
		brief := w.trimProblem(failure.Problem)
		brief.Detail, brief.Params, brief.Errors = clip.Ellipsis(brief.Detail, 300), nil, nil
		invocation.LastFailure = &spec.Failure{Problem: brief, At: failure.At}
	}
	return invocation
}
