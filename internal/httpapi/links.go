package httpapi

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const linkLife = 15 * time.Minute

// A link allows one kind of request for one blob, to whoever has it, until it expires.
type link struct {
	// Blob has no hash in a grant, which has a FileID and the name of its key instead, nor with an ArchiveID.
	spec.Blob
	ArchiveID   string `json:"archive,omitempty"`
	KeyName     string `json:"by,omitempty"`
	FileID      string `json:"file,omitempty"`
	Name        string `json:"name,omitempty"`
	ContentType string `json:"type,omitempty"`
	Expires     int64  `json:"expires"`
}

func (l link) file() *store.File {
	file := store.NewFileOf(spec.Upload{Filename: l.Name, ContentType: l.ContentType}, l.FileID, l.Blob)
	file.CreatedBy = l.KeyName
	return file
}

func (s *Server) signature(method, terms string) string {
	mac := hmac.New(sha256.New, s.linkSecret)
	mac.Write([]byte(method + " " + terms))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// sign returns a link at the address by which the caller reached the server. Only
// the caller gets it, so a forged Host or X-Forwarded-Proto misleads nobody else.
func (c *call) sign(method string, l link) (url, expiresAt string) {
	expires := time.Now().Add(linkLife)
	l.Expires = expires.Unix()
	document, _ := json.Marshal(l) // it has only texts and numbers
	terms, scheme := base64.RawURLEncoding.EncodeToString(document), "http"
	if c.request.TLS != nil || c.request.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	return scheme + "://" + c.request.Host + "/v1/blobs?terms=" + terms + "&signature=" + c.signature(method, terms), store.Timestamp(time.Unix(l.Expires, 0))
}

func (c *call) verify(method string) (l link, err error) {
	terms := c.query("terms")
	document, err := base64.RawURLEncoding.DecodeString(terms)
	if err != nil || !hmac.Equal([]byte(c.query("signature")), []byte(c.signature(method, terms))) || json.Unmarshal(document, &l) != nil || time.Now().Unix() > l.Expires {
		return l, spec.Problemf(spec.AuthForbidden, "The link has expired, or is not one of this server's.").Next("Ask for a new link.")
	}
	return l, nil
}

func (c *call) download() (any, error) {
	l, err := c.verify(http.MethodGet)
	if err != nil {
		return nil, err
	} else if l.ArchiveID != "" {
		return nil, c.sendArchive(l.ArchiveID)
	}
	if err := c.store.Read(c.ctx, func(tx store.Tx) error {
		has, err := tx.HasBlob(l.Blob)
		if err == nil && !has {
			return spec.Problemf(spec.CatalogNotFound, "The file has been removed.").With("resource", "file")
		}
		return err
	}); err != nil {
		return nil, err
	}
	return nil, c.sendFile(l.Name, cmp.Or(l.ContentType, "application/octet-stream"), l.Size, func(to io.Writer) error {
		_, err := io.Copy(to, c.store.OpenBlob(c.ctx, l.Blob))
		return err
	})
}

// sendFile answers with a download, which is saved under name if it has one.
func (c *call) sendFile(name, contentType string, size int64, write func(io.Writer) error) error {
	saveAs := map[string]string{}
	if name != "" {
		saveAs["filename"] = plainName(name)
	}
	// A stored page must not run as one of this server's.
	c.writer.Header().Set("Content-Security-Policy", "sandbox")
	c.writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", saveAs))
	c.sendHeader(http.StatusOK, contentType, size)
	err := write(c.writer)
	if err != nil {
		// This breaks the connection, so that the client cannot take a part for the whole.
		_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Unix(1, 0))
	}
	if c.ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *call) receive() (any, error) {
	l, err := c.verify(http.MethodPut)
	if err != nil {
		return nil, err
	}
	var spool *store.Spool
	if err := c.consume(l.Size, func(from io.Reader) (err error) {
		spool, err = store.NewSpool(from)
		return err
	}); err != nil {
		return nil, err
	}
	defer spool.Close()
	if l.FileID != "" {
		l.SHA256 = spool.SHA256
	}
	if spool.Blob != l.Blob {
		return nil, spec.Problemf(spec.RequestInvalid, "These bytes do not have the size and hash that the link is for.")
	}
	return noContent, c.store.Write(c.ctx, func(tx store.Tx) error {
		if err := tx.PutSpool(spool); err != nil || l.FileID == "" {
			return err
		}
		return putOnce(tx, l)
	})
}

// putOnce stores a granted file. The same bytes again are harmless, and others are refused.
func putOnce(tx store.Tx, l link) error {
	file := l.file()
	first, err := tx.File(file.URI)
	if errors.Is(err, store.ErrNotFound) {
		return tx.PutFile(file)
	} else if err == nil && first.Blob() != l.Blob {
		return spec.Problemf(spec.RequestIdempotencyConflict, "This link has stored another file already.").Next("Ask for a new grant.")
	}
	return err
}
