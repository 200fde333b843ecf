package spec

import "encoding/json"

// A Verdict is the outcome of checking a method.
type Verdict struct {
	IsValid    bool `json:"is_valid"`
	IsRunnable bool `json:"is_runnable"`
	// PendingSignatures are the pipes that are declared but not yet written.
	PendingSignatures []string `json:"pending_signatures"`
	Errors            []Item   `json:"errors,omitempty"`
	Warnings          []Item   `json:"warnings,omitempty"`
	// DefaultPipeRef is the entry pipe of a valid method, if it has one.
	DefaultPipeRef string `json:"default_pipe_ref,omitempty"`
	// IOMaps holds at least the entry pipe.
	IOMaps
	// MethodVersion is what a catalog id resolved to.
	MethodVersion Version `json:"-"`
	// Repairable means that [Analyzer.Fix] would mend some of the errors.
	Repairable bool `json:"-"`
	// Describe builds the description of a method that was read on this machine. It is nil for any other.
	Describe func() *Description `json:"-"`
	// Library is set for a valid MTHDS method that was read on this machine.
	Library Library `json:"-"`
}

// A Library is all that the bundles of a valid MTHDS method declare.
type Library interface {
	// IOMaps describes every pipe. It fails with request.too_large rather than outgrow an answer.
	IOMaps() (IOMaps, error)
	// Crate is the library with every reference qualified, in the standard's Library Crate Format.
	Crate() (json.RawMessage, error)
	// Sources are the texts of the bundles, by path.
	Sources() map[string]string
}

// PipeIO says what one pipe of a valid method takes and gives.
type PipeIO struct {
	Verdict
	// PipeRef is the pipe that was asked for, qualified; IOMaps holds it.
	PipeRef string `json:"pipe_ref,omitempty"`
}

// IOMaps describe pipes' inputs and outputs, by qualified pipe ref.
type IOMaps struct {
	Contracts  map[string]Contract   `json:"pipe_io_contracts,omitempty"`
	InputForm  map[string]InputForm  `json:"input_form,omitempty"`
	OutputForm map[string]OutputForm `json:"output_form,omitempty"`
}

// A Contract is a pipe's signature. The order of its inputs is in its [InputForm].
type Contract struct {
	Inputs map[string]InputContract `json:"inputs"`
	Output OutputContract           `json:"output"`
}

// An InputContract is the type of one input.
type InputContract struct {
	ConceptRef   string          `json:"concept_ref"`
	Presence     Presence        `json:"presence"`
	Multiplicity Multiplicity    `json:"multiplicity"`
	ItemCount    *int            `json:"item_count"`
	JSONSchema   json.RawMessage `json:"json_schema"`
}

// An OutputContract is the type of a pipe's output.
type OutputContract struct {
	ConceptRef   string          `json:"concept_ref"`
	Multiplicity Multiplicity    `json:"multiplicity"`
	ItemCount    *int            `json:"item_count"`
	Optional     bool            `json:"optional"`
	JSONSchema   json.RawMessage `json:"json_schema"`
}

// Presence says what a pipe does when an input has no value.
type Presence string

// The presences.
const (
	Plain    Presence = "plain"    // it is skipped
	Optional Presence = "optional" // it runs
	Force    Presence = "force"    // the run fails
)

// Multiplicity says whether a value is a list.
type Multiplicity string

// The multiplicities.
const (
	Single   Multiplicity = "single"
	Variable Multiplicity = "variable"
	Fixed    Multiplicity = "fixed"
)
