package conversation

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Agents returns the kind of the methods that have an agents.yaml.
func Agents(env settings.Env) kind.Kind {
	return format{env: env, read: readAgents, claims: func(file spec.File) bool {
		return strings.TrimSuffix(file.Path, path.Ext(file.Path)) == "agents"
	}}
}

type agentsReader struct {
	*method
	*team
}

func readAgents(s source) (*method, error) {
	doc := yamlfile.Parse(s.file.Path, s.file.Data)
	if doc.Root.IsMapping() && doc.Root.Key("name") == nil && doc.Root.Key("agents") == nil {
		return nil, spec.Problemf(spec.MethodPackageInvalid, "%s has neither the key name nor the key agents, so it seems to be another program's.", s.file.Path).
			Next("Read the format with mthds_guide, topic agents.")
	}
	top := doc.Root.Only("name", "description", "model", "session", "mcp_servers", "agents")
	r := agentsReader{method: &method{}, team: &team{source: s, name: top.Need("name").Text()}}
	r.speaker, r.scope, r.limits = r.team, "agents/"+r.name, readSession(top.Get("session"))
	r.description = describe(r.name, spec.Pipe{
		Type: "Agents", Description: cmp.Or(top.Get("description").Text(), "Hands each message to one agent"), Arrangement: spec.ByChoice, Span: kind.Span(top),
	},
		field("agent", spec.ShapeText, true, "The agent that answered"),
		field("routing_reason", spec.ShapeText, true, "Why the message went to it"),
		spec.Field{Name: "tools_used", Shape: spec.Shape{Kind: spec.ShapeList, Item: &spec.Shape{Kind: spec.ShapeText}}, Required: true, Description: "The tools that it called"},
	)
	r.router = r.readModel(top.Get("model"))
	r.description.Pipes[0].Model = r.router

	var toolMistakes []spec.Item
	r.tools, toolMistakes, r.warnings = droptool.Read(s.tree, "tools")
	r.readServers(top.Get("mcp_servers"))
	listed := top.Need("agents")
	items := listed.Items()
	if listed.IsList() && len(items) == 0 {
		listed.Faultf("There must be at least one agent.")
	}
	for _, item := range items {
		r.readAgent(item, len(items) > 1, len(toolMistakes) > 0)
	}
	r.checkKeywords(items)
	if slices.ContainsFunc(r.agents, agent.runsCode) {
		for _, err := range r.unset {
			r.warnings = append(r.warnings, spec.AsProblem(err).Item())
		}
	}
	r.mistakes = slices.Concat(kind.Items(doc.Faults()), r.mistakes, toolMistakes)
	return r.method, nil
}

func readSession(n *yamlfile.Node) (limits mesh.Limits) {
	n = n.Only("expires", "turns")
	limits.Turns = n.Get("turns").Int(0, 1, 500)
	if text := n.Get("expires").Text(); text != "" {
		if limits.Expiry, _ = time.ParseDuration(text); limits.Expiry < time.Second || limits.Expiry > 8760*time.Hour {
			n.Get("expires").Faultf("The value of \"expires\" must be a time from 1s to 8760h, such as 30m or 72h, not %q.", text)
		}
	}
	return limits
}

func (r agentsReader) readModel(n *yamlfile.Node) string {
	ref := languageModel(n.Text())
	if !r.models.Known(ref) {
		item := r.models.Unknown(ref).At(*kind.Location(n.Place)).Item()
		item.Suggestions = r.models.Suggest(ref)
		r.mistakes = append(r.mistakes, item)
	}
	return ref.Name
}

func (r agentsReader) warn(at *yamlfile.Node, code spec.Code, format string, args ...any) {
	r.warnings = append(r.warnings, spec.Item{Code: code, Detail: fmt.Sprintf(format, args...), Location: kind.Location(at.Place)})
}

// readAgent adds an agent to the team. While a tool.json is broken, a tool that is not found may be that one.
func (r agentsReader) readAgent(n *yamlfile.Node, routed, brokenTools bool) {
	n = n.Only("name", "description", "prompt", "keywords", "priority", "model", "temperature", "max_tokens", "max_rounds", "tools", "mcp_servers")
	a := agent{model: cmp.Or(r.readModel(n.Get("model")), r.router), Agent: mesh.Agent{
		Name: n.Need("name").Text(), Description: n.Get("description").Text(), Prompt: n.Need("prompt").Text(),
		Keywords: n.Get("keywords").Texts(), Priority: n.Get("priority").Bool(false), MaxRounds: n.Get("max_rounds").Int(0, 1, 100),
		Settings: llm.Settings{MaxTokens: n.Get("max_tokens").Int(0, 1, 1_000_000)},
	}}
	if temperature := n.Get("temperature"); temperature != nil {
		a.Settings.Temperature = new(temperature.Float(0, 0, 2))
	}
	if routed {
		n.Need("description")
	}
	if a.Name != "" && !tools.ValidName(a.Name) {
		n.Get("name").Faultf("An agent's name must be 1 to 64 letters, digits, _ and -, such as %q.", tools.SafeName(a.Name))
	}
	if i := slices.IndexFunc(r.agents, func(other agent) bool { return strings.EqualFold(other.Name, a.Name) }); i >= 0 && a.Name != "" {
		n.Get("name").Faultf("The agent on line %d is also named %q. Rename one.", r.description.Pipes[i+1].Span.Line, a.Name).Class = yamlfile.Conflict
	}
	if a.Priority && len(a.Keywords) == 0 {
		r.warn(n.Get("priority"), spec.MethodUnused, "Priority has no effect without keywords.")
	}
	a.tools = pick(n.Get("tools"), "tool", r.tools, func(tool droptool.Spec) string { return tool.Name }, brokenTools, " A tool is a folder under tools/ with a tool.json.")
	a.servers = pick(n.Get("mcp_servers"), "MCP server", r.servers, func(s server) string { return s.name }, false, " Each is declared under mcp_servers at the top.")
	r.agents = append(r.agents, a)

	add(&r.description, spec.Child{Segment: "outcome_" + a.Name, Outcome: a.Name}, spec.Pipe{
		Ref: domainOf(r.name) + ".agents." + a.Name, Type: "Agent", Description: a.Description, Model: a.model, Span: kind.Span(n),
		Texts: texts(
			spec.Text{Key: "prompt", Source: a.Prompt}, spec.Text{Key: "keywords", Source: strings.Join(a.Keywords, ", ")},
			spec.Text{Key: "tools", Source: strings.Join(slices.Concat(n.Get("tools").Texts(), n.Get("mcp_servers").Texts()), ", ")},
		),
	})
}

// pick returns those of the known things that a list names.
func pick[T any](list *yamlfile.Node, sort string, known []T, nameOf func(T) string, lenient bool, advice string) (picked []T) {
	names := make([]string, len(known))
	for i, thing := range known {
		names[i] = nameOf(thing)
	}
	var seen []string
	for _, item := range list.Items() {
		switch i := slices.Index(names, item.Text()); {
		case slices.Contains(seen, item.Text()):
			item.Faultf("The %s %q is listed twice. Remove one.", sort, item.Text()).Class = yamlfile.Conflict
		case i >= 0:
			picked = append(picked, known[i])
		case !lenient:
			item.Unknown(sort, names).Message += advice
		}
		seen = append(seen, item.Text())
	}
	return picked
}

// checkKeywords asks the router itself where each keyword would go.
func (r agentsReader) checkKeywords(items []*yamlfile.Node) {
	router, err := r.mesh(undecided)
	for i, item := range items {
		for _, word := range item.Get("keywords").Items() {
			if _, blank := mesh.New(mesh.Config{Model: undecided}, mesh.Agent{Name: "any", Keywords: []string{word.Text()}}); blank != nil {
				word.Faultf("A keyword must hold a word.")
			}
			if err != nil {
				continue
			}
			if route, _ := router.Route(context.Background(), nil, word.Text()); route.Agent != r.agents[i].Name {
				r.warn(word, spec.MethodOutcomeUnreachable, "A message with %q goes to the agent %s, whose keyword %q comes first.", word.Text(), route.Agent, route.Keyword)
			}
		}
	}
}
