package wire

import (
	"cmp"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// Concessions are the parts of a request that a server has refused, and that a
// call can do without. Servers differ too much, and change too often, for a
// table of them to stay right.
type Concessions uint32

// The concessions.
const (
	NoSampling Concessions = 1 << iota // neither temperature nor top_p
	NoSeed
	NoEffort
	NoSchema   // the schema goes in the prompt
	NoJSONMode // and the server is not told that JSON is wanted
	NoSystem   // the system prompt goes at the start of the first message
	// FirstOwn is the first of a provider's own concessions.
	FirstOwn
)

// common are the concessions above that may be due to one schema or one value, and not to the server.
const common = FirstOwn - 1 - NoSystem

// Has reports whether the concession has been made.
func (c Concessions) Has(concession Concessions) bool { return c&concession != 0 }

// A Rule makes a concession when the request Uses the feature and its refusal holds one of the Words.
type Rule struct {
	Concede Concessions
	Uses    bool
	Words   []string
}

// CommonRules are the rules that hold for every provider.
func CommonRules(request llm.Request) []Rule {
	// Groq answers 400 where its model wrote bad JSON, which we can repair or ask for again.
	const invalidJSON, failedJSON = "failed to validate json", "failed to generate json"
	settings := request.Settings
	return []Rule{
		{NoSchema, request.Schema != nil, []string{"schema", "response_format", "response format", "output format", "output_config.format", "grammar", "mime type", "json mode", invalidJSON, failedJSON}},
		{NoJSONMode, request.Schema != nil, []string{"response_format", "response format", "json_object", "json mode", "mime type", invalidJSON, failedJSON}},
		{NoSystem, request.System != "" || request.Schema != nil, []string{"developer instruction", "system role", "roles must alternate"}},
		{NoSampling, settings.Temperature != nil || settings.TopP != nil, []string{"temperature", "top_p"}},
		{NoSeed, settings.Seed != nil, []string{"seed"}},
		{NoEffort, settings.Effort != "" || settings.ReasoningBudget > 0, []string{"reasoning", "thinking", "effort"}},
	}
}

// A Negotiator remembers what one model has needed, so that it is refused once and not on every call.
type Negotiator struct {
	always  atomic.Uint32
	byShape sync.Map // shape to Concessions
}

// A shape is all of a request that a common concession can be due to.
type shape struct {
	schema            string
	temperature, topP float64
	effort            llm.Effort
	budget            int
	seeded, tools     bool
}

func shapeOf(request llm.Request) shape {
	settings := request.Settings
	s := shape{effort: settings.Effort, budget: settings.ReasoningBudget, seeded: settings.Seed != nil, tools: len(request.Tools) > 0}
	s.temperature, s.topP = *cmp.Or(settings.Temperature, new(-1.0)), *cmp.Or(settings.TopP, new(-1.0))
	if request.Schema != nil {
		s.schema = string(request.Schema.JSON)
	}
	return s
}

// Send sends a request, and again with one more concession each time that the
// server refuses it for a reason that the rules know. A refusal costs nothing.
func (n *Negotiator) Send(request llm.Request, rules func(llm.Request) []Rule, send func(Concessions) (*llm.Response, error)) (*llm.Response, error) {
	known, key := Concessions(n.always.Load()), shapeOf(request)
	if bound, ok := n.byShape.Load(key); ok {
		known |= bound.(Concessions)
	}
	for made := known; ; {
		response, err := send(made)
		if err == nil {
			if made != known {
				n.always.Or(uint32(made &^ common))
				n.byShape.Store(key, made&common)
			}
			return response, nil
		}
		next := concession(err, made, rules(request))
		if next == 0 {
			return nil, err
		}
		made |= next
	}
}

func concession(err error, made Concessions, rules []Rule) Concessions {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Status == 0 || failure.Kind != llm.ErrRejected && failure.Kind != llm.ErrUnknownModel {
		return 0
	}
	message := strings.ToLower(failure.Message)
	for _, rule := range rules {
		if rule.Uses && !made.Has(rule.Concede) && mentions(message, rule.Words) {
			return rule.Concede
		}
	}
	return 0
}
