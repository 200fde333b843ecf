package mesh_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/pipelain/pipelain-mcp/pipeline/event"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/anthropic"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/mesh"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// The examples script their models. A program would call models.Default(openai.Driver).
func Example() {
	model := llmtest.Script(llmtest.Say(`{"agent": "coder", "reason": "it asks for code"}`), llmtest.Say("Restart a timer on each call."))

	team := must(mesh.New(mesh.Config{Model: model},
		mesh.Agent{Name: "coder", Description: "Writes and debugs code", Prompt: "You are a software engineer."},
		mesh.Agent{Name: "researcher", Description: "Answers questions of fact", Prompt: "You are a careful researcher."},
	))
	result := must(team.Run(ctx, "", "How do I debounce a function?"))
	fmt.Println(result.Agent, "says:", result.Reply)
	// Output: coder says: Restart a timer on each call.
}

// The model is all that changes from one provider to another, and an agent may have its own.
func Example_providers() {
	gpt := openai.New(llm.Config{Model: "gpt-4o-mini", Key: os.Getenv("OPENAI_API_KEY")})
	claude := anthropic.New(llm.Config{Model: "claude-haiku-4-5", Key: os.Getenv("ANTHROPIC_API_KEY")})

	team := must(mesh.New(mesh.Config{Model: gpt},
		mesh.Agent{Name: "general", Description: "Everything else"},
		mesh.Agent{Name: "support", Description: "Bills and accounts", Model: claude, MaxRounds: 8, Keywords: []string{"billing", "invoice"}},
	))
	route := must(team.Route(ctx, nil, "My invoice is wrong."))
	fmt.Println(route.Agent, route.Tier, route.Keyword)
	// Output: support keyword invoice
}

func Example_ownProvider() {
	own := llm.ModelFunc(func(_ context.Context, request llm.Request) (*llm.Response, error) {
		// Call any API here. The results of tools arrive as messages of the same request.
		return &llm.Response{Message: llm.Assistant("You said: " + request.Messages[0].Text())}, nil
	})
	team := must(mesh.New(mesh.Config{Model: own}, mesh.Agent{Name: "echo"}))
	fmt.Println(must(team.Run(ctx, "", "hello")).Reply)
	// Output: You said: hello
}

func ExampleAgent_tools() {
	type place struct {
		City string `json:"city" jsonschema:"the city's name, such as Chicago"`
	}
	weather := tools.New("get_weather", "Gets the weather in a city", func(_ context.Context, in place) (string, error) {
		return "4 °C in " + in.City, nil
	})
	model := llmtest.Script(llmtest.Call("get_weather", `{"city": "Oslo"}`), llmtest.Say("Take a coat."))

	team := must(mesh.New(mesh.Config{Model: model}, mesh.Agent{Name: "forecaster", Tools: []tools.Source{weather}}))
	result := must(team.Run(ctx, "", "Is it cold in Oslo?"))
	fmt.Println(result.Tools, result.Reply)
	// Output: [get_weather] Take a coat.
}

func ExampleAgent_priority() {
	team := must(mesh.New(mesh.Config{Model: llmtest.Script(llmtest.Say("Leave the building."))},
		mesh.Agent{Name: "orders", Keywords: []string{"order"}},
		mesh.Agent{Name: "emergency", Priority: true, Keywords: []string{"urgent", "help me now"}},
	))
	result := must(team.Run(ctx, "", "My order is on fire, help me now!"))
	fmt.Println(result.Agent+":", result.Reason)
	// Output: emergency: priority keyword match
}

func ExampleMesh_Clear() {
	model := llmtest.Func(func(request llm.Request) llmtest.Reply {
		return llmtest.Say("You began with: " + request.Messages[0].Text())
	})
	team := must(mesh.New(mesh.Config{Model: model}, mesh.Agent{Name: "helper"}))

	must(team.Run(ctx, "user-42", "I am building a REST API."))
	fmt.Println(must(team.Run(ctx, "user-42", "What am I building?")).Reply)
	team.Clear("user-42")
	fmt.Println(must(team.Run(ctx, "user-42", "And now?")).Reply)
	// Output:
	// You began with: I am building a REST API.
	// You began with: And now?
}

func Example_customerSupport() {
	type order struct {
		ID     string `json:"order_id"`
		Status string `json:"status,omitempty"`
	}
	lookup := tools.New("lookup_order", "Finds an order by its id", func(_ context.Context, o order) (order, error) {
		return order{ID: o.ID, Status: "shipped"}, nil
	})
	model := llmtest.Script(llmtest.Call("lookup_order", `{"order_id": "88291"}`), llmtest.Say("It has been shipped."))
	debug := func(e event.Event) {
		if e.Kind == event.Log || e.Kind == event.ToolResult {
			fmt.Println(e.Step, e.Text)
		}
	}

	team := must(mesh.New(mesh.Config{Model: model, OnEvent: debug},
		mesh.Agent{Name: "escalation", Description: "Angry customers", Prompt: "Stay calm.", Priority: true, Keywords: []string{"lawyer", "refund now"}},
		mesh.Agent{Name: "orders", Description: "Shipping", Prompt: "Look the order up first.", Tools: []tools.Source{lookup}, Keywords: []string{"order", "where is"}},
		mesh.Agent{Name: "general", Description: "Everything else", Prompt: "Be brief."},
	))
	result := must(team.Run(ctx, "", "Where is my order #88291?"))
	fmt.Println(result.Agent, result.Tools, result.Reply)
	// Output:
	// route orders: keyword match
	// orders {"order_id":"88291","status":"shipped"}
	// orders [lookup_order] It has been shipped.
}
