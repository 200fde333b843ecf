package folder

import (
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/yamlfile"
)

const skillName = "SKILL.md"

// A skill is a SKILL.md.
type skill struct {
	// whole is the file, and text what a step's model is shown of it.
	whole, text string
	description string
	// context is the body of its Context section.
	context string
}

func parseSkill(file string) skill {
	s := skill{whole: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(file)}
	body := s.whole
	if rest, ok := strings.CutPrefix(body, "---\n"); ok {
		// Text between two rules is front matter only if it is YAML's keys and values.
		if front, after, closed := strings.Cut("\n"+rest+"\n", "\n---\n"); closed {
			if root := yamlfile.Parse(skillName, []byte(front)).Root; root.IsMapping() || strings.HasPrefix(front, "\nname:") || strings.TrimSpace(front) == "" {
				body, s.description = after, root.Get("description").Text()
			}
		}
	}
	var text, context strings.Builder
	section, fenced := "", false
	for line := range strings.Lines(body) {
		marks, title, _ := strings.Cut(strings.TrimSpace(line), " ")
		heading := !fenced && (marks == "#" || marks == "##")
		if heading {
			section = strings.ToLower(marks + " " + strings.Trim(title, " #:"))
		} else if strings.HasPrefix(marks, "```") || strings.HasPrefix(marks, "~~~") {
			fenced = !fenced
		}
		if section != "## self-reflection" {
			text.WriteString(line)
		}
		if section == "## context" && !heading {
			context.WriteString(line)
		}
	}
	s.text, s.context = strings.TrimSpace(text.String()), strings.TrimSpace(context.String())
	return s
}

// instructions returns the SKILL.md texts from the top down to dir, and their Context sections.
func (p *pipeline) instructions(dir string) (text, context string) {
	var texts, contexts []string
	for _, folder := range stack(dir) {
		texts, contexts = append(texts, p.skills[folder].text), append(contexts, p.skills[folder].context)
	}
	return joinParts(texts...), joinParts(contexts...)
}

// joinParts joins the parts of a prompt that are not empty.
func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n---\n\n")
}
