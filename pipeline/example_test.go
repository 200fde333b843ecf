package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/pipeline/skills"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/pipeline/tools/webtools"
)

// says stands in for a real model, which models.Default makes from the user's settings.
func says(texts ...string) pipeline.Option {
	var replies []llmtest.Reply
	for _, text := range texts {
		replies = append(replies, llmtest.Say(text))
	}
	return pipeline.WithModel(llmtest.Script(replies...))
}

// relays is a model that calls one tool, and answers with its result.
func relays(tool, arguments string) pipeline.Option {
	return pipeline.WithModel(llmtest.Func(func(request llm.Request) llmtest.Reply {
		if result := request.Messages[len(request.Messages)-1].Parts[0].ToolResult; result != nil {
			return llmtest.Say(result.Content)
		}
		return llmtest.Call(tool, arguments)
	}))
}

type Translation struct {
	RU string `json:"ru" jsonschema:"Russian translation"`
	ES string `json:"es" jsonschema:"Spanish translation"`
	EN string `json:"en" jsonschema:"English translation"`
}

var translate = pipeline.New("Translator", func(ctx context.Context, text string) (Translation, error) {
	return pipeline.AI[Translation](ctx, "Translating", prompt.Tasks("Translate this text to Russian, Spanish and English: "+text))
})

const hello = `{"ru": "Привет", "es": "Hola", "en": "Hello"}`

func Example() {
	translated, err := translate.Run(context.Background(), "Hello", says(hello))
	fmt.Println(translated.ES, err)
	// Output: Hola <nil>
}

func ExampleWithEvents() {
	ownHandler := func(e event.Event) {
		if e.Kind == event.StepEnd && e.Err == nil {
			fmt.Println("Step", e.Step, "finished")
		}
	}
	_, _ = translate.Run(context.Background(), "Hello", says(hello),
		pipeline.WithEvents(event.Console(os.Stderr)),
		pipeline.WithEvents(event.Slog(slog.Default())),
		pipeline.WithEvents(ownHandler))
	// Output: Step Translator/Translating finished
}

func ExampleWithStreaming() {
	_, _ = pipeline.AI[string](context.Background(), "Story", prompt.Tasks("Tell a story."), says("Once upon a time"),
		pipeline.WithStreaming(),
		pipeline.WithEvents(func(e event.Event) {
			if e.Kind == event.Token {
				fmt.Printf("[%s]", e.Text)
			}
		}))
	// Output: [Once ][upon ][a ][time]
}

func ExampleWithTools() {
	var searcher search.Searcher // from models.Searcher
	type Findings struct {
		Summary string   `json:"summary"`
		Links   []string `json:"links"`
	}
	findings, err := pipeline.AI[Findings](context.Background(), "Researching",
		prompt.Tasks("Find information about: Go", "Summarize findings and provide source links"),
		says(`{"summary": "A language.", "links": ["https://go.dev"]}`),
		pipeline.WithSettings(llm.Settings{Temperature: new(0.7)}),
		pipeline.WithRounds(10),
		pipeline.WithTools(webtools.Search(searcher), webtools.Fetch(), tools.Files{Write: true, Allow: map[string][]string{
			"write": {"src/generated/*.go"},
			"edit":  {"src/**/*.go"},
			"rm":    {"temp/**/*"},
		}}))
	fmt.Println(findings, err)
	// Output: {A language. [https://go.dev]} <nil>
}

func ExampleWithTools_custom() {
	type Place struct {
		City string `json:"city" jsonschema:"The city name"`
	}
	type Weather struct {
		Temperature float64 `json:"temperature"`
		Condition   string  `json:"condition"`
	}
	weather := tools.New("weather", "Get current weather for a location", func(context.Context, Place) (Weather, error) {
		return Weather{22, "Sunny"}, nil
	})

	fmt.Println(pipeline.AI[string](context.Background(), "Checking weather", prompt.Tasks("Check weather in Paris"),
		relays("weather", `{"city": "Paris"}`), pipeline.WithTools(webtools.Fetch(), weather)))
	// Output: {"temperature":22,"condition":"Sunny"} <nil>
}

func ExampleWithFallback() {
	down := llmtest.Reply{Err: llm.Errorf(llm.ErrUnavailable, "overloaded")}
	primary, gemini, gpt := llmtest.Script(down), llmtest.Script(down), llmtest.Script(llmtest.Say("Hola"))

	fmt.Println(pipeline.AI[string](context.Background(), "Translating with fallback", prompt.Tasks("Translate into Spanish: Hello"),
		pipeline.WithModel(primary),
		pipeline.WithSettings(llm.Settings{Temperature: new(0.3)}),
		pipeline.WithFallback(pipeline.Continue, gemini, gpt)))
	// Output: Hola <nil>
}

func ExampleWithDebug() {
	defer os.RemoveAll(".pipelain")
	type Analysis struct{ Result string }

	fmt.Println(pipeline.AI[Analysis](context.Background(), "Debugging Step", prompt.Tasks("Analyze this complex data..."), pipeline.WithDebug()))
	saved, _ := filepath.Glob(".pipelain/*/*")
	fmt.Println(filepath.Base(saved[0]))
	// Output:
	// {sample Result} <nil>
	// Debugging-Step.md
}

func ExampleStep() {
	process := pipeline.New("Data Processor", func(ctx context.Context, text string) (string, error) {
		items, err := pipeline.AI[[]string](ctx, "Extracting data", prompt.Tasks("Extract items from: "+text))
		if err != nil {
			return "", err
		}
		count, _ := pipeline.Step(ctx, "Counting", func(ctx context.Context) (int, error) {
			pipeline.Logf(ctx, "Extracted %d items", len(items))
			return len(items), nil
		})
		return pipeline.AI[string](ctx, "Summarizing", prompt.Tasks(fmt.Sprintf("Summarize these %d items: %s", count, strings.Join(items, ", "))))
	})

	fmt.Println(process.Run(context.Background(), "Apples and pears", says(`{"value": ["apples", "pears"]}`, "Two fruits.")))
	// Output: Two fruits. <nil>
}

func ExampleSwarm() {
	type Sentiment struct{ Score float64 }
	type Keywords struct{ Tags []string }
	text := "Go is a joy"

	results := pipeline.Swarm(context.Background(), "Parallel Analysis", 2,
		func(ctx context.Context) (any, error) {
			return pipeline.AI[Sentiment](ctx, "Sentiment Analysis", prompt.Tasks("Analyze sentiment of: "+text), says(`{"Score": 0.9}`))
		},
		func(ctx context.Context) (any, error) {
			return pipeline.AI[Keywords](ctx, "Keyword Extraction", prompt.Tasks("Extract keywords from: "+text), says(`{"Tags": ["go"]}`))
		})
	fmt.Printf("%+v\n", results)
	// Output: [{Value:{Score:0.9} Err:<nil>} {Value:{Tags:[go]} Err:<nil>}]
}

// A pipeline that is run inside another is one of its steps.
func ExampleEach() {
	translateAll := pipeline.New("Batch", func(ctx context.Context, texts []string) ([]Translation, error) {
		return pipeline.Each(ctx, "Texts", 4, texts, func(ctx context.Context, text string) (Translation, error) {
			return translate.Run(ctx, text)
		}).Values()
	})

	fmt.Println(translateAll.Run(context.Background(), []string{"Hello", "Hi"}, says(hello, hello)))
	// Output: [{Привет Hola Hello} {Привет Hola Hello}] <nil>
}

func ExampleLoop() {
	type Answer struct {
		Answer    string `json:"answer"`
		IsCorrect bool   `json:"is_correct" jsonschema:"Self-check result"`
	}
	model := says(`{"answer": "41", "is_correct": false}`, `{"answer": "42", "is_correct": true}`)

	fmt.Println(pipeline.Loop(context.Background(), "Self-Correction Loop", 3,
		func(ctx context.Context, pass pipeline.Pass[Answer]) (Answer, error) {
			return pipeline.AI[Answer](ctx, "Answering", prompt.Tasks("Question: What is 6 × 7?", pass.Feedback), model)
		},
		func(_ context.Context, result Answer) (pipeline.Verdict, error) {
			return pipeline.Verdict{Accepted: result.IsCorrect, Feedback: "Your previous answer was incorrect. Be more specific."}, nil
		}))
	// Output: {42 true} <nil>
}

func ExampleWithModel() {
	// Such as models.Named("gemini-flash-latest", gemini.Driver).
	gemini, claude := llmtest.Script(llmtest.Say("A long analysis.")), llmtest.Script(llmtest.Say("In short."))

	analyze := pipeline.New("Multi-Provider", func(ctx context.Context, text string) (string, error) {
		analysis, err := pipeline.AI[string](ctx, "Google Analysis", prompt.Tasks("Analyze this: "+text), pipeline.WithModel(gemini))
		if err != nil {
			return "", err
		}
		return pipeline.AI[string](ctx, "Anthropic Summary", prompt.Tasks("Summarize the analysis: "+analysis), pipeline.WithModel(claude))
	})
	fmt.Println(analyze.Run(context.Background(), "Go"))
	// Output: In short. <nil>
}

func ExampleWithSkills() {
	// skills.Load does the same for PIPELAIN_SKILLS_DIR. With no pattern, both load all.
	coding, err := skills.LoadDir("skills/testdata", "coding-*")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pipeline.AI[string](context.Background(), "Executing with skills", prompt.Tasks("Review main.go"),
		relays("skill", `{"name": "coding-go"}`), pipeline.WithSkills(coding...)))
	// Output: Check every error. See checklist.md. <nil>
}

func ExampleWithSkills_custom() {
	manual := skills.Skill{Name: "manual-skill", Description: "Manually defined skill", Content: "Manual skill content"}

	fmt.Println(pipeline.AI[string](context.Background(), "Using custom skills", prompt.Tasks("..."),
		relays("skill", `{"name": "manual-skill"}`), pipeline.WithSkills(manual)))
	// Output: Manual skill content <nil>
}

func ExampleWithSkills_markdown() {
	custom, err := skills.Parse(`---
name: custom-skill
description: A custom skill description
---
Skill content goes here.`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pipeline.AI[string](context.Background(), "Executing with registered skill", prompt.Tasks("..."),
		relays("skill", `{"name": "custom-skill"}`), pipeline.WithSkills(custom)))
	// Output: Skill content goes here. <nil>
}

func ExampleShell() {
	fmt.Println(pipeline.Shell(context.Background(), `echo "$1" | tr a-z A-Z`, "text; stays $text"))
	// Output: TEXT; STAYS $TEXT <nil>
}
