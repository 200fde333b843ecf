package store

import "context"

// A Caller is the request to a server that a call is made for.
type Caller struct {
	// Name is that of its key.
	Name      string
	RequestID string
}

type callerKey struct{}

// WithCaller has what is stored within ctx credited to caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the zero Caller outside a server.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}
