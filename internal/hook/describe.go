package hook

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/confine"
)

// Both hosts cut a message at about 10,000 characters.
const (
	maxBytes     = 7500
	maxLineBytes = 600
	maxMethods   = 5
)

// describe words the reports, with paths from workingDir. The methods share the room equally.
func describe(reports []report, workingDir string) string {
	shown := reports[:min(len(reports), maxMethods)]
	var text strings.Builder
	text.WriteString("The edit was saved, and pipelain-mcp then found errors. Mend them, unless your next edits will.\n")
	room := (maxBytes - text.Len() - maxLineBytes) / len(shown)
	for _, r := range shown {
		text.WriteString(r.describe(workingDir, room))
	}
	if rest := reports[len(shown):]; len(rest) > 0 {
		dirs := make([]string, len(rest))
		for i, r := range rest {
			dirs[i] = near(workingDir, r.dir)
		}
		text.WriteString(line("Other invalid methods (%d), for mthds_validate: %s", len(dirs), strings.Join(dirs, ", ")))
	}
	return strings.TrimSuffix(text.String(), "\n")
}

func (r report) describe(workingDir string, room int) string {
	const omitted = "- and %d more, which mthds_validate lists\n"
	text := line("The method in %q is invalid:", near(workingDir, r.dir))
	if r.refusal != "" {
		text = line("The .mthds files in %q are invalid. They were checked alone, since the folder is refused (%s):", near(workingDir, r.dir), r.refusal)
	}
	for i, item := range r.errors {
		if item.Location != nil && item.Location.File != "" {
			item.Location = new(*item.Location)
			item.Location.File = near(workingDir, filepath.Join(r.dir, filepath.FromSlash(item.Location.File)))
		}
		next := line("- %s", capabilities.ItemText(item))
		if len(text)+len(next)+len(omitted)+10 > room {
			return text + fmt.Sprintf(omitted, len(r.errors)-i)
		}
		text += next
	}
	return text
}

// line formats one line of at most maxLineBytes.
func line(format string, args ...any) string {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " ")
	if len(text) >= maxLineBytes {
		text = clip.Bytes(text, maxLineBytes-len("…\n")) + "…"
	}
	return text + "\n"
}

// near spells a path from dir, if it is below it.
func near(dir, path string) string {
	if rel, ok := confine.Below(dir, path); ok {
		return filepath.ToSlash(rel)
	}
	return path
}
