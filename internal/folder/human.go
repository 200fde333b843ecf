package folder

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	waitingFile  = "waiting.md"
	decisionFile = "decision.md"
)

// askFirst puts a person's answer in the state, for a step that begins with a question.
func (r *pass) askFirst(s *step) error {
	if s.human == nil {
		return nil
	}
	prompt, err := r.variables.Expand(s.human.prompt)
	if err != nil {
		return err
	}
	prompt = cmp.Or(strings.TrimSpace(r.variables.Redact(prompt)), "The step "+s.id+" needs your input.")
	r.state = r.state.without(humanKey) // an earlier answer is not this one
	var answer string
	switch {
	case s.human.mode == "tool":
		answer, err = r.askByTool(s, prompt)
	case s.human.mode == "file" && r.inFolder(r.host):
		answer, err = r.askByFile(s, prompt)
	default:
		answer, err = r.flow.Ask(prompt)
		answer = quote(strings.TrimSpace(answer))
	}
	if err != nil {
		return err
	}
	r.state.set(humanKey, json.RawMessage(answer))
	return r.save(s.id+"/answer", func() error { return nil })
}

// askByFile returns, as JSON, what a person wrote in decision.md since the question was put, or else what they answered.
func (r *pass) askByFile(s *step, prompt string) (string, error) {
	decision := path.Join(s.id, decisionFile)
	question := prompt + "\n\nWrite the decision in output/" + decision + " and then answer with an empty line, or answer with the decision itself."
	if err := r.save(s.id+"/ask", func() error {
		err := r.desk.inOutput(func(root *os.Root) error { return root.Rename(decision, path.Join(s.id, "decision.previous.md")) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return r.desk.write(path.Join(s.id, waitingFile), question+"\n")
	}); err != nil {
		return "", err
	}
	for note := ""; ; {
		answer, err := r.flow.Ask(note + question)
		if err != nil {
			return "", err
		}
		written, err := chore(r.flow, s.id+"/decision", func(context.Context) (*string, error) {
			data, err := r.desk.output.ReadFile(decision, 1<<20)
			if text, notText := textfile.Decode(data); notText == nil && (err == nil || errors.Is(err, fs.ErrNotExist)) {
				return new(r.variables.Redact(text)), nil
			}
			return nil, nil
		})
		if note = decisionFile + " is not UTF-8 text of at most 1 MiB. "; err != nil {
			return "", err
		} else if written == nil {
			continue
		}
		if decided := cmp.Or(strings.TrimSpace(*written), strings.TrimSpace(answer)); decided != "" {
			return quote(decided), nil
		}
		note = "There is no decision yet. "
	}
}

// askByTool returns, as JSON, what a drop-in tool brings back.
func (r *pass) askByTool(s *step, prompt string) (string, error) {
	tool := toolNamed(r.toolsAt(s.id), s.human.tool.Text())
	return chore(r.flow, s.id+"/ask", func(ctx context.Context) (string, error) {
		printed, err := r.desk.call(ctx, *tool, marshal(map[string]string{"prompt": prompt}))
		reply := gjson.Parse(r.variables.Redact(printed))
		if refusal := reply.Get("error"); err == nil && refusal.Type != gjson.Null {
			err = errors.New(refusal.String())
		}
		if err != nil {
			return "", spec.Problemf(spec.PipeFunctionRaised, "The tool %s brought no answer: %s", tool.Name, r.variables.Redact(err.Error())).Next("Correct the tool, and run again from %s.", s.id)
		}
		return cmp.Or(reply.Get("response").Raw, reply.Get("result").Raw, reply.Raw), nil
	})
}

func (t *talk) askHuman(call *tools.Call, arguments gjson.Result) error {
	answer, err := t.flow.Ask(strings.TrimSpace(arguments.Get("context").Str + "\n\n" + arguments.Get("question").Str))
	if err != nil {
		return interrupted(err)
	}
	return t.record(call, func() (string, error) { return `{"response":` + quote(strings.TrimSpace(answer)) + `}`, nil })
}
