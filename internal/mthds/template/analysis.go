package template

// Analysis is what a template reads and uses. Each list is in source order, and every offset is a
// byte offset into the source as it was given to Parse.
type Analysis struct {
	// Reads holds each read of a name that the template does not bind, except a call of a Jinja global,
	// and each read through a variable that can be traced to one (see Read.Via).
	Reads []Read
	// Private holds each _-led attribute reached with a dot, except the four that inputs offer.
	Private []Name
	// InlineSigils holds each @x or @?x that was left as text because it shares its line, and that no
	// word character precedes. It is a mistake if x is an input. Name is the whole path; the span covers the @.
	InlineSigils []Name
	// HeldSigils holds each $x that stayed text, whole or from its last dot, since a bracket or a quote follows it.
	HeldSigils []Name
	// Filters and Tests hold each use, those written by $x and @x included.
	Filters, Tests []Name
	// Faults holds the unknown filters and tests, each printf-style use of format, and each include, import and extends.
	Faults []Fault
}

// Name is a name and the bytes [Offset, End) where it stands.
type Name struct {
	Name        string
	Offset, End int
}

// Fault is an error that is known without rendering.
type Fault struct {
	*Error
	// Conditional is set if the template renders as long as the branch that holds the fault is not taken.
	Conditional bool
}

// Read is one read of an input: Root, then each step of Path.
type Read struct {
	Root string
	Path []Step
	// Offset and End span the name as written (after any $ or @): Root, or Via if that is set.
	Offset, End int
	// Via is the loop, set or with variable through which Root is read, if any. In
	// `{% for l in order.lines %}{{ l.sku }}`, l.sku reads order with the path lines, an item, sku.
	Via string
	// Sigil is "$", "@" or "@?" if the read was written so.
	Sigil string
	// Filter is the first filter applied to the value read, such as format, tag or with_images.
	Filter string
	// Method is the method called on the value read: in a.text.upper(), Path is text and Method is upper.
	Method string
	// Tested is set if only the value's truth is used: by if, not, or an and/or within one.
	Tested bool
	// Compared is set if the value is only matched against literals, as in a == "x" or a in [1, 2].
	Compared bool
	// Iterated is set if a for loop runs over the value.
	Iterated bool
	// Guarded is set if the read is safe when Root is absent: it is under a guard, or is one.
	Guarded bool
	// Conditional is set if the read is in a branch, a loop or a macro, so a rendering may skip it.
	Conditional bool
}

// Step is one step of a path: a field (a.name or a["name"]), or, if Field is empty, an item
// (a[0], a[i], or the variable of a loop over a).
type Step struct {
	Field       string
	Offset, End int
}
