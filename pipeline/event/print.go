package event

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/clip"
)

// Console prints progress for a person: a line an event, and streamed text as it comes.
func Console(w io.Writer) Handler {
	var mu sync.Mutex
	streaming := false
	return func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.Kind == Token {
			streaming = true
			fmt.Fprint(w, printable(e.Text))
			return
		}
		if streaming {
			streaming = false
			fmt.Fprintln(w)
		}
		if line := describe(e); line != "" {
			fmt.Fprintln(w, printable("["+e.Step+"] "+line))
		}
	}
}

func describe(e Event) string {
	switch e.Kind {
	case RunStart, StepStart:
		return "started"
	case RunEnd, StepEnd:
		if e.Err != nil {
			return "failed: " + e.Err.Error()
		}
		line := "done in " + e.Duration.Round(time.Millisecond).String()
		if tokens := e.Usage.InputTokens + e.Usage.OutputTokens; tokens > 0 {
			line += fmt.Sprintf(", %d tokens", tokens)
		}
		if e.Usage.CostUSD != nil {
			line += fmt.Sprintf(", $%.4f", *e.Usage.CostUSD)
		}
		return line
	case Reasoning:
		return "thinking: " + brief(e.Text)
	case ToolCall:
		return e.Tool + " " + brief(e.Text)
	case ToolResult:
		if e.Err != nil {
			return e.Tool + " failed: " + brief(e.Err.Error())
		}
	case Fallback:
		return fmt.Sprint("falling back: ", e.Err)
	case Log:
		return e.Text
	case Warning:
		return "warning: " + e.Text
	}
	return ""
}

// brief is the start of a text, on one line.
func brief(text string) string {
	return clip.Ellipsis(strings.Join(strings.Fields(text), " "), 120)
}

// printable keeps a model's text from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// Slog writes events to a logger, or to the default one if that is nil. What models
// and tools say is logged at the debug level only, and streamed tokens not at all.
func Slog(logger *slog.Logger) Handler {
	return func(e Event) {
		level, message := slog.LevelInfo, string(e.Kind)
		switch {
		case e.Kind == Token:
			return
		case e.Kind == Log:
			message, e.Text = e.Text, ""
		case e.Kind == Warning:
			level, message, e.Text = slog.LevelWarn, e.Text, ""
		case e.Kind == RunEnd && e.Err != nil:
			level = slog.LevelError
		case e.Err != nil:
			level = slog.LevelWarn
		case e.Kind == Reasoning, e.Kind == Reply, e.Kind == ToolCall, e.Kind == ToolResult:
			level = slog.LevelDebug
		}
		cmp.Or(logger, slog.Default()).LogAttrs(context.Background(), level, message, attributes(e)...)
	}
}

func attributes(e Event) []slog.Attr {
	var attrs []slog.Attr
	add := func(set bool, key string, value any) {
		if set {
			attrs = append(attrs, slog.Any(key, value))
		}
	}
	add(e.Run != "", "run", e.Run)
	add(e.Step != "", "step", e.Step)
	add(e.Model != "", "model", e.Model)
	add(e.Tool != "", "tool", e.Tool)
	add(e.Text != "", "text", e.Text)
	add(e.Duration > 0, "duration", e.Duration)
	add(e.Usage.InputTokens > 0, "input_tokens", e.Usage.InputTokens)
	add(e.Usage.OutputTokens > 0, "output_tokens", e.Usage.OutputTokens)
	add(e.Usage.CostUSD != nil, "cost_usd", *cmp.Or(e.Usage.CostUSD, new(0.0)))
	add(e.Err != nil, "error", e.Err)
	return attrs
}
