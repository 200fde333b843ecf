package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// patience bounds what should be immediate, generously enough for a loaded machine.
const patience = time.Minute

func TestTheToolListTouchesNoFileAndNoNetwork(t *testing.T) {
	user := newAuthor(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	var dialled atomic.Bool
	go func() {
		if _, err := listener.Accept(); err == nil {
			dialled.Store(true)
		}
	}()
	origin := "http://" + listener.Addr().String()
	session := user.UseModel(origin).Setenv("PIPELEX_BASE_URL="+origin, "HTTPS_PROXY="+origin).Connect()
	list, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, session.Close())

	assert.GreaterOrEqual(t, len(list.Tools), 9)
	assert.False(t, dialled.Load())
	written, err := os.ReadDir(user.Home)
	require.NoError(t, err)
	assert.Empty(t, written)
}

func TestTheServerLeavesWithItsHostAndTheRunGoesOn(t *testing.T) {
	user := newAuthor(t)
	model, asked, release := heldModel(t)
	cmd := user.UseModel(model.URL).Command()
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	fmt.Fprint(stdin, `a banner
{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"old","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"mthds_run","arguments":{"method_dir":"chain","inputs":{"topic":"a"},"wait_seconds":240}}}
`)
	<-asked
	require.NoError(t, stdin.Close())
	watchdog := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()
	require.NoError(t, cmd.Wait())
	for lines := bufio.NewScanner(strings.NewReader(stdout.String())); lines.Scan(); {
		assert.True(t, json.Valid(lines.Bytes()) && gjson.Get(lines.Text(), "jsonrpc").Str == "2.0", lines.Text())
	}

	release()
	session := user.Connect()
	id := session.OK("mthds_list_runs", `{}`).Get("runs.0.run_id").Str
	assert.Equal(t, "Polish Draft a", session.OK("mthds_run_status", `{"run_id":%q,"wait_seconds":120}`, id).Get("main_stuff.text").Str)
	assert.Len(t, model.Requests(), 2)
}
