package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/capabilities"
	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestPrintingManyFindingsCostsInProportion(t *testing.T) {
	const slip = "a slip "
	for name, end := range map[string]string{"a line each": "\n", "all on one line": ""} {
		t.Run(name, func(t *testing.T) {
			growth.Linear(t, 500, func(n int) func() {
				method := &bundle.Method{Dir: "."}
				method.Tree = spec.NewTree(spec.NewFile("a.mthds", []byte(strings.Repeat(slip+end, n))))
				var findings capabilities.Findings
				for i := range n {
					at := spec.Location{File: "a.mthds", Line: 1 + i*len(end), Column: 1 + i*len(slip)*(1-len(end))}
					findings.Errors = append(findings.Errors, spec.Item{Code: spec.MethodSyntax, Detail: "A slip.", Location: &at})
				}
				return func() {
					stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
					require.NoError(t, err)
					defer stdout.Close()
					(&app{stdout: stdout}).showFindings(findings, method)
					printed, err := os.ReadFile(stdout.Name())
					require.NoError(t, err)
					assert.Equal(t, n, strings.Count(string(printed), "^"))
				}
			})
		})
	}
}
