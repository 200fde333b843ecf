// Command program is the first example of docs/library.md.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/pipelain/pipelain-mcp/pipeline"
	"github.com/pipelain/pipelain-mcp/pipeline/llm/openai"
	"github.com/pipelain/pipelain-mcp/pipeline/models"
	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
)

type Translation struct {
	Spanish string `json:"spanish"`
	Tone    string `json:"tone" enum:"formal,casual" jsonschema:"the tone of the original"`
}

var translate = pipeline.New("Translator", func(ctx context.Context, text string) (Translation, error) {
	return pipeline.AI[Translation](ctx, "Translating", prompt.Tasks("Translate into Spanish: "+text))
})

func main() {
	model, err := models.Default(openai.Driver)
	if err != nil {
		log.Fatal(err)
	}
	translated, err := translate.Run(context.Background(), "Hello", pipeline.WithModel(model))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(translated.Spanish)
}
