package bundle

import (
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"golang.org/x/text/unicode/norm"
)

// An ignoreLine is one line of an ignore file. It stands in for go-git's own
// pattern, which departs from git in ways that would send ignored files: there,
// "!dir" brings back all that is below dir, and "[!a]" means "! or a".
type ignoreLine struct {
	depth  int // of the folder that holds the ignore file
	glob   string
	result gitignore.MatchResult
	// anchored lines match the whole path, the others its last name.
	anchored, dirOnly bool
}

// withIgnoreLines returns patterns followed by lines, which are read at depth.
func withIgnoreLines(patterns []gitignore.Pattern, lines []string, depth int) []gitignore.Pattern {
	patterns = slices.Clip(patterns)
	for _, text := range lines {
		text = trimUnescapedSpaces(strings.TrimSuffix(text, "\r"))
		if text == "" || text[0] == '#' {
			continue
		}
		line := ignoreLine{depth: depth, result: gitignore.Exclude}
		if text[0] == '!' {
			text, line.result = text[1:], gitignore.Include
		}
		text, line.dirOnly = strings.CutSuffix(text, "/")
		line.anchored = strings.Contains(text, "/")
		line.glob = toDoublestar(bytewise(strings.TrimPrefix(text, "/")))
		if line.glob != "" && !strings.HasSuffix(line.glob, "/") && doublestar.ValidatePattern(line.glob) {
			patterns = append(patterns, line)
		}
	}
	return patterns
}

// Match judges the entry itself. An ignored folder is never entered, so its parents need no look.
func (l ignoreLine) Match(path []string, isDir bool) gitignore.MatchResult {
	name := path[len(path)-1]
	if l.anchored {
		name = strings.Join(path[l.depth:], "/")
	}
	if (isDir || !l.dirOnly) && doublestar.MatchUnvalidated(l.glob, bytewise(name)) {
		return l.result
	}
	return gitignore.NoMatch
}

func trimUnescapedSpaces(text string) string {
	trimmed := strings.TrimRight(text, " ")
	if backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`)); backslashes%2 == 1 && trimmed != text {
		return trimmed + " "
	}
	return trimmed
}

// bytewise makes each byte a character, since git's ? and [] match one byte.
func bytewise(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r > 0x7f }) {
		return text
	}
	var wide []rune
	for _, b := range []byte(norm.NFC.String(text)) {
		wide = append(wide, rune(b))
	}
	return string(wide)
}

var namedClasses = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(
		"[:alnum:]", "0-9A-Za-z", "[:alpha:]", "A-Za-z", "[:digit:]", "0-9", "[:lower:]", "a-z", "[:upper:]", "A-Z",
		"[:xdigit:]", "0-9A-Fa-f", "[:blank:]", " \t", "[:space:]", " \t\n\r", "[:cntrl:]", "\x01-\x1f\x7f",
		"[:graph:]", `\!-.0-~`, "[:print:]", " -.0-~", "[:punct:]", "\\!-.:-@[-`{-~")
})

// toDoublestar respells a git glob where the two syntaxes differ.
func toDoublestar(glob string) string {
	if strings.Contains(glob, "[:") {
		glob = namedClasses().Replace(glob)
	}
	var out strings.Builder
	inClass := false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\' && i+1 < len(glob):
			out.WriteString(glob[i : i+2])
			i++
		case c == '{' || c == '}':
			out.WriteString(`\` + glob[i:i+1])
		case c == '[' && !inClass:
			inClass = true
			out.WriteByte(c)
			if strings.HasPrefix(glob[i+1:], "!") || strings.HasPrefix(glob[i+1:], "^") {
				out.WriteString("!/-/") // a class never matches a slash
				i++
			}
			if strings.HasPrefix(glob[i+1:], "]") {
				out.WriteString(`\]`)
				i++
			}
		case c == '*' && !inClass:
			rest := strings.TrimLeft(glob[i:], "*")
			switch wholeName := len(glob[i:])-len(rest) > 1 && (i == 0 || glob[i-1] == '/'); {
			case wholeName && rest == "":
				out.WriteString("**/*") // what is inside a folder, without the folder
			case wholeName && rest[0] == '/':
				out.WriteString("**")
			default:
				out.WriteByte('*')
			}
			i = len(glob) - len(rest) - 1
		default:
			inClass = inClass && c != ']'
			out.WriteByte(c)
		}
	}
	return out.String()
}
