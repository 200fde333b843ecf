package install

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

const serversKey = "mcpServers"

// jsonEntry registers a server with args in a JSON file, which may have comments and
// trailing commas. Of an entry that is already there, only the command is changed.
func jsonEntry(args ...string) func(text, program string) (string, error) {
	return func(text, program string) (string, error) {
		// Spec blanks out what JSON lacks, so offsets in plain are offsets in text.
		plain := string(pretty.Spec([]byte(text)))
		if strings.TrimSpace(plain) == "" {
			text = appendLines(text, "{}\n")
			plain = string(pretty.Spec([]byte(text)))
		}
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(plain), new(json.RawMessage))); ok {
			return "", fmt.Errorf("line %d is not valid JSON: %w", 1+strings.Count(plain[:max(syntax.Offset-1, 0)], "\n"), syntax)
		}
		root := gjson.Result{Type: gjson.JSON, Raw: strings.TrimSpace(plain), Index: len(plain) - len(strings.TrimLeft(plain, " \t\r\n"))}
		if !root.IsObject() {
			return "", errors.New("it is not a JSON object")
		}
		entry := jsonServer{Type: "stdio", Command: program, Args: append([]string{}, args...)}
		servers := member(root, serversKey)
		existing := member(servers, ServerName)
		command := member(existing, "command")
		switch {
		case !servers.Exists():
			return addMember(text, root, serversKey, map[string]jsonServer{ServerName: entry}), nil
		case !servers.IsObject():
			return "", errors.New("its " + serversKey + " is not an object")
		case !existing.Exists():
			return addMember(text, servers, ServerName, entry), nil
		case !isOurs(command.Str, program):
			return "", errTaken
		case command.Str == program:
			return text, nil
		}
		return splice(text, command.Index, command.Index+len(command.Raw), quote(program)), nil
	}
}

type jsonServer struct {
	Type    string   `json:"type"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// member returns an object's last member of a name, which is the one that hosts read.
func member(object gjson.Result, name string) (last gjson.Result) {
	for key, value := range object.ForEach {
		if key.Str == name {
			last = value
		}
	}
	return last
}

// addMember adds a member at the end of an object, indented like its neighbours.
func addMember(text string, object gjson.Result, name string, value any) string {
	closing := object.Index + len(object.Raw) - 1
	outer := indentAt(text, object.Index)
	step, comma := "  ", -1
	for key, last := range object.ForEach {
		step, comma = cmp.Or(strings.TrimPrefix(indentAt(text, key.Index), outer), step), last.Index+len(last.Raw)
	}
	added := "\n" + outer + step + quote(name) + ": " + encode(value, outer+step, step)
	end := len(strings.TrimRight(text[:closing], " \t\r\n")) // past any comment
	if !strings.Contains(text[end:closing], "\n") {
		added += "\n" + outer
	}
	// A trailing comma that is already there is only a comma once a member follows it.
	hasComma := comma >= 0 && bytes.Contains(pretty.Spec([]byte(text[comma:closing]+"0")), []byte(","))
	if text = splice(text, end, end, added); comma < 0 || hasComma {
		return text
	}
	return splice(text, comma, comma, ",")
}

// indentAt returns the indentation of the line that holds an offset.
func indentAt(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// quote writes a string for JSON or TOML, whose escapes agree.
func quote(text string) string { return plainjson.Quote(text) }

func encode(value any, prefix, indent string) string {
	text, _ := plainjson.MarshalIndent(value, prefix, indent) // strings, and structures of them
	return string(text)
}

// appendLines adds lines after the last line of text.
func appendLines(text, lines string) string {
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines = "\n" + lines
	}
	return splice(text, len(text), len(text), lines)
}
