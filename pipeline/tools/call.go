package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// A Call is a model's call of a known tool, as [Loop.Handle] sees it.
type Call struct {
	ID   string
	Name string
	// Arguments fit the tool's schema.
	Arguments json.RawMessage
	// Step is the call's name in the flow: unique in the loop, and the same on recovery.
	Step string

	loop   *Loop
	flow   flow.Flow
	tool   Tool
	result *toolRecord
}

// A toolRecord is how a tool call ended.
type toolRecord struct {
	Content string `json:"content"`
	Failed  bool   `json:"failed,omitempty"`
	Stop    bool   `json:"stop,omitempty"`
}

// Run calls the tool as a flow step, unless the call has its result already.
// The tool's own failure is a result; the error is [Stop] or [ErrInterrupted],
// and Handle should return it.
func (c *Call) Run() error {
	if c.result != nil {
		return nil
	}
	record, err := flow.Do(c.flow, c.Step, func(ctx context.Context) (toolRecord, error) {
		c.announce()
		start := time.Now()
		text, err := c.tool.call(ctx, c.Arguments)
		if err != nil && ctx.Err() != nil {
			return toolRecord{}, ctx.Err()
		}
		return c.conclude(text, err, time.Since(start)), nil
	})
	if err != nil {
		return interrupted(err)
	}
	if c.result = &record; record.Stop {
		return Stop
	}
	return nil
}

// Answer gives the call its result in place of the tool: the text, or else the error. It records nothing in the flow.
func (c *Call) Answer(text string, err error) {
	c.announce()
	c.result = new(c.conclude(text, err, 0))
}

// Result returns what the model will be told. Until the call is run or answered, that is a failure.
func (c *Call) Result() llm.ToolResult {
	if c.result == nil {
		return llm.ToolResult{ID: c.ID, Name: c.Name, Content: "not run: the work ended first", Failed: true}
	}
	return llm.ToolResult{ID: c.ID, Name: c.Name, Content: c.result.Content, Failed: c.result.Failed}
}

func (c *Call) announce() {
	c.loop.OnEvent.Emit(event.Event{Kind: event.ToolCall, Step: c.loop.Name, Tool: c.Name, Text: string(c.Arguments)})
}

func (c *Call) conclude(text string, err error, took time.Duration) toolRecord {
	record := toolRecord{Content: text, Stop: errors.Is(err, Stop)}
	if record.Stop {
		err = nil
	} else if err != nil {
		record, text = toolRecord{Content: err.Error(), Failed: true}, ""
	}
	c.loop.OnEvent.Emit(event.Event{Kind: event.ToolResult, Step: c.loop.Name, Tool: c.Name, Text: text, Duration: took, Err: err})
	return record
}

// answer adds the last reply to the conversation, with a result for each of its calls.
func (l Loop) answer(f flow.Flow, result *Result, asked []llm.ToolCall) error {
	var all, sound []*Call
	for i, ask := range asked {
		call := &Call{ID: ask.ID, Name: ask.Name, Step: fmt.Sprintf("%s/tool-%d-%d", l.Name, result.Rounds, i+1), loop: &l, flow: f}
		all = append(all, call)
		if err := l.bind(call, ask.Arguments); err != nil {
			call.Arguments = json.RawMessage(ask.Arguments)
			call.Answer("", err)
			continue
		}
		sound = append(sound, call)
	}
	err := l.carryOut(sound)
	answers := make([]llm.Part, len(all))
	for i, call := range all {
		answers[i].ToolResult = new(call.Result())
	}
	result.Messages = append(result.Messages, result.Response.Message, llm.User("", answers...))
	for _, call := range sound {
		if call.result != nil {
			result.Used = append(result.Used, call.Name)
			result.Stopped = result.Stopped || call.result.Stop
		}
	}
	if errors.Is(err, Stop) {
		result.Stopped, err = true, nil
	}
	return err
}

// bind finds the call's tool and checks its arguments.
func (l Loop) bind(call *Call, arguments string) (err error) {
	var names []string
	for _, tool := range l.Tools {
		if tool.Name == call.Name {
			call.tool = tool
			call.Arguments, err = tool.Check(arguments)
			return err
		}
		names = append(names, tool.Name)
	}
	return fmt.Errorf("there is no tool named %q; the tools are [%s]", call.Name, strings.Join(names, ", "))
}

func (l Loop) carryOut(calls []*Call) error {
	if l.Handle != nil && len(calls) > 0 {
		if err := l.Handle(slices.Clone(calls)); err != nil {
			return err
		}
	}
	for _, call := range calls {
		if err := call.Run(); err != nil {
			return err
		}
	}
	return nil
}
