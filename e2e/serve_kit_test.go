package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/apiclient"
	"github.com/pipelain/pipelain-mcp/internal/testkit"
	"github.com/pipelain/pipelain-mcp/spec"
)

// servePatience only bounds a test that has gone wrong.
const servePatience = 5 * time.Minute

// relayRace asks a model three times in a row, for one text or for each of many. With [testkit.Echo], x gives "3 2 1 x".
const relayRace = `domain = "race"
main_pipe = "relay"

[pipe.relay]
type = "PipeSequence"
description = "Three legs"
inputs = { baton = "Text" }
output = "Text"
steps = [{ pipe = "first", result = "a" }, { pipe = "second", result = "b" }, { pipe = "third", result = "c" }]

[pipe.teams]
type = "PipeBatch"
description = "Many relays"
inputs = { batons = "Text[]" }
output = "Text[]"
branch_pipe_code = "relay"
input_list_name = "batons"
input_item_name = "baton"

[pipe.first]
type = "PipeLLM"
description = "First leg"
inputs = { baton = "Text" }
output = "Text"
prompt = "1 $baton"

[pipe.second]
type = "PipeLLM"
description = "Second leg"
inputs = { a = "Text" }
output = "Text"
prompt = "2 $a"

[pipe.third]
type = "PipeLLM"
description = "Third leg"
inputs = { b = "Text" }
output = "Text"
prompt = "3 $b"
`

func relayOf(baton string) spec.StartRequest {
	inputs, _ := json.Marshal(map[string]string{"baton": baton})
	return spec.StartRequest{Method: spec.Method{Tree: spec.NewTree(spec.NewFile("main.mthds", []byte(relayRace)))}, Inputs: inputs}
}

// teamsOf returns a batch of relays, and its output.
func teamsOf(name string, size int) (req spec.StartRequest, output string) {
	var batons, items []string
	for i := range size {
		batons, items = append(batons, fmt.Sprint(name, "-", i)), append(items, fmt.Sprintf(`{"text":"3 2 1 %s-%d"}`, name, i))
	}
	req = relayOf("")
	req.Pipe = "teams"
	req.Inputs, _ = json.Marshal(map[string][]string{"batons": batons})
	return req, `{"items":[` + strings.Join(items, ",") + `]}`
}

// A team has a server, a key to it and a client.
type team struct {
	*testkit.Daemon
	*apiclient.Client
	t        *testing.T
	operator *testkit.User
	key      string
}

func newTeam(t *testing.T, operator *testkit.User, args ...string) *team {
	t.Helper()
	s := &team{t: t, operator: operator, key: operator.ServerKey("ada"), Daemon: operator.Serve(args...)}
	s.Client = s.clientWith(s.key)
	return s
}

func (s *team) clientWith(key string) *apiclient.Client {
	client, err := apiclient.New(apiclient.Config{BaseURL: s.URL, Key: key, Patience: servePatience})
	require.NoError(s.t, err)
	return client
}

// restart starts the server again, at the address that it had.
func (s *team) restart(args ...string) {
	s.Daemon = s.operator.Serve(append(args, "--listen", strings.TrimPrefix(s.URL, "http://"))...)
}

func (s *team) begin(req spec.StartRequest) string {
	s.t.Helper()
	run, err := s.Start(s.t.Context(), req)
	require.NoError(s.t, err)
	return run.ID
}

func (s *team) finish(runID string) *spec.Run {
	s.t.Helper()
	run, err := s.Status(s.t.Context(), runID, servePatience)
	require.NoError(s.t, err)
	return run
}

func (s *team) output(runID string) string {
	s.t.Helper()
	run := s.finish(runID)
	require.Equal(s.t, spec.Completed, run.Status, run.Error)
	results, err := s.Results(s.t.Context(), runID, spec.ArtifactMainStuff)
	require.NoError(s.t, err)
	return string(results.MainStuff)
}

// send makes a request such as "GET /health", or "GET " and a link.
func (s *team) send(key, route, body string) (int, gjson.Result) {
	s.t.Helper()
	method, url, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+strings.TrimPrefix(url, s.URL), strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return response.StatusCode, gjson.ParseBytes(answer)
}

// A gate is an echoing model that holds back the prompts which start with a prefix, until it is opened.
type gate struct {
	*testkit.Model
	held, dropped chan string
	open          func()
}

func newGate(t *testing.T, prefix string) *gate {
	opened := make(chan struct{})
	g := &gate{held: make(chan string, 1000), dropped: make(chan string, 1000), open: sync.OnceFunc(func() { close(opened) })}
	g.Model = testkit.ScriptedModel(t, func(ctx context.Context, request testkit.ModelRequest) testkit.ModelReply {
		if strings.HasPrefix(request.Prompt(), prefix) {
			g.held <- request.Prompt()
			select {
			case <-opened:
			case <-ctx.Done():
				g.dropped <- request.Prompt()
			}
		}
		return testkit.Echo(ctx, request)
	})
	return g
}

func (g *gate) prompts() (prompts []string) {
	for _, request := range g.Requests() {
		prompts = append(prompts, request.Prompt())
	}
	return prompts
}

func nextOf(t *testing.T, prompts chan string) string {
	t.Helper()
	select {
	case prompt := <-prompts:
		return prompt
	case <-time.After(servePatience):
		t.Fatal("the model was not asked")
		return ""
	}
}
