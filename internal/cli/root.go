// Package cli is the command line: the MCP server by default, and a file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/spec"
)

// commands is the one list of subcommands, in the order of the help text.
func commands(app *app) []*cobra.Command {
	return []*cobra.Command{
		newCommand(app),
		guideCommand(app),
		validateCommand(app),
		fixCommand(app),
		inputsCommand(app),
		codegenCommand(app),

		runCommand(app),
		chatCommand(app),
		testCommand(app),
		runsCommand(app),
		logCommand(app),
		toolsCommand(app),

		saveCommand(app),
		getCommand(app),
		publishCommand(app),
		methodsCommand(app),

		serveCommand(app),
		workerCommand(app),

		loginCommand(app),
		logoutCommand(app),
		trustCommand(app),
		doctorCommand(app),
		installCommand(app),
		hookCommand(app),
		versionCommand(app),
		workCommand(app),
	}
}

// An exitCode ends a command that has already said why.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitUsage       exitCode = 2
	exitInterrupted exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// A usageError is a mistake in the command line that only its command can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errInterrupted is the cause of a context that Ctrl-C ended.
var errInterrupted = errors.New("interrupted")

// Main runs a command line and returns its exit code. A command returns an
// [exitCode] or a usageError; any other error is printed, and exits 1.
func Main(args []string) int {
	log.SetFlags(0)
	log.SetPrefix("pipelain-mcp: ")
	app := &app{env: settings.FromProcess(), stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	app.wire()
	defer app.local.Close()

	root := serverCommand(app)
	root.SilenceErrors, root.SilenceUsage, cobra.EnableCommandSorting = true, true, false
	root.PersistentFlags().BoolVar(&app.json, "json", false, "print the result as JSON")
	root.AddCommand(commands(app)...)
	root.SetArgs(args)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}

	ctx := untilSignal()
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	if _, ok := errors.AsType[usageError](err); ok || !parsed {
		app.notef("%v\nSee `%s --help`.", err, cmd.CommandPath())
		return int(exitUsage)
	}
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return int(exitInterrupted)
	}
	app.reportProblem(spec.AsProblem(err))
	return int(exitFailed)
}

// untilSignal returns a context that the first request to stop ends. A second one ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		var cause error
		if <-signals == os.Interrupt {
			cause = errInterrupted
		}
		signal.Stop(signals)
		cancel(cause)
	}()
	return ctx
}
