package layers_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/pipelain/pipelain-mcp/pipeline/layers"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/llmtest"
)

const foodManifest = "../../examples/conversations/food-commerce-gulf-dummy/manifest.yaml"

var ctx = context.Background()

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	pipeline := must(layers.Open(foodManifest, layers.Registry{}))

	trace := must(pipeline.Run(ctx, layers.Input{Text: "ابي اطلب برغر وبيبسي"}))
	fmt.Println(trace.Brain.Action)
	fmt.Println(trace.Final.Text)
	for _, entry := range trace.Entries {
		fmt.Println(entry.Name, entry.Status)
	}
	// Output:
	// respond
	// تمام، وصلنا طلبك. وين نوصله لك؟
	// translation ok
	// brain ok
	// validation ok
	// outbound_translation ok
}

// The caller runs the tools, and sends the message again with every result so far.
func Example_agentLoop() {
	pipeline := must(layers.Open(foodManifest, layers.Registry{}))
	runTool := func(string, json.RawMessage) json.RawMessage { return json.RawMessage(`"ten minutes away"`) }

	input := layers.Input{Text: "Where is my food?"}
	for range 5 {
		trace := must(pipeline.Run(ctx, input))
		if !trace.Final.ActionRequired {
			fmt.Println(trace.Final.Text)
			break
		}
		input.ToolResults = append(input.ToolResults, layers.ToolResult{Tool: trace.Brain.Tool, Output: runTool(trace.Brain.Tool, trace.Brain.Params)})
	}
	// Output: Your order is ten minutes away.
}

func ExampleModelBrain() {
	model := llmtest.Script(llmtest.Say(`{"action": "refund", "response_text": "The money is on its way."}`))
	pipeline := layers.New(layers.ModelBrain(model, layers.Spec{Instructions: "Refund cold food.", Actions: []layers.Action{"refund"}}))

	final := must(pipeline.Run(ctx, layers.Input{Text: "My pizza was cold."})).Final
	fmt.Println(final.Action, final.Text)
	// Output: refund The money is on its way.
}

func ExampleRegistry() {
	manifest := must(layers.ParseManifest("shop.yaml", []byte(`
msm_version: "1.0"
manifest_id: shop
domain: retail
created: 2027-01-02
layers:
  translation: {provider: dummy}
  brain: {provider: mine, model: v1}
  validation: {provider: dummy}
`)))
	registry := layers.Registry{Brains: layers.Providers[layers.Brain]{"mine": func(spec layers.Spec) (layers.Brain, error) {
		return func(context.Context, layers.Payload) (layers.Decision, error) {
			return layers.Decision{Action: layers.Respond, Reply: "Hello from brain " + spec.Model}, nil
		}, nil
	}}}

	pipeline := must(registry.Build(manifest))
	fmt.Println(must(pipeline.Run(ctx, layers.Input{Text: "Hello"})).Final.Text)
	// Output: Hello from brain v1
}

func ExamplePipeline_Swap() {
	pipeline := layers.New()
	err := pipeline.Swap(layers.Validator(func(_ context.Context, payload layers.Payload) (layers.Verdict, error) {
		return layers.Verdict{Passed: len(payload.Brain.Reply) < 20}, nil
	}))

	trace := must(pipeline.Run(ctx, layers.Input{Text: "Hello"}))
	fmt.Println(err, trace.Status, trace.Final.Text)
	// Output: <nil> blocked Sorry, I cannot answer that right now.
}

func ExamplePipeline_AddHook() {
	pipeline := layers.New()
	err := pipeline.AddHook(layers.Hook{Name: "audit", Point: layers.AfterBrain, Run: func(_ context.Context, payload layers.Payload) (any, error) {
		return payload.Brain.Action, nil
	}})

	trace := must(pipeline.Run(ctx, layers.Input{Text: "Get me a manager."}))
	fmt.Println(err, string(trace.Hooks["audit"].Data))
	// Output: <nil> "escalate"
}

func ExamplePipeline_Freeze() {
	pipeline := layers.New()
	pipeline.Freeze()
	fmt.Println(pipeline.AddHook(layers.Hook{}))
	// Output: the pipeline is frozen
}

func ExampleTrace() {
	trace := must(layers.New().Run(ctx, layers.Input{Text: "مرحبا", Session: "user-42"}))

	fmt.Println(trace.Session, trace.Status, trace.Translation.Source, trace.Validation.Passed)
	fmt.Println(trace.Entries[0].Model, trace.Entries[0].Error)
	// Output:
	// user-42 degraded ar true
	// dummy the glossary does not hold every word
}
