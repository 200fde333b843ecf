package meter

import (
	"bytes"
	"compress/zlib"
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// spend makes the same request from several callers until the cap stops each, and returns what that cost.
func spend(t *testing.T, route deck.Route, caps Caps, callers int, request llm.Request, used llm.Usage) float64 {
	caps.Calls = 10_000
	m := newMeter(t, caps)
	var calls atomic.Int64
	model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(context.Context, llm.Request) (*llm.Response, error) {
		calls.Add(1)
		return &llm.Response{Stop: llm.StopEnd, Usage: used}, nil
	}))
	var all sync.WaitGroup
	for range callers {
		all.Go(func() {
			var err error
			for err == nil {
				_, err = m.Generate(t.Context(), kind.Site{}, route, model, request)
			}
			assert.ErrorIs(t, err, spec.RunCapReached)
		})
	}
	all.Wait()
	return float64(calls.Load()) * *used.CostUSD
}

func packedPDF(pages int) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write([]byte("<</Type/Pages>>" + strings.Repeat("<</Type/Page/Parent 1 0 R>>", pages)))
	_ = w.Close()
	return []byte("%PDF-1.5\n2 0 obj <</Type /ObjStm /Filter /FlateDecode>> stream\r\n" + packed.String() + "\nendstream endobj")
}

func TestInputsThatAreDearForTheirSizeStayUnderTheCap(t *testing.T) {
	price := llm.Price{Input: 5, Output: 30, Long: llm.LongPrice{Above: 20_000, Input: 10, Output: 45}}
	for name, c := range map[string]struct {
		part   llm.Part
		tokens int
	}{
		"digits, a token each":    {llm.Part{Text: strings.Repeat("7", 15_000)}, 15_007},
		"past the long price":     {llm.Part{Text: strings.Repeat("7", 30_000)}, 30_007},
		"a picture in detail":     {llm.Part{Image: &llm.File{MIME: "image/png"}}, 7800},
		"a small PDF, many pages": {llm.Part{Document: &llm.File{MIME: "application/pdf", Data: packedPDF(12)}}, 12 * 4500},
		"reasoning sent back":     {llm.Part{Reasoning: &llm.Reasoning{State: []byte(`"` + strings.Repeat("x", 40_000) + `"`)}}, 10_000},
	} {
		used := price.Charge(llm.Usage{Calls: 1, InputTokens: c.tokens, CacheWriteTokens: c.tokens, OutputTokens: 1})
		random := rand.New(rand.NewPCG(1, 0))
		for _, calls := range []float64{0.9, 1 + random.Float64(), 5 + 9*random.Float64()} {
			limit := calls * *used.CostUSD
			spent := spend(t, routeAt(price), Caps{CostUSD: limit}, 8, llm.Request{Messages: []llm.Message{llm.User("", c.part)}}, used)
			assert.LessOrEqual(t, spent, limit, name)
			assert.Greater(t, spent, limit-9**used.CostUSD, name)
		}
	}
}

func TestTheDefaultCapAdmitsALongInputOfUsualCost(t *testing.T) {
	price := llm.Price{Input: 5, Output: 30, Long: llm.LongPrice{Above: 272_000, Input: 10, Output: 45}}
	book := strings.Repeat("It was the best of times, it was the worst of times. ", 10_000)
	for name, c := range map[string]struct {
		part          llm.Part
		tokens, calls int
	}{
		"a book":               {llm.Part{Text: book}, 140_000, 6},
		"a book as a document": {llm.Part{Document: &llm.File{MIME: "text/plain", Data: []byte(book)}}, 140_000, 6},
		"100 pages":            {llm.Part{Document: &llm.File{MIME: "application/pdf", Data: packedPDF(100)}}, 150_000, 5},
		"100 dense pages":      {llm.Part{Document: &llm.File{MIME: "application/pdf", Data: packedPDF(100)}}, 400_000, 1},
		"digits":               {llm.Part{Text: strings.Repeat("7", 600_000)}, 600_000, 0},
	} {
		used := price.Charge(llm.Usage{Calls: 1, InputTokens: c.tokens, OutputTokens: 100})
		request := llm.Request{Messages: []llm.Message{llm.User("", c.part)}}
		assert.InDelta(t, float64(c.calls)**used.CostUSD, spend(t, routeAt(price), Caps{CostUSD: 5, DefaultCost: true}, 4, request, used), 1e-9, name)
		assert.Zero(t, spend(t, routeAt(price), Caps{CostUSD: 5}, 4, request, used), "%s, under a cap that was given", name)
	}
}

func TestAServersOwnChargesCountWithoutAPrice(t *testing.T) {
	route := deck.Route{Targets: []deck.Target{{Model: "m"}}}
	assert.InDelta(t, 4.8, spend(t, route, Caps{CostUSD: 5}, 1, llm.Request{}, llm.Usage{Calls: 1, CostUSD: new(0.3)}), 1e-9)
}

func TestPagesAreCounted(t *testing.T) {
	require.Equal(t, 7, pagesOf(packedPDF(7)))
	assert.Equal(t, 2, pagesOf([]byte("<< /Type /Pages >> << /Type\n/Page >> <</Type /PageLabel>> <</Type/Page>>")))
	assert.Equal(t, 11, pagesOf(make([]byte, 10*leastPageBytes)), "unreadable objects")
	assert.Equal(t, 1, pagesOf([]byte("/ObjStm /ObjStm stream")))
}
