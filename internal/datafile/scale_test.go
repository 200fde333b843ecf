package datafile

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit/growth"
	"github.com/pipelain/pipelain-mcp/spec"
)

func TestAWideTableCostsInProportion(t *testing.T) {
	growth.Linear(t, 100, func(n int) func() {
		fields := make([]spec.Node, n)
		for i := range fields {
			fields[i] = spec.Node{Name: fmt.Sprint("column_", i), Kind: spec.NodeText}
		}
		table := growth.Repeat(n, "Column %[1]d,") + "Other\n" + growth.Repeat(n, "cell %[1]d,") + "x\n"
		return func() {
			rows, err := Rows([]byte(table), fields, 10)
			assert.NoError(t, err)
			assert.Len(t, rows, 1)
		}
	})
}
