// Package contract is the test suite that every [spec.Runner] passes. Its
// methods call no model.
package contract

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A Part is a group of the suite's tests.
type Part string

// The parts.
const (
	Checks  Part = "checks"
	Runs    Part = "runs"
	Files   Part = "files"
	Catalog Part = "catalog"
)

// Run tests runner, leaving out the parts that it is said to lack. The runner may hold other work.
func Run(t *testing.T, runner spec.Runner, lacks ...Part) {
	t.Helper()
	s := suite{runner}
	for _, part := range []struct {
		name  Part
		tests []test
	}{{Checks, s.checkTests()}, {Runs, s.runTests()}, {Files, s.fileTests()}, {Catalog, s.catalogTests()}} {
		if slices.Contains(lacks, part.name) {
			continue
		}
		for _, test := range part.tests {
			t.Run(string(part.name)+"/"+test.name, test.run)
		}
	}
}

type suite struct{ runner spec.Runner }

type test struct {
	name string
	run  func(*testing.T)
}

// patience is generous, since it only bounds a test that has gone wrong.
const patience = 2 * time.Minute

const greeter = `domain = "demo"
description = "Greets a Guest"
main_pipe = "greet"

[pipe.greet]
type = "PipeCompose"
description = "Greet"
inputs = { who = "Text" }
output = "Text"
template = "Hello {{ who.text }}"

[pipe.admit]
type = "PipeCondition"
description = "Greet only Ada"
inputs = { who = "Text" }
output = "Text"
expression_template = "{{ who.text }}"
outcomes = { Ada = "greet" }
default_outcome = "fail"
`

// Greeter returns a method whose entry pipe greets its input "who" with the given word.
func Greeter(word string, more ...spec.File) *spec.Tree {
	return treeOf(strings.Replace(greeter, "Hello", word, 1), more...)
}

// Misspelt returns a method with one mistake, an unknown concept on line 9 of main.mthds.
func Misspelt() *spec.Tree {
	return treeOf(strings.Replace(greeter, `output = "Text"`, `output = "Txet"`, 1))
}

func unfinished() *spec.Tree {
	return treeOf(greeter + "\n[pipe.later]\ndescription = \"To be written\"\ninputs = { who = \"Text\" }\noutput = \"Text\"\n")
}

// Bulky returns a [Greeter] that is too large to travel inline, with files that text handling would damage.
func Bulky(word string) *spec.Tree {
	files := []spec.File{
		spec.NewFile("assets/bytes.png", []byte{0x89, 0xff, 0, '\r', '\n'}),
		spec.NewFile("assets/café.txt", []byte("\ufeffa <b> & c\r\n")),
		spec.NewFile("assets/empty.txt", []byte{}),
	}
	for i := range 12 {
		// Every second file repeats the one before.
		files = append(files, spec.NewFile(fmt.Sprintf("notes/%d.txt", i), []byte(strings.Repeat(fmt.Sprintln("note", i/2), 5000))))
	}
	return Greeter(word, files...)
}

func treeOf(source string, more ...spec.File) *spec.Tree {
	return spec.NewTree(slices.Concat(more, []spec.File{spec.NewFile("main.mthds", []byte(source))})...)
}

// Greeting returns the request that has a [Greeter] greet Ada.
func Greeting(method spec.Method) spec.StartRequest {
	return spec.StartRequest{Method: method, Inputs: json.RawMessage(`{"who":"Ada"}`)}
}

// refused checks that err is a whole problem with the code.
func refused(t *testing.T, err error, code spec.Code) spec.Problem {
	t.Helper()
	problem, ok := errors.AsType[*spec.Problem](err)
	require.True(t, ok, "want the problem %s, got %v", code, err)
	require.Equal(t, code, problem.Code, problem.Detail)
	assert.NotEmpty(t, problem.Detail)
	assert.NotEmpty(t, problem.NextStep.Detail)
	return *problem
}

// all reads a listing to its end, two rows at a time, and returns each row's id.
func all[T any](t *testing.T, id func(T) string, list func(spec.Paging) (*spec.Page[T], error)) []string {
	t.Helper()
	ids, cursors := []string{}, []string{}
	for paging := (spec.Paging{Limit: 2}); ; {
		page, err := list(paging)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Items), paging.Limit)
		for _, row := range page.Items {
			ids = append(ids, id(row))
		}
		if page.NextCursor == nil {
			return ids
		}
		require.NotContains(t, cursors, *page.NextCursor)
		paging.Cursor, cursors = *page.NextCursor, append(cursors, *page.NextCursor)
	}
}
