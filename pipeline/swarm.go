package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Settled is how one task ended.
type Settled[T any] struct {
	Value T
	Err   error
}

// Results are in the order in which the tasks were given.
type Results[T any] []Settled[T]

// Values returns every task's value, and the errors of those that failed, joined.
func (r Results[T]) Values() ([]T, error) {
	values := make([]T, len(r))
	var failures []error
	for i, settled := range r {
		if values[i] = settled.Value; settled.Err != nil {
			failures = append(failures, fmt.Errorf("task %d: %w", i+1, settled.Err))
		}
	}
	return values, errors.Join(failures...)
}

// Swarm is a step that runs tasks at the same time, at most limit of them unless that is 0,
// and waits for them all. One that fails or panics leaves the others alone.
func Swarm[T any](ctx context.Context, title string, limit int, tasks ...func(context.Context) (T, error)) Results[T] {
	return Each(ctx, title, limit, tasks, func(ctx context.Context, task func(context.Context) (T, error)) (T, error) { return task(ctx) })
}

// Each is [Swarm] with a task for each item.
func Each[In, Out any](ctx context.Context, title string, limit int, items []In, task func(context.Context, In) (Out, error)) Results[Out] {
	results := make(Results[Out], len(items))
	_, err := Step(ctx, title, func(ctx context.Context) (struct{}, error) {
		var group errgroup.Group
		if limit > 0 {
			group.SetLimit(limit)
		}
		for i, item := range items {
			group.Go(func() error {
				defer func() {
					if cause := recover(); cause != nil {
						results[i].Err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
					}
				}()
				if results[i].Err = ctx.Err(); results[i].Err == nil {
					results[i].Value, results[i].Err = task(ctx, item)
				}
				return nil
			})
		}
		return struct{}{}, group.Wait()
	})
	if err != nil { // the step never began
		for i := range results {
			results[i].Err = err
		}
	}
	return results
}
