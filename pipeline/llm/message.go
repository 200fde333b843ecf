package llm

import (
	"encoding/json"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
)

// A Role says who wrote a message. Tool results are the user's.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
)

// A Message is one turn of a conversation.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts"`
}

// A Part is a piece of a message: text, unless one of its pointers is set.
type Part struct {
	Text       string      `json:"text,omitempty"`
	Image      *File       `json:"image,omitempty"`
	Document   *File       `json:"document,omitempty"`
	ToolCall   *ToolCall   `json:"tool_call,omitempty"`
	ToolResult *ToolResult `json:"tool_result,omitempty"`
	Reasoning  *Reasoning  `json:"reasoning,omitempty"`
}

// A File is an image or a document. A document is a PDF or text.
type File struct {
	Name string `json:"name,omitempty"`
	MIME string `json:"mime"`
	Data []byte `json:"data"`
}

// DataURL returns the file as a base64 data: URL.
func (f *File) DataURL() string {
	return dataurl.Encode(f.MIME, f.Data)
}

// A ToolCall is a model's request to call a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is the model's own JSON text, which may be malformed.
	Arguments string `json:"arguments"`
}

// A ToolResult answers the [ToolCall] with the same ID and name.
type ToolResult struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Content string `json:"content"`
	Failed  bool   `json:"failed,omitempty"`
}

// Reasoning is a model's thinking. A provider needs its own back in order to
// continue after tool calls, and ignores another's.
type Reasoning struct {
	Text     string          `json:"text,omitempty"`
	Provider string          `json:"provider,omitempty"`
	State    json.RawMessage `json:"state,omitempty"`
}

// User returns a user's message: the text, unless it is empty, then the other parts.
func User(text string, more ...Part) Message { return message(RoleUser, text, more) }

// Assistant returns a model's message: the text, unless it is empty, then the other parts.
func Assistant(text string, more ...Part) Message { return message(RoleAssistant, text, more) }

func message(role Role, text string, more []Part) Message {
	parts := make([]Part, 0, 1+len(more))
	if text != "" {
		parts = append(parts, Part{Text: text})
	}
	return Message{Role: role, Parts: append(parts, more...)}
}

// Text returns the message's text parts, joined.
func (m Message) Text() string {
	if len(m.Parts) == 1 {
		return m.Parts[0].Text
	}
	var text strings.Builder
	for _, part := range m.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// ToolCalls returns the calls that the message asks for, in order.
func (m Message) ToolCalls() []ToolCall {
	var calls []ToolCall
	for _, part := range m.Parts {
		if part.ToolCall != nil {
			calls = append(calls, *part.ToolCall)
		}
	}
	return calls
}
