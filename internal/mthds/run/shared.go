package run

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// What every item of a batch reads is copied into each one's task, unless a
// copy has minShared bytes and all but one of them together minSaved.
const (
	minShared = 1 << 10
	minSaved  = 1 << 20
)

func worthSharing(packed map[string]packedResult, readers int) bool {
	size := 0
	for _, p := range packed {
		size += len(p.Content)
	}
	return size >= minShared && readers-1 > minSaved/size
}

// share stores a memory once, for tasks to name by the URI that it returns.
func (c *call) share(packed map[string]packedResult) (uri string, err error) {
	return flow.Do(c.flow, c.Path+"#shared", func(ctx context.Context) (string, error) { return storeShared(ctx, c.host, packed) })
}

func storeShared(ctx context.Context, host kind.Host, packed map[string]packedResult) (uri string, err error) {
	data, err := json.Marshal(packed)
	if err != nil {
		return "", err
	}
	return host.WriteFile(ctx, kind.File{Name: "shared.json", MediaType: "application/json", Data: data})
}

// sharedMemory returns what [call.share] stored, which must not be written to. It
// needs no step, since a URI always names the same bytes.
func (s *strand) sharedMemory(uri string) (*memory, error) {
	if lent, ok := s.lent.Load(uri); ok {
		return lent.(*memory), nil
	}
	file, err := s.host.ReadFile(s.flow.Context(), uri)
	if err != nil {
		return nil, cutShort{err}
	}
	var packed map[string]packedResult
	if err := json.Unmarshal(file.Data, &packed); err != nil {
		return nil, fmt.Errorf("read what a batch's items share: %w", err)
	}
	return unpackMemory(s.library, packed)
}
