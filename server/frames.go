package server

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"
)

const maxFrameBytes = 32 << 20

// frames passes on the lines of a stream that are JSON-RPC messages, since the
// SDK ends the connection at the first that is not. A request among the others
// is answered with an error, so that its sender does not wait.
type frames struct {
	in      *bufio.Reader
	out     *lockedWriter
	pending []byte
	ended   atomic.Bool
}

func (f *frames) Read(p []byte) (int, error) {
	for len(f.pending) == 0 {
		line, whole, err := f.readLine()
		if len(line) == 0 && err != nil {
			f.ended.Store(errors.Is(err, io.EOF))
			f.linger()
			return 0, err
		}
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case len(line) == 0:
		case !whole:
			f.refuse(line, fmt.Sprintf("the message is over %d MiB; put large inputs in files and give their paths", maxFrameBytes>>20))
		case !isMessage(line):
			f.refuse(line, "the line is not a JSON-RPC 2.0 message")
		default:
			f.pending = append(line, '\n')
			// A subscription is answered only when it ends.
			if id, method := gjson.GetBytes(line, "id"), gjson.GetBytes(line, "method").Str; id.Exists() && method != "" && method != "subscriptions/listen" {
				f.out.unanswered.Store(id.String(), true)
			}
		}
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// linger gives requests a moment to be answered before the end of input cancels
// them, so that a script can pipe in a few lines and read the answers.
func (f *frames) linger() {
	for deadline := time.Now().Add(2 * time.Second); time.Now().Before(deadline) && f.out.owes(); {
		time.Sleep(5 * time.Millisecond)
	}
}

func isMessage(line []byte) bool {
	_, err := jsonrpc.DecodeMessage(line)
	return err == nil && gjson.ValidBytes(line)
}

// readLine returns the next line. Of one that is too long it returns the start
// and the end, where clients put the id, with a line end between them.
func (f *frames) readLine() (line []byte, whole bool, err error) {
	const tailBytes = 256
	var tail []byte
	for {
		chunk, err := f.in.ReadSlice('\n')
		if tail == nil && len(line)+len(chunk) <= maxFrameBytes {
			line = append(line, chunk...)
		} else {
			tail = append(tail[max(0, len(tail)-tailBytes):], chunk...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case tail == nil:
			return line, true, err
		default:
			return append(append(line, '\n'), tail...), false, err
		}
	}
}

func (f *frames) refuse(line []byte, why string) {
	log.Printf("ignored a line of input: %s", why)
	if id := requestID(line); id != "" {
		// A failure to write ends the connection at the SDK's next write.
		_, _ = fmt.Fprintf(f.out, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, jsonrpc.CodeInvalidRequest, why)
	}
}

// requestID finds the id of a message that may lack its middle, or returns "".
func requestID(line []byte) string {
	if line[0] != '{' {
		return ""
	}
	head, tail, _ := bytes.Cut(line, []byte("\n"))
	id := gjson.GetBytes(head, "id")
	if at := bytes.LastIndex(tail, []byte(`"id"`)); !id.Exists() && at >= 0 {
		id = gjson.Get("{"+string(tail[at:]), "id")
	}
	if (id.Type != gjson.Number && id.Type != gjson.String) || !gjson.Valid(id.Raw) {
		return ""
	}
	return id.Raw
}

// A lockedWriter keeps whole messages apart, each being one Write.
type lockedWriter struct {
	mu  sync.Mutex
	out io.Writer
	// unanswered holds the ids of the requests that have been read.
	unanswered sync.Map
}

func (w *lockedWriter) owes() bool {
	for range w.unanswered.Range {
		return true
	}
	return false
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !gjson.GetBytes(p, "method").Exists() {
		defer w.unanswered.Delete(gjson.GetBytes(p, "id").String())
	}
	return w.out.Write(p)
}

func (w *lockedWriter) Close() error { return nil }
