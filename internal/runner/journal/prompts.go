package journal

import (
	"strings"
	"sync"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// Each call of a conversation repeats the one before it. So that the ledger grows only as the
// conversation does, such a prompt is stored as continuesMark, that call's ID, a space and what is new.
const (
	continuesMark = "\x03"
	// leastRepeated is the least that is worth leaving out, and mostOpen bounds the prompts that are remembered.
	leastRepeated = 1 << 10
	mostOpen      = 256
)

// openPrompts holds the last call of each step under way, by its path.
type openPrompts struct {
	mu   sync.Mutex
	last map[string]storedPrompt
}

type storedPrompt struct{ id, text string }

// remember notes a call that is in the ledger for good.
func (p *openPrompts) remember(call *Call) {
	if len(call.Prompt) < leastRepeated {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last == nil || len(p.last) == mostOpen {
		p.last = map[string]storedPrompt{}
	}
	p.last[call.Path] = storedPrompt{call.ID, call.Prompt}
}

func (p *openPrompts) forget(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.last, path)
}

// shorten returns what to store as a call's prompt.
func (p *openPrompts) shorten(call *Call) string {
	p.mu.Lock()
	last := p.last[call.Path]
	p.mu.Unlock()
	// Calls are read in the order of their IDs, which a clock that is set back can change.
	if rest, continues := strings.CutPrefix(call.Prompt, last.text); continues && last.id != "" && last.id < call.ID {
		return continuesMark + last.id + " " + rest
	}
	if strings.HasPrefix(call.Prompt, continuesMark) {
		return continuesMark + " " + call.Prompt
	}
	return call.Prompt
}

// wholePrompt undoes [openPrompts.shorten], given the whole prompts of the step's earlier calls by ID.
func wholePrompt(stored string, earlier map[string]string) (string, error) {
	stored, continues := strings.CutPrefix(stored, continuesMark)
	if !continues {
		return stored, nil
	}
	id, rest, _ := strings.Cut(stored, " ")
	start, found := earlier[id]
	if !found && id != "" {
		return "", store.ErrDamaged
	}
	return start + rest, nil
}
