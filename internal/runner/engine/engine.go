// Package engine carries out flows durably, on DBOS. Each strand of a run is a
// workflow whose id is its place in the run, so starting it twice is harmless,
// and a process that finds unfinished strands in its database goes on with them.
package engine

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // lets DBOS use SQLite
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

const (
	// version is pinned, since DBOS's default is a hash of the binary and would
	// strand unfinished runs at every upgrade.
	version = "1"
	// recoveredPoll is how often a strand that another process began is looked at.
	recoveredPoll = 25 * time.Millisecond
	closeTimeout  = 2 * time.Second

	// WorkflowName is the name under which DBOS knows [Engine.Workflow].
	WorkflowName = "strand"
)

// Config sets up an [Engine].
type Config struct {
	// One of these holds the checkpoints. No other live engine may use SQLite's file.
	SQLite   *sql.DB
	Postgres *pgxpool.Pool
	// Executor tells this engine from the others that share Postgres.
	Executor string
	// Carry is [Job.Carry] for the job of the strand, however that came to this process.
	Carry  func(ctx context.Context, id string, record Record, task json.RawMessage) (outcome string, err error)
	Logger *slog.Logger
}

// A Job is one run's share of a process.
type Job struct {
	// Ask, if set, waits for the answer to a question. Its id is the same when recovery asks again.
	Ask func(ctx context.Context, id, question string) (string, error)

	activity
	handler flow.Handler
	// places are shared by all the run's forks, each of which has one more of its own.
	places chan struct{}
}

// NewJob returns the job whose strands handler carries out.
func NewJob(handler flow.Handler) *Job {
	return &Job{handler: handler, places: make(chan struct{}, flow.DefaultWidth-1)}
}

// An Engine runs strands and records their steps.
type Engine struct {
	dbos     dbos.Context
	config   Config
	launched chan struct{}
}

// New returns an engine that carries out nothing until [Engine.Launch]. It brings DBOS's tables up to date.
func New(config Config) (*Engine, error) {
	// Meant for another program, these would override the version and the executor, or connect to DBOS's cloud.
	for _, name := range []string{"DBOS__APPVERSION", "DBOS__VMID", "DBOS__CLOUD"} {
		if err := os.Unsetenv(name); err != nil {
			return nil, err
		}
	}
	// The context is never cancelled: DBOS would record that as the end of every strand.
	ctx, err := dbos.NewContext(context.Background(), dbos.Config{
		AppName:            "pipelain",
		ApplicationVersion: version,
		ExecutorID:         config.Executor,
		SQLiteSystemDB:     config.SQLite,
		SystemDBPool:       config.Postgres,
		Serializer:         verbatim{},
		Logger:             config.Logger,
	})
	if err != nil {
		return nil, fmt.Errorf("open the engine: %w", err)
	}
	e := &Engine{dbos: ctx, config: config, launched: make(chan struct{})}
	dbos.RegisterWorkflow(ctx, e.Workflow, dbos.WithWorkflowName(WorkflowName), dbos.WithMaxRecoveryAttempts(math.MaxInt32)) // each answer is a recovery
	return e, nil
}

// Launch at once goes on with the executor's unfinished strands, and takes more from DBOS's queues.
func (e *Engine) Launch() error {
	if err := dbos.Launch(e.dbos); err != nil {
		return fmt.Errorf("launch the engine: %w", err)
	}
	close(e.launched)
	return nil
}

// DBOS is the engine's context, outside any workflow.
func (e *Engine) DBOS() dbos.Context { return e.dbos }

// CreateTables prepares a database for [New], which is slow to do so itself.
func CreateTables(db *sql.DB) error {
	e, err := New(Config{SQLite: db, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	return e.Close()
}

// TablesVersion changes when [CreateTables] may.
func TablesVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if strings.HasPrefix(module.Path, "github.com/dbos-inc/") {
				return module.Version
			}
		}
	}
	return ""
}

// Close cuts short the steps under way. Their strands go on when the database is next opened.
func (e *Engine) Close() error { return dbos.Shutdown(e.dbos, closeTimeout) }

// Run starts a run, or joins it if it has begun, and waits for its outcome. The
// id must hold no slash. An error from the run's handler is final, unless
// [Engine.Close] caused it. When ctx ends, only the waiting does.
func (e *Engine) Run(ctx context.Context, runID string, task json.RawMessage) (flow.Outcome, error) {
	handle, err := e.start(runID, task)
	if err != nil {
		return flow.Outcome{}, err
	}
	var outcome string
	ended := make(chan error, 1)
	go func() {
		var err error
		outcome, err = await(handle)
		ended <- err
	}()
	select {
	case err := <-ended:
		return DecodeOutcome(outcome), err
	case <-ctx.Done():
		return flow.Outcome{}, ctx.Err()
	}
}

// start begins a strand from outside any workflow. As a DBOS child it would be
// a numbered step of its parent, and could only be awaited in a fixed order.
func (e *Engine) start(id string, task json.RawMessage) (dbos.WorkflowHandle[string], error) {
	return dbos.RunWorkflow(e.dbos, e.Workflow, string(task), dbos.WithWorkflowID(id))
}

func await(handle dbos.WorkflowHandle[string]) (string, error) {
	return handle.GetResult(dbos.WithHandlePollingInterval(recoveredPoll))
}

// Workflow is a strand as DBOS runs it, on one machine and on many.
func (e *Engine) Workflow(ctx dbos.Context, task string) (string, error) {
	// Recovery begins during the launch, before strands may be started.
	select {
	case <-e.launched:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	id, err := dbos.GetWorkflowID(ctx)
	if err != nil {
		return "", err
	}
	return e.config.Carry(ctx, id, workflow{e, ctx}, json.RawMessage(task))
}

// A workflow is a strand's [Record] in DBOS.
type workflow struct {
	engine *Engine
	ctx    dbos.Context
}

func (w workflow) Step(name string, do func(context.Context) (string, error)) (string, error) {
	return dbos.RunAsStep(w.ctx, do, dbos.WithStepName(name))
}

func (w workflow) Wait(name string, do func(context.Context) (string, error)) (string, error) {
	return w.Step(name, do)
}

func (w workflow) Start(id string, task json.RawMessage) (func() (string, error), error) {
	handle, err := w.engine.start(id, task)
	return func() (string, error) { return await(handle) }, err
}

func (w workflow) Recall(id string) (string, error) {
	handle, err := dbos.RetrieveWorkflow[string](w.engine.dbos, id)
	if err != nil {
		return "", err
	}
	return await(handle)
}
