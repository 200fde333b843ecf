package layers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// ModelBrain returns a brain that asks a model, with the spec's instructions,
// tools and actions. The parameters of a tool that it asks for fit the tool's schema.
func ModelBrain(model llm.Model, s Spec) Brain {
	return func(ctx context.Context, payload Payload) (Decision, error) {
		m := menu{actions: s.terminalActions()}
		// The caller's tool stands in place of the manifest's of the same name.
		for _, offered := range slices.Concat(payload.Input.Tools, s.Tools) {
			tool, err := tools.Raw(offered.Name, offered.Description, offered.Parameters, nil)
			if err != nil {
				return Decision{}, err
			}
			if !slices.Contains(m.names, tool.Name) {
				m.tools, m.names = append(m.tools, tool), append(m.names, tool.Name)
			}
		}
		if len(m.tools) > 0 {
			m.actions = append(m.actions, UseTool)
		}
		got, meta, err := ask(ctx, model, s, m.request(s, payload), m.check)
		meta.Confidence = got.Confidence
		got.Meta = meta
		return got, err
	}
}

// A menu is what a model may choose from.
type menu struct {
	actions []Action
	tools   []tools.Tool
	names   []string
}

func (m menu) request(s Spec, payload Payload) llm.Request {
	language := "English"
	if payload.Translation != nil && payload.Translation.Native {
		language = "the user's language"
	}
	guide := fmt.Sprintf("Choose one action of %v. Choose respond to answer, clarify to ask the user for more, escalate to hand over to a person, "+
		"and delegate to hand over to another agent. Put what the user will read in response_text, in %s.", m.actions, language)
	form := `"intent": "a word or two", "reasoning": "one sentence", "action": "...", "response_text": "...", "confidence": 0 to 1`
	properties := []property{{"intent", aText}, {"reasoning", aText}, {"action", oneOf(m.actions)}, {"response_text", aText}, {"confidence", aScore}}
	if len(m.tools) > 0 {
		lines := []string{"\n\nChoose use_tool to have one of these run, unless its result is there already. Never make up a result."}
		for _, tool := range m.tools {
			lines = append(lines, fmt.Sprintf("- %s: %s Parameters: %s", tool.Name, tool.Description, tool.Definition().Parameters))
		}
		guide += strings.Join(lines, "\n")
		// The parameters travel as text, since providers' strict modes allow no object of an open shape.
		form += `, "tool_name": "empty unless use_tool", "tool_params": "a JSON object, as a string"`
		properties = append(properties, property{"tool_name", oneOf(append([]string{""}, m.names...))}, property{"tool_params", aText})
	}

	message := payload.Text()
	if message != payload.Input.Text {
		message += fmt.Sprintf("\n\n(Translated from: %q)", payload.Input.Text)
	}
	message += ResultsText(payload.Input.ToolResults)
	if rejected := payload.Validation; rejected != nil && payload.Brain != nil {
		message += fmt.Sprintf("\n\nYour reply %q was rejected: %s. Write another.", payload.Brain.Reply, strings.Join(rejected.Violations, "; "))
	}
	return llm.Request{
		System:   s.system("You are an assistant who decides what to do with a user's message.", guide, "Reply with only this JSON: {"+form+"}"),
		Messages: append(slices.Clip(payload.Input.History), llm.User(message)),
		Schema:   object("Decision", properties...),
	}
}

func (m menu) check(d *Decision) (err error) {
	if !slices.Contains(m.actions, d.Action) {
		return fmt.Errorf("action must be one of %v", m.actions)
	}
	if d.Action != UseTool {
		if d.Tool, d.Params = "", nil; strings.TrimSpace(d.Reply) == "" {
			return errors.New("response_text is empty")
		}
		return nil
	}
	i := slices.Index(m.names, d.Tool)
	if i < 0 {
		return fmt.Errorf("tool_name must be one of %v", m.names)
	}
	var params string
	if json.Unmarshal(d.Params, &params) != nil {
		params = string(d.Params)
	}
	d.Params, err = m.tools[i].Check(params)
	return err
}
