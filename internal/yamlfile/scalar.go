package yamlfile

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// Text returns a single value as it was typed: 1.10 is "1.10" and no is "no".
func (n *Node) Text() string {
	if !n.is(scalar) {
		return ""
	}
	return n.text
}

// Texts returns the items of a list of single values.
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		if item.is(scalar) {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// Choice returns a value that is one of the choices.
func (n *Node) Choice(fallback string, choices ...string) string {
	if !n.is(scalar) {
		return fallback
	}
	if !slices.Contains(choices, n.text) {
		n.Unknown(strings.Trim(n.name, `"`), choices)
		return fallback
	}
	return n.text
}

// Bool returns true or false, which may also be typed yes or no, on or off.
func (n *Node) Bool(fallback bool) bool {
	if !n.is(scalar) {
		return fallback
	}
	switch strings.ToLower(n.text) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	}
	n.Faultf("The value of %s must be true or false, not %q.", n.name, n.text)
	return fallback
}

// Int returns a whole number, in decimal, from least to most.
func (n *Node) Int(fallback, least, most int) int {
	return number(n, "a whole number", strconv.Atoi, fallback, least, most)
}

// Float returns a number from least to most.
func (n *Node) Float(fallback, least, most float64) float64 {
	return number(n, "a number", func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }, fallback, least, most)
}

func number[T int | float64](n *Node, sort string, parse func(string) (T, error), fallback, least, most T) T {
	if !n.is(scalar) {
		return fallback
	}
	if value, err := parse(strings.ReplaceAll(n.text, "_", "")); err == nil && least <= value && value <= most {
		return value
	}
	n.Faultf("The value of %s must be %s from %v to %v, not %q.", n.name, sort, least, most, n.text)
	return fallback
}

// JSON returns any value as JSON, with its keys in the file's order, or nil if it is absent.
func (n *Node) JSON() json.RawMessage {
	if n == nil {
		return nil
	}
	var parts [][]byte
	switch n.kind {
	case null:
		return []byte("null")
	case list:
		for _, item := range n.items {
			parts = append(parts, item.JSON())
		}
		return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
	case mapping:
		for _, entry := range n.entries {
			parts = append(parts, slices.Concat(quote(entry.Key.text), []byte(":"), entry.Value.JSON()))
		}
		return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
	}
	if !n.quoted {
		if lower := []byte(strings.ToLower(n.text)); json.Valid(lower) {
			return lower
		}
		if value, err := strconv.ParseFloat(n.text, 64); err == nil {
			if encoded, err := json.Marshal(value); err == nil {
				return encoded
			}
		}
	}
	return quote(n.text)
}

func quote(text string) []byte {
	encoded, _ := json.Marshal(text) // a string always has a JSON form
	return encoded
}
