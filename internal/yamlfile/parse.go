package yamlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/pipelain/pipelain-mcp/internal/textfile"
)

// The limits of a file. Values and text are counted with every alias written out.
const (
	maxBytes  = 1 << 20
	maxDepth  = 64
	maxTokens = 50_000
	maxWeight = 8 << 20
	// nodeWeight is what a value counts for, beside its text.
	nodeWeight = 64
)

// Parse reads the bytes of the named file. Anchors, aliases and << are resolved.
func Parse(file string, data []byte) *Document {
	doc := &Document{file: file}
	start := Place{File: file, Line: 1, Column: 1}
	if len(data) > maxBytes {
		doc.report(start, Syntax, "The file has %d bytes, and the limit is %d.", len(data), maxBytes)
		return doc
	}
	text, err := textfile.Decode(data)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		doc.report(Place{file, bad.Line, bad.Column}, Syntax, "This is not UTF-8 text. Save the file as UTF-8.")
		return doc
	}
	r := reader{doc: doc, anchors: map[string]*Node{}}
	root := r.document(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	switch {
	case r.broken:
	case root == nil || root.kind == null:
		doc.report(start, Schema, "The file is empty.")
	default:
		root.name, doc.Root = "the file", root
	}
	return doc
}

// A reader turns the parser's tree into nodes.
type reader struct {
	doc     *Document
	anchors map[string]*Node
	broken  bool
}

func (r *reader) place(at *token.Token) Place {
	if at == nil || at.Position == nil {
		return Place{r.doc.file, 1, 1}
	}
	return Place{r.doc.file, max(at.Position.Line, 1), max(at.Position.Column, 1)}
}

// stop reports the mistake after which nothing can be read.
func (r *reader) stop(at *token.Token, format string, args ...any) *Node {
	if !r.broken {
		r.doc.report(r.place(at), Syntax, format, args...)
	}
	r.broken = true
	return &Node{}
}

func (r *reader) document(text string) (root *Node) {
	defer func() {
		if recover() != nil { // the parser panics on some malformed files
			r.stop(nil, "The file is not valid YAML.")
		}
	}()
	tokens := lexer.Tokenize(text)
	if r.bound(tokens); r.broken {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		if failure, ok := errors.AsType[yaml.Error](err); ok {
			return r.stop(failure.GetToken(), "This is not valid YAML: %s.%s", failure.GetMessage(), advice(text, failure))
		}
		return r.stop(nil, "The file is not valid YAML: %v.", err)
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if root != nil {
			return r.stop(document.Start, "A second YAML document starts here, and the file can hold only one. Remove the --- line.")
		}
		root = r.node(document.Body, 0)
	}
	return root
}

// advice names the usual cause of a syntax error.
func advice(text string, failure yaml.Error) string {
	if at, lines := failure.GetToken(), strings.Split(text, "\n"); at != nil && at.Position.Line >= 1 && at.Position.Line <= len(lines) {
		line := lines[at.Position.Line-1]
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return " Indent with spaces, not tabs."
		case strings.HasPrefix(line, "```"):
			return " Remove the lines of ``` that came with it from Markdown."
		case strings.Contains(line+lines[max(at.Position.Line-2, 0)], "\u00a0"):
			return " This line or the one above has a no-break space. Type a plain one in its place."
		case strings.Contains(line, ": @"):
			return " Put quotes around text that starts with @."
		case strings.Count(line, ": ") > 1:
			return " Put quotes around text that holds a colon."
		}
	}
	return " Check the indentation and the quotes here and on the line above."
}

// bound refuses what the parser would take too long over.
func (r *reader) bound(tokens token.Tokens) {
	if len(tokens) > maxTokens {
		r.stop(tokens[maxTokens], "The file has more than %d keys, values and marks.", maxTokens)
	}
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		if dashes++; t.Type != token.SequenceEntryType || t.Prev == nil || t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			r.tooDeep(t)
			return
		}
	}
}

func (r *reader) tooDeep(at *token.Token) *Node {
	return r.stop(at, "Values are nested more than %d deep.", maxDepth)
}

func (r *reader) node(source ast.Node, depth int) *Node {
	if r.broken || source == nil {
		return &Node{}
	}
	at := source.GetToken()
	if depth > maxDepth {
		return r.tooDeep(at)
	}
	n := &Node{Place: r.place(at), doc: r.doc, kind: scalar, weight: nodeWeight}
	n.EndLine = n.Line
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = r.node(source.Value, depth)
		r.anchors[source.Name.GetToken().Value] = n
		return n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if r.anchors[name] == nil {
			return r.stop(at, "No anchor &%s comes before this alias. Put quotes around text that starts with *.", name)
		}
		return new(*r.anchors[name])
	case *ast.TagNode:
		if !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"}, at.Value) {
			return r.stop(at, "The tag %s is not supported. Put quotes around text that starts with !.", at.Value)
		}
		n = r.node(source.Value, depth)
		n.quoted = n.quoted || at.Value == "!!str"
		return n
	case *ast.MappingKeyNode:
		return r.node(source.Value, depth)
	case *ast.MappingNode:
		r.mapping(n, source.Values, depth)
		if !source.IsFlowStyle && len(source.Values) > 0 {
			n.Place = r.place(source.Values[0].Key.GetToken())
		}
	case *ast.MappingValueNode:
		r.mapping(n, []*ast.MappingValueNode{source}, depth)
		n.Place = r.place(source.Key.GetToken())
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range source.Values {
			item := r.node(value, depth+1)
			n.items = append(n.items, item)
			n.hold(item)
		}
	case *ast.NullNode:
		n.kind = null
	case *ast.LiteralNode:
		n.text, n.quoted = source.Value.Value, true
		n.EndLine += strings.Count(strings.TrimRight(source.Value.GetToken().Origin, " \n"), "\n") + 1
	case *ast.StringNode:
		n.text, n.quoted = source.Value, true
	default:
		n.text = at.Value
	}
	if n.weight += len(n.text); n.weight > maxWeight {
		return r.stop(at, "With its aliases written out, the file is larger than %d MiB.", maxWeight>>20)
	}
	return n
}

func (r *reader) mapping(n *Node, pairs []*ast.MappingValueNode, depth int) {
	n.kind = mapping
	var merged []Entry
	lines := map[string]int{}
	for _, pair := range pairs {
		value := r.node(pair.Value, depth+1)
		n.hold(value)
		if pair.Key.IsMergeKey() {
			merged = append(merged, r.merge(pair.Key.GetToken(), value)...)
			continue
		}
		key := r.node(pair.Key, depth+1)
		if key.kind == null && !r.broken {
			key.kind, key.text = scalar, pair.Key.GetToken().Value
		}
		if key.kind != scalar {
			r.stop(pair.Key.GetToken(), "A key must be text. Put quotes around text that starts with { or [.")
			return
		}
		if first, twice := lines[key.text]; twice {
			r.doc.report(key.Place, Conflict, "The key %q is also on line %d. Keep one of the two.", key.text, first)
			continue
		}
		lines[key.text] = key.Line
		key.name, value.name = "a key", fmt.Sprintf("%q", key.text)
		if value.kind == null {
			value.Place = key.Place
		}
		n.entries = append(n.entries, Entry{key, value})
		n.hold(key)
	}
	for _, entry := range merged {
		if _, set := lines[entry.Key.text]; !set {
			lines[entry.Key.text] = entry.Key.Line
			n.entries = append(n.entries, entry)
		}
	}
}

// merge returns the entries that a << key brings in.
func (r *reader) merge(at *token.Token, value *Node) (entries []Entry) {
	sources := []*Node{value}
	if value.kind == list {
		sources = value.items
	}
	for _, source := range sources {
		if source.kind != mapping {
			r.stop(at, "<< takes an alias of a mapping, or a list of such aliases.")
		}
		if r.broken {
			return nil
		}
		entries = append(entries, source.entries...)
	}
	return entries
}
