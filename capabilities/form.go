package capabilities

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

// inputForm returns the inputs of a pipe of a method that must be valid.
func (w *Workshop) inputForm(ctx context.Context, runner spec.Runner, method *bundle.Method, pipe string) (*spec.PipeIO, []spec.Node, error) {
	io, err := runner.PipeIO(ctx, w.sendToRun(method), pipe)
	if err != nil {
		return nil, nil, err
	}
	if !io.IsValid {
		return io, nil, invalidMethod(io.Errors)
	}
	form, ok := io.InputForm[io.PipeRef]
	if !ok {
		return nil, nil, spec.Problemf(spec.ClientResponseUnreadable, "The runner did not describe the inputs of %q.", io.PipeRef)
	}
	return io, form.Fields, nil
}

// element is the node of one value: the node itself, or its item if it is a list.
func element(node spec.Node) spec.Node {
	if node.Kind == spec.NodeList && node.Item != nil {
		return *node.Item
	}
	return node
}

func conceptOf(node spec.Node) string {
	if ref := element(node).ConceptRef; ref != "" {
		return ref
	}
	return node.ConceptRef
}

// nativeOf is the code of the native concept that a node is or refines, or "".
func nativeOf(node spec.Node) string {
	for _, ref := range append([]string{node.ConceptRef}, node.Refines...) {
		if code, ok := strings.CutPrefix(ref, "native."); ok {
			return code
		}
	}
	return ""
}

func isFile(node spec.Node) bool {
	return node.Kind == spec.NodeImage || node.Kind == spec.NodeDocument
}

// contentKey is the member that holds a scalar or a file in its content, or "" for other nodes.
func contentKey(node spec.Node) string {
	switch node.Kind {
	case spec.NodeText, spec.NodeProse, spec.NodeEnum:
		if node.Format == "time" {
			return "time"
		}
		return "text"
	case spec.NodeNumber:
		return "number"
	case spec.NodeBoolean:
		return "yes_no"
	case spec.NodeDate:
		return "date"
	case spec.NodeImage, spec.NodeDocument:
		return "url"
	}
	return ""
}

// needsEnvelope reports whether a runner cannot tell a single value's content from its bare form.
func needsEnvelope(node spec.Node) bool {
	native := nativeOf(node)
	return (native != "" && node.Kind == spec.NodeObject) ||
		slices.Contains([]string{"Anything", "Composite", "Dynamic", "Html", "JSON", "Page", "SearchResult", "TextAndImages"}, native)
}

func fieldNamed(fields []spec.Node, name string) (spec.Node, bool) {
	i := slices.IndexFunc(fields, func(field spec.Node) bool { return field.Name == name })
	if i < 0 {
		return spec.Node{}, false
	}
	return fields[i], true
}

func envelope(concept, content string) string {
	return `{"concept":` + quote(concept) + `,"content":` + content + "}"
}

// hasOnly reports whether value is an object with exactly these members.
func hasOnly(value gjson.Result, names ...string) bool {
	keys := keysOf(value)
	return len(keys) == len(names) && !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(keys, name) })
}

func isEnvelope(value gjson.Result) bool { return hasOnly(value, "concept", "content") }
