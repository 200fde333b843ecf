package prompt_test

import (
	"fmt"
	"log"

	"github.com/pipelain/pipelain-mcp/pipeline/prompt"
)

func Example() {
	p := prompt.Join(
		prompt.Rules("Use professional tone", "Output must be valid JSON"),
		prompt.Article("Project Overview", "This project is a type-safe pipeline builder.", "### Key Goals", prompt.List("Safety", "Performance")),
		prompt.Attachment("User Data", map[string]any{"id": 1, "name": "John Doe"}),
		prompt.File("Package Info", "testdata/project.toml"),
		prompt.Glob("Source Code", "testdata/src/*.sql"),
		prompt.Sources("https://go.dev"),
		prompt.Plain("> Note: This is a critical task."),
		prompt.Tasks("Review the `Project Overview` article", "Analyze `User Data` and `Source Code`"),
	)

	rendered, err := p.Render() // pipeline.AI does this
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n=====\n%s\n", rendered.System, rendered.Message.Text())
	// Output:
	// ## Project Overview
	//
	// This project is a type-safe pipeline builder.
	//
	// ### Key Goals
	//
	// - Safety
	// - Performance
	//
	// > Note: This is a critical task.
	//
	// ## Rules
	//
	// - Use professional tone
	// - Output must be valid JSON
	//
	// ## Sources
	//
	// - https://go.dev
	// =====
	// ## User Data
	//
	// ```
	// {
	//   "id": 1,
	//   "name": "John Doe"
	// }
	// ```
	//
	// ## Package Info (testdata/project.toml)
	//
	// ```
	// name = "demo"
	// ```
	//
	// ## Source Code (testdata/src/one.sql)
	//
	// ```
	// SELECT 1;
	// ```
	//
	// ## Tasks
	//
	// 1. Review the `Project Overview` article
	// 2. Analyze `User Data` and `Source Code`
}
