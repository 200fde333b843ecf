package folder

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/nearest"
	"github.com/pipelain/pipelain-mcp/internal/ownenv"
	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A pipeline is a folder as far as it could be read. It holds no variable's value.
type pipeline struct {
	tree                       *spec.Tree
	source                     *yamlfile.Node
	name, version, description string
	steps                      []*step
	maxParallel, maxDepth      int
	taskTime                   time.Duration

	// skills and tools are keyed by the folder that holds them; "." is the top.
	skills map[string]skill
	tools  map[string][]droptool.Spec
	// shell means that the pipeline names run_script, and so is offered it.
	shell bool

	mistakes, warnings []spec.Item
}

// A step is an entry of the list of steps.
type step struct {
	options
	source          *yamlfile.Node
	index           int
	id, description string
	canGoto         []string
	maxVisits       int
	terminal        bool
	human           *human
}

// options are what a step takes from the top of the file unless it has its own.
type options struct {
	// model is nil for the user's default one.
	model      *modelBlock
	budget     int
	reflection reflection
	maxCalls   int
	maxCost    float64
	maxTime    time.Duration
	// allowed lists the step's tools, and is nil if it may use all.
	allowed *yamlfile.Node
}

type reflection int

const (
	noReflection reflection = iota
	reportReflection
	proposeReflection
)

// A modelBlock's values may hold ${NAME}.
type modelBlock struct {
	provider, name, key, url *yamlfile.Node
	price                    *llm.Price
	fallback                 *modelBlock
}

type human struct {
	mode         string
	prompt, tool *yamlfile.Node
}

func manifestOf(tree *spec.Tree) (spec.File, bool) {
	if file, ok := tree.File("pipeline.yaml"); ok {
		return file, true
	}
	return tree.File("pipeline.yml")
}

// read reads and checks a tree that has a manifest.
func read(tree *spec.Tree) *pipeline {
	file, _ := manifestOf(tree)
	doc := yamlfile.Parse(file.Path, file.Data)
	p := &pipeline{tree: tree, source: doc.Root}
	top := p.only(doc.Root, append(optionKeys(), "name", "version", "description", "dispatch", "steps")...)
	p.name, p.version, p.description = top.Get("name").Text(), top.Get("version").Text(), top.Get("description").Text()
	dispatch := p.only(top.Get("dispatch"), "max_parallel", "max_depth", "timeout_s")
	p.maxParallel, p.maxDepth = dispatch.Get("max_parallel").Int(10, 1, 10_000), dispatch.Get("max_depth").Int(5, 0, 10_000)
	p.taskTime = seconds(dispatch.Get("timeout_s"), 300*time.Second)
	defaults := p.readOptions(top, options{maxCalls: 100, maxCost: 5, maxTime: 30 * time.Minute})
	steps := top.Need("steps")
	for _, item := range steps.Items() {
		p.readStep(item, defaults)
	}
	if steps.IsList() && len(steps.Items()) == 0 {
		steps.Faultf(`There are no steps. Add one, as in "- id: step-01-start".`)
	}
	p.readFolders()
	p.checkSteps(len(doc.Faults()) == 0)
	p.mistakes = append(kind.Items(doc.Faults()), p.mistakes...)
	return p
}

func optionKeys() []string {
	return []string{"model", "context_budget_tokens", "self_reflection", "max_calls", "max_cost_usd", "timeout_s", "tools"}
}

// only returns a mapping. A key that is near a known one is a mistake; any other is taken for the author's own note.
func (p *pipeline) only(node *yamlfile.Node, keys ...string) *yamlfile.Node {
	if !node.IsMapping() {
		return node.Only(keys...)
	}
	allowed := slices.Clone(keys)
	for _, entry := range node.Entries() {
		if key := entry.Key.Text(); !slices.Contains(keys, key) && nearest.Name(key, keys) == "" {
			allowed = append(allowed, key)
			p.warn(entry.Key, spec.MethodSchemaViolation, "The key %q has no effect. The keys here are %s.", key, strings.Join(keys, ", "))
		}
	}
	return node.Only(allowed...)
}

func (p *pipeline) warn(at *yamlfile.Node, code spec.Code, format string, args ...any) {
	p.addWarning(spec.Item{Code: code, Detail: fmt.Sprintf(format, args...), Location: kind.Location(at.Place)})
}

func (p *pipeline) addWarning(item spec.Item) {
	if !slices.ContainsFunc(p.warnings, func(other spec.Item) bool { return other.Detail == item.Detail }) {
		p.warnings = append(p.warnings, item)
	}
}

func seconds(node *yamlfile.Node, fallback time.Duration) time.Duration {
	return time.Duration(node.Float(fallback.Seconds(), 0.001, 604_800) * float64(time.Second))
}

func (p *pipeline) readOptions(node *yamlfile.Node, o options) options {
	if model := node.Get("model"); model != nil {
		o.model = p.readModel(model, "fallback")
	}
	o.budget = node.Get("context_budget_tokens").Int(o.budget, 0, math.MaxInt32)
	o.maxCalls = node.Get("max_calls").Int(o.maxCalls, 1, 100_000)
	o.maxCost = node.Get("max_cost_usd").Float(o.maxCost, 0.000001, 100_000)
	o.maxTime = seconds(node.Get("timeout_s"), o.maxTime)
	if allowed := node.Get("tools"); allowed != nil {
		o.allowed = allowed
	}
	switch mode := node.Get("self_reflection"); strings.ToLower(mode.Text()) {
	case "":
	case "false", "no", "off", "0":
		o.reflection = noReflection
	case "report":
		o.reflection = reportReflection
	case "true", "yes", "on", "1", "update":
		o.reflection = proposeReflection
	default:
		mode.Unknown("self_reflection", []string{"false", "report", "update"})
	}
	return o
}

func (p *pipeline) readModel(node *yamlfile.Node, more ...string) *modelBlock {
	if node.Key("fallback") != nil && len(more) == 0 {
		node.Key("fallback").Faultf("A fallback cannot have a fallback of its own.")
	}
	if node = p.only(node, "provider", "name", "api_key", "base_url", "pricing", "fallback"); node == nil {
		return nil
	}
	block := &modelBlock{provider: node.Need("provider"), name: node.Need("name"), key: node.Get("api_key"), url: node.Get("base_url")}
	for _, value := range []*yamlfile.Node{block.provider, block.name, block.key, block.url} {
		ownenv.Check(value)
	}
	if pricing := p.only(node.Get("pricing"), "input_per_million", "output_per_million", "currency"); pricing != nil {
		block.price = &llm.Price{Input: pricing.Get("input_per_million").Float(0, 0, 1e6), Output: pricing.Get("output_per_million").Float(0, 0, 1e6)}
		if currency := pricing.Get("currency"); currency != nil && !strings.EqualFold(currency.Text(), "USD") {
			block.price = nil
			p.warn(currency, spec.MethodSchemaViolation, "Costs and caps are in USD, so this price in %s is not used.", currency.Text())
		}
	}
	if fallback := node.Get("fallback"); fallback != nil && len(more) > 0 {
		block.fallback = p.readModel(fallback)
	}
	return block
}

func (p *pipeline) readStep(node *yamlfile.Node, defaults options) {
	node = p.only(node, append(optionKeys(), "id", "description", "can_goto", "max_iterations", "terminal", "human_input")...)
	id := node.Need("id")
	s := &step{
		options: p.readOptions(node, defaults), source: node, index: len(p.steps), id: id.Text(), description: node.Get("description").Text(),
		canGoto: node.Get("can_goto").Texts(), maxVisits: node.Get("max_iterations").Int(200, 1, 1_000_000), terminal: node.Get("terminal").Bool(false),
	}
	if asked := p.only(node.Get("human_input"), "mode", "prompt", "tool"); node.Key("human_input") != nil {
		s.human = &human{mode: asked.Get("mode").Choice("console", "console", "file", "tool"), prompt: asked.Get("prompt")}
		if ownenv.Check(s.human.prompt); s.human.mode == "tool" {
			s.human.tool = asked.Need("tool")
		}
	}
	switch first := p.step(s.id); {
	case s.id == "":
	case checkStepID(s.id) != nil:
		id.Faultf("%v", checkStepID(s.id))
	case first != nil:
		id.Faultf("The step %q is also on line %d. Give each step an id of its own.", s.id, first.source.Line).Class = yamlfile.Conflict
	default:
		p.steps = append(p.steps, s)
	}
}

func (p *pipeline) step(id string) *step {
	if i := slices.IndexFunc(p.steps, func(s *step) bool { return s.id == id }); i >= 0 {
		return p.steps[i]
	}
	return nil
}

func (p *pipeline) stepIDs() (ids []string) {
	for _, s := range p.steps {
		ids = append(ids, s.id)
	}
	return ids
}

// routes reports whether the model chooses what follows the step.
func (s *step) routes() bool { return len(s.canGoto) > 0 && !s.terminal }

// after returns the ids of the steps that may follow s.
func (p *pipeline) after(s *step) []string {
	switch {
	case s.routes():
		return s.canGoto
	case s.terminal || s.index == len(p.steps)-1:
		return nil
	}
	return []string{p.steps[s.index+1].id}
}
