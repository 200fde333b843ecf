package folder

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
)

const shellTool = "run_script"

// A builtin is a tool that every pipeline has. Its result is JSON.
type builtin struct {
	name, description string
	// schema holds the members of the arguments' schema, apart from its type.
	schema string
	run    func(t *talk, ctx context.Context, arguments gjson.Result) (string, error)
}

func builtins() []builtin {
	handled := func(t *talk, _ context.Context, _ gjson.Result) (string, error) { return t.prepared() }
	return []builtin{
		{"read_file", "Read a text file, or list a folder. Paths start at the pipeline's root, as in input/notes.txt or output/STEP/result.md.",
			`"properties":{"path":{"type":"string"},"start_line":{"type":"integer","description":"from 1"},"end_line":{"type":"integer","description":"inclusive"}},"required":["path"]`, (*talk).readFile},
		{"write_file", "Write a text file. A path that starts with output/ is from the pipeline's root; any other is inside your own output folder.",
			`"properties":{"path":{"type":"string"},"content":{"type":"string"},"mode":{"type":"string","enum":["write","append"]}},"required":["path","content"]`, (*talk).writeFile},
		{"write_state", `Save a value for later steps, in place of the key's earlier one. Leave the next step a note under the key "handoff".`,
			`"properties":{"key":{"type":"string"},"value":{"description":"any JSON value"}},"required":["key","value"]`, handled},
		{"web_search", "Search the web.",
			`"properties":{"query":{"type":"string"},"num_results":{"type":"integer","description":"default 5, at most 20"}},"required":["query"]`, (*talk).webSearch},
		{"http_request", "Send an HTTP request to a public address.",
			`"properties":{"method":{"type":"string","enum":["GET","POST","PUT","PATCH","DELETE"]},"url":{"type":"string"},"headers":{"type":"object"},"body":{"description":"text, or a value that is sent as JSON"},"timeout":{"type":"number","description":"seconds; default 30"}},"required":["method","url"]`, (*talk).httpRequest},
		{shellTool, "Run a shell command at the pipeline's root. Only what it writes in output/ is kept.",
			`"properties":{"command":{"type":"string"},"working_dir":{"type":"string","description":"from the pipeline's root"},"timeout":{"type":"number","description":"seconds; default 60"}},"required":["command"]`, (*talk).runScript},
		{"extract_json", "Parse JSON text, and return all of it or the value at a path.",
			`"properties":{"content":{"type":"string"},"path":{"type":"string","description":"such as items.0.name"}},"required":["content"]`, (*talk).extractJSON},
		{"template", "Render a Jinja2 template.",
			`"properties":{"template":{"type":"string"},"variables":{"type":"object"}},"required":["template"]`, (*talk).renderTemplate},
		{"dispatch_task", "Hand a task to a fresh helper, which has your tools and sees only what you give it. Several calls in one reply run at the same time.",
			`"properties":{"task":{"type":"string"},"substep":{"type":"string","description":"a sub-step's folder, whose SKILL.md instructs the helper"},"skill":{"type":"string","description":"instructions, without a substep"},"name":{"type":"string","description":"names its output folder, without a substep"},"context":{"type":"object","description":"data for it"}},"required":["task"]`, handled},
		{"ask_human", "Ask the person who runs the pipeline, and wait for the answer.",
			`"properties":{"question":{"type":"string"},"context":{"type":"string"}},"required":["question"]`, handled},
		{"cancel_pipeline", "End the whole run, because it cannot or should not go on.",
			`"properties":{"reason":{"type":"string"}},"required":["reason"]`, handled},
		manualTool(),
	}
}

// BuiltinNames lists the tools that need no folder.
func BuiltinNames() (names []string) {
	for _, b := range builtins() {
		names = append(names, b.name)
	}
	return names
}

// offered returns a conversation's tools. A drop-in one takes the place of a built-in one of its name.
func (t *talk) offered() (offered []tools.Tool) {
	allowed := func(name string) bool {
		return t.current.allowed == nil || slices.Contains(t.current.allowed.Texts(), name)
	}
	own := t.toolsAt(t.Dir)
	for _, b := range builtins() {
		if allowed(b.name) && toolNamed(own, b.name) == nil && (b.name != shellTool || t.shell) {
			offered = append(offered, t.bind(b))
		}
	}
	for _, tool := range own {
		if allowed(tool.Name) {
			offered = append(offered, t.tool(tool.Name, tool.Description, tool.Schema, func(ctx context.Context, arguments json.RawMessage) (string, error) {
				return t.desk.call(ctx, tool, arguments)
			}))
		}
	}
	return offered
}

func (t *talk) bind(b builtin) tools.Tool {
	var schema json.RawMessage
	if b.schema != "" {
		schema = json.RawMessage(`{"type":"object",` + b.schema + `}`)
	}
	return t.tool(b.name, b.description, schema, func(ctx context.Context, arguments json.RawMessage) (string, error) {
		return b.run(t, ctx, gjson.ParseBytes(arguments))
	})
}

// tool makes a tool whose results hold no secret, and whose failures are JSON too.
func (t *talk) tool(name, description string, schema json.RawMessage, run tools.Func) tools.Tool {
	made, _ := tools.Raw(name, description, schema, func(ctx context.Context, arguments json.RawMessage) (string, error) { // the schemas have been checked
		result, err := run(ctx, arguments)
		if err != nil {
			return "", errors.New(`{"ok":false,"error":` + quote(t.variables.Redact(err.Error())) + `}`)
		}
		return t.variables.Redact(result), nil
	})
	return made
}

// call runs a drop-in tool on the stage.
func (d *desk) call(ctx context.Context, tool droptool.Spec, arguments json.RawMessage) (string, error) {
	if tool.Script != "" {
		if _, err := d.stage(ctx); err != nil {
			return "", err
		}
	}
	return d.shed.Call(ctx, tool, arguments)
}
