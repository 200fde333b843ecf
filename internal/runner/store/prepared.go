package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
)

// mostPrepared bounds the statements that one connection keeps.
const mostPrepared = 128

// A preparing connector's connections keep their statements. The driver
// compiles a query again at each use, which is a third of the cost of a
// checkpoint, and DBOS prepares none itself.
type preparing struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (p preparing) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &preparingConn{sqliteConn: conn.(sqliteConn), idle: map[string]sqliteStmt{}}, nil
}

// A preparingConn needs no lock, since database/sql makes one call on it at a time.
type preparingConn struct {
	sqliteConn
	idle map[string]sqliteStmt
}

func (c *preparingConn) take(ctx context.Context, query string) (sqliteStmt, error) {
	if stmt, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return stmt, nil
	}
	// SQLite compiles a statement at every use if a placeholder's value might suit a partial
	// index. A plus prevents that in the query by which DBOS polls, which names its index anyway.
	stmt, err := c.PrepareContext(ctx, strings.ReplaceAll(query, "status = ?2 AND status IN", "status = +?2 AND status IN"))
	if err != nil {
		return nil, err
	}
	return stmt.(sqliteStmt), nil
}

// giveBack keeps a statement whose use ended without an error, and returns that error.
func (c *preparingConn) giveBack(query string, stmt sqliteStmt, err error) error {
	if err != nil || c.idle[query] != nil || len(c.idle) >= mostPrepared {
		_ = stmt.Close()
	} else {
		c.idle[query] = stmt
	}
	return err
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if len(args) == 0 { // a script or a pragma
		return c.sqliteConn.ExecContext(ctx, query, args)
	}
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := stmt.ExecContext(ctx, args)
	return result, c.giveBack(query, stmt, err)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if len(args) == 0 {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	stmt, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(ctx, args)
	if err != nil {
		return nil, c.giveBack(query, stmt, err)
	}
	return preparedRows{rows, func() error { return c.giveBack(query, stmt, rows.Close()) }}, nil
}

func (c *preparingConn) Close() (err error) {
	for _, stmt := range c.idle {
		err = errors.Join(err, stmt.Close())
	}
	clear(c.idle)
	return errors.Join(err, c.sqliteConn.Close())
}

type preparedRows struct {
	driver.Rows
	close func() error
}

func (r preparedRows) Close() error { return r.close() }
