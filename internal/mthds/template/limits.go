package template

// Limits of a template's text.
const (
	maxSource     = 16 << 20
	maxTokens     = 500_000
	maxNesting    = 200
	maxParameters = 255
)

// Limits of one rendering.
const (
	budget       = 1 << 27 // work units; a byte of text that is produced costs one
	maxDepth     = 2000    // statements, expressions and values within each other, through macros too
	maxRange     = 100_000
	costNode     = 8
	costElement  = 64
	costStep     = 128 // one turn of a loop, or one filter
	costCall     = 512
	costMarkdown = 128 // per character
	bytesPerUnit = 8   // of text that is read but not copied
)

func tooLong(pos int) *Error {
	return syntaxError(pos, "the template has more than %d parts: split it, or pass its data as an input", maxTokens)
}

// spend takes n units from the budget. Call it before the work or the allocation that they pay for.
func (s *state) spend(n int) {
	if n > s.fuel {
		panic(s.fail(KindBudget, "the template does more than %d units of work: loop over less, or produce less text", budget))
	}
	s.fuel -= max(n, 0)
}

// spendEach pays for n things that cost each units apiece, without overflowing.
func (s *state) spendEach(n, each int) {
	if each > 0 {
		s.spend(min(max(n, 0), budget/each+1) * each)
	}
}

// scan pays for reading text.
func (s *state) scan(text string) { s.spend(len(text) / bytesPerUnit) }

// enter goes one level deeper, and leave comes back.
func (s *state) enter() {
	s.spend(costNode)
	if s.depth++; s.depth > maxDepth {
		panic(s.fail(KindBudget, "the template recurses more than %d levels deep: give the macro or loop a case in which it stops", maxDepth))
	}
}

func (s *state) leave() { s.depth-- }

func (s *state) overflow() *Error {
	return s.fail(KindBudget, "an integer does not fit in 64 bits: compute with floats, such as 2.0")
}
