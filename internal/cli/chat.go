package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/textfile"
	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/spec"
)

func chatCommand(app *app) *cobra.Command {
	c := &chat{app: app}
	cmd := &cobra.Command{
		Use:   "chat [METHOD]",
		Short: "Talk to routed agents or a layered conversation",
		Long: "Talk to a folder that holds agents.yaml or a conversation manifest. Each line is a message, and one run.\n" +
			"/new starts a new session, and /exit or Ctrl-D ends the chat. When a manifest's brain asks for a tool, type its result.",
		Example: "  pipelain-mcp chat support\n  pipelain-mcp chat support --session user-42\n  pipelain-mcp chat support --json < messages.txt",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c.workshop, c.lines = app.workshop(args...), bufio.NewScanner(app.stdin)
			c.lines.Buffer(nil, maxLineBytes)
			c.request.Selector, c.request.Model, c.request.WaitSeconds = selectorOf(args...), given(cmd, "model", cmd.Flags().GetString), new(forever)
			if err := c.check(cmd.Context()); err != nil {
				return err
			}
			return c.talk(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&c.session, "session", "", "continue the session with this `ID`")
	cmd.Flags().String("model", "", "use this language `MODEL` for every agent or layer")
	cmd.Flags().BoolVar(&c.request.DryRun, "dry-run", false, "use sample replies in place of models and code")
	return cmd
}

const maxLineBytes = 1 << 20

// A chat runs a method once for each line. Replies go to standard output, and all else to standard error.
type chat struct {
	*app
	workshop capabilities.Workshop
	request  capabilities.RunRequest
	lines    *bufio.Scanner
	session  string
}

// check refuses a method that cannot be talked to, before the person has typed anything.
func (c *chat) check(ctx context.Context) error {
	result := capabilities.Call(ctx, c.workshop, (*capabilities.Workshop).Validate, capabilities.ValidateRequest{Selector: c.request.Selector, GraphPage: new(false)})
	if !result.IsValid {
		return c.report(ctx, result, false, func() { c.showFindings(result.Findings, result.Method) })
	}
	if result.MainPipe == nil || !slices.ContainsFunc(result.MainPipe.Inputs, func(in capabilities.SignatureInput) bool { return in.Name == "session_id" }) {
		return spec.Problemf(spec.RequestUnsupported, "This method is not a conversation.").
			Next("Use `pipelain-mcp run`, or start a conversation with `pipelain-mcp new NAME --kind agents`.")
	}
	return nil
}

func (c *chat) talk(ctx context.Context) (failure error) {
	defer func() {
		if c.session != "" && !c.request.DryRun && !c.json {
			c.notef("Continue with --session %s", shellWord(c.session))
		}
	}()
	for {
		line, err := c.read(ctx, "> ")
		switch {
		case err != nil:
		case line == "/exit":
			return failure
		case line == "/new":
			c.session = ""
		case line != "":
			err = c.answer(ctx, line)
		}
		switch {
		case errors.Is(err, io.EOF):
			return failure
		// A person may try again, but a script's later lines would lack this turn.
		case errors.Is(err, exitFailed) && isTerminal(c.stdin):
			failure = err
		case err != nil:
			return err
		}
	}
}

// read reads only on demand, since a run may have a question of its own for the terminal.
func (c *chat) read(ctx context.Context, prompt string) (string, error) {
	if isTerminal(c.stdin) {
		fmt.Fprint(c.stderr, prompt)
	}
	scanned := make(chan bool, 1)
	go func() { scanned <- c.lines.Scan() }()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-scanned:
		if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
			return "", spec.Problemf(spec.InputTooLarge, "A line of standard input is over %d MiB.", maxLineBytes>>20).Next("Give one message on each line.")
		} else if !ok {
			return "", cmp.Or(c.lines.Err(), io.EOF)
		}
	}
	line, err := textfile.Decode(c.lines.Bytes())
	if err != nil || bytes.ContainsRune(c.lines.Bytes(), 0) {
		return "", spec.Problemf(spec.InputInvalid, "Standard input is not UTF-8 text.").Next("Save the messages as UTF-8.")
	}
	return strings.TrimSpace(line), nil
}

// answer runs the method until it has a reply, with the person in the place of a manifest's tools.
func (c *chat) answer(ctx context.Context, text string) error {
	var results []layers.ToolResult
	for {
		output, err := c.run(ctx, text, results)
		if err != nil || !output.Get("action_required").Bool() {
			return err
		}
		line, err := c.read(ctx, "result> ")
		if errors.Is(err, io.EOF) {
			return spec.Problemf(spec.InputMissing, "The input ended before the result of %s.", output.Get("tool_name").Str).Next("Give it on the line after the message.")
		} else if err != nil {
			return err
		}
		result := layers.ToolResult{Tool: output.Get("tool_name").Str, Params: json.RawMessage(output.Get("tool_params").Raw), Status: layers.OK, Output: []byte(line)}
		if !json.Valid(result.Output) {
			result.Output = gjson.AppendJSONString(nil, line)
		}
		results = append(results, result)
	}
}

func (c *chat) run(ctx context.Context, text string, results []layers.ToolResult) (output gjson.Result, err error) {
	request := c.request
	request.Inputs, err = json.Marshal(struct {
		Text        string              `json:"text"`
		Session     string              `json:"session_id,omitempty"`
		ToolResults []layers.ToolResult `json:"tool_results,omitempty"`
	}{text, c.session, results})
	if err != nil {
		return output, err
	}
	result := capabilities.Call(ctx, c.workshop, (*capabilities.Workshop).Run, request)
	if result.RunID != "" && !result.IsTerminal && errors.Is(context.Cause(ctx), errInterrupted) {
		return output, c.cancelInterrupted(ctx, result.RunID)
	}
	output = gjson.ParseBytes(result.MainStuff)
	c.session = cmp.Or(output.Get("session_id").Str, c.session)
	return output, c.report(ctx, result, result.RunStatus == spec.Completed, func() {
		switch {
		case result.MainStuff == nil:
			c.showRun(&result.Outcome, &result.RunReport)
		case output.Get("action_required").Bool():
			c.notef("[use_tool: %s %s]", output.Get("tool_name").Str, output.Get("tool_params").Raw)
		default:
			c.notef("[%s]", howItWent(output))
			c.printf("%s", output.Get("text").Str)
		}
	})
}

// howItWent names the agent and its tools, or else the action.
func howItWent(output gjson.Result) string {
	if agent := output.Get("agent"); agent.Exists() {
		notes := []string{agent.Str + ": " + output.Get("routing_reason").Str}
		for _, tool := range output.Get("tools_used").Array() {
			notes = append(notes, tool.Str)
		}
		return strings.Join(notes, ", ")
	}
	note := output.Get("action").Str
	if status := output.Get("status").Str; status != string(layers.OK) {
		note += ", " + status
	}
	if output.Get("flagged").Bool() {
		note += ", flagged"
	}
	return note
}
