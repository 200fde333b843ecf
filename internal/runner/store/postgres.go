package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pipelain/pipelain-mcp/internal/settings"
)

const (
	mostConnections = 12
	lockPoll        = 10 * time.Millisecond
	mostAttempts    = 5
	connectTimeout  = 10 * time.Second
	closePatience   = 2 * time.Second
)

// openPostgres returns one pool in two forms: DBOS takes pgx's, and the store database/sql's.
func openPostgres(url string, outages *atomic.Int64) (*pgxpool.Pool, *sql.DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The error is not quoted, since it may hold the password.
		return nil, nil, settings.Invalid(settings.DatabaseURL, "%s is not the address of a PostgreSQL database.", settings.DatabaseURL).
			Next("Write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, or unset it to use SQLite.")
	}
	config.MaxConns = mostConnections
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	config.ConnConfig.Tracer = outageCounter{outages}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A process that stalls inside a transaction must not keep its locks.
		_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '10s'`)
		return err
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, nil, err
	}
	db := sql.OpenDB(textSafe{stdlib.GetPoolConnector(pool), pool})
	db.SetMaxIdleConns(0) // they go back to the pool
	return pool, db, nil
}

// lockPostgres waits outside the database: a statement that waited inside would hold up the holder's CREATE INDEX CONCURRENTLY.
func (s *Store) lockPostgres(ctx context.Context) (unlock func(), err error) {
	pooled, err := s.shared.postgres.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	unlock = func() { _ = conn.Close(context.WithoutCancel(ctx)) }
	for locked := false; ; time.Sleep(lockPoll) {
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext('pipelain-mcp alone'))`).Scan(&locked); err != nil {
			unlock()
			return nil, err
		} else if locked {
			return unlock, nil
		}
	}
}

// Text replaces what PostgreSQL's text cannot hold: NUL, and bytes that are not
// UTF-8. Inputs and outputs are stored as JSON, which has neither.
func Text(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// A textSafe connector's connections pass every text through [Text].
type textSafe struct {
	driver.Connector
	pool *pgxpool.Pool
}

// Close is called when the database is closed. It leaves behind a query that PostgreSQL does not answer.
func (t textSafe) Close() error {
	closed := make(chan struct{})
	go func() {
		t.pool.Close()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closePatience):
	}
	return nil
}

type textSafeConn struct{ *stdlib.Conn }

func (t textSafe) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := t.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return textSafeConn{conn.(*stdlib.Conn)}, nil
}

func (textSafeConn) CheckNamedValue(argument *driver.NamedValue) (err error) {
	if valuer, ok := argument.Value.(driver.Valuer); ok {
		argument.Value, err = valuer.Value()
	}
	if text, ok := argument.Value.(string); ok {
		argument.Value = Text(text)
	}
	return err
}

func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// collided reports a duplicate key, a deadlock or a row that went: another transaction was first.
func collided(err error) bool {
	return slices.Contains([]string{"23503", "23505", "40001", "40P01"}, sqlState(err))
}

// IsOutage reports whether err says that PostgreSQL was out of reach or could not serve just then.
func IsOutage(err error) bool {
	if state := sqlState(err); state != "" {
		return slices.Contains([]string{"08", "25", "40", "53", "57", "58"}, state[:2]) && state != "25P02"
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[*net.OpError](err)
	return unreachable || broken || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// An outageCounter sees every call to PostgreSQL, whoever then swallows or rewords its error.
type outageCounter struct{ count *atomic.Int64 }

func (outageCounter) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	return ctx
}

func (c outageCounter) TraceQueryEnd(ctx context.Context, _ *pgx.Conn, data pgx.TraceQueryEndData) {
	if data.Err != nil && ctx.Err() == nil && IsOutage(data.Err) {
		c.count.Add(1)
	}
}

func (outageCounter) TraceConnectStart(ctx context.Context, _ pgx.TraceConnectStartData) context.Context {
	return ctx
}

// TraceConnectEnd counts any refusal, such as of a password that is being changed: none is a run's own fault.
func (c outageCounter) TraceConnectEnd(_ context.Context, data pgx.TraceConnectEndData) {
	if data.Err != nil {
		c.count.Add(1)
	}
}
