package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/httpapi/keys"
	"github.com/pipelain/pipelain-mcp/internal/plainjson"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A call is one request being answered.
type call struct {
	*Server
	ctx     context.Context
	request *http.Request
	writer  http.ResponseWriter
	id      string
	key     keys.Key
	// sent is the answer's status, and runID the run that it is about.
	sent  int
	runID string
}

// A reply is an answer whose status is not 200.
type reply struct {
	status int
	body   any
}

// noContent is the reply that has no body.
var noContent = reply{status: http.StatusNoContent}

// unknownSize is that of an answer which is made as it is sent.
const unknownSize = -1

func (s *Server) handler(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		ctx, stop := context.WithTimeout(r.Context(), workTimeout)
		defer stop()
		c := &call{Server: s, ctx: ctx, request: r, writer: w, id: r.Header.Get("X-Request-ID")}
		if !spec.IsID(c.id) || len(c.id) > 64 {
			c.id = rand.Text()
		}
		w.Header().Set("X-Request-ID", c.id)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(began.Add(transferTimeout))
		}
		body, err := c.serve(route)
		if answer, ok := body.(reply); err == nil && ok && answer.body == nil {
			c.sendHeader(answer.status, "text/plain", 0)
		} else if err == nil && ok {
			c.send(answer.status, "application/json", answer.body)
		} else if err == nil && body != nil {
			c.send(http.StatusOK, "application/json", body)
		}
		c.log(route, began, c.refuse(err))
	})
}

func (c *call) serve(route route) (body any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if route.access == readers || route.access == writers {
		if err := c.authenticate(route.access); err != nil {
			return nil, err
		}
	}
	return route.handle(c)
}

func (c *call) authenticate(needed access) error {
	scheme, secret, _ := strings.Cut(c.request.Header.Get("Authorization"), " ")
	const next = "Ask the server's operator for a key: `pipelain-mcp serve keys add NAME` makes one."
	if !strings.EqualFold(scheme, "Bearer") {
		return spec.Problemf(spec.AuthMissingCredential, "This server needs a key, sent as Authorization: Bearer KEY.").Next(next)
	}
	key, err := c.keys.Find(c.ctx, strings.TrimSpace(secret))
	if err != nil {
		return err
	} else if key == nil {
		return spec.Problemf(spec.AuthInvalidCredential, "The key is not one of this server's, or has been revoked.").Next(next)
	}
	if c.key = *key; key.ReadOnly && needed == writers {
		return spec.Problemf(spec.AuthForbidden, "The key %s is read-only.", key.Name).Next("Ask the server's operator for a key that can write.")
	}
	c.ctx = store.WithCaller(c.ctx, store.Caller{Name: key.Name, RequestID: c.id})
	return nil
}

func (c *call) send(status int, contentType string, body any) {
	var document bytes.Buffer
	if err := plainjson.NewEncoder(&document).Encode(body); err != nil {
		c.Logger.Error("cannot encode an answer", "request_id", c.id, "error", err)
		status = http.StatusInternalServerError
	}
	c.sendHeader(status, contentType, int64(document.Len()))
	_, _ = document.WriteTo(c.writer) // a client that has gone needs no answer
}

func (c *call) sendHeader(status int, contentType string, size int64) {
	_ = http.NewResponseController(c.writer).SetWriteDeadline(time.Now().Add(transferTimeout))
	c.writer.Header().Set("Content-Type", contentType)
	if size != unknownSize {
		c.writer.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	}
	c.sent = status
	c.writer.WriteHeader(status)
}

// refuse answers with err, if there is one, and returns it as a problem for the log.
func (c *call) refuse(err error) *spec.Problem {
	if err == nil {
		return nil
	}
	cause := spec.AsProblem(err)
	if c.sent != 0 {
		return cause
	}
	problem := c.forClient(cause)
	if problem.RetryAfter > 0 {
		c.writer.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(problem.RetryAfter))))
	}
	if problem.Status == http.StatusUnauthorized {
		c.writer.Header().Set("WWW-Authenticate", "Bearer")
	}
	if strings.HasPrefix(c.request.URL.Path, "/api/") {
		status, body := conversationError(problem)
		c.send(status, "application/json", body)
	} else {
		c.send(problem.Status, "application/problem+json", problem)
	}
	return cause
}

// forClient keeps the server's own troubles, with its paths and addresses, for the log. A server sends no client.* code.
func (c *call) forClient(cause *spec.Problem) *spec.Problem {
	problem, status := *cause, cause.Code.HTTPStatus()
	switch {
	case status == http.StatusServiceUnavailable, errors.Is(cause, spec.ClientAborted):
		problem = *spec.Problemf(spec.RuntimeUnavailable, "The server cannot answer just now.")
		problem.RetryAfter = 1
	case errors.Is(cause, spec.ClientNotConfigured):
		problem = *spec.Problemf(spec.RuntimeMisconfigured, "On the server: %s", cause.Detail).Next("Tell the server's operator. %s", cause.NextStep.Detail)
	case status == http.StatusInternalServerError && !errors.Is(cause, spec.RunLost):
		problem = *spec.Problemf(spec.RuntimeUnexpected, "The server failed.").Next("Tell its operator, whose log has the cause under the request id %s.", c.id)
	case strings.HasPrefix(string(cause.Code), "client."):
		problem = *spec.Problemf(spec.RequestInvalid, "%s", cause.Detail).Next("%s", cause.NextStep.Detail)
	}
	problem.Status, problem.RequestID, problem.RunID = problem.Code.HTTPStatus(), c.id, cause.RunID
	return &problem
}

// log names the route by its pattern, so that no key, link or input can reach the log by way of a path or a query.
func (c *call) log(route route, began time.Time, problem *spec.Problem) {
	level, attributes := slog.LevelInfo, []slog.Attr{
		slog.String("route", route.pattern), slog.Int("status", c.sent), slog.Int64("ms", time.Since(began).Milliseconds()),
		slog.String("request_id", c.id), slog.String("remote", c.request.RemoteAddr),
	}
	if c.key.Name != "" {
		attributes = append(attributes, slog.String("key_name", c.key.Name))
	}
	if problem != nil {
		c.runID, attributes = cmp.Or(c.runID, problem.RunID), append(attributes, slog.String("code", string(problem.Code)))
		if problem.Code.HTTPStatus() >= http.StatusInternalServerError {
			level, attributes = slog.LevelError, append(attributes, slog.String("error", problem.Detail))
		}
	} else if route.access == public {
		level = slog.LevelDebug
	}
	if c.runID != "" {
		attributes = append(attributes, slog.String("run_id", c.runID))
	}
	c.Logger.LogAttrs(c.ctx, level, "request", attributes...)
}
