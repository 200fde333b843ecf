package llm

import (
	"fmt"
	"time"
)

// A Kind is a class of failure. It is an error, so that
// errors.Is(err, llm.ErrRateLimited) reads as it should.
type Kind string

func (k Kind) Error() string { return string(k) }

// The kinds of failure.
const (
	ErrCredential      Kind = "credential"       // the key is missing, wrong or not allowed this
	ErrQuota           Kind = "quota"            // the account is out of credit
	ErrRateLimited     Kind = "rate_limited"     // too many calls or tokens just now
	ErrUnavailable     Kind = "unavailable"      // the server is down, overloaded or out of reach
	ErrTimeout         Kind = "timeout"          // no answer in time
	ErrContextExceeded Kind = "context_exceeded" // the request is too large for the model
	ErrTruncated       Kind = "truncated"        // the reply was cut off
	ErrRefused         Kind = "refused"          // the model or its filter declined
	ErrSchemaMismatch  Kind = "schema_mismatch"  // the reply is not the JSON that was asked for
	ErrUnsupported     Kind = "unsupported"      // the model cannot do what the request needs
	ErrUnknownModel    Kind = "unknown_model"    // the server has no such model, or no such path
	ErrRejected        Kind = "rejected"         // the server refused the request for another reason
	ErrBadResponse     Kind = "bad_response"     // the answer is not in the provider's format
	ErrEmpty           Kind = "empty"            // the model answered with nothing
)

// transient reports whether the same request may succeed a little later.
func (k Kind) transient() bool {
	return k == ErrRateLimited || k == ErrUnavailable || k == ErrTimeout
}

// An Error is a failed call. It never holds a key.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// Provider and Model say who was asked.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Status is the HTTP status, if there was one.
	Status     int           `json:"status,omitempty"`
	RetryAfter time.Duration `json:"retry_after,omitempty"`
	// Attempts is set when there was more than one.
	Attempts int `json:"attempts,omitempty"`
	// Reply is the whole of the reply that could not be used.
	Reply string `json:"reply,omitempty"`
	// Usage is what the failure consumed.
	Usage Usage `json:"usage,omitzero"`
}

// Errorf returns an error of the given kind.
func Errorf(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	text := e.Message
	if e.Model != "" {
		text = e.Model + ": " + text
	}
	if e.Provider != "" {
		text = e.Provider + ": " + text
	}
	if e.Attempts > 1 {
		text += fmt.Sprintf(" (%d attempts)", e.Attempts)
	}
	return text
}

// Is lets errors.Is match an error by its [Kind].
func (e *Error) Is(target error) bool { return target == error(e.Kind) }
