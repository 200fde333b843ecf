package check

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
)

// words is a list with spaces between its members, which costs nothing at start-up.
type words string

func (w words) list() []string { return strings.Fields(string(w)) }

func (w words) has(word string) bool {
	for member := range strings.SplitSeq(string(w), " ") {
		if member == word {
			return word != ""
		}
	}
	return false
}

func (w words) String() string { return strings.Join(w.list(), ", ") }

const (
	reservedDomains words = "native mthds pipelex"
	reservedFields  words = "False None True and as assert async await break class continue def del elif else except " +
		"finally for from global if import in is lambda nonlocal not or pass raise return try while with yield " +
		"model_config model_fields model_computed_fields model_dump model_dump_json model_validate model_validate_json " +
		"model_copy model_fields_set model_extra"

	snakeRule = "use lower-case letters, digits and underscores, starting with a letter"
)

func isLower(r rune) bool  { return 'a' <= r && r <= 'z' }
func isUpper(r rune) bool  { return 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return isLower(r) || isUpper(r) }
func isWord(r rune) bool   { return isLetter(r) || isDigit(r) || r == '_' }

// spelled reports whether name has a first character of one class, and the others of another.
func spelled(name string, first, rest func(rune) bool) bool {
	for i, r := range name {
		if i == 0 && !first(r) || i > 0 && !rest(r) {
			return false
		}
	}
	return name != ""
}

func dotted(name string, segment func(string) bool) bool {
	for part := range strings.SplitSeq(name, ".") {
		if !segment(part) {
			return false
		}
	}
	return true
}

func isSnake(name string) bool {
	return spelled(name, isLower, func(r rune) bool { return isWord(r) && !isUpper(r) })
}

func isDomain(name string) bool { return dotted(name, isSnake) }

func isReservedDomain(name string) bool {
	first, _, _ := strings.Cut(name, ".")
	return reservedDomains.has(first)
}

func isConceptCode(name string) bool {
	return spelled(name, isUpper, func(r rune) bool { return isLetter(r) || isDigit(r) })
}

func isConceptRef(ref string) bool {
	_, domain, code := ir.SplitRef(ref)
	return isConceptCode(code) && (isDomain(domain) || domain == "" && !strings.HasSuffix(ref, "."+code))
}

func isFieldPath(path string) bool {
	return dotted(path, func(segment string) bool { return spelled(segment, isLetter, isWord) })
}

func isIdentifier(name string) bool {
	first := func(r rune) bool { return r == '_' || unicode.In(r, unicode.Letter, unicode.Nl) }
	return spelled(name, first, func(r rune) bool { return first(r) || unicode.In(r, unicode.Nd, unicode.Mn, unicode.Mc, unicode.Pc) })
}

// wordsOf splits a name at its punctuation and where its case rises.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if isUpper(r) && isLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(r)
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !isLetter(r) && !isDigit(r) })
}

// asSnake respells a name in snake_case, if that can be done.
func asSnake(name string) []string {
	return slices.DeleteFunc([]string{strings.ToLower(strings.Join(wordsOf(name), "_"))}, func(s string) bool { return !isSnake(s) })
}

// asConceptCode respells a name in PascalCase, if that can be done.
func asConceptCode(name string) []string {
	parts := wordsOf(name)
	for i, part := range parts {
		parts[i] = strings.ToUpper(part[:1]) + part[1:]
	}
	return slices.DeleteFunc([]string{strings.Join(parts, "")}, func(s string) bool { return !isConceptCode(s) })
}

// successors returns the names that may stand today for a key, pipe type, field
// type or concept of an older release, or for a habit from another language.
func successors(retired string) words {
	switch retired {
	case "definition":
		return "description"
	case "prompt_template", "img_gen_prompt", "imgg_prompt":
		return "prompt"
	case "system_prompt_template":
		return "system_prompt"
	case "llm", "ocr", "ocr_model", "ocr_handle", "img_gen", "img_gen_handle", "imgg", "imgg_handle", "llm_handle":
		return "model"
	case "llm_to_structure":
		return "model_to_structure"
	case "parallels":
		return "branches"
	case "pipe_map":
		return "outcomes"
	case "default_pipe_code":
		return "default_outcome"
	case "jinja2":
		return "template"
	case "default":
		return "default_value"
	case "enum":
		return "choices"
	case "items":
		return "item_type"
	case "PipeOcr", "PipeOCR":
		return "PipeExtract"
	case "PipeJinja2", "PipeTemplate":
		return "PipeCompose"
	case "PDF":
		return "Document"
	case "ImgGenPrompt", "ImggPrompt", "LlmPrompt", "string", "str":
		return "Text text"
	case "int":
		return "integer"
	case "float":
		return "number"
	case "bool":
		return "boolean"
	case "array":
		return "list"
	case "object":
		return "dict"
	}
	return ""
}

// successor returns the one of allowed that stands today for a retired name, or "".
func successor(retired string, allowed words) string {
	for _, name := range successors(retired).list() {
		if allowed.has(name) {
			return name
		}
	}
	return ""
}
