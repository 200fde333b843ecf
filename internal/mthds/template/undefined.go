package template

import (
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/clip"
)

// undefined is what a missing name, field or item reads as. It prints as nothing, is false and
// is empty; anything else done with it fails.
type undefined struct {
	owner, key Value // what was looked for in what; owner is nil for a variable
	reason     string
	pos        int
	strict     bool
}

func (undefined) TypeName() string { return "Undefined" }

func (s *state) missing(owner, key Value) Value {
	return undefined{owner: owner, key: key, pos: s.pos, strict: s.env.Strict}
}

func (s *state) noValue(reason string) Value {
	return undefined{reason: reason, pos: s.pos, strict: s.env.Strict}
}

func isUndefined(v Value) bool {
	_, ok := v.(undefined)
	return ok
}

// use fails if v is undefined and the rendering is strict.
func (s *state) use(v Value) {
	if u, ok := v.(undefined); ok && u.strict {
		s.need(u)
	}
}

// need fails if v is undefined.
func (s *state) need(v Value) {
	u, ok := v.(undefined)
	if !ok {
		return
	}
	e := &Error{Kind: KindRender, Offset: u.pos, Message: u.reason}
	if u.key == nil {
		panic(e)
	}
	name, isName := text(u.key)
	switch e.Name = name; {
	case u.owner == nil:
		e.Message = "`" + excerpt(name) + "` is undefined: give it a value, or guard its use with {% if " + excerpt(name) + " %}"
	case isName:
		e.Message = "this " + u.owner.TypeName() + " has no field `" + excerpt(name) + "`: " + advice(u.owner, "check the name, or guard its use with `is defined`")
	default:
		e.Message = "this " + u.owner.TypeName() + " has no item " + excerpt(s.repr(u.key)) + ": check its length first"
	}
	panic(e)
}

// advice says what to do about a value of the wrong type. For an object, that is to use one of its fields.
func advice(v Value, otherwise string) string {
	if o, ok := v.(Object); ok && len(o.Fields()) > 0 {
		return "use one of its fields (" + strings.Join(o.Fields(), ", ") + ")"
	}
	return otherwise
}

// aType names a value's type with its article: an int, a str.
func aType(v Value) string {
	name := v.TypeName()
	if strings.IndexAny(name, "aeioAEIO") == 0 {
		return "an " + name
	}
	return "a " + name
}

// excerpt shortens an author's text for a message.
func excerpt(s string) string { return clip.Ellipsis(s, 60) }
