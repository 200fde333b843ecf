package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/internal/testkit"
)

func TestTheExpensesExampleNeedsNoKeyAndNoNetwork(t *testing.T) {
	t.Parallel()
	out := testkit.NewUser(t).Copy("expenses", testkit.Root(t, "examples", "expenses")).Run("run", "expenses", "-i", "expenses=expenses/march.csv")
	assert.Equal(t, `# To pay

- Sales: 361.40 EUR
- Support: 112.40 EUR

# Held back

- 2026-03-03, Sales, 62.50 EUR: over the meal limit
- 2026-03-09, Support, 18.90 EUR: no receipt
`, out.Stdout, out.Stderr)
}
