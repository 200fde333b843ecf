package runner

import (
	"context"
	"maps"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// TreeDigests are those of a method and of the packages that travel with it.
func TreeDigests(method spec.Method) []string {
	s := snapshotOf(method)
	return append([]string{s.Tree}, slices.Sorted(maps.Values(s.Dependencies))...)
}

// checkTrust goes by whole trees, unlike a person's own trust: a client who
// could change a prompt could tell a trusted shell what to do.
func (s *Service) checkTrust(method spec.Method) error {
	trusted, err := s.Trusted(context.Background())
	for _, digest := range TreeDigests(method) {
		if err == nil && !slices.Contains(trusted, digest) {
			return spec.Problemf(spec.SecurityCodeUntrusted, "This method runs code of its own, and the server's operator has not trusted these files (%s).", digest).
				With("tree_digest", digest).Next("Ask the operator to read the method and run `pipelain-mcp serve trust DIR` on its folder. A dry run needs no trust.")
		}
	}
	return err
}

// Trusted lists the digests of the trees whose code may run.
func (s *Service) Trusted(ctx context.Context) ([]string, error) {
	return store.Within(ctx, s.store.Read, func(tx store.Tx) ([]string, error) {
		return store.Collect(tx, store.Column[string], `SELECT digest FROM trusted_trees ORDER BY digest`)
	})
}

// SetTrust lets the code of trees run on every worker, or no longer.
func (s *Service) SetTrust(ctx context.Context, digests []string, trusted bool) error {
	statement := `DELETE FROM trusted_trees WHERE digest = $1`
	if trusted {
		statement = `INSERT INTO trusted_trees (digest) VALUES ($1) ON CONFLICT DO NOTHING`
	}
	return s.store.Write(ctx, func(tx store.Tx) error {
		for _, digest := range digests {
			if _, err := tx.Exec(statement, digest); err != nil {
				return err
			}
		}
		return nil
	})
}
