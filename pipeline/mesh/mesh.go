// Package mesh hands each message of a conversation to the right one of several
// agents, lets that agent call its tools, and remembers what was said.
//
// A message goes to a priority agent whose keyword it holds, or else to any
// agent whose keyword it holds, or else to the only agent. Failing those, one
// model call chooses, and it sees the last turns of the conversation.
//
// Any [llm.Model] will do as a model: a provider's, or a function of your own.
package mesh

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/internal/keyword"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// DefaultRounds is how many model calls an agent may make for one message, unless set.
const DefaultRounds = 5

// An Agent answers one sort of message.
type Agent struct {
	// Name is unique in a mesh, whatever its case.
	Name string
	// Description tells the routing model which messages are this agent's.
	Description string
	// Prompt is the agent's system prompt.
	Prompt string
	// Keywords are words and phrases that bring a message here without a model
	// call. They match whole words, in any case.
	Keywords []string
	// Priority puts the agent's keywords before those of other agents.
	Priority bool

	// Model takes the place of the mesh's model.
	Model    llm.Model
	Settings llm.Settings
	// Tools are opened for each message that the agent answers.
	Tools []tools.Source
	// MaxRounds bounds the model calls for one message, and running out is
	// [tools.ErrRounds]. Zero means [DefaultRounds].
	MaxRounds int
}

// A Config sets up a [Mesh].
type Config struct {
	// Model routes, and answers for each agent that has no model of its own.
	Model    llm.Model
	Sessions Limits
	// OnToken is given the agent's text as it arrives.
	OnToken func(text string)
	// OnEvent is told of each route, as a [event.Log], and of model and tool calls.
	OnEvent event.Handler
}

// A Mesh is a set of agents and their sessions. It is safe for concurrent use.
type Mesh struct {
	config   Config
	agents   []Agent
	keywords keyword.Index
	sessions *sessions
}

// New returns a mesh of the agents. Where two could take a message, the earlier one does.
func New(config Config, agents ...Agent) (*Mesh, error) {
	if config.Model == nil {
		return nil, errors.New("mesh: Config.Model is not set")
	}
	if len(agents) == 0 {
		return nil, errors.New("mesh: there must be at least one agent")
	}
	m := &Mesh{config: config, sessions: newSessions(config.Sessions)}
	for i, agent := range agents {
		if strings.TrimSpace(agent.Name) == "" {
			return nil, fmt.Errorf("mesh: agent %d has no name", i+1)
		}
		if m.named(agent.Name) != nil {
			return nil, fmt.Errorf("mesh: two agents are named %q", agent.Name)
		}
		rank := i
		if !agent.Priority {
			rank += len(agents)
		}
		for _, word := range agent.Keywords {
			if !m.keywords.Add(word, rank) {
				return nil, fmt.Errorf("mesh: agent %q has a blank keyword", agent.Name)
			}
		}
		if agent.Model == nil {
			agent.Model = config.Model
		}
		m.agents = append(m.agents, agent)
	}
	return m, nil
}

func (m *Mesh) named(name string) *Agent {
	if i := slices.IndexFunc(m.agents, func(a Agent) bool { return strings.EqualFold(a.Name, name) }); i >= 0 {
		return &m.agents[i]
	}
	return nil
}

// A Result is the answer to one message.
type Result struct {
	Reply string
	Route
	// Tools names the tools that were called, in order, with repeats.
	Tools []string
	// Session continues the conversation, when given to [Mesh.Run].
	Session  string
	Duration time.Duration
	// Usage covers the routing call too.
	Usage llm.Usage
}

// Run answers a message in a session. An empty session starts a new one, and
// an unknown or expired one starts with no history. A run that fails leaves
// its session as it was. Runs in one session may overlap: each sees the turns
// that had ended when it began.
func (m *Mesh) Run(ctx context.Context, session, message string) (*Result, error) {
	if strings.TrimSpace(message) == "" {
		return nil, errors.New("mesh: the message is empty")
	}
	if session == "" {
		session = rand.Text()
	}
	start, history := time.Now(), m.History(session)
	route, err := m.Route(ctx, history, message)
	if err != nil {
		return nil, err
	}
	agent := m.named(route.Agent)
	var onToken func(string)
	streamed := false
	if m.config.OnToken != nil {
		onToken = func(text string) {
			streamed = true
			m.config.OnToken(text)
		}
	}
	answer, err := agent.answer(ctx, history, message, func(loop tools.Loop, request llm.Request) (*tools.Result, error) {
		loop.OnEvent, request.OnToken = m.config.OnEvent, onToken
		return loop.Run(ctx, request)
	})
	if err != nil {
		return nil, fmt.Errorf("agent %s: %w", agent.Name, err)
	}
	if m.config.OnToken != nil && !streamed {
		m.config.OnToken(answer.Text())
	}
	m.sessions.add(session, Turn{Message: message, Agent: agent.Name, Reply: answer.Text()})
	return &Result{
		Reply: answer.Text(), Route: route, Tools: answer.Used,
		Session: session, Duration: time.Since(start), Usage: route.Usage.Add(answer.Usage),
	}, nil
}

// History returns what a session remembers, oldest first.
func (m *Mesh) History(session string) []Turn { return m.sessions.turns(session) }

// Clear forgets a session.
func (m *Mesh) Clear(session string) { m.sessions.clear(session) }

// AnswerIn has the agent, which must have a model, answer a message with each
// model and tool call as a step of f. With [Mesh.Route] it serves a program that
// keeps its sessions elsewhere, or that must survive a restart.
func (a Agent) AnswerIn(f flow.Flow, history []Turn, message string) (*tools.Result, error) {
	return a.answer(f.Context(), history, message, func(loop tools.Loop, request llm.Request) (*tools.Result, error) {
		return loop.RunIn(f, request)
	})
}

func (a Agent) answer(ctx context.Context, history []Turn, message string, run func(tools.Loop, llm.Request) (*tools.Result, error)) (*tools.Result, error) {
	opened, release, err := tools.Open(ctx, a.Tools...)
	if err != nil {
		return nil, err
	}
	defer release()
	return run(
		tools.Loop{Name: a.Name, Model: a.Model, Tools: opened, MaxRounds: cmp.Or(a.MaxRounds, DefaultRounds)},
		llm.Request{System: a.Prompt, Messages: append(Messages(history), llm.User(message)), Settings: a.Settings},
	)
}
