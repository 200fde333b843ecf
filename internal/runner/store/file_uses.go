package store

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// URIsIn returns the strings of a JSON document that are wholly a storage URI.
func URIsIn(document json.RawMessage) (uris []string) {
	if !bytes.Contains(document, []byte(strings.TrimRight(spec.StorageScheme, "/"))) {
		return nil
	}
	var walk func(_, value gjson.Result) bool
	walk = func(_, value gjson.Result) bool {
		if value.Type == gjson.JSON {
			value.ForEach(walk)
		} else if strings.HasPrefix(value.Str, spec.StorageScheme) && !strings.ContainsAny(value.Str, " \n") {
			uris = append(uris, value.Str)
		}
		return true
	}
	walk(gjson.Result{}, gjson.ParseBytes(document))
	return uris
}

// HoldFile keeps the file at uri for as long as a run is kept, or returns [ErrNotFound].
func (tx Tx) HoldFile(runID, uri string) error {
	id, err := Column[string](tx.QueryRow(`SELECT id FROM files WHERE uri = $1`, uri))
	if err != nil {
		return notFound(err)
	}
	_, err = tx.Exec(`INSERT INTO file_holds (run_id, file_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runID, id)
	return err
}

// HoldInputs keeps the files at uris, those that there are, as a run's input of that name. Files that
// came inline have no name, and on a server are listed as uploads.
func (tx Tx) HoldInputs(runID, name string, uris []string) error {
	if name == "" && tx.IsShared {
		if err := tx.unhide(uris, spec.FileUploaded); err != nil {
			return err
		}
	}
	return tx.holdAs(runID, uris, "input_name", "TEXT", name)
}

// HoldOutputs keeps the files at uris, those that there are, as a run's main output, and has them listed.
func (tx Tx) HoldOutputs(runID string, uris []string) error {
	if err := tx.unhide(uris, spec.FileGenerated); err != nil {
		return err
	}
	return tx.holdAs(runID, uris, "is_output", "BOOLEAN", true)
}

// execOnFiles runs a statement for many files at a time. Its %s is a condition that selects them, and each ? one of args.
func (tx Tx) execOnFiles(uris []string, statement string, args ...any) error {
	const filesAtOnce = 200
	for some := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(uris))), filesAtOnce) {
		var f Filter
		bound := f.bind(statement, args...)
		addOneOf(&f, "uri", some)
		if _, err := tx.Exec(fmt.Sprintf(bound, f.conditions[0]), f.args...); err != nil {
			return err
		}
	}
	return nil
}

func (tx Tx) unhide(uris []string, kind spec.FileKind) error {
	return tx.execOnFiles(uris, `UPDATE files SET kind = ? WHERE kind = 'intermediate' AND %s`, string(kind))
}

func (tx Tx) holdAs(runID string, uris []string, column, columnType string, value any) error {
	if len(uris) == 0 {
		return nil
	}
	if err := tx.execOnFiles(uris, `
		INSERT INTO file_holds (run_id, file_id, `+column+`) SELECT ?, id, CAST(? AS `+columnType+`) FROM files WHERE %s
		ON CONFLICT (run_id, file_id) DO UPDATE SET `+column+` = excluded.`+column, runID, value); err != nil {
		return err
	}
	methodID, err := Column[string](tx.QueryRow(`SELECT method_id FROM runs WHERE id = $1`, runID))
	if err != nil || methodID == "" {
		return err
	}
	return tx.listFor(methodID, uris...)
}

// listFor adds the files at uris to those of a method.
func (tx Tx) listFor(methodID string, uris ...string) error {
	return tx.execOnFiles(uris, `INSERT INTO method_files SELECT id, ?, created FROM files WHERE %s ON CONFLICT DO NOTHING`, methodID)
}

// PinFiles keeps the stored files that inputs name, in place of those that holder kept, for as
// long as the method is. The holder is one of its examples, or the method itself.
func (tx Tx) PinFiles(methodID, holder string, inputs json.RawMessage) error {
	if _, err := tx.Exec(`DELETE FROM file_pins WHERE holder = $1`, holder); err != nil {
		return err
	}
	uris := URIsIn(inputs)
	if err := tx.execOnFiles(uris, `INSERT INTO file_pins SELECT ?, ?, id FROM files WHERE %s`, holder, methodID); err != nil {
		return err
	}
	return tx.listFor(methodID, uris...)
}

// FileMethods lists the methods among whose files a file is listed.
func (tx Tx) FileMethods(fileID string) ([]string, error) {
	return Collect(tx, Column[string], `SELECT listed_for FROM method_files WHERE listed_file = $1 ORDER BY listed_for`, fileID)
}

// A FileUse is an example that holds a file, or a run that took it as an input.
type FileUse struct {
	URI       string       `json:"uri"`
	Type      string       `json:"holder_type"`
	ID        string       `json:"holder_id"`
	MethodID  string       `json:"method_id,omitempty"`
	Version   spec.Version `json:"method_version,omitempty"`
	CreatedAt string       `json:"created_at"`
	CreatedBy string       `json:"created_by"`
}

// FileUses returns a page of a file's uses in the order of their ids, which puts examples before runs.
func (tx Tx) FileUses(file FileRecord, paging spec.Paging) (*spec.Page[FileUse], error) {
	limit, after, err := readPaging(paging)
	if err != nil {
		return nil, err
	}
	uses, err := Collect(tx, func(row Row) (FileUse, error) {
		use := FileUse{URI: file.URI}
		var created int64
		var run string
		err := row.Scan(&use.ID, &use.Type, &use.MethodID, &created, &use.CreatedBy, &run)
		if version := gjson.Get(run, "method_version"); err == nil && version.Exists() {
			err = json.Unmarshal([]byte(version.Raw), &use.Version)
		}
		use.CreatedAt = Timestamp(time.UnixMicro(created))
		return use, err
	}, `SELECT * FROM (
			SELECT holder, 'example', e.method_id, created, created_by, '' AS run FROM file_pins JOIN method_examples e ON id = holder
			WHERE file_id = $1 AND holder > $2 ORDER BY holder LIMIT $3) AS examples
		UNION ALL SELECT * FROM (
			SELECT run_id, 'run', method_id, created, created_by, run FROM file_holds JOIN runs ON id = run_id
			WHERE file_id = $1 AND run_id > $2 AND input_name IS NOT NULL ORDER BY run_id LIMIT $3) AS takers
		ORDER BY 1`, file.FileID, after.ID, limit+1)
	return pageOf(uses, limit, func(i int) Position { return Position{ID: uses[i].ID} }), err
}

// A RunFile is a file that a run holds, with its place there. It is an intermediate if it has neither.
type RunFile struct {
	FileRecord
	// Input is nil unless the run took the file, and empty if it came inline.
	Input    *string
	IsOutput bool
}

const selectRunFiles = `SELECT ` + fileColumns + `, input_name, is_output FROM file_holds JOIN files ON id = file_id`

func scanRunFile(row Row, at *Position) (file RunFile, err error) {
	file.FileRecord, err = scanFileWith(row, at, &file.Input, &file.IsOutput)
	return file, err
}

// RunFiles returns a page of the files that a run holds, apart from those that it only took by URI.
func (tx Tx) RunFiles(runID string, paging spec.Paging) (*spec.Page[RunFile], error) {
	f := Filter{Sorting: Sorting{ID: "file_id", Ascending: true}}
	f.Add("run_id = ? AND (is_output OR COALESCE(input_name, '') = '')", runID)
	return ListPage(tx, selectRunFiles, f, paging, scanRunFile)
}

// RunInputs lists the files that a run took by URI.
func (tx Tx) RunInputs(runID string) ([]RunFile, error) {
	return tx.runFilesWhere(runID, `input_name <> '' ORDER BY input_name, file_id`)
}

// RunEnds lists up to limit of the files that went into a run or came out of it.
func (tx Tx) RunEnds(runID string, limit int) ([]RunFile, error) {
	return tx.runFilesWhere(runID, `(is_output OR input_name IS NOT NULL) ORDER BY file_id LIMIT $2`, limit)
}

func (tx Tx) runFilesWhere(runID, clause string, args ...any) ([]RunFile, error) {
	return Collect(tx, func(row Row) (RunFile, error) { return scanRunFile(row, new(Position)) },
		selectRunFiles+` WHERE run_id = $1 AND `+clause, append([]any{runID}, args...)...)
}
