package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
)

// codexEntry registers the server in Codex's config.toml. An entry that is
// already there gets the new command and any variable that it does not forward yet.
func codexEntry(text, program string) (string, error) {
	for _, change := range []func(string, *syntax.Node) (string, error){
		func(text string, servers *syntax.Node) (string, error) { return setCommand(text, servers, program) },
		forwardVariables,
		func(text string, _ *syntax.Node) (string, error) { return text, nil }, // the result must parse too
	} {
		file, mistakes := syntax.Parse("", text)
		if len(mistakes) > 0 {
			line, _ := mistakes[0].Pos.LineColumn()
			return "", fmt.Errorf("line %d is not valid TOML: %s", line, mistakes[0].Message)
		}
		var err error
		if text, err = change(text, file.Root.Get("mcp_servers")); err != nil {
			return "", err
		}
	}
	return text, nil
}

func setCommand(text string, servers *syntax.Node, program string) (string, error) {
	command := servers.Get(ServerName).Get("command")
	switch {
	case servers != nil && servers.Kind != syntax.Table:
		return "", errors.New("its mcp_servers is not a table")
	case servers.Has(ServerName) && !isOurs(command.Str(), program):
		return "", errTaken
	case command.Str() == program:
		return text, nil
	case command != nil:
		return splice(text, command.Range.Start, command.Range.End, quote(program)), nil
	case servers != nil && servers.Form == syntax.Inline:
		return addItem(text, servers, ServerName+" = { command = "+quote(program)+" }"), nil
	}
	table := "[mcp_servers." + ServerName + "]\ncommand = " + quote(program) + "\n"
	if strings.TrimSpace(text) != "" {
		table = "\n" + table
	}
	return appendLines(text, table), nil
}

func forwardVariables(text string, servers *syntax.Node) (string, error) {
	entry := servers.Get(ServerName)
	listed := entry.Get("env_vars")
	if listed != nil && listed.Kind != syntax.Array {
		return "", errors.New("its env_vars is not a list")
	}
	var missing []string
	for _, name := range Variables() {
		if listed == nil || !slices.ContainsFunc(listed.Items, func(item *syntax.Node) bool { return item.Str() == name || item.Get("name").Str() == name }) {
			missing = append(missing, quote(name))
		}
	}
	switch {
	case len(missing) == 0:
		return text, nil
	case listed != nil:
		return addItem(text, listed, strings.Join(missing, ", ")), nil
	}
	// The new key is written as its neighbour is: with the same dotted prefix, in the same braces.
	command := entry.Get("command")
	key := text[command.Entry.Start:command.KeyRange.Start] + "env_vars"
	for table := entry; table != nil; table = table.Parent {
		if table.Form == syntax.Inline {
			return splice(text, command.Range.End, command.Range.End, ", "+key+" = ["+strings.Join(missing, ", ")+"]"), nil
		}
	}
	lines := []string{"", key + " = ["}
	for row := range slices.Chunk(missing, 5) {
		lines = append(lines, "  "+strings.Join(row, ", ")+",")
	}
	end := command.Range.End + strings.IndexAny(text[command.Range.End:]+"\n", "\r\n")
	return splice(text, end, end, strings.Join(append(lines, "]"), "\n")), nil
}

// addItem adds to an array or an inline table, at its start, where no comment or trailing comma is in the way.
func addItem(text string, container *syntax.Node, item string) string {
	if len(container.Items) > 0 {
		item += ", "
	}
	return splice(text, container.Range.Start+1, container.Range.Start+1, item)
}
