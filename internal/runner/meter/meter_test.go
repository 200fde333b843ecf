package meter

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/spec"
)

func newMeter(t *testing.T, caps Caps, earlier ...*journal.Journal) *Meter {
	db, err := store.OpenSQLite(filepath.Join(t.TempDir(), "run.db"), "synchronous(OFF)", "journal_mode(MEMORY)")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(journal.Schema)
	require.NoError(t, err)
	m, err := New(Config{Journal: journal.New(db, "r"), Caps: caps, Earlier: earlier})
	require.NoError(t, err)
	return m
}

func routeAt(price llm.Price) deck.Route {
	return deck.Route{Targets: []deck.Target{{Model: "m", Price: &price}}}
}

func TestIdenticalPicturesOfOneStepAreEachReused(t *testing.T) {
	route := routeAt(llm.Price{Call: 0.1})
	var drawn byte
	draw := func(m *Meter) (*llm.ImageResponse, error) {
		generator := m.AroundImages(route.Targets[0], llm.ImageGeneratorFunc(func(context.Context, llm.ImageRequest) (*llm.ImageResponse, error) {
			drawn++
			return &llm.ImageResponse{Image: llm.File{Data: []byte{drawn}}, Usage: route.Targets[0].Price.Charge(llm.Usage{Calls: 1})}, nil
		}))
		return m.GenerateImage(t.Context(), kind.Site{Path: "main"}, route, generator, llm.ImageRequest{Prompt: "a cat"})
	}
	first := newMeter(t, Caps{Calls: 9, CostUSD: 0.3})
	for range 3 {
		_, err := draw(first)
		require.NoError(t, err)
	}
	_, err := draw(first)
	require.ErrorIs(t, err, spec.RunCapReached)

	second := newMeter(t, Caps{Calls: 1, CostUSD: 0.1}, first.journal)
	for want := range byte(4) {
		picture, err := draw(second)
		require.NoError(t, err)
		assert.Equal(t, []byte{want + 1}, picture.Image.Data)
	}
}

func TestSearchIsCountedAndReused(t *testing.T) {
	route := routeAt(llm.Price{})
	find := func(m *Meter, text string) (*search.Result, error) {
		searcher := m.AroundSearch(route.Targets[0], search.Func(func(context.Context, search.Query) (*search.Result, error) {
			return &search.Result{Sources: []search.Source{{URL: text}}}, nil
		}))
		return m.Search(t.Context(), kind.Site{Path: "main"}, route, searcher, search.Query{Text: text})
	}
	first := newMeter(t, Caps{Calls: 1})
	_, err := find(first, "a")
	require.NoError(t, err)
	_, err = find(first, "b")
	require.ErrorIs(t, err, spec.RunCapReached)

	found, err := find(newMeter(t, Caps{}, first.journal), "a")
	require.NoError(t, err)
	assert.Equal(t, "a", found.Sources[0].URL)
}

// Whatever the prices and the replies, a model that keeps to the limit that it
// is given never costs more than the cap, and is stopped only close to it.
func TestSpendingStaysUnderTheCap(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		longest := []int{usualReplyTokens, 60_000}[seed%2]
		price := llm.Price{Input: 1 + 10*random.Float64(), Output: 5 + 70*random.Float64()}
		route, limit := routeAt(price), random.Float64()*float64(longest)/20_000
		m := newMeter(t, Caps{Calls: 10_000, CostUSD: limit})
		var picoDollars atomic.Int64
		var callers sync.WaitGroup
		for range 8 {
			length := 200 + random.IntN(longest-200)
			model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
				response := &llm.Response{Stop: llm.StopEnd, Usage: llm.Usage{Calls: 1, InputTokens: 2, OutputTokens: length}}
				if most := request.Settings.MaxTokens; most > 0 && most < length {
					response.Stop, response.Usage.OutputTokens = llm.StopLength, most
				}
				response.Usage = price.Charge(response.Usage)
				picoDollars.Add(int64(*response.Usage.CostUSD * 1e12))
				return response, nil
			}))
			callers.Go(func() {
				var err error
				for err == nil {
					_, err = m.Generate(t.Context(), kind.Site{}, route, model, llm.Request{Messages: []llm.Message{llm.User("a prompt")}})
				}
				assert.ErrorIs(t, err, spec.RunCapReached)
			})
		}
		callers.Wait()
		spent := float64(picoDollars.Load()) / 1e12
		assert.LessOrEqual(t, spent, limit, "seed %d", seed)
		assert.Greater(t, spent, limit-float64(longest+100)*price.Output/1e6, "seed %d", seed)
	}
}

func TestOneLongReplyCannotPassTheCap(t *testing.T) {
	route := routeAt(llm.Price{Output: 10})
	for capUSD, want := range map[float64]int{0.01: 1000, 0.1: 10_000, 5: 0} {
		m := newMeter(t, Caps{Calls: 1, CostUSD: capUSD})
		model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
			assert.InDelta(t, want, request.Settings.MaxTokens, 1)
			return &llm.Response{}, nil
		}))
		_, err := m.Generate(t.Context(), kind.Site{}, route, model, llm.Request{})
		assert.NoError(t, err)
	}
}

func TestLongRepliesAtOnceStayUnderTheCapAndArriveWhole(t *testing.T) {
	price := llm.Price{Output: 10}
	route, m := routeAt(price), newMeter(t, Caps{Calls: 1000, CostUSD: 5})
	var spentTokens, whole atomic.Int64
	var arrived, callers sync.WaitGroup
	arrived.Add(llm.DefaultWindow)
	for range llm.DefaultWindow {
		meet := sync.OnceFunc(func() { arrived.Done(); arrived.Wait() })
		model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
			meet()
			response := &llm.Response{Stop: llm.StopEnd, Usage: llm.Usage{Calls: 1, OutputTokens: 60_000}}
			if most := request.Settings.MaxTokens; most > 0 && most < response.Usage.OutputTokens {
				response.Stop, response.Usage.OutputTokens = llm.StopLength, most
			}
			spentTokens.Add(int64(response.Usage.OutputTokens))
			response.Usage = price.Charge(response.Usage)
			return response, nil
		}))
		callers.Go(func() {
			if response, err := m.Generate(t.Context(), kind.Site{}, route, model, llm.Request{}); err != nil {
				assert.ErrorIs(t, err, spec.RunCapReached)
			} else if assert.Equal(t, llm.StopEnd, response.Stop) {
				whole.Add(1)
			}
		})
	}
	callers.Wait()
	assert.LessOrEqual(t, spentTokens.Load(), int64(500_000))
	assert.Positive(t, whole.Load())
}

func TestAModelThatRefusesTheLimitIsAskedWithoutOne(t *testing.T) {
	route, m := routeAt(llm.Price{Output: 100}), newMeter(t, Caps{Calls: 1, CostUSD: 5})
	var limits []int
	model := m.AroundModel(route.Targets[0], llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		if limits = append(limits, request.Settings.MaxTokens); request.Settings.MaxTokens > 4096 {
			return nil, llm.Errorf(llm.ErrRejected, "max_tokens is too large")
		}
		return &llm.Response{Usage: llm.Usage{Calls: 1}}, nil
	}))
	_, err := m.Generate(t.Context(), kind.Site{}, route, model, llm.Request{})
	require.NoError(t, err)
	assert.Equal(t, []int{50_000, 0}, limits)
}

func TestAStrandThatIsCutShortTwiceKeepsItsReply(t *testing.T) {
	m := newMeter(t, Caps{Calls: 1})
	call := journal.Call{Entry: journal.Entry{StepID: "r/1", Digest: "d", State: journal.Answered}}
	require.NoError(t, m.journal.AddCall(&call))
	for range 3 {
		require.NoError(t, m.Resume("r"))
		require.NoError(t, m.Resume("r"))
		assert.NotNil(t, m.replies.take(call.Entry))
		assert.Nil(t, m.replies.take(call.Entry))
	}
}
