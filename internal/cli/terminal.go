package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
)

// A terminal is the host of a command. A path that the person typed is their yes to it.
type terminal struct {
	app   *app
	typed []string
}

func (t terminal) Workspace(context.Context) (*bundle.Workspace, error) {
	return bundle.Terminal(t.app.env, ".", t.typed...)
}

// Ask asks only someone who is at a keyboard: a pipe could be a script, or an agent.
func (t terminal) Ask(ctx context.Context, question string) (capabilities.Answer, error) {
	if !isTerminal(t.app.stdin) || !isTerminal(t.app.stderr) {
		return capabilities.Unasked, nil
	}
	fmt.Fprintf(t.app.stderr, "%s\n[y/N] ", printable(question))
	reply := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(t.app.stdin).ReadString('\n')
		reply <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return capabilities.Unasked, ctx.Err()
	case line := <-reply:
		if line == "y" || line == "yes" {
			return capabilities.Yes, nil
		}
		return capabilities.Unasked, nil // the refusal then names the other ways in
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
