package check

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// mainStuff is the name under which a run keeps its latest result.
const mainStuff = "main_stuff"

func (p *pass) readSequence(t table) ir.Body {
	node := t.need("steps", `[{ pipe = "...", result = "..." }]`)
	if node != nil && node.Kind == syntax.Array && len(node.Items) == 0 {
		p.violation(node, `A sequence needs a step: add { pipe = "...", result = "..." }.`)
	}
	sequence := &ir.Sequence{Steps: p.readSteps(node, true)}
	p.lose(len(sequence.Steps) == 0)
	return sequence
}

func (p *pass) readParallel(t table) ir.Body {
	node := t.need("branches", `[{ pipe = "...", result = "..." }]`)
	p.lose(node == nil || node.Kind != syntax.Array)
	parallel := &ir.Parallel{Branches: p.readSteps(node, false), AddEachOutput: p.isSet(t.get("add_each_output"))}
	results := map[string]bool{}
	for _, branch := range parallel.Branches {
		if branch.Result != "" && results[branch.Result] {
			p.errorf(spec.MethodNameConflict, memberOr(branch.Src, "result"), "Two branches have the result %q: rename one.", branch.Result).
				with("name", branch.Result).with("conflict", "duplicate_declaration")
		}
		p.lose(branch.Result == "" || results[branch.Result])
		results[branch.Result] = true
	}
	return parallel
}

// readSteps keeps a step that cannot be read as a call to no pipe, which reads and gives anything.
func (p *pass) readSteps(node *syntax.Node, inSequence bool) (steps []*ir.Step) {
	p.resultsLost = p.resultsLost || node == nil || node.Kind != syntax.Array
	for _, item := range p.items(node) {
		step := &ir.Step{Call: &ir.Call{}, Bound: ir.One(nil), Src: item}
		steps = append(steps, step)
		if !p.is(item, syntax.Table) {
			p.resultsLost = true
			continue
		}
		t := p.open(item, "a step", "pipe result nb_output multiple_output batch_over batch_as from")
		if t.get("from") != nil {
			p.readBinding(step, t, inSequence)
		} else {
			p.readCall(step, t, inSequence)
		}
		if t.strays || !isSnake(step.Result) && (t.get("result") != nil || t.get("from") != nil || !inSequence) {
			p.resultsLost, step.Call, step.From = true, &ir.Call{}, nil
		}
		if p.written[step.Result] = true; step.Result == mainStuff {
			p.errorf(spec.MethodNameConflict, t.get("result"), "%s is the name of a run's latest result: choose another.", mainStuff).
				with("name", mainStuff).with("conflict", "duplicate_declaration")
		}
	}
	return steps
}

func (p *pass) badBinding(node *syntax.Node, format string, args ...any) {
	p.errorf(spec.MethodBindingStepInvalid, node, format, args...).with("field_path", fieldPath(node))
}

const pathRule = "write names joined by dots, with no brackets and no leading underscore"

func (p *pass) readBinding(step *ir.Step, t table, inSequence bool) {
	from, result := t.get("from"), t.get("result")
	step.Result = result.Str()
	stranger := slices.IndexFunc(t.node.Items, func(member *syntax.Node) bool {
		return words("pipe nb_output multiple_output batch_over batch_as").has(member.Key)
	})
	switch {
	case !inSequence:
		p.badBinding(from, "A branch cannot be a binding: bind the value in a sequence, before the parallel.")
	case stranger >= 0:
		p.badBinding(t.node.Items[stranger], "A step with from has only a result besides: move %s to a step of its own.", t.node.Items[stranger].Key)
	case result == nil:
		p.badBinding(t.node, `A step with from needs a name for the value: add result = "...".`)
	case !p.is(from, syntax.String) || !p.is(result, syntax.String):
	case !isFieldPath(from.Text):
		p.badBinding(from, "%q is not a path: %s.", from.Text, pathRule)
	case !isSnake(result.Text):
		p.badBinding(result, "%q is not a valid name: %s.", result.Text, snakeRule)
	default:
		step.Call, step.From = nil, strings.Split(from.Text, ".")
	}
}

func (p *pass) readCall(step *ir.Step, t table, inSequence bool) {
	call, result := p.call(t.need("pipe", `"..."`)), t.get("result")
	if !inSequence {
		result = t.need("result", `"..."`)
	}
	step.Result = p.identifier(result)
	before := len(p.diagnostics)
	if !t.exclusive("nb_output", "multiple_output") {
		step.Count, step.Multiple = orZero(p.integer(t.get("nb_output"), 0)), p.flag(t.get("multiple_output"))
	}
	if len(p.diagnostics) > before {
		return // how many values it gives is not known
	}
	over, as := t.get("batch_over"), t.get("batch_as")
	if over == nil && as == nil {
		step.Call = call
		return
	}
	list, item := p.text(t.need("batch_over", `"the_list"`)), p.identifier(t.need("batch_as", `"the_item"`))
	switch isDotted := strings.Contains(list, "."); {
	case over == nil || over.Kind != syntax.String || !isSnake(item):
	case isDotted && !inSequence:
		p.badBinding(over, "A branch cannot batch over a path: bind the list in a sequence, before the parallel.")
	case isDotted && !isFieldPath(list):
		p.badBinding(over, "%q is not a path: %s.", list, pathRule)
	case list == item:
		p.itemConflict(as, item)
	default:
		step.Call, step.BatchOver, step.BatchAs = call, strings.Split(list, "."), item
	}
}

func (p *pass) itemConflict(node *syntax.Node, item string) *Diagnostic {
	return p.errorf(spec.MethodNameConflict, node, "%q already names the list or another input: give the item a name of its own.", item).
		with("name", item).with("conflict", "batch_item")
}

// call reads a reference to a pipe. One that cannot be read has no Src.
func (p *pass) call(node *syntax.Node) *ir.Call {
	if !p.is(node, syntax.String) {
		return &ir.Call{}
	}
	return &ir.Call{Ref: node.Text, Src: node}
}

func (p *pass) readCondition(t table) ir.Body {
	condition := &ir.Condition{Alias: p.text(t.get("add_alias_from_expression_to"))}
	switch expression := t.get("expression"); {
	case !t.oneOf("expression", "expression_template"):
		p.lose(true)
	case strings.HasPrefix(expression.Str(), "{{"), strings.HasPrefix(expression.Str(), "{%"):
		p.violation(expression, "An expression has no braces: remove them, or rename the key to expression_template.")
		p.lose(true)
	case expression != nil:
		condition.Expression = p.parseTemplate(expression, template.Jinja, template.ParseExpression)
	default:
		condition.Expression = p.template(t.get("expression_template"), template.Expression)
	}
	outcomes := t.get("outcomes")
	if outcomes != nil && outcomes.Kind == syntax.Table && len(outcomes.Items) == 0 {
		p.violation(outcomes, `outcomes is empty: add one, as in value = "the_pipe".`)
	}
	p.lose(outcomes != nil && len(outcomes.Members()) == 0)
	for _, node := range p.members(outcomes) {
		condition.Outcomes = append(condition.Outcomes, p.readOutcome(node.Key, node))
	}
	switch node := t.need("default_outcome", `"fail"`); {
	case node == nil:
		p.lose(true)
	case node.Kind == syntax.String && node.Text == "":
		condition.Default = &ir.Outcome{Action: ir.Fail, Src: node}
	default:
		condition.Default = p.readOutcome("", node)
	}
	return condition
}

func (p *pass) readOutcome(value string, node *syntax.Node) *ir.Outcome {
	if action := node.Str(); action == ir.Fail || action == ir.Continue {
		return &ir.Outcome{Value: value, Action: action, Src: node}
	}
	return &ir.Outcome{Value: value, Call: p.call(node), Src: node}
}

func (p *pass) readBatch(t table) ir.Body {
	list, item := t.need("input_list_name", `"the_list"`), t.need("input_item_name", `"the_item"`)
	batch := &ir.Batch{Branch: p.call(t.need("branch_pipe_code", `"..."`)), ListName: p.identifier(list), ItemName: p.identifier(item)}
	switch {
	case !isSnake(batch.ListName) || !isSnake(batch.ItemName) || p.factsOf(p.pipe).vague:
	case p.pipe.Input(batch.ListName) == nil:
		d := p.violation(list, "The list %q is not an input of this pipe: declare it in inputs, or name one that is.", batch.ListName)
		d.suggest(p.near(batch.ListName, p.pipe.InputNames)...)
		for _, name := range append([]string{batch.ListName}, d.Suggestions...) {
			p.factsOf(p.pipe).doubt(name, d)
		}
	case p.pipe.Input(batch.ItemName) != nil:
		p.factsOf(p.pipe).doubt(batch.ItemName, p.itemConflict(item, batch.ItemName))
	default:
		return batch
	}
	p.lose(true)
	return batch
}
