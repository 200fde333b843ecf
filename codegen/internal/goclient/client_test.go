package goclient

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loan is written as the generator writes a struct.
type loan struct {
	Title string
	Days  *int64
	State state
	Tags  []string
}

type state string

func (v *state) UnmarshalJSON(data []byte) error { return decodeChoice(data, v, "out", "late") }

func (v *loan) members() []member {
	return []member{
		{name: "title", value: &v.Title, required: true},
		{name: "days", value: &v.Days, fallback: "14"},
		{name: "state", value: &v.State, required: true},
		{name: "tags", value: &v.Tags, required: true},
	}
}
func (v loan) MarshalJSON() ([]byte, error)     { return encodeMembers(v.members()) }
func (v *loan) UnmarshalJSON(data []byte) error { return decodeMembers(data, v.members()) }

func TestMembers(t *testing.T) {
	var got loan
	require.NoError(t, json.Unmarshal([]byte(`{"title":"Emma","state":"out","tags":[],"days":null}`), &got))
	assert.Equal(t, loan{Title: "Emma", Days: new(int64(14)), State: "out", Tags: []string{}}, got)

	assert.ErrorContains(t, json.Unmarshal([]byte(`{"state":"out","tags":[]}`), &got), "title is missing")
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"title":"Emma","state":"lost","tags":[]}`), &got), `state: "lost" is not one of`)
}

func TestTimesKeepTheirOffsetOrLackOfOne(t *testing.T) {
	type times struct {
		Date           ISODate
		Zoned, Local   ISODateTime
		Clock, ClockAt ISOTime
	}
	const text = `{"Date":"2026-01-02","Zoned":"2026-01-02T03:04:05.5+02:00","Local":"2026-01-02T03:04:05","Clock":"03:04:05","ClockAt":"03:04:05Z"}`
	var parsed times
	require.NoError(t, json.Unmarshal([]byte(text), &parsed))
	written, err := json.Marshal(parsed)
	require.NoError(t, err)
	assert.JSONEq(t, text, string(written))
	assert.Error(t, json.Unmarshal([]byte(`{"Date":"soon"}`), &parsed))
}

func TestARunIsStartedOnceAndPolled(t *testing.T) {
	var starts []string
	polls := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer key", r.Header.Get("Authorization"))
		if polls++; r.URL.Path == "/v1/start" {
			body, _ := io.ReadAll(r.Body)
			starts = append(starts, string(body))
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprint(w, `{"pipeline_run_id":"r1"}`)
		} else if polls < 3 {
			w.WriteHeader(http.StatusConflict)
			fmt.Fprint(w, `{"code":"run.not_finished"}`)
		} else {
			fmt.Fprint(w, `{"main_stuff":{"items":[{"title":"Emma","state":"late","tags":["a"]}]}}`)
		}
	}))
	defer server.Close()

	loans, err := runListPipe[loan](t.Context(), &Client{BaseURL: server.URL, APIKey: "key"}, `{"method_id":"mt_1"}`, "library.renew", []member{
		input("loan", "library.Loan", loan{Title: "Emma", State: "out"}),
		input("note", "", (*string)(nil)),
		input("names", "", []string(nil)),
	})
	require.NoError(t, err)
	assert.Equal(t, []loan{{Title: "Emma", Days: new(int64(14)), State: "late", Tags: []string{"a"}}}, loans)
	require.Len(t, starts, 1)
	assert.JSONEq(t, `{"method_id":"mt_1","pipe_code":"library.renew","inputs":{
		"loan":{"concept":"library.Loan","content":{"title":"Emma","state":"out","tags":[]}},"names":[]}}`, starts[0])
}

func TestAFailedRunGivesItsCause(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the environment's key is for the environment's server")
		if r.URL.Path == "/v1/start" {
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprint(w, `{"pipeline_run_id":"r1"}`)
			return
		}
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"code":"run.failed","run_error":{"code":"pipe.condition_refused","detail":"No."}}`)
	}))
	defer server.Close()
	t.Setenv("PIPELEX_API_KEY", "other")

	_, err := runPipe[loan](t.Context(), &Client{BaseURL: server.URL, MethodID: "mt_1"}, "", "library.renew", nil)
	assert.EqualError(t, err, "run r1: pipe.condition_refused: No.")
}

func TestWithNoServerAndNoKeyNothingIsSent(t *testing.T) {
	t.Setenv("PIPELEX_BASE_URL", "")
	t.Setenv("PIPELEX_API_KEY", "")
	client := Client{HTTPClient: &http.Client{Transport: http.NewFileTransport(http.Dir(t.TempDir()))}}
	_, err := client.Upload(t.Context(), "a.txt", []byte("private"))
	assert.ErrorContains(t, err, "no server is set")
}

func TestAServerThatStoresNoFilesGetsThemInline(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	url, err := (&Client{BaseURL: server.URL}).Upload(t.Context(), "a.pdf", []byte("%PDF-"))
	require.NoError(t, err)
	assert.Equal(t, "data:application/pdf;base64,JVBERi0=", url)
}
