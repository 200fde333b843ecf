package store

import "context"

// Within returns what do makes inside a transaction of begin, which is [Store.Read] or [Store.Write].
func Within[T any](ctx context.Context, begin func(context.Context, func(Tx) error) error, do func(Tx) (T, error)) (T, error) {
	var value, none T
	err := begin(ctx, func(tx Tx) (err error) {
		value, err = do(tx)
		return err
	})
	if err != nil {
		return none, err
	}
	return value, nil
}
