package folder

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

const proposalFile = "SKILL.proposed.md"

// reflect has the model propose better instructions for a step that has succeeded. It never changes SKILL.md.
func (t *talk) reflect(done *tools.Result) error {
	if t.current.reflection == noReflection {
		return nil
	}
	usage := string(marshal(map[string]int{
		"model_calls": done.Rounds, "tool_calls": len(done.Used), "prompt_tokens": t.flow.used.InputTokens, "completion_tokens": t.flow.used.OutputTokens,
	}))
	usageTool := builtin{"get_run_usage", "Count the calls and tokens that the step used.", "", func(*talk, context.Context, gjson.Result) (string, error) { return usage, nil }}
	proposal, err := t.aside("reflection",
		"You improve the instructions of a pipeline's step from how it has just gone. Follow their Self-Reflection section, if they have one. "+
			"Reply with the complete new SKILL.md, starting with its # title, or with NO_CHANGES.",
		joinParts("## The step's SKILL.md\n\n"+t.skills[t.Step].whole, "## Transcript\n\n"+tools.Clip(transcript(done)), "## Usage\n\n"+usage),
		t.bind(usageTool), t.bind(manualTool()))
	if err != nil || !strings.HasPrefix(proposal, "#") && !strings.HasPrefix(proposal, "---\n") {
		return err
	}
	_, err = chore(t.flow.Flow, t.Step+"/proposal", func(context.Context) (none struct{}, err error) {
		if err = t.desk.write(path.Join(t.Step, "reflection.md"), proposal+"\n"); err != nil || t.current.reflection != proposeReflection || !t.inFolder(t.host) {
			return none, err
		}
		folder, err := confine.Open(t.folder)
		if err != nil {
			return none, err
		}
		root, err := folder.Root()
		if err != nil {
			return none, err
		}
		defer root.Close()
		return none, confine.Write(root, path.Join(t.Step, proposalFile), strings.NewReader(proposal+"\n"), confine.WriteOptions{})
	})
	return err
}

func transcript(done *tools.Result) string {
	var text strings.Builder
	for _, message := range done.Messages {
		for _, part := range message.Parts {
			switch {
			case part.ToolCall != nil:
				fmt.Fprintf(&text, "call: %s %.1000s\n", part.ToolCall.Name, part.ToolCall.Arguments)
			case part.ToolResult != nil:
				fmt.Fprintf(&text, "result: %.1000s\n", part.ToolResult.Content)
			case part.Text != "":
				fmt.Fprintf(&text, "%s: %.2000s\n", message.Role, part.Text)
			}
		}
	}
	return text.String()
}
