package httpapi

import (
	"archive/zip"
	"cmp"
	"compress/flate"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	archiveLife     = 24 * time.Hour
	maxArchiveFiles = 500
	maxArchiveBytes = 2_000_000_000
)

// An archive is a selection of files. Its zip is made as it is downloaded, so it is ready at once and takes no room.
type archive struct {
	ID        string     `json:"archive_id"`
	Name      string     `json:"name"`
	State     string     `json:"state"`
	Source    string     `json:"source"`
	RunID     string     `json:"run_id,omitempty"`
	Count     int        `json:"file_count"`
	Bytes     int64      `json:"total_bytes"`
	CreatedAt string     `json:"created_at"`
	ExpiresAt string     `json:"expires_at"`
	ReadyAt   string     `json:"ready_at,omitempty"`
	Failure   *spec.Item `json:"failure,omitempty"`
	URL       string     `json:"url,omitempty"`
	URLExpiry string     `json:"url_expires_at,omitempty"`
}

// A storedArchive also names its files.
type storedArchive struct {
	archive
	FileIDs []string `json:"file_ids"`
}

type archiveRequest struct {
	FileIDs []string `json:"file_ids"`
	RunID   string   `json:"run_id"`
	Name    string   `json:"name"`
}

func (c *call) createArchive() (any, error) {
	var body archiveRequest
	switch err := c.decode(&body); {
	case err != nil:
		return nil, err
	case (len(body.FileIDs) == 0) == (body.RunID == ""):
		return nil, invalid("file_ids", "Name the files by exactly one of file_ids and run_id.")
	case utf8.RuneCountInString(body.Name) > maxNewName:
		return nil, invalid("name", "An archive's name is at most %d characters.", maxNewName)
	}
	now := time.Now()
	blank := archive{
		ID: "arc_" + strings.ToLower(rand.Text()), State: "ready", Source: "files", RunID: body.RunID,
		Name:      withExtension(cmp.Or(showable(body.Name), "files-"+cmp.Or(body.RunID, now.UTC().Format("20060102-150405"))), ".zip"),
		CreatedAt: store.Timestamp(now), ReadyAt: store.Timestamp(now), ExpiresAt: store.Timestamp(now.Add(archiveLife)),
	}
	if body.RunID != "" {
		if run, err := c.await(body.RunID, 0); err != nil {
			return nil, err
		} else if !run.Status.IsTerminal() {
			return nil, spec.Problemf(spec.RunNotFinished, "Run %s has not ended, so its files are not all known.", run.ID)
		}
		blank.Source = "run"
	}
	made, err := store.Within(c.ctx, c.store.Read, func(tx store.Tx) (storedArchive, error) { return body.fill(tx, blank) })
	if err != nil {
		return nil, err
	}
	return reply{http.StatusAccepted, c.linked(made.archive)}, c.store.Write(c.ctx, func(tx store.Tx) error {
		return tx.PutArchive(made.ID, now.Add(archiveLife), made)
	})
}

// fill returns blank with the files that the request selects.
func (r archiveRequest) fill(tx store.Tx, blank archive) (made storedArchive, err error) {
	ids, seen := r.FileIDs, map[string]bool{}
	if made.archive = blank; r.RunID != "" {
		ends, err := tx.RunEnds(r.RunID, maxArchiveFiles+1)
		if err != nil {
			return made, err
		} else if len(ends) == 0 {
			return made, spec.Problemf(spec.StorageNotFound, "No stored file went into run %s or came out of it.", r.RunID).Next("Read its results instead.")
		}
		for _, file := range ends {
			ids = append(ids, file.FileID)
		}
	}
	for _, id := range ids {
		if !seen[id] {
			seen[id], made.FileIDs = true, append(made.FileIDs, id)
		}
	}
	if made.Count = len(made.FileIDs); made.Count > maxArchiveFiles {
		return made, archiveTooLarge("max_files", maxArchiveFiles, int64(made.Count))
	}
	files, err := made.files(tx)
	for _, file := range files {
		made.Bytes += file.Size
	}
	if made.Bytes > maxArchiveBytes {
		return made, archiveTooLarge("max_total_bytes", maxArchiveBytes, made.Bytes)
	}
	return made, err
}

func archiveTooLarge(name string, value, reached int64) error {
	problem := spec.Problemf(spec.ArchiveTooLarge, "An archive holds at most %d files and %d bytes.", maxArchiveFiles, maxArchiveBytes).Next("Choose fewer files, by file_ids.")
	problem.Extra = problem.Extra.With("limit", spec.Params{}.With("name", name).With("value", value).With("reached", reached))
	return problem
}

func (a storedArchive) files(tx store.Tx) (files []store.FileRecord, err error) {
	files = make([]store.FileRecord, len(a.FileIDs))
	for i, id := range a.FileIDs {
		if files[i], err = fileByID(tx, id); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// readArchive returns an archive with its files or, if one of them has been removed since, as failed.
func (c *call) readArchive(id string) (found storedArchive, files []store.FileRecord, err error) {
	files, err = store.Within(c.ctx, c.store.Read, func(tx store.Tx) ([]store.FileRecord, error) {
		if err := tx.Archive(id, &found); errors.Is(err, store.ErrNotFound) {
			return nil, spec.Problemf(spec.StorageNotFound, "The server has no archive %.80q. Each is kept for a day.", id).Next("Ask for a new one.")
		} else if err != nil {
			return nil, err
		}
		files, err := found.files(tx)
		if errors.Is(err, spec.StorageNotFound) {
			found.State, found.ReadyAt, found.Failure = "failed", "", &spec.Item{Code: "file_gone", Detail: spec.AsProblem(err).Detail}
			return nil, nil
		}
		return files, err
	})
	return found, files, err
}

func (c *call) getArchive() (any, error) {
	found, _, err := c.readArchive(c.pathID())
	return c.linked(found.archive), err
}

func (c *call) linked(a archive) archive {
	if a.Failure == nil {
		a.URL, a.URLExpiry = c.sign(http.MethodGet, link{ArchiveID: a.ID})
	}
	return a
}

func (c *call) sendArchive(id string) error {
	found, files, err := c.readArchive(id)
	if err != nil {
		return err
	} else if found.Failure != nil {
		return spec.Problemf(spec.StorageNotFound, "%s", found.Failure.Detail).Next("Ask for a new archive.")
	}
	return c.sendFile(found.Name, "application/zip", unknownSize, func(to io.Writer) error {
		zipped, taken := zip.NewWriter(to), map[string]bool{}
		deflater, _ := flate.NewWriter(nil, flate.BestSpeed) // only a wrong level fails
		zipped.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
			deflater.Reset(to)
			return deflater, nil
		})
		for _, file := range files {
			created, _ := time.Parse(time.RFC3339, file.CreatedAt)
			entry, err := zipped.CreateHeader(&zip.FileHeader{Name: entryName(file.Name, taken), Method: zip.Deflate, Modified: created})
			if err != nil {
				return err
			} else if _, err := io.Copy(entry, c.store.OpenBlob(c.ctx, file.Blob())); err != nil {
				return err
			}
		}
		return zipped.Close()
	})
}

// plainName makes of a client's name one that names no folder, on any system.
func plainName(name string) string {
	name = strings.Map(func(r rune) rune {
		if strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, showable(name))
	return cmp.Or(strings.TrimRight(name, ". "), "file")
}

// entryName numbers a name that the archive has already, whatever its case.
func entryName(name string, taken map[string]bool) string {
	name = plainName(name)
	extension := path.Ext(name)
	for stem, n := strings.TrimSuffix(name, extension), 2; taken[strings.ToLower(name)]; n++ {
		name = fmt.Sprintf("%s (%d)%s", stem, n, extension)
	}
	taken[strings.ToLower(name)] = true
	return name
}
