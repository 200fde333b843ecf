//go:build peers

package python_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/mthds/check"
	"github.com/pipelain/pipelain-mcp/internal/mthds/python"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

const bundle = `domain = "desk"
[concept.Loan]
description = "A loan"
[concept.Loan.structure]
title = "The title"
due = { type = "date", description = "When it is due", required = true }
days = { type = "integer", description = "Days late", default_value = 2 }
[pipe.p]
type = "PipeFunc"
description = "A function"
inputs = { loans = "Loan[]", who = "Text" }
output = %q
function_name = "funcs.desk.f"
`

const imports = `import os, time
from pipelex.core.memory.working_memory import WorkingMemory
from pipelex.core.stuffs.list_content import ListContent
from pipelex.core.stuffs.number_content import NumberContent
from pipelex.core.stuffs.structured_content import StructuredContent
from pipelex.core.stuffs.text_content import TextContent
from pipelex.system.registries.func_registry import pipe_func
`

func find(t *testing.T, path string) *python.Interpreter {
	interpreter, err := python.Find(settings.New("PIPELAIN_PYTHON="+path, "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "OPENAI_API_KEY=test", "MY_TOKEN=test"))
	require.NoError(t, err)
	return interpreter
}

func call(t *testing.T, interpreter *python.Interpreter, output, source string) (string, error) {
	loaded := check.Load(spec.Method{Tree: spec.NewTree(
		spec.NewFile("desk.mthds", fmt.Appendf(nil, bundle, output)), spec.NewFile("funcs/desk.py", []byte(imports+source)), spec.NewFile("rate.txt", []byte("1.5")),
	)}, check.Options{})
	require.Empty(t, loaded.Errors)
	pipe := loaded.Library.Pipe("desk.p")
	vars, err := value.ReadInputs(pipe, json.RawMessage(`{"who":"Zoë","loans":[{"title":"Emma","due":"2026-01-02"}]}`))
	require.NoError(t, err)
	content, err := interpreter.Call(t.Context(), pipe, vars)
	if err != nil {
		return "", err
	}
	return string(content.JSON()), nil
}

func TestPeerFunctions(t *testing.T) {
	testkit.ReferenceCorpus(t)
	withPipelex := strings.TrimSpace(testkit.Run(t, testkit.ReferenceCommand(t, "exec", "python", "-c", "import sys; print(sys.executable)")))
	interpreter := find(t, withPipelex)
	require.NoError(t, interpreter.Check(t.Context()))

	for name, c := range map[string]struct {
		output, source, want string
		code                 spec.Code
	}{
		"it reads its inputs and its files, and may print": {output: "Number", want: `{"number":3.0}`, source: `
@pipe_func()
def f(working_memory: WorkingMemory) -> NumberContent:
    print("noise")
    loan = working_memory.get_stuff("loans").content.items[0]
    assert loan.due.year == 2026
    return NumberContent(number=loan.days * float(open("rate.txt").read()))`},
		"it has generated classes, and may be async": {output: "Loan[]", want: `{"items":[{"title":"Zoë","due":"2026-01-02","days":2}]}`, source: `
from structures import Loan
@pipe_func()
async def f(working_memory: WorkingMemory) -> ListContent[Loan]:
    loans = working_memory.get_stuff_as_list("loans", item_type=Loan).items
    return ListContent(items=[Loan(title=working_memory.get_stuff_as_str("who"), due=loans[0].due)])`},
		"it has its own classes, and no keys": {output: "Text", want: `{"text":"EMMA[]"}`, source: `
class Loan(StructuredContent):
    title: str
    def loud(self): return self.title.upper()
@pipe_func()
def f(working_memory: WorkingMemory) -> TextContent:
    return working_memory.get_stuff_as_list("loans", item_type=Loan).items[0].loud() + str([k for k, v in os.environ.items() if v == "test"])`},
		"an exception is placed": {output: "Text", code: spec.PipeFunctionRaised, want: "ZeroDivisionError at funcs/desk.py:11", source: `
@pipe_func()
def f(working_memory: WorkingMemory) -> TextContent:
    return 1 / 0`},
		"a wrong result is refused": {output: "Number", code: spec.PipeOutputInvalid, want: "must be a number", source: `
@pipe_func()
def f(working_memory: WorkingMemory) -> NumberContent:
    return "three"`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := call(t, interpreter, c.output, c.source)
			if c.code != "" {
				require.ErrorIs(t, err, c.code)
				assert.ErrorContains(t, err, c.want)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}

	t.Run("it has a time limit", func(t *testing.T) {
		hasty := find(t, withPipelex)
		hasty.TimeLimit = 2 * time.Second
		_, err := call(t, hasty, "Text", "@pipe_func()\ndef f(working_memory: WorkingMemory) -> TextContent:\n    time.sleep(600)")
		assert.ErrorIs(t, err, spec.PipeFunctionTimedOut)
	})

	t.Run("a missing pipelex is named", func(t *testing.T) {
		bare := t.TempDir()
		testkit.Run(t, testkit.ReferenceCommand(t, "exec", "python", "-m", "venv", "--without-pip", bare))
		err := find(t, filepath.Join(bare, "bin", "python")).Check(t.Context())
		require.ErrorIs(t, err, spec.RuntimeMisconfigured)
		assert.ErrorContains(t, err, "imports pipelex, which is not installed")
	})
}
