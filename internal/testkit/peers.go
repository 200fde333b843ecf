package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Server is a peer that listens on loopback until the test ends.
type Server struct {
	// URL is its origin, with no path.
	URL string
	PID int
}

// Post sends a request as JSON to a route, such as "/v1/validate", and returns the answer.
func (s *Server) Post(t testing.TB, route string, request any) (status int, answer []byte) {
	t.Helper()
	body, err := json.Marshal(request)
	require.NoError(t, err)
	response, err := http.Post(s.URL+route, "application/json", bytes.NewReader(body))
	require.NoError(t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, answer
}

// ReferenceOptions set up the reference server.
type ReferenceOptions struct {
	// Model answers its language model calls; nil means that none can be made.
	Model *Server
	// APIKey turns on bearer authentication.
	APIKey string
}

// Reference starts the reference MTHDS runtime's run API.
func Reference(t testing.TB, options ReferenceOptions) *Server {
	t.Helper()
	ReferenceCorpus(t) // installs it
	port := FreePort(t)
	cmd := ReferenceCommand(t, "serve", port)
	modelURL := "http://127.0.0.1:9"
	if options.Model != nil {
		modelURL = options.Model.URL
	}
	cmd.Env = append(cmd.Env, "API_KEY="+options.APIKey, "MODEL_URL="+modelURL+"/v1")
	return Serve(t, cmd, port, "/health")
}

// ReferenceCorpus returns the folder of the reference's conformance cases, to be read in place.
func ReferenceCorpus(t testing.TB) string {
	t.Helper()
	defer lock(t, "reference")()
	return strings.TrimSpace(Run(t, ReferenceCommand(t, "corpus")))
}

// ReferenceCommand is scripts/reference with args, such as "exec", "plxt", "lint".
func ReferenceCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return script(t, "reference", args...)
}

// StandInModel starts a chat-completions server that echoes or fills the schema after delay.
// Its API is below /v1, and GET /calls counts requests and repeats.
func StandInModel(t testing.TB, delay time.Duration) *Server {
	t.Helper()
	port := FreePort(t)
	return Serve(t, script(t, "stand-in-model", port, fmt.Sprint(delay.Seconds())), port, "/calls")
}

// RealModel starts a small real language model, whose API is below /v1.
// Only one runs at a time, since it takes every core.
func RealModel(t testing.TB) *Server {
	t.Helper()
	t.Cleanup(lock(t, "real-model"))
	port := FreePort(t)
	return Serve(t, script(t, "real-model", port), port, "/health")
}

func script(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Root(t, "scripts", name), args...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+userCacheDir)
	return cmd
}

// Serve starts cmd, waits until it answers 200 at healthPath on port, and ends it with the test.
func Serve(t testing.TB, cmd *exec.Cmd, port, healthPath string) *Server {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "server.log"))
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})

	server := &Server{URL: "http://127.0.0.1:" + port, PID: cmd.Process.Pid}
	deadline := time.After(10 * time.Minute) // a first start installs
	for !healthy(server.URL + healthPath) {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start:\n%s", cmd, output)
	}
	return server
}

func healthy(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
