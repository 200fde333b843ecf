// Package keys keeps the keys that open a server, as hashes, and the secret that signs its links.
package keys

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Prefix starts every key.
const Prefix = "plx_sk_"

const maxName = 100

// A Key is what is known of a key, which is not enough to use it.
type Key struct {
	Name      string `json:"name"`
	ReadOnly  bool   `json:"read_only"`
	CreatedAt string `json:"created_at"`
	sha256    string
}

// A Ring is the keys in a shared store.
type Ring struct{ Store *store.Store }

// hash needs no salt or stretching, since a key is 260 random bits.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func newSecret() string { return Prefix + strings.ToLower(rand.Text()+rand.Text()) }

// Add makes a key and returns it. It cannot be had again.
func (r Ring) Add(ctx context.Context, name string, readOnly bool) (secret string, err error) {
	if !spec.IsID(strings.NewReplacer(".", "_", "@", "_").Replace(name)) || len(name) > maxName {
		return "", spec.Problemf(spec.RequestInvalid, "A key's name is 1 to %d ASCII letters, digits and the marks . _ - @.", maxName).Next("Name it after who or what will use it.")
	}
	secret = newSecret()
	return secret, r.Store.Write(ctx, func(tx store.Tx) error {
		added, err := store.Changed(tx, `INSERT INTO api_keys (name, sha256, read_only, created) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			name, hash(secret), readOnly, store.Timestamp(time.Now()))
		if err == nil && !added {
			return spec.Problemf(spec.RequestInvalid, "There is a key named %s already.", name).Next("Choose another name, or revoke that key first.")
		}
		return err
	})
}

// Revoke ends a key, for every server at once.
func (r Ring) Revoke(ctx context.Context, name string) error {
	return r.Store.Write(ctx, func(tx store.Tx) error {
		removed, err := store.Changed(tx, `DELETE FROM api_keys WHERE name = $1`, name)
		if err == nil && !removed {
			return spec.Problemf(spec.RequestInvalid, "No key is named %.100q.", name).Next("`pipelain-mcp serve keys list` shows the names.")
		}
		return err
	})
}

// Rotate gives a key that was found a new secret, and ends the old one. It keeps its name and its
// rights, so that revoking the name still ends it.
func (r Ring) Rotate(ctx context.Context, key Key) (_ Key, secret string, err error) {
	secret, key.CreatedAt = newSecret(), store.Timestamp(time.Now())
	return key, secret, r.Store.Write(ctx, func(tx store.Tx) error {
		changed, err := store.Changed(tx, `UPDATE api_keys SET sha256 = $1, created = $2 WHERE sha256 = $3`, hash(secret), key.CreatedAt, key.sha256)
		if err == nil && !changed {
			return spec.Problemf(spec.AuthInvalidCredential, "The key has just been rotated or revoked.")
		}
		return err
	})
}

// List returns the keys, oldest first.
func (r Ring) List(ctx context.Context) ([]Key, error) { return r.find(ctx, `ORDER BY created`) }

// Find returns the key that secret is, or nil.
func (r Ring) Find(ctx context.Context, secret string) (*Key, error) {
	found, err := r.find(ctx, `WHERE sha256 = $1`, hash(secret))
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

func (r Ring) find(ctx context.Context, clause string, args ...any) (found []Key, err error) {
	err = r.Store.Read(ctx, func(tx store.Tx) error {
		found, err = store.Collect(tx, func(row store.Row) (key Key, err error) {
			err = row.Scan(&key.Name, &key.ReadOnly, &key.CreatedAt, &key.sha256)
			return key, err
		}, `SELECT name, read_only, created, sha256 FROM api_keys `+clause, args...)
		return err
	})
	return found, err
}

// LinkSecret returns what signs links. The first server to ask makes it.
func (r Ring) LinkSecret(ctx context.Context) (secret []byte, err error) {
	err = r.Store.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.Exec(`INSERT INTO link_secret (id, secret) VALUES (1, $1) ON CONFLICT DO NOTHING`, rand.Text()+rand.Text()); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT secret FROM link_secret`).Scan(&secret)
	})
	return secret, err
}
