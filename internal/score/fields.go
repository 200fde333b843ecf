package score

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A field is a path of names with dots, which passes through lists: lines.amount is the amount of every line.
type field string

func (f field) child(name string) field { return field(strings.TrimPrefix(string(f)+"."+name, ".")) }

// holds reports whether other is this field or is inside it.
func (f field) holds(other field) bool {
	return f == "" || f == other || strings.HasPrefix(string(other), string(f)+".")
}

// A place is where one value is: in a field, at a path such as lines[2].amount.
type place struct {
	field field
	path  string
}

func (p place) member(name string) place {
	return place{p.field.child(name), strings.TrimPrefix(p.path+"."+name, ".")}
}

func (p place) item(index int) place { return place{p.field, fmt.Sprintf("%s[%d]", p.path, index)} }

// leaves visits the scalars of a value.
func leaves(value gjson.Result, at place) iter.Seq2[place, gjson.Result] {
	return func(yield func(place, gjson.Result) bool) { walk(value, at, yield) }
}

func walk(value gjson.Result, at place, yield func(place, gjson.Result) bool) bool {
	if value.Type != gjson.JSON {
		return yield(at, value)
	}
	more := true
	value.ForEach(func(key, inner gjson.Result) bool {
		if key.Type == gjson.String {
			more = walk(inner, at.member(key.Str), yield)
		} else {
			more = walk(inner, at.item(int(key.Num)), yield)
		}
		return more
	})
	return more
}

func member(value gjson.Result, name string) gjson.Result { return value.Get(gjson.Escape(name)) }

// bare returns what a content such as {"text": …} or {"items": […]} holds, and its key. Any other value is its own.
func bare(value gjson.Result) (inner gjson.Result, key string) {
	if !value.IsObject() {
		return value, ""
	}
	for name, held := range value.ForEach {
		if held.Type == gjson.Null {
			continue
		}
		if key != "" || !slices.Contains([]string{"text", "number", "yes_no", "date", "time", "items"}, name.Str) {
			return value, ""
		}
		inner, key = held, name.Str
	}
	if key == "" {
		return value, ""
	}
	return inner, key
}

// content describes a whole output, in which a list or a scalar is an object of one member.
func content(output spec.Node) spec.Node {
	keys := map[spec.NodeKind]string{spec.NodeList: "items", spec.NodeText: "text", spec.NodeProse: "text", spec.NodeNumber: "number", spec.NodeBoolean: "yes_no"}
	key := keys[output.Kind]
	if key == "" {
		return output
	} else if output.Format == "time" {
		key = "time"
	}
	output.Name, output.ConceptRef = key, ""
	return spec.Node{Kind: spec.NodeObject, Fields: []spec.Node{output}}
}

func names(nodes []spec.Node) []string {
	all := make([]string, len(nodes))
	for i, node := range nodes {
		all[i] = node.Name
	}
	return all
}

func element(node spec.Node) spec.Node {
	for node.Kind == spec.NodeList && node.Item != nil {
		node = *node.Item
	}
	return node
}

// into returns the node of a member, through any lists. A name that it does not have is noted, and gives a node of unknown kind.
func (r *reader) into(node spec.Node, name string, at syntax.Pos) spec.Node {
	if node = element(node); node.ConceptRef != "" {
		node = content(node)
	}
	if i := slices.Index(names(node.Fields), name); i >= 0 {
		return node.Fields[i]
	}
	if !slices.Contains([]spec.NodeKind{spec.NodeUnknown, spec.NodeImage, spec.NodeDocument, spec.NodeList}, node.Kind) {
		r.unknown(spec.MethodFieldPathUnresolved, at, "field", name, names(node.Fields))
	}
	return spec.Node{Kind: spec.NodeUnknown}
}

// field reads the path of a field of the output. It may mark lists, as in lines[*].amount.
func (r *reader) field(text string, at syntax.Pos) field {
	text = strings.NewReplacer("[*]", "", "[]", "").Replace(strings.TrimSpace(text))
	if strings.ContainsAny(text, "[]") {
		r.fault(spec.MethodFieldPathUnresolved, at, "A field is named for all the items of a list. Write lines.amount, with no index.")
		return field(text)
	}
	node := content(r.output)
	for name := range strings.SplitSeq(text, ".") {
		node = r.into(node, name, at)
	}
	return field(text)
}

func (r *reader) fields(table *syntax.Node, key string) (fields []field) {
	for _, item := range r.list(table, key, syntax.String) {
		fields = append(fields, r.field(item.Text, item.Pos()))
	}
	return fields
}

func anyHolds(fields []field, other field) bool {
	return slices.ContainsFunc(fields, func(f field) bool { return f.holds(other) })
}
