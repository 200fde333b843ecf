package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	idleTimeout = 10 * time.Second
	pasteAdvice = "create a key in the app and run `pipelain-mcp login --paste`"
)

// awaitKey sends the person to the app, which sends their browser back to a port of this machine with the key.
func (f Flow) awaitKey(ctx context.Context, app *url.URL, label string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", spec.Problemf(spec.ClientUnreachable, "There is no port on which to await the browser: %v.", err).Next("Instead, %s.", pasteAdvice)
	}
	state := make([]byte, 32)
	_, _ = rand.Read(state) // it never fails
	handler := &callback{state: base64.RawURLEncoding.EncodeToString(state), key: make(chan string, 1)}
	server := &http.Server{Handler: handler, ReadTimeout: idleTimeout, WriteTimeout: idleTimeout, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	defer func() {
		// The browser's reply is given a moment to leave; its spare connections are not waited for.
		grace, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(grace)
		_ = server.Close()
	}()

	link := fmt.Sprintf("%s/auth/cli?callback_port=%d&state=%s", app, listener.Addr().(*net.TCPAddr).Port, handler.state)
	if label != "" {
		link += "&label=" + url.QueryEscape(label)
	}
	wait := cmp.Or(f.Wait, defaultWait)
	fmt.Fprintf(f.Messages, "Open this link, and confirm on the page:\n\n%s\n\nWaiting up to %.0f seconds. "+
		"If the browser is on another machine, as over SSH, press Ctrl-C, then %s.\n", link, wait.Seconds(), pasteAdvice)
	if f.OpenBrowser != nil {
		go func() { _ = f.OpenBrowser(link) }()
	}
	select {
	case key := <-handler.key:
		return key, nil
	case <-time.After(wait):
		return "", spec.Problemf(spec.ClientTimeout, "The browser did not come back in %.0f seconds. Nothing was saved.", wait.Seconds()).
			With("seconds", wait.Seconds()).Next("Log in again, or %s.", pasteAdvice)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// A callback takes one key from a request that carries its state. A refusal does not end the wait.
type callback struct {
	state string
	done  atomic.Bool
	key   chan string
}

func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	states, keys := query["state"], query["api_key"]
	switch {
	case r.Method != http.MethodGet:
		w.Header().Set("Allow", http.MethodGet)
		reply(w, http.StatusMethodNotAllowed, "This address takes only GET.")
	case r.URL.Path != "/callback":
		reply(w, http.StatusNotFound, "There is nothing here.")
	case !c.done.Load() && (len(states) != 1 || subtle.ConstantTimeCompare([]byte(states[0]), []byte(c.state)) != 1 ||
		len(keys) != 1 || strings.TrimSpace(keys[0]) == ""):
		reply(w, http.StatusBadRequest, "This does not belong to the login that is waiting. Open the link shown in the terminal.")
	case c.done.Swap(true):
		reply(w, http.StatusConflict, "This login is already done.")
	default:
		reply(w, http.StatusOK, "The key has arrived. You can close this tab and return to the terminal.")
		c.key <- keys[0]
	}
}

func reply(w http.ResponseWriter, status int, message string) {
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Connection", "close")
	w.WriteHeader(status)
	// The script takes the key out of the address bar.
	fmt.Fprintf(w, `<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>pipelain-mcp login</title>`+
		`<script>history.replaceState(null, "", "/")</script><p style="font: 1.2rem system-ui; margin: 4rem">%s</p></html>`, message)
}
