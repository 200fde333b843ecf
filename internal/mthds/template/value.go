package template

import "time"

// Value is what a template computes with. It is one of the types of this file, or an [Object].
// Values behave as their Python namesakes do, and no template can change one.
type Value interface {
	// TypeName is the Python name of the value's type, as messages show it.
	TypeName() string
}

type (
	// None is Python's None, and JSON's null.
	None struct{}
	// Bool is True or False.
	Bool bool
	// Int is an integer. Arithmetic that leaves 64 bits is refused.
	Int int64
	// Float is a floating-point number.
	Float float64
	// String is text.
	String string
	// Markup is text that is already HTML, which autoescaping leaves alone.
	Markup string
	// List is a list.
	List []Value
	// Tuple is a list that prints in parentheses.
	Tuple []Value
	// Date is a calendar day: the day of At in its own location.
	Date struct{ At time.Time }
	// Time is a time of day: the clock of At, with its UTC offset if Zoned.
	Time struct {
		At    time.Time
		Zoned bool
	}
	// DateTime is a day and a time: those of At, with its UTC offset if Zoned.
	DateTime struct {
		At    time.Time
		Zoned bool
	}
)

// TypeName implements [Value].
func (None) TypeName() string { return "NoneType" }

// TypeName implements [Value].
func (Bool) TypeName() string { return "bool" }

// TypeName implements [Value].
func (Int) TypeName() string { return "int" }

// TypeName implements [Value].
func (Float) TypeName() string { return "float" }

// TypeName implements [Value].
func (String) TypeName() string { return "str" }

// TypeName implements [Value].
func (Markup) TypeName() string { return "Markup" }

// TypeName implements [Value].
func (List) TypeName() string { return "list" }

// TypeName implements [Value].
func (Tuple) TypeName() string { return "tuple" }

// TypeName implements [Value].
func (Date) TypeName() string { return "date" }

// TypeName implements [Value].
func (Time) TypeName() string { return "time" }

// TypeName implements [Value].
func (DateTime) TypeName() string { return "datetime" }

// Object is a value of the host's, such as an MTHDS content. It is true, unless it is an empty
// [Sequence] or a false [Truther]. It may also be an [Input], an [ImageHolder] or an [HTMLer].
type Object interface {
	Value
	// Fields lists the names that Attr answers to, in order, without the _-led ones.
	Fields() []string
	// Attr returns a field, for `a.name` and `a["name"]`.
	Attr(name string) (Value, bool)
	// Render returns the object as text. `{{ a }}`, `tag` and string filters ask for [FormatPlain].
	Render(TextFormat) (string, error)
	// Repr is how the object prints inside a list or a dict.
	Repr() string
}

// Input is an Object that is a top-level name. The engine gives it the methods get, iter_keys,
// iter_items and iter_values, and asks Attr for _stuff_name, _content_class, _concept_code and _stuff_code.
type Input interface {
	Object
	// InputName is the default name of `tag`.
	InputName() string
}

// Sequence is an Object that can be iterated, indexed and measured.
type Sequence interface {
	Object
	// Items returns the elements, or false if this object is not a list after all.
	Items() ([]Value, bool)
}

// Truther is an Object that may be false. It still counts as present for @?x.
type Truther interface {
	Object
	Truth() bool
}

// ImageHolder is an Object that the with_images filter accepts.
type ImageHolder interface {
	Object
	// WithImages renders the object with a token in place of each image, and attaches the images.
	WithImages(TextFormat) (string, error)
}

// HTMLer is an Object that may stand unescaped in an autoescaped template.
type HTMLer interface {
	Object
	// HTML returns safe markup, or false to have the plain rendering escaped.
	HTML() (string, bool)
}
