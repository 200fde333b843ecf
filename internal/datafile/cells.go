package datafile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A cellReader turns a cell into JSON. Its error continues the sentence `price is "x", `.
type cellReader func(cell string) (string, error)

// readerOf looks at a whole column first, since one 31/01/2026 or 1.234,5 settles how all are written.
func readerOf(c column, columns []column, rows []row, separator rune) cellReader {
	switch c.Kind {
	case spec.NodeNumber:
		numeric := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.Kind != spec.NodeNumber })
		mark := cmp.Or(agreed(rows, decimalMarkOf, c), agreed(rows, decimalMarkOf, numeric...))
		return numberReader(c.Integer != nil && *c.Integer, mark, separator)
	case spec.NodeDate:
		return dateReader(c.Datetime != nil && *c.Datetime, agreed(rows, dayOrderOf, c))
	case spec.NodeBoolean:
		return Boolean
	case spec.NodeEnum:
		return choiceReader(c.Choices)
	}
	return func(cell string) (string, error) { return plainjson.Quote(cell), nil }
}

// agreed returns what the cells of some columns show, or zero if they show nothing or disagree.
func agreed[T comparable](rows []row, shows func(string) T, columns ...column) T {
	var none, found T
	for _, r := range rows {
		for _, c := range columns {
			if shown := shows(c.cell(r)); found == none {
				found = shown
			} else if shown != none && shown != found {
				return none
			}
		}
	}
	return found
}

// Boolean reads a yes or a no as people write them, into JSON.
func Boolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "y", "t", "1", "on":
		return "true", nil
	case "false", "no", "n", "f", "0", "off":
		return "false", nil
	}
	return "", errors.New("which is neither true nor false")
}

func choiceReader(choices []string) cellReader {
	return func(cell string) (string, error) {
		if slices.Contains(choices, cell) {
			return plainjson.Quote(cell), nil
		}
		alike := slices.DeleteFunc(slices.Clone(choices), func(choice string) bool { return !strings.EqualFold(choice, cell) })
		if len(alike) != 1 {
			return "", fmt.Errorf("which is not one of: %s", strings.Join(choices, ", "))
		}
		return plainjson.Quote(alike[0]), nil
	}
}
