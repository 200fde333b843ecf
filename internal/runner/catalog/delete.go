package catalog

import (
	"context"
	"fmt"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
)

// DeleteMethod removes a method with its versions and examples. The next prune frees their files.
func (c *Catalog) DeleteMethod(ctx context.Context, methodID string) error {
	return c.store.Write(ctx, func(tx store.Tx) error {
		method, err := lockMethod(tx, methodID)
		for version := 1; err == nil && version <= method.LatestVersion; version++ {
			err = tx.ReleaseTrees(fmt.Sprintf("%s@%d", methodID, version))
		}
		if err == nil {
			err = tx.ReleaseTrees(methodID + "@draft")
		}
		if err == nil {
			_, err = tx.Exec(`DELETE FROM method_versions WHERE method_id = $1`, methodID)
		}
		if err == nil {
			_, err = tx.Exec(`DELETE FROM method_files WHERE listed_for = $1`, methodID)
		}
		if err == nil {
			_, err = tx.Exec(`DELETE FROM methods WHERE id = $1`, methodID)
		}
		return err
	})
}
