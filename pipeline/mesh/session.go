package mesh

import (
	"cmp"
	"container/list"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Turn is a message and its answer. The tool calls between them are not kept.
type Turn struct {
	Message string `json:"message"`
	Agent   string `json:"agent,omitempty"`
	Reply   string `json:"reply"`
}

// Messages returns turns as a model takes them.
func Messages(turns []Turn) []llm.Message {
	messages := make([]llm.Message, 0, 2*len(turns)+1)
	for _, turn := range turns {
		// Providers refuse an empty message, such as a tool that stops the loop can leave.
		messages = append(messages, llm.User(cmp.Or(turn.Message, "(no message)")), llm.Assistant(cmp.Or(turn.Reply, "(no reply)")))
	}
	return messages
}

// Limits bound what is remembered. A field that is zero or less takes its default.
type Limits struct {
	// Expiry is how long a session lasts after its last turn: 30 minutes.
	Expiry time.Duration
	// Turns and Bytes bound one session, whose oldest turns go first: 50 turns and 128 KiB of text.
	Turns, Bytes int
	// Count bounds the sessions, of which the longest idle goes first: 100,000.
	Count int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Expiry: cmp.Or(max(l.Expiry, 0), 30*time.Minute),
		Turns:  cmp.Or(max(l.Turns, 0), 50),
		Bytes:  cmp.Or(max(l.Bytes, 0), 128<<10),
		Count:  cmp.Or(max(l.Count, 0), 100_000),
	}
}

// Trim returns a copy of the latest turns that fit the limits. The last is
// always among them, cut short if it must be.
func (l Limits) Trim(turns []Turn) []Turn {
	l = l.withDefaults()
	first, room := len(turns), l.Bytes
	for ; first > max(0, len(turns)-l.Turns); first-- {
		if room -= len(turns[first-1].Message) + len(turns[first-1].Reply); room < 0 {
			break
		}
	}
	if first == len(turns) && first > 0 {
		last := turns[first-1]
		last.Reply = head(last.Reply, max(l.Bytes/2, l.Bytes-len(last.Message)))
		last.Message = head(last.Message, l.Bytes-len(last.Reply))
		return []Turn{last}
	}
	return slices.Clone(turns[first:])
}

// sweepSlack lets sessions that expire close together be dropped in one sweep.
const sweepSlack = 100 * time.Millisecond

// sessions holds conversations in memory. One timer runs while there are any,
// so expired ones are freed with no further call, and nothing needs closing.
type sessions struct {
	limits Limits

	mu       sync.Mutex
	byID     map[string]*list.Element
	byExpiry list.List // of *session, the soonest to expire first
	// peak is the most that byID has held, since a map never gives memory back.
	peak     int
	sweeping bool
}

type session struct {
	id      string
	turns   []Turn
	expires time.Time
}

func newSessions(limits Limits) *sessions {
	return &sessions{limits: limits.withDefaults(), byID: map[string]*list.Element{}}
}

func (s *sessions) turns(id string) []Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.live(id))
}

func (s *sessions) live(id string) []Turn {
	if element := s.byID[id]; element != nil && time.Now().Before(element.Value.(*session).expires) {
		return element.Value.(*session).turns
	}
	return nil
}

func (s *sessions) add(id string, turn Turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	turns := s.limits.Trim(append(s.live(id), turn))
	s.drop(s.byID[id])
	if len(s.byID) == s.limits.Count {
		s.drop(s.byExpiry.Front())
	}
	s.byID[id] = s.byExpiry.PushBack(&session{id: id, turns: turns, expires: time.Now().Add(s.limits.Expiry)})
	s.peak = max(s.peak, len(s.byID))
	s.schedule()
}

func (s *sessions) clear(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(s.byID[id])
}

func (s *sessions) drop(element *list.Element) {
	if element != nil {
		delete(s.byID, s.byExpiry.Remove(element).(*session).id)
	}
}

func (s *sessions) schedule() {
	if next := s.byExpiry.Front(); next != nil && !s.sweeping {
		s.sweeping = true
		time.AfterFunc(max(time.Until(next.Value.(*session).expires), sweepSlack), s.sweep)
	}
}

func (s *sessions) sweep() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for now := time.Now(); s.byExpiry.Len() > 0 && !now.Before(s.byExpiry.Front().Value.(*session).expires); {
		s.drop(s.byExpiry.Front())
	}
	if len(s.byID) <= s.peak/4 {
		s.byID, s.peak = make(map[string]*list.Element, len(s.byID)), len(s.byID)
		for element := s.byExpiry.Front(); element != nil; element = element.Next() {
			s.byID[element.Value.(*session).id] = element
		}
	}
	s.sweeping = false
	s.schedule()
}

// head returns the start of a text, which shares no memory with the rest.
func head(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.Clone(clip.Bytes(text, size))
}
