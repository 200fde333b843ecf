package template

// Kind tells apart the ways in which a template fails.
type Kind uint8

// The kinds of [Error].
const (
	KindSyntax        Kind = iota + 1 // not Jinja, or nested too deeply
	KindUnknownFilter                 // no such filter in the template's category, or format with no such text format
	KindUnknownTest                   // no such test
	KindInclude                       // include, import, from or extends
	KindRender                        // an undefined value, a wrong type, a range that is too long
	KindSandbox                       // a private attribute, or a call that is not allowed
	KindBudget                        // too much work, output or recursion
)

// Error is a template's failure.
type Error struct {
	Kind Kind
	// Offset is a byte offset into the source as it was given to Parse, before any rewriting.
	Offset int
	// Name is the filter, test, attribute or statement at fault, if there is one.
	Name string
	// Message names the cause and says what to change.
	Message string
	// Err is the error of an [Object] that failed to render.
	Err error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the host's own error, if it caused the failure.
func (e *Error) Unwrap() error { return e.Err }
