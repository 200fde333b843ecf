package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/subprocess"
)

// Commands is a tool for each of a list of programs. The model gives the
// arguments, and no shell reads them. A program can still do all that its
// arguments let it: one that runs other code, such as npx, is as good as a shell.
type Commands struct {
	// Allow lists the programs, each with any arguments that must come first,
	// apart by spaces: "npm", "git log". Their tools are npm and git_log.
	Allow []string
	// Dir is where they run. Empty means the working directory.
	Dir string
	// Env adds NAME=value to the few variables that they inherit, such as PATH and HOME.
	Env []string
	// Timeout bounds one call. Zero means two minutes.
	Timeout time.Duration
}

type commandArguments struct {
	Args []string `json:"args,omitempty" jsonschema:"one argument an item; there is no shell, so quotes, pipes and wildcards mean nothing"`
}

// Open fails if one of the programs is not installed.
func (c Commands) Open(context.Context) ([]Tool, func(), error) {
	var tools []Tool
	for _, command := range c.Allow {
		words := strings.Fields(command)
		if len(words) == 0 {
			return nil, nil, errors.New("an allowed command is blank")
		}
		program, err := exec.LookPath(words[0])
		if err == nil {
			program, err = filepath.Abs(program)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("allowed command %s: %w", command, err)
		}
		words[0] = filepath.Base(words[0])
		tools = append(tools, New(SafeName(strings.Join(words, "_")), "Run `"+strings.Join(words, " ")+"` with more arguments, and return what it prints.",
			func(ctx context.Context, in commandArguments) (string, error) {
				return c.run(ctx, program, slices.Concat(words[1:], in.Args))
			}))
	}
	return tools, nil, nil
}

func (c Commands) run(ctx context.Context, program string, args []string) (string, error) {
	// Windows hands a batch file, such as npm.cmd, to its shell whatever we do.
	if extension := strings.ToLower(filepath.Ext(program)); (extension == ".cmd" || extension == ".bat") && strings.ContainsAny(strings.Join(args, ""), "&|<>^%!\"()\r\n") {
		return "", errors.New(`an argument of a batch file may hold none of & | < > ^ % ! " ( ) or a line break`)
	}
	timeout := cmp.Or(c.Timeout, 2*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("stopped after %s", timeout))
	defer cancel()
	output := &subprocess.Tail{Size: MaxResult}
	cmd := subprocess.Command(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, append(subprocess.BaseEnv(), c.Env...), output, output
	if err := subprocess.Run(cmd); err != nil {
		return "", fmt.Errorf("%w\n%s", cmp.Or(context.Cause(ctx), err), output)
	}
	return cmp.Or(output.String(), "It succeeded and printed nothing."), nil
}
