package fakeapi

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
)

// A Fault answers a request in the server's place; serve is what the server would have done.
type Fault func(w http.ResponseWriter, r *http.Request, serve http.Handler)

// Inject has the faults answer the next requests to a route, one each. A route is
// written as "POST /v1/start" or "GET /v1/runs/{id}/status"; signed links are "GET /storage"
// and "PUT /storage", and "/" is every route that the server lacks.
func (s *Server) Inject(route string, faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[route] = append(s.faults[route], faults...)
}

// Always has the fault answer every later request to a route; nil ends that.
func (s *Server) Always(route string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.always[route] = fault
}

func (s *Server) intercept(route string, serve http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests[route] = append(s.requests[route], Request{r.Header, r.URL.Query(), body})
		fault := s.always[route]
		if queued := s.faults[route]; len(queued) > 0 {
			fault, s.faults[route] = queued[0], queued[1:]
		}
		s.mu.Unlock()
		if fault == nil {
			serve.ServeHTTP(w, r)
		} else {
			fault(w, r, serve)
		}
	})
}

// Answer replies with a status, a body as it is, and headers given as name, value.
func Answer(status int, body string, headers ...string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Problem replies with a problem document; members replace or add to the usual ones.
func Problem(status int, code string, members map[string]any) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { refuse(status, code, members).write(w) }
}

// Drop closes the connection without an answer.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// AfterServing lets the request take effect, then has fault answer it.
func AfterServing(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
		serve.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r, serve)
	}
}

// Stall sends the start of a 200 answer, and no more.
func (s *Server) Stall(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	_, _ = io.WriteString(w, `{"`)
	_ = http.NewResponseController(w).Flush()
	select {
	case <-r.Context().Done():
	case <-s.closed:
	}
}
