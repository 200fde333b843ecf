package mesh

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// What the routing model is shown of a conversation.
const (
	routingTurns        = 4
	routingTurnBytes    = 600
	routingMessageBytes = 8 << 10
)

// A Tier is a way of choosing an agent.
type Tier string

// The tiers, in the order that they are tried.
const (
	ByPriority Tier = "priority"
	ByKeyword  Tier = "keyword"
	BySole     Tier = "sole"
	ByModel    Tier = "model"
	// ByFallback is the first agent without priority, when the routing call fails or names no agent.
	ByFallback Tier = "fallback"
)

// A Route says which agent takes a message, and why.
type Route struct {
	Agent  string `json:"agent"`
	Tier   Tier   `json:"tier"`
	Reason string `json:"reason"`
	// Keyword is the one that matched, if one did.
	Keyword string `json:"keyword,omitempty"`
	// Failure is what went wrong with the routing call, at [ByFallback].
	Failure string `json:"failure,omitempty"`
	// Usage is what the routing call consumed.
	Usage llm.Usage `json:"-"`
}

// Route chooses the agent for a message that follows history. It fails only if ctx ends.
func (m *Mesh) Route(ctx context.Context, history []Turn, message string) (Route, error) {
	route := m.choose(ctx, history, message)
	if err := ctx.Err(); err != nil {
		return Route{}, err
	}
	if route.Failure != "" {
		m.config.OnEvent.Emit(event.Event{Kind: event.Warning, Step: "route", Text: route.Failure})
	}
	m.config.OnEvent.Emit(event.Event{Kind: event.Log, Step: "route", Text: route.Agent + ": " + route.Reason})
	return route, nil
}

func (m *Mesh) choose(ctx context.Context, history []Turn, message string) Route {
	match, found := m.keywords.Find(message)
	switch count := len(m.agents); {
	case found && match.Rank < count:
		return Route{Agent: m.agents[match.Rank].Name, Tier: ByPriority, Reason: "priority keyword match", Keyword: match.Keyword}
	case found:
		return Route{Agent: m.agents[match.Rank-count].Name, Tier: ByKeyword, Reason: "keyword match", Keyword: match.Keyword}
	case count == 1:
		return Route{Agent: m.agents[0].Name, Tier: BySole, Reason: "only agent registered"}
	}
	response, err := m.config.Model.Generate(ctx, m.question(history, message))
	var route Route
	if err == nil {
		route, err = m.readChoice(response)
	}
	if err != nil {
		// An agent for emergencies is no place for a message that nobody understood.
		first := max(0, slices.IndexFunc(m.agents, func(a Agent) bool { return !a.Priority }))
		route = Route{Agent: m.agents[first].Name, Tier: ByFallback, Reason: "fallback to first agent", Failure: err.Error()}
	}
	route.Usage = llm.Spent(response, err)
	return route
}

func (m *Mesh) question(history []Turn, message string) llm.Request {
	var system, prompt strings.Builder
	system.WriteString("Choose the agent that should answer the user's new message. Do not answer it yourself. " +
		"A follow-up stays with the agent that answered last, unless the subject has changed.\n\nAgents:\n")
	names := make([]string, len(m.agents))
	for i, agent := range m.agents {
		names[i] = agent.Name
		fmt.Fprintf(&system, "- %s: %s\n", agent.Name, agent.Description)
	}
	system.WriteString("\n" + `Reply with only this JSON: {"agent": "its name", "reason": "a few words"}`)
	for _, turn := range history[max(0, len(history)-routingTurns):] {
		fmt.Fprintf(&prompt, "User: %q\nAgent %s: %q\n", head(turn.Message, routingTurnBytes), turn.Agent, head(turn.Reply, routingTurnBytes))
	}
	fmt.Fprintf(&prompt, "New message: %q", head(message, routingMessageBytes))

	choices, _ := json.Marshal(names) // strings always have a JSON form
	return llm.Request{
		System: system.String(), Messages: []llm.Message{llm.User(prompt.String())},
		Schema: &llm.Schema{Name: "Route", JSON: fmt.Appendf(nil, `{"type":"object","required":["agent","reason"],`+
			`"properties":{"agent":{"type":"string","enum":%s},"reason":{"type":"string"}}}`, choices)},
		// The limit leaves room for a model that thinks first.
		Settings: llm.Settings{Temperature: new(0.0), MaxTokens: 1024},
	}
}

func (m *Mesh) readChoice(response *llm.Response) (Route, error) {
	var choice struct{ Agent, Reason string }
	if _, err := llm.ReadStructured(response, func(value json.RawMessage) error { return json.Unmarshal(value, &choice) }); err != nil {
		return Route{}, fmt.Errorf("the routing reply cannot be used: %w", err)
	}
	agent := m.named(strings.TrimSpace(choice.Agent))
	if agent == nil {
		return Route{}, fmt.Errorf("the routing reply names %q, which is no agent", choice.Agent)
	}
	return Route{Agent: agent.Name, Tier: ByModel, Reason: cmp.Or(choice.Reason, "chosen by the model")}, nil
}
