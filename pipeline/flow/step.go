package flow

import (
	"context"
	"encoding/json"
	"fmt"
)

// Do is [Flow.Step] for a result of any type that has a JSON form. The result
// always comes back through that form, so code sees the same value whether the
// step has just run or was answered from its record.
func Do[T any](f Flow, name string, do func(context.Context) (T, error)) (T, error) {
	var result T
	record, err := f.Step(name, func(ctx context.Context) (json.RawMessage, error) {
		fresh, err := do(ctx)
		if err != nil {
			return nil, err
		}
		return json.Marshal(fresh)
	})
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(record, &result); err != nil {
		return result, fmt.Errorf("read the record of step %s: %w", name, err)
	}
	return result, nil
}
