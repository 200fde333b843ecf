package layers

import (
	"net/url"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/internal/keyword"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// Offline is the provider of the rule-based layers, which need no model.
const Offline = "dummy"

// A Manifest declares a pipeline for one domain.
type Manifest struct {
	ID, Domain, Region, Created    string
	Translation, Brain, Validation Spec
	Hooks                          []Spec
}

// A Spec is what a manifest says of one layer or hook.
type Spec struct {
	// Name is "translation", "brain", "validation", or "hook:" and a hook's name.
	Name string
	// Domain and Region are the manifest's.
	Domain, Region string

	Provider, Model, Version string
	// Endpoint is the address of the model's server. No key is sent to it.
	Endpoint string
	// Dataset and FineTuned only describe the model.
	Dataset   string
	FineTuned bool
	// Instructions are added to a model's prompt.
	Instructions string

	// Native is a translation's mode: the brain works in the user's language.
	Native bool
	// Glossary pairs the users' words and sentences with their English.
	Glossary []Term

	// Tools and Actions are what a brain may choose beside the standard actions.
	Tools   []llm.Tool
	Actions []Action
	// Rules are the offline brain's.
	Rules []Rule

	// Forbidden lists the words and phrases that a validator rejects. Nil means
	// password, credit card, ssn and secret.
	Forbidden []string
	// MaxLength bounds a reply, in characters. Zero means 2,000.
	MaxLength int

	Point     Point
	Direction Direction

	// Line is where the layer or hook starts in its file.
	Line int
	// place is where its provider is named.
	place yamlfile.Place
}

// A Term is a word, phrase or sentence, and its English.
type Term struct {
	Original, English string
}

// A Rule is what the offline brain does with a message that holds one of the keywords, or with any if there are none.
type Rule struct {
	Keywords []string
	Action   Action
	// Tool, if set, is asked for first. Its output takes the place of {result} in Reply.
	Tool  string
	Reply string
}

// ParseManifest reads the bytes of the named file. The error lists every mistake
// with its line and column, and comes with as much of the manifest as could be read.
func ParseManifest(file string, data []byte) (*Manifest, error) {
	doc := yamlfile.Parse(file, data)
	top := doc.Root.Only("msm_version", "manifest_id", "domain", "region", "created", "layers", "hooks", "pipeline")
	top.Need("msm_version").Choice("", "1.0")
	m := &Manifest{
		ID: top.Need("manifest_id").Text(), Domain: top.Need("domain").Text(),
		Region: top.Get("region").Text(), Created: top.Need("created").Text(),
	}
	if declared := top.Need("layers"); !refuseFiveLayers(declared) {
		top.Get("pipeline").Only("mode", "max_iterations")
		declared = declared.Only("translation", "brain", "validation")
		m.Translation = m.readTranslation(declared.Need("translation"))
		m.Brain = m.readBrain(declared.Need("brain"))
		m.Validation = m.readValidation(declared.Need("validation"))
		for _, entry := range top.Get("hooks").Entries() {
			m.Hooks = append(m.Hooks, m.readHook(entry.Key.Text(), top.Get("hooks").Need(entry.Key.Text())))
		}
	}
	if faults := doc.Faults(); len(faults) > 0 {
		return m, faults
	}
	return m, nil
}

func refuseFiveLayers(declared *yamlfile.Node) bool {
	for _, entry := range declared.Entries() {
		if slices.Contains([]string{"classification", "orchestration", "generation"}, entry.Key.Text()) {
			entry.Key.Faultf("This is an older manifest, with five layers. Replace classification, orchestration and generation " +
				"with one layer named brain: give it generation's provider and model, and put its intents and tone in its instructions.")
			return true
		}
	}
	return false
}

// read reads the keys that every layer and hook has. More are those of its own sort.
func (m *Manifest) read(name string, n *yamlfile.Node, more ...string) Spec {
	n = n.Only(append(more, "provider", "model", "version", "fine_tuned", "dataset", "endpoint", "instructions")...)
	s := Spec{
		Name: name, Domain: m.Domain, Region: m.Region, Provider: Offline,
		Model: n.Get("model").Text(), Version: n.Get("version").Text(), Endpoint: n.Get("endpoint").Text(),
		Dataset: n.Get("dataset").Text(), FineTuned: n.Get("fine_tuned").Bool(false), Instructions: n.Get("instructions").Text(),
	}
	if n != nil {
		s.Line, s.place = n.Line, n.Place
	}
	if provider := n.Get("provider"); provider.Text() != "" {
		s.Provider, s.place = provider.Text(), provider.Place
	}
	if address, err := url.Parse(s.Endpoint); s.Endpoint != "" && (err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https") {
		n.Get("endpoint").Faultf("The endpoint must be an address that starts with http:// or https://.")
	}
	return s
}

func (m *Manifest) readTranslation(n *yamlfile.Node) Spec {
	s := m.read("translation", n, "mode", "glossary")
	s.Native = n.Get("mode").Choice("translated", "translated", "native") == "native"
	for _, entry := range n.Get("glossary").Entries() {
		original := entry.Key.Text()
		s.Glossary = append(s.Glossary, Term{original, n.Get("glossary").Need(original).Text()})
	}
	return s
}

func (m *Manifest) readBrain(n *yamlfile.Node) Spec {
	s := m.read("brain", n, "tools", "actions", "rules")
	for _, action := range n.Get("actions").Texts() {
		s.Actions = append(s.Actions, Action(action))
	}
	var names []string
	for _, item := range n.Get("tools").Items() {
		item = item.Only("name", "description", "parameters")
		name := item.Need("name")
		tool, err := tools.Raw(name.Text(), item.Need("description").Text(), item.Get("parameters").JSON(), nil)
		switch {
		case err != nil:
			item.Get("parameters").Faultf("The parameters must be a JSON Schema: %v.", err)
		case slices.Contains(names, tool.Name):
			name.Faultf("Two tools are named %q. Rename one.", tool.Name).Class = yamlfile.Conflict
		default:
			s.Tools = append(s.Tools, tool.Definition())
		}
		names = append(names, name.Text())
	}
	for _, item := range n.Get("rules").Items() {
		s.Rules = append(s.Rules, s.readRule(item.Only("keywords", "action", "tool", "reply"), names))
	}
	return s
}

func (s Spec) readRule(n *yamlfile.Node, toolNames []string) Rule {
	var actions []string
	for _, action := range s.terminalActions() {
		actions = append(actions, string(action))
	}
	rule := Rule{
		Keywords: readKeywords(n.Get("keywords")), Action: Action(n.Get("action").Choice(string(Respond), actions...)),
		Tool: n.Get("tool").Text(), Reply: strings.TrimSpace(n.Need("reply").Text()),
	}
	if rule.Tool != "" && !slices.Contains(toolNames, rule.Tool) {
		n.Get("tool").Unknown("tool", toolNames).Message += " Each is declared under the brain's tools."
	}
	return rule
}

func (s Spec) terminalActions() []Action {
	actions := []Action{Respond, Clarify, Escalate, Delegate}
	for _, action := range s.Actions {
		if action != UseTool && !slices.Contains(actions, action) {
			actions = append(actions, action)
		}
	}
	return actions
}

func (m *Manifest) readValidation(n *yamlfile.Node) Spec {
	s := m.read("validation", n, "forbidden", "max_length")
	s.Forbidden, s.MaxLength = readKeywords(n.Get("forbidden")), n.Get("max_length").Int(0, 1, 1_000_000)
	return s
}

// readKeywords tells an empty list from an absent one, which is nil.
func readKeywords(n *yamlfile.Node) []string {
	if n == nil {
		return nil
	}
	words := append([]string{}, n.Texts()...)
	if slices.ContainsFunc(words, func(word string) bool { return len(keyword.Words(word)) == 0 }) {
		n.Faultf("One of these is blank. Fill it in or remove it.")
	}
	return words
}

func (m *Manifest) readHook(name string, n *yamlfile.Node) Spec {
	s := m.read("hook:"+name, n, "point", "direction")
	n.Need("provider")
	s.Point, s.Direction = choice(n.Need("point"), points), choice(n.Get("direction"), directions)
	return s
}

// choice returns one of the choices, and the first if none is made.
func choice[T ~string](n *yamlfile.Node, choices []T) T {
	texts := make([]string, len(choices))
	for i, c := range choices {
		texts[i] = string(c)
	}
	return T(n.Choice(texts[0], texts...))
}
