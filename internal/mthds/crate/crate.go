// Package crate writes a valid method in the standard's Library Crate Format: its concepts, pipes
// and domains by qualified ref, with inherited structures spelt out and the native concepts that it uses.
package crate

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	standardVersion = "8.0.0"
	// maxFields bounds the fields of all concepts, each of which repeats those that it inherits.
	maxFields = 200_000
)

// meaning is the part of a crate that its fingerprint covers.
type meaning struct {
	Concepts map[string]*concept `json:"concepts"`
	Pipes    map[string]object   `json:"pipes"`
	Domains  map[string]domain   `json:"domains"`
}

type crate struct {
	Version string `json:"mthds_version"`
	meaning
	Sources     map[string]string `json:"source_map"`
	Fingerprint string            `json:"fingerprint"`
}

type domain struct {
	Code         string `json:"code"`
	Description  string `json:"description"`
	SystemPrompt string `json:"system_prompt,omitempty"`
	MainPipe     string `json:"main_pipe,omitempty"`
}

// Of returns the crate of a valid library. Its dependencies are named, not included.
func Of(library *ir.Library) (json.RawMessage, error) {
	fields := 0
	for _, declared := range library.Concepts {
		if fields += len(declared.Fields); fields > maxFields {
			return nil, spec.Problemf(spec.RequestTooLarge, "The method's concepts have more than %d fields, inherited ones included.", maxFields).
				With("limit", maxFields).Next("Split the method.")
		}
	}
	c := crate{
		Version: standardVersion, Sources: map[string]string{},
		meaning: meaning{Concepts: map[string]*concept{}, Pipes: map[string]object{}, Domains: map[string]domain{}},
	}
	for _, bundle := range library.Bundles {
		earlier := c.Domains[bundle.Domain]
		c.Domains[bundle.Domain] = domain{
			Code: bundle.Domain, Description: cmp.Or(earlier.Description, bundle.Description), MainPipe: cmp.Or(earlier.MainPipe, bundle.MainPipe),
			SystemPrompt: cmp.Or(earlier.SystemPrompt, bundle.File.Root.Get("system_prompt").Str()),
		}
	}
	for _, declared := range library.Concepts {
		c.Concepts[declared.Ref()] = c.concept(declared)
		if declared.Src != nil {
			c.Sources[declared.Ref()] = declared.Src.File.Path
		}
	}
	for _, pipe := range library.Pipes {
		c.Pipes[pipe.Ref()], c.Sources[pipe.Ref()] = c.pipe(pipe), pipe.Bundle.File.Path
	}
	var err error
	if c.Fingerprint, err = c.fingerprint(); err != nil {
		return nil, err
	}
	return plainjson.Marshal(c)
}

// fingerprint is unmoved by comments, file names and the order in which keys are written.
func (m meaning) fingerprint() (string, error) {
	written, err := json.Marshal(m)
	if err != nil {
		return "", err
	}
	var unordered any
	decoder, hash := json.NewDecoder(bytes.NewReader(written)), sha256.New()
	decoder.UseNumber()
	if err = decoder.Decode(&unordered); err == nil {
		err = json.NewEncoder(hash).Encode(unordered)
	}
	return hex.EncodeToString(hash.Sum(nil)), err
}

// An object is a JSON object whose members keep their order.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	out := []byte("{")
	for i, member := range o {
		value, err := plainjson.Marshal(member.value)
		if err != nil {
			return nil, err
		} else if i > 0 {
			out = append(out, ',')
		}
		out = append(append(out, plainjson.Quote(member.name)+":"...), value...)
	}
	return append(out, '}'), nil
}
