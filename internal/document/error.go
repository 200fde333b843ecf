// Package document holds what the readers and writers of documents below it share:
// the blocks of a formatted text, and one kind of error. None of them knows of methods.
package document

import "fmt"

// A Fault is a class of failure. It is an error, so that errors.Is(err, document.ErrTooLarge) works.
type Fault string

func (f Fault) Error() string { return string(f) }

// The faults.
const (
	ErrDamaged     Fault = "damaged"
	ErrEncrypted   Fault = "encrypted"
	ErrTooLarge    Fault = "too_large"
	ErrUnsupported Fault = "unsupported"
)

// An Error says what is wrong with a file.
type Error struct {
	Fault Fault
	// Reason completes a sentence that starts with the file's name: "is locked with a password".
	Reason string
	// Advice is a sentence that gives the next step.
	Advice string
}

// Errorf returns an error with the given reason.
func Errorf(fault Fault, format string, args ...any) *Error {
	return &Error{Fault: fault, Reason: fmt.Sprintf(format, args...)}
}

// Next sets the advice.
func (e *Error) Next(advice string) *Error {
	e.Advice = advice
	return e
}

func (e *Error) Error() string { return "the file " + e.Reason }

// Unwrap returns the fault.
func (e *Error) Unwrap() error { return e.Fault }
