package pipeline

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/confine"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// writePrompt saves what a step would have sent. A title that repeats gets a number.
func (s *scope) writePrompt(request llm.Request, offered []tools.Tool) error {
	dir := filepath.Join(".pipelain", s.run.started.Format("20060102-150405")+"-"+s.run.id)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	text, name := []byte(asMarkdown(request, offered)), fileName(s.title)
	path := filepath.Join(dir, name+".md")
	for n := 2; ; n++ {
		err := confine.WriteFile(path, text, confine.WriteOptions{Exclusive: true, NoSync: true})
		if err == nil {
			s.emit(event.Event{Kind: event.Warning, Text: "debug mode: the answer is a sample, and the prompt is in " + path})
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d.md", name, n))
	}
}

func fileName(title string) string {
	words := strings.FieldsFunc(title, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != '_' })
	if len(words) == 0 {
		return "step"
	}
	return fmt.Sprintf("%.60s", strings.Join(words, "-"))
}

func asMarkdown(request llm.Request, offered []tools.Tool) string {
	var text strings.Builder
	if request.System != "" {
		fmt.Fprintf(&text, "# System\n\n%s\n\n", request.System)
	}
	fmt.Fprintf(&text, "# User\n\n%s\n", request.Messages[0].Text())
	for _, tool := range offered {
		fmt.Fprintf(&text, "\n# Tool %s\n\n%s\n\n    %s\n", tool.Name, tool.Description, tool.Definition().Parameters)
	}
	if request.Schema != nil {
		fmt.Fprintf(&text, "\n# Schema\n\n    %s\n", request.Schema.JSON)
	}
	return text.String()
}
