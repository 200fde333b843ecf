package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

const copyingMethod = `domain = "demo"
main_pipe = "reprint"

[pipe.reprint]
type = "PipeDocGen"
description = "Print a link to the file"
inputs = { doc = "Document" }
output = "Document"
format = "pdf"
filename = "of-{{ doc.filename }}"
`

const callingProgram = `package main

import (
	"context"
	"fmt"

	"app/asks"
	"app/prints"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	var printer prints.Client
	printed := must(printer.Reprint(ctx, prints.ReprintInputs{Doc: prints.Document{URL: must(printer.UploadFile(ctx, "lease.pdf"))}}))
	fmt.Println(*printed.Filename, string(must(printer.Download(ctx, printed.URL))[:5]))

	asker := asks.Client{Ask: func(_ context.Context, question string) (string, error) { return "yes to " + question, nil }}
	fmt.Println(must(asker.Approve(ctx, asks.ApproveInputs{})).State["human_input"])
}
`

func TestGeneratedGoUploadsDownloadsAndAnswers(t *testing.T) {
	user := testkit.NewUser(t).UseModel(testkit.ScriptedModel(t, testkit.Echo).URL).Write(map[string]string{
		"prints/main.mthds": copyingMethod, "app/lease.pdf": "%PDF-1.4", "app/go.mod": "module app\n\ngo 1.24\n", "app/main.go": callingProgram,
		"asks/pipeline.yaml": "name: approve\nsteps:\n  - id: step-01\n    human_input: {prompt: Send it}\n", "asks/step-01/SKILL.md": "Reply.",
	})
	for _, method := range []string{"prints", "asks"} {
		generated := user.Run("codegen", method, "--target", "go", "--output-dir", "app/"+method)
		assert.Zero(t, generated.ExitCode, generated.Stderr)
	}
	key := user.ServerKey("app")
	program := exec.Command("go", "run", ".")
	program.Dir, program.Env = user.Workspace+"/app", append(os.Environ(), "GOWORK=off", "PIPELEX_API_KEY="+key, "PIPELEX_BASE_URL="+user.Serve().URL)
	assert.Equal(t, "of-lease.pdf %PDF-\nyes to Send it\n", testkit.Run(t, program))
}

func TestGeneratedGoRunsThePublishedVersionThatItWasMadeFrom(t *testing.T) {
	server := newTeam(t, testkit.NewUser(t))
	variables := []string{"PIPELEX_API_KEY=" + server.key, "PIPELEX_BASE_URL=" + server.URL}
	user := testkit.NewUser(t).Setenv(variables...).Write(map[string]string{
		"app/go.mod": "module app\n\ngo 1.24\n",
		"app/main.go": `package main

import (
	"context"
	"fmt"

	"app/greeter"
)

func main() {
	var client greeter.Client
	fmt.Println(client.Greet(context.Background(), greeter.GreetInputs{Who: "Ada"}))
}
`})
	session := user.Connect()
	publish := func(word string) string {
		user.Write(map[string]string{"greet/main.mthds": greeting(word)})
		saved := session.OK("mthds_save_method", `{"method_dir":"greet","name":"Greeter"}`)
		session.OK("mthds_publish_method", `{"method_id":%s,"expected_draft_updated_at":%s}`, saved.Get("method_id").Raw, saved.Get("updated_at").Raw)
		return saved.Get("method_id").Str
	}
	const generate = `{"method_id":%q,"target":"go","output_dir":"app/greeter","check":%t}`
	id := publish("Hello")
	session.OK("mthds_codegen", generate, id, false)
	publish("Hi")
	program := exec.Command("go", "run", ".")
	program.Dir, program.Env = user.Workspace+"/app", append(append(os.Environ(), "GOWORK=off"), variables...)
	assert.Equal(t, "{Hello Ada} <nil>\n", testkit.Run(t, program))
	assert.False(t, session.OK("mthds_codegen", generate, id, true).Get("is_current").Bool())
}
