package folder

import (
	"encoding/json"
	"fmt"
	"strings"
)

// system returns a step's system message, given what it is to know of the state.
func (p *pipeline) system(s *step, files []inputFile, known string) string {
	instructions, _ := p.instructions(s.id)
	if known != "" {
		known = "## Current State\n\n" + known
	}
	routing := ""
	if s.routes() {
		routing = "When this step's work is done, end your reply with the step that comes next:\n" +
			"```json\n{\"next\": \"<step-id>\", \"reason\": \"<why>\"}\n```\nValid next steps: " + strings.Join(s.canGoto, ", ")
	}
	return joinParts(instructions, environment(s.id, files), known, routing)
}

func environment(output string, files []inputFile) string {
	const mostListed = 100
	lines := []string{"## Runtime Environment\n\n- Pipeline root: `.`\n- Your output folder: `output/" + output + "/`\n- Shared state: `output/state.json`\n- Input folder: `input/`"}
	for _, file := range files[:min(len(files), mostListed)] {
		lines = append(lines, quote("input/"+file.Name))
	}
	if len(files) == 0 {
		lines[0] += " (empty)"
	} else if len(files) > mostListed {
		lines = append(lines, fmt.Sprintf("and %d more, which read_file lists", len(files)-mostListed))
	}
	return strings.Join(lines, "\n  - ")
}

// objectsIn yields the JSON objects of a reply: first those from its first code fence on, then all.
func objectsIn(reply string, yield func(map[string]json.RawMessage) bool) {
	const mostTries = 1000
	_, fenced, _ := strings.Cut(reply, "```")
	for _, text := range []string{fenced, reply} {
		for range mostTries {
			start := strings.IndexByte(text, '{')
			if start < 0 {
				break
			}
			var object map[string]json.RawMessage
			if json.NewDecoder(strings.NewReader(text[start:])).Decode(&object) == nil && !yield(object) {
				return
			}
			text = text[start+1:]
		}
	}
}

// chosen returns the step that a reply routes to, or "".
func chosen(reply string) (next string) {
	objectsIn(reply, func(object map[string]json.RawMessage) bool {
		return json.Unmarshal(object["next"], &next) != nil || next == ""
	})
	return strings.TrimSpace(next)
}
