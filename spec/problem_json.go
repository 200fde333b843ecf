package spec

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// problemFields is a Problem without its JSON methods.
type problemFields Problem

// MarshalJSON writes the problem's fields, then its Extra members.
func (p Problem) MarshalJSON() ([]byte, error) {
	fields, err := json.Marshal(problemFields(p))
	if err != nil || len(p.Extra) == 0 {
		return fields, err
	}
	extra, err := json.Marshal(withoutFields(maps.Clone(p.Extra)))
	if err != nil || string(extra) == "{}" {
		return fields, err
	}
	fields[len(fields)-1] = ','
	return append(fields, extra[1:]...), nil
}

// UnmarshalJSON keeps unknown members in Extra, except diagnostics: those hold
// a server's internals, which are not for the reader of a result.
func (p *Problem) UnmarshalJSON(data []byte) error {
	var members Params
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	if err := json.Unmarshal(data, (*problemFields)(p)); err != nil {
		return err
	}
	delete(members, "diagnostics")
	if p.Extra = withoutFields(members); len(p.Extra) == 0 {
		p.Extra = nil
	}
	return nil
}

// withoutFields deletes the members that a Problem has a field for.
func withoutFields(members Params) Params {
	for field := range reflect.TypeFor[Problem]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(members, name)
	}
	return members
}
