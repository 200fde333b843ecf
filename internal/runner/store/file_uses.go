package store

import (
	"bytes"
	"encoding/json"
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

// HoldInput keeps the file at uri, if there is one, as a run's input of that name. One that came
// inline has no name, and on a server is listed as an upload.
func (tx Tx) HoldInput(runID, uri, name string) error {
	if name == "" && tx.IsShared {
		if err := tx.unhide(uri, spec.FileUploaded); err != nil {
			return err
		}
	}
	return tx.holdAs(runID, uri, "input_name", "CAST($3 AS TEXT)", name)
}

// HoldOutput keeps the file at uri, if there is one, as part of a run's main output, and has it listed.
func (tx Tx) HoldOutput(runID, uri string) error {
	if err := tx.unhide(uri, spec.FileGenerated); err != nil {
		return err
	}
	return tx.holdAs(runID, uri, "is_output", "CAST($3 AS BOOLEAN)", true)
}

func (tx Tx) unhide(uri string, kind spec.FileKind) error {
	_, err := tx.Exec(`UPDATE files SET kind = $1 WHERE uri = $2 AND kind = $3`, string(kind), uri, string(Intermediate))
	return err
}

func (tx Tx) holdAs(runID, uri, column, placeholder string, value any) error {
	if _, err := tx.Exec(`
		INSERT INTO file_holds (run_id, file_id, `+column+`) SELECT $1, id, `+placeholder+` FROM files WHERE uri = $2
		ON CONFLICT (run_id, file_id) DO UPDATE SET `+column+` = excluded.`+column, runID, uri, value); err != nil {
		return err
	}
	methodID, err := Column[string](tx.QueryRow(`SELECT method_id FROM runs WHERE id = $1`, runID))
	if err != nil {
		return err
	}
	return tx.listFor(methodID, uri)
}

// listFor adds the file at uri to those of a method, if there is one.
func (tx Tx) listFor(methodID, uri string) (err error) {
	if methodID != "" {
		_, err = tx.Exec(`INSERT INTO method_files SELECT id, $1, created FROM files WHERE uri = $2 ON CONFLICT DO NOTHING`, methodID, uri)
	}
	return err
}

// PinFiles keeps the stored files that inputs name, in place of those that holder kept, for as
// long as the method is. The holder is one of its examples, or the method itself.
func (tx Tx) PinFiles(methodID, holder string, inputs json.RawMessage) error {
	if _, err := tx.Exec(`DELETE FROM file_pins WHERE holder = $1`, holder); err != nil {
		return err
	}
	for _, uri := range URIsIn(inputs) {
		if _, err := tx.Exec(`INSERT INTO file_pins SELECT $1, $2, id FROM files WHERE uri = $3 ON CONFLICT DO NOTHING`, holder, methodID, uri); err != nil {
			return err
		}
		if err := tx.listFor(methodID, uri); err != nil {
			return err
		}
	}
	return nil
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
