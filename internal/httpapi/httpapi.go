// Package httpapi publishes a runner as the run API: it turns requests into
// calls of a [runner.Service], and adds keys, limits, signed links and a log.
package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/httpapi/keys"
	"github.com/pipelain/pipelain-mcp/internal/runner"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxBodyBytes   = 100 << 20
	maxUploadBytes = 256 << 20
	maxHeaderBytes = 64 << 10

	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	// transferTimeout is for a request's body to arrive, and again for its answer to be taken.
	transferTimeout = 10 * time.Minute
	// executeWait is how long a request waits for a run, and longestWait how long it may ask a status to.
	executeWait = 15 * time.Minute
	longestWait = 25 * time.Second
	// workTimeout bounds all that a request has the runner do, that waiting included.
	workTimeout = executeWait + transferTimeout
	// stopTimeout is how long the requests under way may take once the server is told to stop.
	stopTimeout = 30 * time.Second
)

// Config sets up a [Server].
type Config struct {
	Backend *runner.Service
	// Version is this program's.
	Version string
	// Conversation, if set, answers POST /api/run.
	Conversation *spec.Method
	Logger       *slog.Logger
}

// A Server is the run API's [http.Handler].
type Server struct {
	Config
	store      *store.Store
	keys       keys.Ring
	linkSecret []byte
	mux        *http.ServeMux
	// stopping ends the waiting of every request.
	stopping context.Context
}

// New returns a server, whose requests wait for runs only until ctx ends.
func New(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{Config: config, store: config.Backend.Store(), keys: keys.Ring{Store: config.Backend.Store()}, mux: http.NewServeMux(), stopping: ctx}
	for _, route := range routes() {
		s.mux.Handle(route.pattern, s.handler(route))
	}
	s.mux.Handle("/", s.handler(route{"/", public, (*call).noRoute}))
	s.linkSecret, err = s.keys.LinkSecret(ctx)
	return s, err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Serve answers on listener until the context of [New] ends, and then finishes the requests under way.
func (s *Server) Serve(listener net.Listener) error {
	server := &http.Server{
		Handler: s, MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(s.Logger.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-s.stopping.Done():
	}
	ctx, stop := context.WithTimeout(context.Background(), stopTimeout)
	defer stop()
	if err := server.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
