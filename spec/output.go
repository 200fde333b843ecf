package spec

import (
	"errors"
	"strconv"
)

// OutputOptions change what a run of an MTHDS method gives.
type OutputOptions struct {
	// OutputName is where the output is stored in working memory.
	OutputName  string      `json:"output_name,omitempty"`
	OutputCount OutputCount `json:"output_multiplicity,omitempty"`
	// DynamicConcept is what a model is asked for where a pipe's output is Dynamic.
	DynamicConcept string `json:"dynamic_output_concept_ref,omitempty"`
}

// An OutputCount is how many values a run gives. Zero leaves that to the pipe, and 1 is a value that is no list.
type OutputCount int

// AnyCount asks for a list of any length.
const AnyCount OutputCount = -1

// MarshalJSON writes [AnyCount] as true.
func (c OutputCount) MarshalJSON() ([]byte, error) {
	if c == AnyCount {
		return []byte("true"), nil
	}
	return strconv.AppendInt(nil, int64(c), 10), nil
}

// UnmarshalJSON reads true for a list, false for one value, or a count.
func (c *OutputCount) UnmarshalJSON(data []byte) error {
	switch count, err := strconv.Atoi(string(data)); {
	case string(data) == "true":
		*c = AnyCount
	case string(data) == "false":
		*c = 1
	case err == nil && count > 0:
		*c = OutputCount(count)
	case string(data) != "null":
		return errors.New("output_multiplicity is true, false or a positive whole number")
	}
	return nil
}
