package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/runner/each"
	"github.com/pipelain/pipelain-mcp/internal/runner/meter"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/secrets/keystore"
	"github.com/pipelain/pipelain-mcp/spec"
)

// An order is all that a process needs, keys apart, to carry out a run or go
// on with it. It is fixed when the run starts.
type order struct {
	snapshot
	// Folder is the method's [spec.Method.Folder].
	Folder string `json:"folder,omitempty"`
	Pipe   string `json:"pipe"`
	// Task is the root task or, for a relayed run, the inputs.
	Task   json.RawMessage `json:"task,omitempty"`
	DryRun bool            `json:"dry_run,omitempty"`
	Caps   meter.Caps      `json:"caps"`

	Models *deck.Choice `json:"models,omitempty"`
	// Endpoints are the providers that the run can reach, and so needs keys for.
	Endpoints []deck.Endpoint `json:"endpoints,omitempty"`

	// Work is the same for runs of the same files, pipe and inputs.
	Work  string `json:"work,omitempty"`
	Reuse reuse  `json:"reuse,omitzero"`

	// OnDisk is that of the [kind.Plan].
	OnDisk bool `json:"on_disk,omitempty"`

	// Origin is the server of a relayed run, which is asked for Ref if there is no tree.
	Origin string `json:"origin,omitempty"`
	Ref    string `json:"ref,omitempty"`

	// Each is set for a run of items, which has no Task.
	Each *each.Order `json:"each,omitempty"`
}

// A snapshot names a method's trees by digest.
type snapshot struct {
	Tree         string            `json:"tree,omitempty"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
}

func snapshotOf(method spec.Method) snapshot {
	s := snapshot{Dependencies: map[string]string{}}
	if method.Tree != nil {
		s.Tree = method.Tree.Digest()
	}
	for address, tree := range method.Dependencies {
		s.Dependencies[address] = tree.Digest()
	}
	return s
}

func holdTrees(tx store.Tx, runID string, method spec.Method) error {
	if method.Tree == nil {
		return nil
	}
	for _, tree := range method.Dependencies {
		if _, err := tx.HoldTree(runID, tree); err != nil {
			return err
		}
	}
	_, err := tx.HoldTree(runID, method.Tree)
	return err
}

// method reads the order's trees back.
func (o *order) method(tx store.Tx) (method spec.Method, err error) {
	if o.Tree == "" {
		return spec.Method{Ref: o.Ref}, nil
	}
	for address, digest := range o.Dependencies {
		if method.Dependencies == nil {
			method.Dependencies = map[string]*spec.Tree{}
		}
		if method.Dependencies[address], err = tx.Tree(digest); err != nil {
			return method, err
		}
	}
	method.Folder = o.Folder
	method.Tree, err = tx.Tree(o.Tree)
	return method, err
}

// Source returns the method that a run was bound to when it started.
func (r *Runner) Source(ctx context.Context, runID string) (spec.Method, error) {
	o, err := r.order(ctx, runID)
	if err != nil {
		return spec.Method{}, err
	}
	return store.Within(ctx, r.store.Read, o.method)
}

// savedKeys checks that today's settings hold a key for each of the order's
// providers. It returns those that login saved, which a detached process might
// not be able to ask the keyring for. The rest are in the variables that it inherits.
func (r *Runner) savedKeys(ctx context.Context, o *order) (map[string]string, error) {
	if len(o.Endpoints) == 0 {
		return nil, nil
	}
	today, err := deck.Load(r.env)
	if err != nil {
		return nil, err
	}
	keys := map[string]string{}
	saved := func(ctx context.Context, provider string) (_ string, err error) {
		keys[provider], err = keystore.In(r.env).Provider(ctx, provider)
		return keys[provider], err
	}
	for _, endpoint := range o.Endpoints {
		if _, err := today.Key(ctx, endpoint, saved); err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// fingerprint hashes values that are known to have a JSON form.
func fingerprint(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values)
	return hex.EncodeToString(hash.Sum(nil))
}
