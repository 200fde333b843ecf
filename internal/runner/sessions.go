package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

func (h *host) Session(ctx context.Context, key string) (json.RawMessage, error) {
	return store.Within(ctx, h.runner.store.Read, func(tx store.Tx) (json.RawMessage, error) { return tx.Session(fingerprint(key), time.Now()) })
}

func (h *host) UpdateSession(ctx context.Context, key string, expiry time.Duration, change func(json.RawMessage) (json.RawMessage, error)) error {
	return h.runner.store.Write(ctx, func(tx store.Tx) error { return tx.UpdateSession(fingerprint(key), time.Now(), expiry, change) })
}
