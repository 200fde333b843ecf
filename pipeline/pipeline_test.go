package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/internal/testkit/providers"
	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
)

func TestASecondRunStartsAfresh(t *testing.T) {
	echo := pipeline.New("Echo", func(ctx context.Context, text string) (string, error) {
		return pipeline.AI[string](ctx, "Ask", prompt.Tasks(text))
	}, pipeline.WithModel(llmtest.Func(func(request llm.Request) llmtest.Reply {
		return llmtest.Say(fmt.Sprint(len(request.Messages), request.Messages[0].Text()))
	})))
	for _, text := range []string{"first", "second"} {
		got, err := echo.Run(t.Context(), text)
		require.NoError(t, err)
		assert.Equal(t, "1"+text, got)
	}
}

func TestInputIsValidated(t *testing.T) {
	_, err := pipeline.New("File", func(context.Context, ticket) (int, error) { panic("ran") }).Run(t.Context(), ticket{ID: -1})
	assert.EqualError(t, err, "File: invalid input: id may not be negative")
}

func TestSwarmResultsAreInTheOrderGiven(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, limit := range []int{0, 1, 3, 50} {
			items := random.Perm(20)
			var running, most atomic.Int64
			results := pipeline.Each(t.Context(), "All", limit, items, func(_ context.Context, item int) (int, error) {
				for now := running.Add(1); most.Load() < now; {
					most.CompareAndSwap(most.Load(), now)
				}
				time.Sleep(time.Duration(1+item) * time.Second)
				running.Add(-1)
				if item == 3 {
					return item, errors.New("three")
				}
				return 100 / item, nil
			})
			for i, item := range items {
				switch item {
				case 0:
					assert.ErrorContains(t, results[i].Err, "divide by zero")
				case 3:
					assert.EqualError(t, results[i].Err, "three")
				default:
					assert.Equal(t, pipeline.Settled[int]{Value: 100 / item}, results[i])
				}
			}
			assert.EqualValues(t, map[int]int{0: 20, 1: 1, 3: 3, 50: 20}[limit], most.Load())
		}
	})
}

func TestALoopKeepsItsLimit(t *testing.T) {
	for limit, want := range map[int]int{1: 1, 3: 3, 8: 8, 0: 5} {
		var passes []pipeline.Pass[int]
		got, err := pipeline.Loop(t.Context(), "Refine", limit,
			func(_ context.Context, pass pipeline.Pass[int]) (int, error) {
				passes = append(passes, pass)
				return len(passes), nil
			},
			func(_ context.Context, n int) (pipeline.Verdict, error) {
				return pipeline.Verdict{Feedback: fmt.Sprint("not ", n)}, nil
			})
		assert.ErrorIs(t, err, pipeline.ErrExhausted)
		assert.Zero(t, got)
		require.Len(t, passes, want)
		for i, pass := range passes[1:] {
			assert.Equal(t, pipeline.Pass[int]{Index: i + 1, Previous: i + 1, Feedback: fmt.Sprint("not ", i+1)}, pass)
		}
	}
}

func TestEventsOfNestedPipelines(t *testing.T) {
	var events []event.Event
	var console, logged bytes.Buffer
	outer := pipeline.New("Outer", func(ctx context.Context, text string) (Translation, error) {
		pipeline.Logf(ctx, "got \x1b[2J%s", text)
		return translate.Run(ctx, text)
	})
	_, err := outer.Run(t.Context(), "Hello",
		pipeline.WithModel(llmtest.Script(llmtest.Call("count", "{}"), llmtest.Reply{Err: llm.Errorf(llm.ErrQuota, "no credit")})),
		pipeline.WithFallback(pipeline.Continue, llmtest.Script(llmtest.Say(hello))), pipeline.WithTools(counter(new(0))),
		pipeline.WithEvents(func(e event.Event) { events = append(events, e) }),
		pipeline.WithEvents(event.Console(&console)), pipeline.WithEvents(event.Slog(slog.New(slog.NewTextHandler(&logged, nil)))))
	require.NoError(t, err)

	var kinds []string
	for _, e := range events {
		kinds = append(kinds, string(e.Kind))
		assert.Equal(t, events[0].Run, e.Run)
	}
	assert.Equal(t, "run_start log step_start step_start reply tool_call tool_result reply fallback reply step_end step_end run_end", strings.Join(kinds, " "))
	assert.Equal(t, 2, events[len(events)-1].Usage.Calls)
	assert.Contains(t, console.String(), "[Outer] got [2JHello\n")
	assert.Contains(t, console.String(), "[Outer/Translator/Translating] falling back: no credit\n")
	assert.Regexp(t, `level=WARN msg=fallback run=\w+ step=Outer/Translator/Translating error="no credit"`, logged.String())
	assert.NotContains(t, logged.String(), "Hola")
}

func TestCancellingStopsEveryCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var arrived atomic.Int64
	ended := make(chan struct{}, 3)
	server := providers.OpenAI(t, func(ctx context.Context, _ providers.Call) providers.Reply {
		if arrived.Add(1) == 3 {
			cancel()
		}
		<-ctx.Done()
		ended <- struct{}{}
		return providers.Reply{}
	})
	backup := llmtest.Script()
	model := openai.New(llm.Config{Model: "gpt-4o", URL: server.URL, Key: providers.Key})
	for _, result := range pipeline.Each(ctx, "All", 3, make([]string, 10), func(ctx context.Context, text string) (Translation, error) {
		return translate.Run(ctx, text, pipeline.WithModel(model), pipeline.WithFallback(pipeline.Restart, backup))
	}) {
		assert.ErrorIs(t, result.Err, context.Canceled)
	}
	for range 3 {
		<-ended
	}
	assert.EqualValues(t, 3, arrived.Load())
	assert.Empty(t, backup.Requests())
}

func TestShellFailure(t *testing.T) {
	out, err := pipeline.Shell(t.Context(), "echo part; echo why >&2; exit 3")
	assert.Equal(t, "part", out)
	assert.ErrorContains(t, err, "exit status 3: why")
	assert.ErrorAs(t, err, new(*exec.ExitError))
}

func TestTheLibraryLinksNothingHeavy(t *testing.T) {
	linked := testkit.Run(t, exec.Command("go", "list", "-deps", ".", "./models", "./tools/webtools"))
	for _, heavy := range []string{"database/sql\n", "sqlite", "pgx", "dbos", "keyring", "go-git", "openai-go", "anthropic-sdk", "genai", "modelcontextprotocol", "pdfium"} {
		assert.NotContains(t, linked, heavy)
	}
}
