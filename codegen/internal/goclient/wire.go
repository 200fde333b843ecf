package goclient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A member ties a struct's field to its JSON name.
type member struct {
	name string
	// value points to the field.
	value    any
	required bool
	// fallback is the field's default, as JSON.
	fallback string
}

func decodeMembers(data []byte, members []member) error {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(data, &object); err != nil {
		return err
	}
	for _, m := range members {
		raw := object[m.name]
		reflect.ValueOf(m.value).Elem().SetZero()
		if raw == nil || string(raw) == "null" {
			if m.required {
				return fmt.Errorf("%s is missing", m.name)
			}
			if raw = json.RawMessage(m.fallback); m.fallback == "" {
				continue
			}
		}
		if err := json.Unmarshal(raw, m.value); err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
	}
	return nil
}

func encodeMembers(members []member) ([]byte, error) {
	var pairs []string
	for _, m := range members {
		raw, err := encodeValue(reflect.ValueOf(m.value).Elem().Interface(), m.required)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		if name, _ := json.Marshal(m.name); string(raw) != "null" {
			pairs = append(pairs, string(name)+":"+string(raw))
		}
	}
	return []byte("{" + strings.Join(pairs, ",") + "}"), nil
}

// encodeValue is json.Marshal, except that a required list or map that is nil is empty.
func encodeValue(value any, required bool) ([]byte, error) {
	switch v := reflect.ValueOf(value); {
	case required && v.Kind() == reflect.Slice && v.IsNil():
		return []byte("[]"), nil
	case required && v.Kind() == reflect.Map && v.IsNil():
		return []byte("{}"), nil
	}
	return json.Marshal(value)
}

func decodeChoice[T ~string](data []byte, into *T, choices ...T) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	if !slices.Contains(choices, T(text)) {
		return fmt.Errorf("%q is not one of %q", text, choices)
	}
	*into = T(text)
	return nil
}

// An ISODate is a day in the calendar. Its time of day is ignored.
type ISODate struct{ time.Time }

// An ISODateTime is a date and a time of day. If Local is set its source gave
// no offset, and it is held as if in UTC.
type ISODateTime struct {
	time.Time
	Local bool
}

// An ISOTime is a time of day, whose date is ignored. Local is as in [ISODateTime].
type ISOTime struct {
	time.Time
	Local bool
}

const (
	dateLayout   = "2006-01-02"
	clockLayout  = "15:04:05.999999"
	offsetLayout = "Z07:00"
)

// MarshalJSON writes ISO 8601.
func (d ISODate) MarshalJSON() ([]byte, error) { return encodeTime(d.Time, dateLayout, true) }

// MarshalJSON writes ISO 8601.
func (t ISODateTime) MarshalJSON() ([]byte, error) {
	return encodeTime(t.Time, dateLayout+"T"+clockLayout, t.Local)
}

// MarshalJSON writes ISO 8601.
func (t ISOTime) MarshalJSON() ([]byte, error) { return encodeTime(t.Time, clockLayout, t.Local) }

// UnmarshalJSON reads ISO 8601.
func (d *ISODate) UnmarshalJSON(data []byte) error {
	return decodeTime(data, dateLayout, &d.Time, new(bool))
}

// UnmarshalJSON reads ISO 8601.
func (t *ISODateTime) UnmarshalJSON(data []byte) error {
	return decodeTime(data, dateLayout+"T"+clockLayout, &t.Time, &t.Local)
}

// UnmarshalJSON reads ISO 8601.
func (t *ISOTime) UnmarshalJSON(data []byte) error {
	return decodeTime(data, clockLayout, &t.Time, &t.Local)
}

func encodeTime(t time.Time, layout string, local bool) ([]byte, error) {
	if !local {
		layout += offsetLayout
	}
	return json.Marshal(t.Format(layout))
}

func decodeTime(data []byte, layout string, into *time.Time, local *bool) error {
	var text string
	err := json.Unmarshal(data, &text)
	if err != nil {
		return err
	}
	*into, err = time.Parse(layout+offsetLayout, text)
	if *local = err != nil; *local {
		*into, err = time.Parse(layout, text)
	}
	return err
}
