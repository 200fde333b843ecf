package folder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/document/webpage"
	"github.com/pipelain/pipelain-mcp/internal/droptool"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/subprocess"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/pipeline/search"
	"github.com/pipelain/pipelain-mcp/pipeline/tools"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxResponseBytes = 10 << 20
	longestCall      = 30 * time.Minute
)

// within bounds a call by the seconds that a model asked for.
func within(ctx context.Context, asked gjson.Result, usual time.Duration) (context.Context, context.CancelFunc) {
	if asked.Float() > 0 {
		usual = time.Duration(min(asked.Float(), longestCall.Seconds()) * float64(time.Second))
	}
	return context.WithTimeoutCause(ctx, usual, fmt.Errorf("stopped after %s", usual))
}

func withAdvice(problem *spec.Problem) error { return errors.New(problem.Item().Detail) }

func (t *talk) webSearch(ctx context.Context, arguments gjson.Result) (string, error) {
	route, err := t.host.Route(deck.Ref{Category: spec.CategorySearch})
	if err != nil {
		return "", withAdvice(spec.AsProblem(err))
	}
	query := search.Query{Text: arguments.Get("query").Str, MaxResults: 5}
	if asked := int(arguments.Get("num_results").Int()); asked > 0 {
		query.MaxResults = min(asked, 20)
	}
	found, err := t.host.Searcher(t.site(), route).Search(ctx, query)
	if err != nil {
		return "", err
	}
	if found.Usage.CostUSD != nil {
		t.flow.spending.Cost += *found.Usage.CostUSD
	}
	return `{"query":` + quote(query.Text) + `,"results":` + string(marshal(append([]search.Source{}, found.Sources...))) + `}`, nil
}

func (t *talk) httpRequest(ctx context.Context, arguments gjson.Result) (string, error) {
	ctx, cancel := within(ctx, arguments.Get("timeout"), 30*time.Second)
	defer cancel()
	body := arguments.Get("body")
	request, err := http.NewRequestWithContext(ctx, arguments.Get("method").Str, arguments.Get("url").Str, strings.NewReader(body.String()))
	if err != nil {
		return "", err
	}
	request.Header.Set("User-Agent", "pipelain-mcp")
	if body.Type == gjson.JSON {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, value := range arguments.Get("headers").Map() {
		request.Header.Set(name, value.String())
	}
	response, err := t.web().Do(request)
	if refused, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return "", withAdvice(trust.HostRefused(refused))
	} else if err != nil {
		return "", err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return "", err
	}
	content := json.RawMessage(data)
	if len(data) > tools.MaxResult || !json.Valid(data) {
		content = marshal(tools.Clip(webpage.Decode(data, response.Header.Get("Content-Type"))))
	}
	headers := map[string]string{}
	for name, values := range response.Header {
		headers[name] = strings.Join(values, ", ")
	}
	return fmt.Sprintf(`{"status":%d,"body":%s,"headers":%s}`, response.StatusCode, marshal(content), marshal(headers)), nil
}

func (t *talk) runScript(ctx context.Context, arguments gjson.Result) (string, error) {
	dir, err := t.fromRoot(arguments.Get("working_dir").Str)
	if err != nil {
		return "", err
	}
	stage, err := t.desk.stage(ctx)
	if err != nil {
		return "", err
	}
	ctx, cancel := within(ctx, arguments.Get("timeout"), time.Minute)
	defer cancel()
	stdout, stderr := &subprocess.Tail{Size: tools.MaxResult}, &subprocess.Tail{Size: tools.MaxResult / 10}
	cmd := shellCommand(ctx, arguments.Get("command").Str)
	cmd.Dir, cmd.Stdout, cmd.Stderr = filepath.Join(stage, filepath.FromSlash(dir)), stdout, stderr
	cmd.Env = append(t.desk.shed.Environ(), t.variables.Environ(t.tree, droptool.Spec{})...)
	if err := subprocess.Run(cmd); err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	} else if cmd.ProcessState == nil {
		return "", err
	}
	code := cmd.ProcessState.ExitCode()
	return fmt.Sprintf(`{"stdout":%s,"stderr":%s,"returncode":%d,"ok":%t}`, quote(stdout.String()), quote(stderr.String()), code, code == 0), nil
}
