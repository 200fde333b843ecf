package llm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// extractJSON returns the one JSON value in a reply, by the rules of [ReadStructured].
func extractJSON(reply string) (json.RawMessage, error) {
	reply = strings.TrimSpace(strings.TrimPrefix(reply, "\uFEFF"))
	if strings.HasPrefix(reply, "<think>") {
		_, answer, _ := strings.Cut(reply, "</think>")
		reply = strings.TrimSpace(answer)
	}
	if json.Valid([]byte(reply)) {
		return json.RawMessage(reply), nil
	}
	// Prose has brackets of its own, such as "[1]". So an array with no object
	// in it counts only where there is nothing else.
	var values, bare []json.RawMessage
	braces := 0
	for at := 0; at < len(reply); at++ {
		if !opensValue(reply[at:]) {
			// A brace that closes nothing shows that what looks like a value is a piece of one.
			if braces += strings.Count(reply[at:at+1], "{") - strings.Count(reply[at:at+1], "}"); braces < 0 {
				return nil, errors.New("it is not valid JSON: a brace closes nothing")
			}
			continue
		}
		value, length, err := readValue(reply[at:])
		switch holdsObject := strings.Contains(reply[at:at+length], "{"); {
		case err != nil && holdsObject:
			return nil, err
		case err != nil:
			// A bracket in prose.
		case holdsObject:
			values = append(values, value)
		default:
			bare = append(bare, value)
		}
		at += length - 1
	}
	if len(values) == 0 {
		values = bare
	}
	return theOnly(values)
}

// opensValue reports whether text starts as an object or an array does, and
// not as "{name}" or "[see below]" does.
func opensValue(text string) bool {
	var followers string
	switch text[0] {
	case '{':
		followers = `"}`
	case '[':
		followers = `"{[]-0123456789`
	default:
		return false
	}
	rest := strings.TrimLeft(text[1:], " \t\r\n")
	if rest == "" || strings.Contains(followers, rest[:1]) {
		return true
	}
	if text[0] == '[' {
		return strings.HasPrefix(rest, "true") || strings.HasPrefix(rest, "false") || strings.HasPrefix(rest, "null")
	}
	// A malformed object must be seen as one, or a sound value inside it would pass for the reply.
	end := strings.IndexAny(rest, "{}[:")
	return end >= 0 && rest[end] != '}'
}

// readValue reads up to the bracket that closes text's first, without trailing
// commas. It returns how much text it passed over, even on an error.
func readValue(text string) (json.RawMessage, int, error) {
	value := make([]byte, 0, min(len(text), 512))
	depth, quoted := 0, false
	for at := 0; at < len(text); at++ {
		c := text[at]
		switch {
		case quoted && c == '\\' && at+1 < len(text):
			value = append(value, c)
			at++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
			value = dropTrailingComma(value)
		}
		value = append(value, text[at])
		if depth == 0 {
			if err := json.Unmarshal(value, new(json.RawMessage)); err != nil {
				return nil, at + 1, fmt.Errorf("it is not valid JSON: %w", err)
			}
			return value, at + 1, nil
		}
	}
	return nil, len(text), errors.New("its JSON is unfinished")
}

func dropTrailingComma(value []byte) []byte {
	const space = " \t\r\n"
	before, ok := bytes.CutSuffix(bytes.TrimRight(value, space), []byte(","))
	// A comma that follows no value, as in "[,]", is not a trailing one.
	if last := bytes.TrimRight(before, space); !ok || strings.ContainsRune("[{,", rune(last[len(last)-1])) {
		return value
	}
	return before
}

// theOnly returns the value that all the candidates spell.
func theOnly(candidates []json.RawMessage) (json.RawMessage, error) {
	if len(candidates) == 0 {
		return nil, errors.New("it holds no JSON value")
	}
	var first, other bytes.Buffer
	if err := json.Compact(&first, candidates[0]); err != nil {
		return nil, err
	}
	for _, candidate := range candidates[1:] {
		other.Reset()
		if err := json.Compact(&other, candidate); err != nil || !bytes.Equal(first.Bytes(), other.Bytes()) {
			return nil, errors.New("it holds more than one JSON value")
		}
	}
	return candidates[0], nil
}
