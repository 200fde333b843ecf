package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/subprocess"
)

// Shell runs a script in bash, or in sh if there is no bash, and returns what it
// printed, without the last line ends. The script reads args as "$1" and so on,
// which is how to pass it text from a user or a model. A failure wraps an
// [*exec.ExitError] and quotes standard error. All that the script starts ends with it.
func Shell(ctx context.Context, script string, args ...string) (string, error) {
	shell := "bash"
	if _, err := exec.LookPath(shell); err != nil {
		shell = "sh"
	}
	var stdout strings.Builder
	stderr := &subprocess.Tail{Size: 4000}
	cmd := subprocess.Command(ctx, shell, append([]string{"-c", script, shell}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, stderr
	err := subprocess.Run(cmd)
	if err != nil {
		err = fmt.Errorf("%s: %w", shell, cmp.Or(ctx.Err(), err))
		if said := strings.TrimSpace(stderr.String()); said != "" {
			err = fmt.Errorf("%w: %s", err, said)
		}
	}
	return strings.TrimRight(stdout.String(), "\r\n"), err
}
