package keystore

import (
	"context"
	"errors"
	"fmt"
	"time"

	system "github.com/zalando/go-keyring"

	"github.com/pipelain/pipelain-mcp/internal/settings"
)

const service = "pipelain-mcp"

// A locked keyring waits for a password. A person at login is given time to type it.
const (
	readTimeout  = 5 * time.Second
	writeTimeout = 30 * time.Second
)

var errNoEntry = errors.New("it has no such entry")

// An entry places a key in the keyring.
type entry struct {
	Account string `json:"account,omitempty"`
	// Bus is the address of the D-Bus session through which it was saved.
	Bus string `json:"bus,omitempty"`
}

type keyring interface {
	get(context.Context, entry) (string, error)
	set(ctx context.Context, account, key string) (entry, error)
	remove(context.Context, entry) error
}

type systemKeyring struct {
	env settings.Env
}

func (k systemKeyring) get(ctx context.Context, e entry) (string, error) {
	return within(ctx, readTimeout, func() (string, error) {
		if _, err := useSessionBus(k.env, e.Bus); err != nil {
			return "", err
		}
		return system.Get(service, e.Account)
	})
}

func (k systemKeyring) set(ctx context.Context, account, key string) (entry, error) {
	return within(ctx, writeTimeout, func() (entry, error) {
		bus, err := useSessionBus(k.env, "")
		if err != nil {
			return entry{}, err
		}
		return entry{account, bus}, system.Set(service, account, key)
	})
}

func (k systemKeyring) remove(ctx context.Context, e entry) error {
	_, err := within(ctx, writeTimeout, func() (none struct{}, err error) {
		if _, err := useSessionBus(k.env, e.Bus); err != nil {
			return none, err
		}
		return none, system.Delete(service, e.Account)
	})
	return err
}

// within stops waiting for a call that cannot be cancelled.
func within[T any](ctx context.Context, limit time.Duration, call func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer in %v, so it may be locked", limit))
	defer cancel()
	answers := make(chan answer, 1)
	go func() {
		var a answer
		defer func() {
			if recover() != nil { // the library panics if the bus closes during a prompt
				a.err = errors.New("the connection to it broke")
			}
			answers <- a
		}()
		a.value, a.err = call()
	}()
	select {
	case a := <-answers:
		if errors.Is(a.err, system.ErrNotFound) {
			a.err = errNoEntry
		}
		return a.value, a.err
	case <-ctx.Done():
		return *new(T), context.Cause(ctx)
	}
}
