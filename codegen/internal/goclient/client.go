package goclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

// A Client runs the method over the run API. Its zero value is ready to use.
type Client struct {
	// BaseURL is the server's origin. If empty, it is PIPELEX_BASE_URL or, given a key, the hosted service.
	BaseURL string
	// APIKey is sent as a bearer token. If it and BaseURL are both empty, PIPELEX_API_KEY is used.
	APIKey string
	// HTTPClient is http.DefaultClient if nil.
	HTTPClient *http.Client
	// MethodID, such as "mt_x" or "mt_x@3", runs a saved method in place of the one that this package was generated from.
	MethodID string
	// Ask puts a run's question to a person, and returns their answer. Without it,
	// a call waits until the question is answered in some other way.
	Ask func(ctx context.Context, question string) (string, error)
}

// A RunError is the server's reason for refusing or failing a run.
type RunError struct {
	// Code is what to branch on, such as "input.invalid".
	Code     string `json:"code"`
	Detail   string `json:"detail"`
	NextStep struct {
		Detail string `json:"detail"`
	} `json:"next_step"`
	// Errors are the faults, where there are several.
	Errors []RunError `json:"errors"`
	// Cause is why the run failed, if Code is "run.failed".
	Cause *RunError `json:"run_error"`
	// Status is the HTTP status.
	Status int `json:"status"`

	retryAfter time.Duration
}

func (e *RunError) Error() string {
	if e.Cause != nil {
		return e.Cause.Error()
	}
	lines := []string{strings.TrimSpace(cmp.Or(e.Code, "HTTP "+strconv.Itoa(e.Status)) + ": " + e.Detail + " " + e.NextStep.Detail)}
	for _, fault := range e.Errors {
		lines = append(lines, fault.Error())
	}
	return strings.Join(lines, "\n")
}

// input is one of a run's inputs, in an envelope if a concept is given. One that is nil is left out.
func input(name, concept string, value any) member {
	wrapped := envelope{concept, value}
	return member{name: name, value: &wrapped}
}

type envelope struct {
	concept string
	content any
}

func (e envelope) MarshalJSON() ([]byte, error) {
	content, err := encodeValue(e.content, true)
	if err != nil || e.concept == "" || string(content) == "null" {
		return content, err
	}
	return encodeMembers([]member{{name: "concept", value: &e.concept}, {name: "content", value: (*json.RawMessage)(&content)}})
}

func runListPipe[T any](ctx context.Context, c *Client, source, pipe string, inputs []member) ([]T, error) {
	list, err := runPipe[struct {
		Items []T `json:"items"`
	}](ctx, c, source, pipe, inputs)
	return list.Items, err
}

func runPipe[T any](ctx context.Context, c *Client, source, pipe string, inputs []member) (output T, err error) {
	var body struct {
		Files        json.RawMessage `json:"files,omitempty"`
		Dependencies json.RawMessage `json:"dependencies,omitempty"`
		Ref          string          `json:"method_ref,omitempty"`
		ID           string          `json:"method_id,omitempty"`
		Pipe         string          `json:"pipe_code"`
		Inputs       json.RawMessage `json:"inputs"`
	}
	if body.ID, body.Pipe = c.MethodID, pipe; body.ID == "" {
		if err := json.Unmarshal([]byte(source), &body); err != nil {
			return output, err
		}
	}
	if body.Inputs, err = encodeMembers(inputs); err != nil {
		return output, err
	}
	request, err := json.Marshal(body)
	if err != nil {
		return output, err
	}
	content, err := c.run(ctx, request)
	if err != nil {
		return output, err
	}
	if len(content) == 0 {
		content = json.RawMessage("null")
	}
	if err := json.Unmarshal(content, &output); err != nil {
		return output, fmt.Errorf("the run's output does not fit the generated types: %w", err)
	}
	return output, nil
}

// run returns the content of the run's main output. A start is never repeated, since each is billed.
func (c *Client) run(ctx context.Context, request []byte) (json.RawMessage, error) {
	var started struct {
		ID string `json:"pipeline_run_id"`
	}
	err := c.call(ctx, http.MethodPost, "start", request, &started)
	var refusal *RunError
	if errors.As(err, &refusal) && refusal.Code == "runtime.unsupported" {
		return c.execute(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		var results struct {
			MainStuff json.RawMessage `json:"main_stuff"`
		}
		err := c.call(ctx, http.MethodGet, "runs/"+url.PathEscape(started.ID)+"/results?artifacts=main_stuff", nil, &results)
		if err == nil {
			return results.MainStuff, nil
		}
		if !errors.As(err, &refusal) || !refusal.meansWait() {
			return nil, fmt.Errorf("run %s: %w", started.ID, err)
		}
		if c.Ask != nil && refusal.Code == "run.not_finished" {
			if err := c.answer(ctx, started.ID); err != nil {
				return nil, fmt.Errorf("run %s goes on: %w", started.ID, err)
			}
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("run %s goes on: %w", started.ID, ctx.Err())
		case <-time.After(max(pause, refusal.retryAfter)):
		}
	}
}

// answer has the person answer the run's question, if it has one.
func (c *Client) answer(ctx context.Context, runID string) error {
	var status struct {
		Question *struct {
			ID   string `json:"question_id"`
			Text string `json:"text"`
		} `json:"question"`
	}
	route := "runs/" + url.PathEscape(runID)
	err := c.call(ctx, http.MethodGet, route+"/status", nil, &status)
	var refusal *RunError
	if errors.As(err, &refusal) && refusal.meansWait() {
		return nil
	} else if err != nil || status.Question == nil {
		return err
	}
	answer, err := c.Ask(ctx, status.Question.Text)
	if err != nil {
		return err
	}
	return c.post(ctx, route+"/answers", map[string]string{"question_id": status.Question.ID, "answer": answer}, &status)
}

func (e *RunError) meansWait() bool {
	return e.Code == "run.not_finished" || e.Status == http.StatusAccepted ||
		e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable
}

// execute is run for a server that only answers once the run has ended.
func (c *Client) execute(ctx context.Context, request []byte) (json.RawMessage, error) {
	var execution struct {
		Name   string `json:"main_stuff_name"`
		Output struct {
			Memory struct {
				Root map[string]struct {
					Content json.RawMessage `json:"content"`
				} `json:"root"`
			} `json:"working_memory"`
		} `json:"pipe_output"`
	}
	err := c.call(ctx, http.MethodPost, "execute", request, &execution)
	return execution.Output.Memory.Root[execution.Name].Content, err
}

func (c *Client) post(ctx context.Context, route string, members map[string]string, answer any) error {
	body, err := json.Marshal(members)
	if err != nil {
		return err
	}
	return c.call(ctx, http.MethodPost, route, body, answer)
}

func (c *Client) call(ctx context.Context, method, route string, body []byte, answer any) error {
	origin, key := c.BaseURL, c.APIKey
	if origin == "" {
		origin, key = os.Getenv("PIPELEX_BASE_URL"), cmp.Or(key, os.Getenv("PIPELEX_API_KEY"))
	}
	if origin == "" && key == "" {
		return errors.New("no server is set: start `pipelain-mcp serve` and set PIPELEX_BASE_URL to its address, or set PIPELEX_API_KEY for the hosted service")
	}
	origin = cmp.Or(origin, "https://api.pipelex.com")
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(origin, "/")+"/v1/"+route, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	success := http.StatusOK
	if route == "start" {
		success = http.StatusAccepted
		request.Header.Set("Idempotency-Key", rand.Text())
		request.GetBody = nil // or net/http would take that header as leave to resend
	}
	response, err := cmp.Or(c.HTTPClient, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode == success {
		return json.Unmarshal(data, answer)
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	refusal := &RunError{retryAfter: time.Duration(seconds) * time.Second}
	_ = json.Unmarshal(data, refusal) // a proxy's page leaves only the status
	refusal.Status = response.StatusCode
	return refusal
}
