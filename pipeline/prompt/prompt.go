// Package prompt builds a prompt from parts, which [Prompt.Render] groups by
// kind. Articles, plain text, rules and sources are the system message.
// Attachments and tasks are the user's.
package prompt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

// A Prompt is one part, or several that have been joined. It never changes, so it
// may be shared. Its files are read, and its mistakes reported, by [Prompt.Render].
type Prompt struct {
	sections, rules, sources, tasks []string
	attachments                     []func() ([]attachment, error)
}

// Join makes one prompt of several, keeping the order within each kind.
func Join(parts ...Prompt) Prompt {
	var p Prompt
	for _, part := range parts {
		p.sections = append(p.sections, part.sections...)
		p.rules = append(p.rules, part.rules...)
		p.sources = append(p.sources, part.sources...)
		p.tasks = append(p.tasks, part.tasks...)
		p.attachments = append(p.attachments, part.attachments...)
	}
	return p
}

// Tasks is what the model is asked to do. Several are numbered. Here and in the
// other lists, blank items are left out.
func Tasks(tasks ...string) Prompt { return Prompt{tasks: filled(tasks)} }

// Rules is a list of constraints.
func Rules(rules ...string) Prompt { return Prompt{rules: filled(rules)} }

// Sources is a list of links. They are not fetched.
func Sources(links ...string) Prompt { return Prompt{sources: filled(links)} }

// Plain is Markdown, as it is.
func Plain(markdown string) Prompt { return Prompt{sections: filled([]string{markdown})} }

// Article is a section with a title. Its blocks are Markdown, such as paragraphs and a [List].
func Article(title string, blocks ...string) Prompt {
	return Plain(section(title, paragraphs(blocks...)))
}

// List writes items as a Markdown list.
func List(items ...string) string { return list(filled(items), func(int) string { return "- " }) }

// Rendered is a prompt as a model gets it.
type Rendered struct {
	System  string
	Message llm.Message
	// Tools has the tool that reads attachments, if some were too large to include.
	Tools []tools.Tool
}

// Render reads the prompt's files and lays its parts out. A prompt with no task and no attachment is all the user's.
func (p Prompt) Render() (Rendered, error) {
	attached, err := attach(p.attachments)
	if err != nil {
		return Rendered{}, err
	}
	system := paragraphs(paragraphs(p.sections...), section("Rules", List(p.rules...)), section("Sources", List(p.sources...)))
	tasks := strings.Join(p.tasks, "")
	if len(p.tasks) > 1 {
		tasks = list(p.tasks, func(i int) string { return fmt.Sprintf("%d. ", i+1) })
	}
	user := tasks
	if attached.text != "" {
		user = paragraphs(attached.text, section("Tasks", tasks))
	}
	if user == "" {
		system, user = "", system
	}
	if user == "" {
		return Rendered{}, errors.New("the prompt is empty")
	}
	return Rendered{System: system, Message: llm.User(user, attached.files...), Tools: attached.tools}, nil
}

func filled(items []string) []string {
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return strings.TrimSpace(item) == "" })
}

func paragraphs(blocks ...string) string { return strings.Join(filled(blocks), "\n\n") }

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return "## " + oneLine(title) + "\n\n" + body
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// list indents an item's later lines, so that they stay part of it.
func list(items []string, marker func(i int) string) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = marker(i) + strings.ReplaceAll(item, "\n", "\n"+strings.Repeat(" ", len(marker(i))))
	}
	return strings.Join(lines, "\n")
}
