package meter

import (
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
)

// A reply is a recorded answer, which may be given out once.
type reply struct {
	journal.Entry
	from  *journal.Journal
	taken bool
}

// A place is a request and some of where it was made.
type place struct {
	digest string
	match  match
	where  string
}

// A match is how closely a recorded call's place fits a request's, best first.
type match int

const (
	sameStep  match = iota // this run's, answered just before its process died
	samePath               // an earlier run's
	sameItems              // the step has moved, within the same batch items
	anywhere
)

// replies are the recorded answers that a run may use in place of calls.
// Identical requests, as when sampling, each get a reply of their own.
type replies struct {
	loosest match
	count   int

	mu sync.Mutex
	at map[place][]*reply
	// own are the latest offers of the run's own calls, by their IDs.
	own map[string]*reply
}

func places(entry journal.Entry) [4]place {
	var items strings.Builder
	for segment := range strings.SplitSeq(entry.Path, "/") {
		if strings.HasPrefix(segment, "item_") {
			items.WriteString(segment)
		}
	}
	return [...]place{
		sameStep:  {entry.Digest, sameStep, entry.StepID},
		samePath:  {entry.Digest, samePath, entry.Path},
		sameItems: {entry.Digest, sameItems, items.String()},
		anywhere:  {entry.Digest, anywhere, ""},
	}
}

// add offers a call's reply at the places from closest to loosest.
func (r *replies) add(from *journal.Journal, entry journal.Entry, closest, loosest match) *reply {
	offered, all := &reply{Entry: entry, from: from}, places(entry)
	for _, place := range all[closest : loosest+1] {
		r.at[place] = append(r.at[place], offered)
	}
	return offered
}

// addOwn offers the reply of one of the run's own calls to the step that made it, unless it is on offer.
func (r *replies) addOwn(from *journal.Journal, entry journal.Entry) {
	if offer := r.own[entry.ID]; (offer == nil || offer.taken) && (entry.State == journal.Answered || entry.State == journal.Doubtful) {
		r.own[entry.ID] = r.add(from, entry, sameStep, sameStep)
	}
}

// addEarlier offers the replies of earlier runs, newest run first. One that a
// later run took, as noted in taken, is offered only from there.
func (r *replies) addEarlier(earlier []*journal.Journal, taken map[string]bool) error {
	for _, from := range earlier {
		entries, err := from.Entries()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !taken[entry.ID] && reusable(entry) {
				r.add(from, entry, samePath, r.loosest)
				r.count++
			}
			taken[entry.Source] = true
		}
	}
	return nil
}

// reusable leaves out a reply that may have failed its step, which it would do again.
func reusable(entry journal.Entry) bool {
	family, _, _ := strings.Cut(string(entry.StepFailure), ".")
	blameless := family == "" || family == "run" || family == "provider"
	return entry.State == journal.Answered || entry.State == journal.Doubtful && blameless
}

// take returns the reply that best fits a request, or nil.
func (r *replies) take(request journal.Entry) *reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, place := range places(request) {
		for queue := r.at[place]; len(queue) > 0; queue = queue[1:] {
			r.at[place] = queue[1:]
			if next := queue[0]; !next.taken {
				next.taken = true
				return next
			}
		}
	}
	return nil
}

// Reusable counts the replies that earlier runs have to offer.
func Reusable(earlier []*journal.Journal) (int, error) {
	offered := replies{loosest: samePath, at: map[place][]*reply{}}
	err := offered.addEarlier(earlier, map[string]bool{})
	return offered.count, err
}
