package document

import "strings"

// A Block is a part of a formatted text: a [Heading], [Paragraph], [Code], [Quote],
// [List], [Table], [Figure], [Rule] or [PageBreak].
type Block interface{ isBlock() }

// A Span is text in one style. A line feed in it breaks the line.
type Span struct {
	Text string
	Style
}

// A Style is how a span is set.
type Style struct {
	Bold, Italic, Struck, Mono bool
	// Link is an http, https or mailto URL, or empty.
	Link string
}

// An Align is where text sits in its cell.
type Align string

// The alignments. The empty one is to the left.
const (
	Center Align = "center"
	Right  Align = "right"
)

type (
	// A Heading has a level from 1 to 6, or 0 for the document's title.
	Heading struct {
		Level int
		Text  Paragraph
	}
	// A Paragraph is running text.
	Paragraph []Span
	// Code is text whose spaces and lines are kept.
	Code string
	// A Quote is set off from the text around it.
	Quote []Block
	// A List has bullets or, if it is Ordered, numbers from Start.
	List struct {
		Ordered bool
		Start   int
		Items   [][]Block
	}
	// A Table has rows of one length, which is not zero.
	Table struct {
		// Headed and Labelled say that the first row, or the first column, names the others.
		Headed, Labelled bool
		Rows             [][]Cell
	}
	// A Cell is one of a table's.
	Cell struct {
		Text  Paragraph
		Align Align
	}
	// A Figure is a PNG or JPEG file of Width by Height pixels.
	Figure struct {
		Data          []byte
		Format        string
		Width, Height int
		Caption       string
	}
	// A Rule is a line across the page.
	Rule struct{}
	// A PageBreak starts a new page.
	PageBreak struct{}
)

func (Heading) isBlock()   {}
func (Paragraph) isBlock() {}
func (Code) isBlock()      {}
func (Quote) isBlock()     {}
func (List) isBlock()      {}
func (Table) isBlock()     {}
func (Figure) isBlock()    {}
func (Rule) isBlock()      {}
func (PageBreak) isBlock() {}

// Plain returns text with no style.
func Plain(text string) Paragraph { return Paragraph{{Text: text}} }

// Linked returns text that leads to address, if that is one which a reader can safely follow.
func Linked(text, address string) Paragraph {
	return Paragraph{{Text: text, Style: Style{Link: safeLink(address)}}}
}

func safeLink(address string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(address), ":")
	if scheme != "http" && scheme != "https" && scheme != "mailto" {
		return ""
	}
	return strings.NewReplacer(`"`, "%22", `\`, "%5C", " ", "%20").Replace(address)
}

// String returns the text alone.
func (p Paragraph) String() string {
	var text strings.Builder
	for _, span := range p {
		text.WriteString(span.Text)
	}
	return text.String()
}

// Bold returns the paragraph in bold.
func (p Paragraph) Bold() Paragraph {
	bold := make(Paragraph, len(p))
	for i, span := range p {
		bold[i] = span
		bold[i].Bold = true
	}
	return bold
}

// Size returns the figure's size in points, at 96 pixels to the inch, and within the given bounds.
func (f Figure) Size(maxWidth, maxHeight float64) (width, height float64) {
	scale := min(0.75, maxWidth/float64(f.Width), maxHeight/float64(f.Height))
	return float64(f.Width) * scale, float64(f.Height) * scale
}

// HeadingSize returns the size in points of a heading of that level, in every format.
func HeadingSize(level int) float64 { return [...]float64{22, 16, 13, 11.5, 10.5, 10, 10}[level] }

// MissingImage is what stands in the text for an image that is not at hand.
func MissingImage(alt, address string) Paragraph {
	if alt == "" {
		alt = address[:min(len(address), 200)]
	}
	return Linked("[Image: "+strings.ToValidUTF8(alt, "")+"]", address)
}
