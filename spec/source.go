package spec

import "context"

// A RunSource is a [Runner] that keeps the method that each run was bound to.
type RunSource interface {
	Source(ctx context.Context, runID string) (Method, error)
}

// A CodeGenerator is a [Runner] whose server writes a method's types for a target
// such as "ts-zod". The caller verifies the files against their lock.
type CodeGenerator interface {
	Codegen(ctx context.Context, method Method, target string) (*GeneratedCode, error)
}
