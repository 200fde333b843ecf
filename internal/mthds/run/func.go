package run

import (
	"context"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/python"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/settings"
)

type funcOperator struct{}

func (funcOperator) prepare(ctx context.Context, host kind.Host, _ ir.Spec) error {
	if host.DryRun() {
		return nil
	}
	interpreter, err := trustedPython(host)
	if err != nil {
		return err
	}
	return interpreter.Check(ctx)
}

func (funcOperator) leastCalls(ir.Spec) int { return 0 }

func (funcOperator) run(c *call) (*value.Content, error) {
	if c.host.DryRun() {
		return value.Sample(c.pipe.Output), nil
	}
	return c.step("", func(ctx context.Context) (*value.Content, error) {
		interpreter, err := trustedPython(c.host)
		if err != nil {
			return nil, err
		}
		return interpreter.Call(ctx, c.pipe, c.vars)
	})
}

// trustedPython is the only way to an interpreter, so none is had without a person's trust.
func trustedPython(host kind.Host) (*python.Interpreter, error) {
	if err := host.CheckTrust(); err != nil {
		return nil, err
	}
	return python.Find(settings.FromProcess())
}
