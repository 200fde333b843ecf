package capabilities

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Signature is what a pipe takes and gives.
type Signature struct {
	PipeRef string           `json:"pipe_ref"`
	Inputs  []SignatureInput `json:"inputs"`
	Output  SignatureOutput  `json:"output"`
}

// A SignatureInput is one input of a [Signature].
type SignatureInput struct {
	Name string `json:"name"`
	ValueType
	Required bool `json:"required"`
}

// A SignatureOutput is the output of a [Signature].
type SignatureOutput struct {
	ValueType
	Optional bool `json:"optional"`
	// Images are the paths of the output's images. It is nil if that is not known.
	Images []string `json:"images,omitzero"`
}

// A ValueType is a concept, or a list of it.
type ValueType struct {
	ConceptRef   string            `json:"concept_ref"`
	Multiplicity spec.Multiplicity `json:"multiplicity"`
	ItemCount    *int              `json:"item_count,omitempty"`
}

func (t ValueType) String() string {
	switch {
	case t.ItemCount != nil:
		return fmt.Sprintf("%s[%d]", t.ConceptRef, *t.ItemCount)
	case t.Multiplicity == spec.Variable:
		return t.ConceptRef + "[]"
	}
	return t.ConceptRef
}

func (s *Signature) String() string {
	inputs := make([]string, len(s.Inputs))
	for i, input := range s.Inputs {
		inputs[i] = input.Name + optionalMark(!input.Required) + ": " + input.String()
	}
	text := fmt.Sprintf("%s(%s) -> %s%s", s.PipeRef, strings.Join(inputs, ", "), s.Output.ValueType, optionalMark(s.Output.Optional))
	if len(s.Output.Images) > 0 {
		text += " (produces images)"
	}
	return text
}

func optionalMark(optional bool) string {
	if optional {
		return "?"
	}
	return ""
}

// signatureOf returns nil if the pipe is not described.
func signatureOf(io spec.IOMaps, pipeRef string) *Signature {
	contract, ok := io.Contracts[pipeRef]
	if !ok {
		return nil
	}
	output := contract.Output
	signature := &Signature{PipeRef: pipeRef, Inputs: []SignatureInput{}, Output: SignatureOutput{
		ValueType: ValueType{output.ConceptRef, output.Multiplicity, output.ItemCount}, Optional: output.Optional,
	}}
	declared := map[string]int{}
	for i, field := range io.InputForm[pipeRef].Fields {
		declared[field.Name] = i + 1
	}
	names := slices.Sorted(maps.Keys(contract.Inputs))
	slices.SortStableFunc(names, func(a, b string) int { return declared[a] - declared[b] })
	for _, name := range names {
		input := contract.Inputs[name]
		signature.Inputs = append(signature.Inputs, SignatureInput{
			Name: name, ValueType: ValueType{input.ConceptRef, input.Multiplicity, input.ItemCount}, Required: input.Presence != spec.Optional,
		})
	}
	if form, ok := io.OutputForm[pipeRef]; ok {
		if images, certain := imagePaths(form.Field, "$"); certain || len(images) > 0 {
			signature.Output.Images = append([]string{}, images...)
		}
	}
	return signature
}

// imagePaths finds a form's images. They are not certain to be all if some shape is unknown.
func imagePaths(node spec.Node, path string) (paths []string, certain bool) {
	switch {
	case node.Kind == spec.NodeImage:
		return []string{path}, true
	case node.Kind == spec.NodeList && node.Item != nil:
		return imagePaths(*node.Item, path+"[]")
	}
	certain = node.Kind != spec.NodeUnknown && node.Kind != spec.NodeList
	for _, field := range node.Fields {
		found, sure := imagePaths(field, path+"."+field.Name)
		paths, certain = append(paths, found...), certain && sure
	}
	return paths, certain
}
