// Command pipelain-mcp builds, checks and runs AI methods kept as folders: as an
// MCP server on standard input and output, or through its subcommands.
package main

import (
	"os"

	"github.com/pipelain/pipelain-mcp/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
