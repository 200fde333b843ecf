package subprocess

import (
	"fmt"
	"strings"
	"sync"
)

// A Tail keeps the last Size bytes of what a program prints. It is safe for concurrent use.
type Tail struct {
	Size int

	mu      sync.Mutex
	kept    []byte
	written int
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += len(p)
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-t.Size):]
	return len(p), nil
}

// String returns what was kept, and says how much came before it.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.ToValidUTF8(string(t.kept), "\uFFFD")
	if lost := t.written - len(t.kept); lost > 0 {
		return fmt.Sprintf("[the first %d bytes are left out]\n%s", lost, text)
	}
	return text
}
