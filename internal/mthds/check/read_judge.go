package check

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

const questionKeys words = "question options levels criteria threshold"

func (p *pass) readJudge(t table) ir.Body {
	judge := &ir.Judge{Prompt: p.filledTemplate(t, "prompt", template.LLMPrompt), Model: p.model(t.get("model"), spec.CategoryJudgment)}
	questions := t.get("questions")
	switch {
	case !t.oneOf("question", "questions"):
		p.lose(true)
	case questions == nil:
		judge.Questions = []*ir.Question{p.readQuestion(t)}
	default:
		for _, key := range questionKeys.list() {
			if node := t.get(key); node != nil {
				p.violation(node, "With questions, %s belongs to one of them: move it there.", key).atKey()
			}
		}
		if p.is(questions, syntax.Table) && len(questions.Items) == 0 {
			p.violation(questions, `questions is empty: add one, as in name = { question = "..." }.`)
		}
		for _, node := range questions.Members() {
			if p.is(node, syntax.Table) {
				question := p.readQuestion(p.open(node, "question "+node.Key, questionKeys))
				question.Name, judge.Questions = node.Key, append(judge.Questions, question)
			}
		}
		p.lose(len(judge.Questions) < max(1, len(questions.Items)))
	}
	return judge
}

func (p *pass) filledTemplate(t table, key string, category template.Category) *ir.Template {
	read := p.needTemplate(t, key, category)
	if read != nil {
		p.lose(strings.TrimSpace(p.filled(read.Src)) == "")
	}
	return read
}

func (p *pass) readQuestion(t table) *ir.Question {
	q := &ir.Question{Text: p.filledTemplate(t, "question", template.Basic), Verdict: ir.YesNo, Src: t.node}
	options, levels := t.get("options"), t.get("levels")
	switch {
	case t.exclusive("options", "levels"), t.strays && options == nil && levels == nil:
		q.Verdict = ""
	case options != nil:
		q.Verdict = ir.Choice
		for _, option := range p.members(options) {
			if strings.TrimSpace(option.Key) == "" {
				p.violation(option, "An option's key is blank: name it.").atKey()
			}
			q.Options = append(q.Options, ir.Option{Label: option.Key, Description: p.text(option)})
		}
		p.needTwo(options, syntax.Table)
	case levels != nil:
		q.Verdict, q.Options = ir.Rating, p.readLevels(levels)
		p.needTwo(levels, syntax.Array)
	}
	for _, key := range [...]string{"criteria", "threshold"} {
		if node := t.get(key); node != nil && (options != nil || levels != nil) {
			p.violation(node, "%s is only for a question of yes or no: remove it.", key).atKey()
		}
	}
	if node := t.get("criteria"); q.Verdict == ir.YesNo && p.is(node, syntax.Table) {
		t := p.open(node, "criteria", "yes no")
		q.Yes, q.No = p.filled(t.need("yes", `"..."`)), p.filled(t.need("no", `"..."`))
	}
	if threshold := p.number(t.get("threshold")); threshold != nil {
		if q.Threshold = *threshold; !(0 < q.Threshold && q.Threshold < 1) {
			p.violation(t.get("threshold"), "threshold must lie strictly between 0 and 1: change it.")
		}
	}
	return q
}

func (p *pass) needTwo(node *syntax.Node, kind syntax.Kind) {
	if node.Kind == kind && len(node.Items) < 2 {
		p.violation(node, "A question needs at least two %s: add one.", node.Key)
	}
}

func (p *pass) readLevels(node *syntax.Node) (levels []ir.Option) {
	labels := map[string]bool{}
	for i, item := range p.items(node) {
		var level ir.Option
		if item.Kind == syntax.Table {
			t := p.open(item, "a level", "label description")
			level = ir.Option{Label: p.filled(t.get("label")), Description: p.filled(t.get("description"))}
			if len(item.Items) == 0 {
				p.violation(item, "This level is empty: give it a label, a description or both.")
			}
		} else {
			level.Description = p.filled(item)
		}
		switch {
		case i > 0 && (level.Label == "") != (levels[i-1].Label == "") && (level.Label == "") != (levels[0].Label == ""):
			p.violation(item, "Some levels have a label and some do not: label all or none.")
		case level.Label != "" && labels[level.Label]:
			p.violation(item, "Two levels have the label %q: rename one.", level.Label)
		}
		levels, labels[level.Label] = append(levels, level), true
	}
	return levels
}
