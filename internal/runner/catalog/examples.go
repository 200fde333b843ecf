package catalog

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxExamples    = 1000
	maxExampleName = 200
	// maxInputsBytes bounds an example's inputs and a form's.
	maxInputsBytes = 256 << 10
)

// An Example is a named set of inputs of a method, as the run API shows it.
type Example struct {
	ID       string          `json:"example_id"`
	MethodID string          `json:"method_id"`
	Name     string          `json:"name"`
	Inputs   json.RawMessage `json:"inputs"`
	// Revision counts from 1, and rises when the inputs change.
	Revision int `json:"input_revision"`
	// LatestRun is a run of these very inputs, or nil.
	LatestRun *string `json:"latest_run_id"`
	CreatedBy string  `json:"created_by_user_id"`
	CreatedAt string  `json:"created_at"`
	UpdatedAt string  `json:"updated_at"`
	// ByAssistant holds from an assistant's saving of it until anyone else changes its inputs.
	ByAssistant bool `json:"kept_by_assistant"`
}

// An ExampleChange is what a request sets of an [Example]. Each call says which members it reads.
type ExampleChange struct {
	Name   *string         `json:"name"`
	Inputs json.RawMessage `json:"inputs"`
	RunID  string          `json:"run_id"`
	// ID and Revision are those of the example as the caller read it.
	ID       string `json:"example_id"`
	Revision int    `json:"input_revision"`
}

// An ExampleOutcome is how a write that depends on a revision ended.
type ExampleOutcome struct {
	Outcome string   `json:"outcome"`
	Example *Example `json:"example"`
}

func (change ExampleChange) check(complete bool) error {
	if complete && change.Name == nil || change.Name != nil && !isName(*change.Name, maxExampleName) {
		return invalid("name", "An example's name is text of 1 to %d characters.", maxExampleName)
	} else if complete || change.Inputs != nil {
		return checkInputs("inputs", change.Inputs)
	}
	return nil
}

func checkInputs(field string, inputs json.RawMessage) error {
	if !gjson.ParseBytes(inputs).IsObject() {
		return invalid(field, "%s must be a JSON object.", field)
	} else if len(inputs) > maxInputsBytes {
		return spec.Problemf(spec.RequestTooLarge, "%s is larger than %d KiB.", field, maxInputsBytes>>10).With("limit", maxInputsBytes).
			Next("Upload large values as files, and give their URIs.")
	}
	return nil
}

// CreateExample saves Name and Inputs and, if it is given, RunID as their latest run.
func (c *Catalog) CreateExample(ctx context.Context, methodID string, change ExampleChange) (*Example, error) {
	return changeExamples(ctx, c, methodID, change.check(true), func(tx store.Tx) (*Example, error) {
		example := &Example{MethodID: methodID, Name: *change.Name, Inputs: change.Inputs, CreatedBy: store.CallerOf(ctx).Name}
		if change.RunID != "" {
			if err := checkRun(tx, methodID, change.RunID); err != nil {
				return nil, err
			}
			example.LatestRun = &change.RunID
		}
		return example, example.add(tx)
	})
}

// UpdateExample sets those of Name and Inputs that are given.
func (c *Catalog) UpdateExample(ctx context.Context, methodID, exampleID string, change ExampleChange) (*Example, error) {
	fault := change.check(false)
	if change.Name == nil && change.Inputs == nil {
		fault = invalid("name", "Give a new name, new inputs or both.")
	}
	return changeExamples(ctx, c, methodID, fault, func(tx store.Tx) (*Example, error) {
		example, err := readExample(tx, methodID, exampleID)
		if err != nil {
			return nil, err
		}
		renamed := change.Name != nil && *change.Name != example.Name
		if renamed {
			example.Name = *change.Name
		}
		if change.Inputs != nil && example.setInputs(change.Inputs) {
			example.ByAssistant = false
		} else if !renamed {
			return example, nil
		}
		return example, example.write(tx)
	})
}

// RecordExampleRun makes RunID the example's latest run, unless its inputs have changed since Revision.
func (c *Catalog) RecordExampleRun(ctx context.Context, methodID, exampleID string, change ExampleChange) (*ExampleOutcome, error) {
	var fault error
	if change.RunID == "" || change.Revision < 1 {
		fault = invalid("input_revision", "Give run_id, and the input_revision whose inputs that run used.")
	}
	return changeExamples(ctx, c, methodID, fault, func(tx store.Tx) (*ExampleOutcome, error) {
		example, err := readExample(tx, methodID, exampleID)
		if err = cmp.Or(err, checkRun(tx, methodID, change.RunID)); err != nil || example.Revision != change.Revision {
			return &ExampleOutcome{"stale", example}, err
		}
		example.LatestRun = &change.RunID
		return &ExampleOutcome{"recorded", example}, example.write(tx)
	})
}

// SaveAssistantExample writes Inputs into the example of that ID while it is still the assistant's
// at that Revision, and otherwise into a new one under Name. So it never undoes a person's edit.
func (c *Catalog) SaveAssistantExample(ctx context.Context, methodID string, change ExampleChange) (*ExampleOutcome, error) {
	fault := change.check(true)
	if (change.ID != "") != (change.Revision > 0) {
		fault = invalid("input_revision", "Give both example_id and input_revision, or neither.")
	}
	return changeExamples(ctx, c, methodID, fault, func(tx store.Tx) (*ExampleOutcome, error) {
		switch example, err := readExample(tx, methodID, change.ID); {
		case err != nil && !errors.Is(err, spec.CatalogNotFound):
			return nil, err
		case err != nil || !example.ByAssistant:
		case sameJSON(example.Inputs, change.Inputs): // perhaps a repeat of a save that landed
			return &ExampleOutcome{"kept", example}, nil
		case example.Revision == change.Revision:
			example.setInputs(change.Inputs)
			return &ExampleOutcome{"kept", example}, example.write(tx)
		}
		example := &Example{MethodID: methodID, Name: *change.Name, Inputs: change.Inputs, CreatedBy: store.CallerOf(ctx).Name, ByAssistant: true}
		return &ExampleOutcome{"created", example}, example.add(tx)
	})
}

// DeleteExample removes an example. Its runs stay.
func (c *Catalog) DeleteExample(ctx context.Context, methodID, exampleID string) error {
	_, err := changeExamples(ctx, c, methodID, nil, func(tx store.Tx) (sql.Result, error) {
		if _, err := readExample(tx, methodID, exampleID); err != nil {
			return nil, err
		} else if err := tx.PinFiles(methodID, exampleID, nil); err != nil {
			return nil, err
		}
		return tx.Exec(`DELETE FROM method_examples WHERE id = $1`, exampleID)
	})
	return err
}

// GetExample returns one of a method's examples.
func (c *Catalog) GetExample(ctx context.Context, methodID, exampleID string) (*Example, error) {
	return about(ctx, c, methodID, func(tx store.Tx, _ *spec.SavedMethod) (*Example, error) { return readExample(tx, methodID, exampleID) })
}

// ListExamples returns a page of a method's examples, oldest first.
func (c *Catalog) ListExamples(ctx context.Context, methodID string, paging spec.Paging) (*spec.Page[*Example], error) {
	return about(ctx, c, methodID, func(tx store.Tx, _ *spec.SavedMethod) (*spec.Page[*Example], error) {
		return listExamples(tx, methodID, paging)
	})
}

func listExamples(tx store.Tx, methodID string, paging spec.Paging) (*spec.Page[*Example], error) {
	return store.ListPage(tx, selectExamples, oldestFirst(methodID), paging, scanExample)
}

func oldestFirst(methodID string) store.Filter {
	filter := store.Filter{Sorting: store.Sorting{Created: "created", ID: "id", Ascending: true}}
	filter.Add("method_id = ?", methodID)
	return filter
}

// changeExamples runs do as the only writer of a method's examples, unless the request has a fault.
func changeExamples[T any](ctx context.Context, c *Catalog, methodID string, fault error, do func(store.Tx) (T, error)) (none T, err error) {
	if fault != nil {
		return none, fault
	}
	return store.Within(ctx, c.store.Write, func(tx store.Tx) (T, error) {
		if _, err := lockMethod(tx, methodID); err != nil {
			return none, err
		}
		return do(tx)
	})
}

func checkRun(tx store.Tx, methodID, runID string) error {
	run, err := tx.Run(runID)
	if errors.Is(err, store.ErrNotFound) || err == nil && run.MethodID != methodID {
		return spec.Problemf(spec.RunNotFound, "%s has no run %.80q.", methodID, runID).With("pipeline_run_id", runID).Next("Name a run that was started with this method's id.")
	}
	return err
}

// setInputs reports whether the inputs are new, in which case the latest run is not theirs.
func (e *Example) setInputs(inputs json.RawMessage) bool {
	if sameJSON(e.Inputs, inputs) {
		return false
	}
	e.Inputs, e.Revision, e.LatestRun = inputs, e.Revision+1, nil
	return true
}

// sameJSON disregards the order of members, and tells 3 from 3.0.
func sameJSON(a, b json.RawMessage) bool {
	read := func(document json.RawMessage) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(document))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // both have been read once
		return value
	}
	return reflect.DeepEqual(read(a), read(b))
}

const selectExamples = `SELECT created, id, method_id, name, inputs, revision, latest_run, created_by, updated_at, by_assistant FROM method_examples`

func scanExample(row store.Row, at *store.Position) (*Example, error) {
	var e Example
	err := row.Scan(&at.Created, &at.ID, &e.MethodID, &e.Name, (*[]byte)(&e.Inputs), &e.Revision, &e.LatestRun, &e.CreatedBy, &e.UpdatedAt, &e.ByAssistant)
	e.ID, e.CreatedAt = at.ID, store.Timestamp(time.UnixMicro(at.Created))
	return &e, err
}

func readExample(tx store.Tx, methodID, id string) (*Example, error) {
	example, err := scanExample(tx.QueryRow(selectExamples+` WHERE id = $1 AND method_id = $2`, id, methodID), new(store.Position))
	if errors.Is(err, sql.ErrNoRows) {
		return nil, spec.Problemf(spec.CatalogNotFound, "%s has no example %.80q.", methodID, id).With("resource", "example").Next("Check the id against the method's examples.")
	}
	return example, err
}

// add stores e as a new example, at its first revision.
func (e *Example) add(tx store.Tx) error {
	var count int
	var newest int64
	if err := tx.QueryRow(`SELECT count(*), COALESCE(MAX(created), 0) FROM method_examples WHERE method_id = $1`, e.MethodID).Scan(&count, &newest); err != nil {
		return err
	} else if count >= maxExamples {
		return spec.Problemf(spec.RequestTooLarge, "%s has %d examples, which is the limit.", e.MethodID, count).With("limit", maxExamples).Next("Delete one first.")
	}
	created := max(time.Now().UnixMicro(), newest+1)
	e.ID, e.Revision, e.CreatedAt = "ex_"+strings.ToLower(rand.Text()[:16]), 1, store.Timestamp(time.UnixMicro(created))
	e.UpdatedAt = e.CreatedAt
	if _, err := tx.Exec(`
		INSERT INTO method_examples (created, id, method_id, name, inputs, revision, latest_run, created_by, updated_at, by_assistant)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		created, e.ID, e.MethodID, e.Name, string(e.Inputs), e.Revision, e.LatestRun, e.CreatedBy, e.UpdatedAt, e.ByAssistant); err != nil {
		return err
	}
	return tx.PinFiles(e.MethodID, e.ID, e.Inputs)
}

func (e *Example) write(tx store.Tx) error {
	e.UpdatedAt = timeAfter(e.UpdatedAt)
	if _, err := tx.Exec(`UPDATE method_examples SET name = $1, inputs = $2, revision = $3, latest_run = $4, updated_at = $5, by_assistant = $6 WHERE id = $7`,
		e.Name, string(e.Inputs), e.Revision, e.LatestRun, e.UpdatedAt, e.ByAssistant, e.ID); err != nil {
		return err
	}
	return tx.PinFiles(e.MethodID, e.ID, e.Inputs)
}
