package apiclient

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/internal/testkit/fakeapi"
	"github.com/pipelain/pipelain-mcp/spec"
	"github.com/pipelain/pipelain-mcp/spec/contract"
)

const webPage = "<!DOCTYPE html><html><body>Blocked by policy</body></html>"

func TestEachRefusalGivesItsProblem(t *testing.T) {
	t.Parallel()
	later := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for name, c := range map[string]struct {
		fault fakeapi.Fault
		code  spec.Code
		retry spec.Retry
		sent  int
		says  string
	}{
		"401":               {fakeapi.Answer(401, ""), spec.AuthMissingCredential, spec.RetryNo, 1, "the keyring"},
		"401 quoting a key": {fakeapi.Problem(401, "auth.credential_expired", map[string]any{"detail": fakeapi.Key}), spec.AuthCredentialExpired, spec.RetryNo, 1, "login"},
		"403":               {fakeapi.Answer(403, `{"message":"Forbidden"}`), spec.AuthInvalidCredential, spec.RetryNo, 1, "login"},
		"403 for a role":    {fakeapi.Problem(403, "auth.forbidden", nil), spec.AuthForbidden, spec.RetryNo, 1, ""},
		"403 from a proxy":  {fakeapi.Answer(403, webPage), spec.AuthInvalidCredential, spec.RetryNo, 1, "proxy"},
		"404":               {fakeapi.Answer(404, ""), spec.RequestNotFound, spec.RetryNo, 1, "PIPELEX_BASE_URL"},
		"407":               {fakeapi.Answer(407, webPage), spec.ClientUnreachable, spec.RetryYes, 1, "HTTPS_PROXY"},
		"409":               {fakeapi.Problem(409, "pipelex.catalog.being_deleted", nil), "pipelex.catalog.being_deleted", spec.RetryNo, 1, ""},
		"413":               {fakeapi.Answer(413, ""), spec.RequestTooLarge, spec.RetryNo, 1, ""},
		"429":               {fakeapi.Answer(429, ""), spec.RuntimeUnavailable, spec.RetryYes, 3, ""},
		"429 for a minute":  {fakeapi.Answer(429, "", "Retry-After", "60"), spec.RuntimeUnavailable, spec.RetryYes, 1, ""},
		"429 until a date":  {fakeapi.Answer(429, "", "Retry-After", later), spec.RuntimeUnavailable, spec.RetryYes, 1, ""},
		"429 for good":      {fakeapi.Problem(429, "account.quota_exhausted", map[string]any{"retry": "maybe"}), spec.AccountQuotaExhausted, spec.RetryNo, 1, ""},
		"500":               {fakeapi.Answer(500, "oops"), spec.RuntimeUnexpected, spec.RetryNo, 1, ""},
		"502 from a proxy":  {fakeapi.Answer(502, webPage), spec.RuntimeUnavailable, spec.RetryYes, 3, "proxy"},
		"200 from a portal": {fakeapi.Answer(200, webPage), spec.ClientResponseUnreadable, spec.RetryNo, 1, "proxy"},
		"redirect":          {fakeapi.Answer(307, "", "Location", "/v1/me"), spec.ClientResponseUnreadable, spec.RetryNo, 1, "Redirects"},
		"null":              {fakeapi.Answer(200, `null`), spec.ClientResponseUnreadable, spec.RetryNo, 1, "items"},
		"no cursor":         {fakeapi.Answer(200, `{"items":[]}`), spec.ClientResponseUnreadable, spec.RetryNo, 1, "next_cursor"},
		"malformed row":     {fakeapi.Answer(200, `{"items":[{"name":"a"}],"next_cursor":null}`), spec.ClientResponseUnreadable, spec.RetryNo, 1, "method_id"},
		"repeated cursor":   {fakeapi.Answer(200, `{"items":[],"next_cursor":"0"}`), spec.ClientResponseUnreadable, spec.RetryNo, 1, "repeats the cursor"},
		"dropped":           {fakeapi.Drop, spec.ClientUnreachable, spec.RetryYes, 3, "connection"},
	} {
		t.Run(name, func(t *testing.T) {
			api, client := serve(t, fakeapi.Options{})
			api.Always("GET /v1/methods", c.fault)
			_, err := client.ListMethods(t.Context(), spec.MethodQuery{Paging: spec.Paging{Cursor: "0"}})
			problem := refused(t, err, c.code)
			assert.Equal(t, c.retry, problem.Retry)
			assert.Len(t, api.Requests("GET /v1/methods"), c.sent)
			assert.Contains(t, problem.Detail+problem.Message+problem.NextStep.Detail, c.says)
		})
	}
}

func TestProblemIsPassedOn(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("GET /v1/me", fakeapi.Problem(429, "account.rate_limited", map[string]any{
		"domain": "account", "retry": "yes", "retry_after": 90, "plan": "free", "location": map[string]any{"field": "f"},
	}))
	_, err := client.Me(t.Context())
	problem := refused(t, err, spec.AccountRateLimited)
	assert.Equal(t, 90.0, problem.RetryAfter)
	assert.Equal(t, "free", problem.Extra.Text("plan"))
	assert.Equal(t, "req_1", problem.RequestID)
	assert.Equal(t, &spec.Location{Field: "f"}, problem.Location)
	assert.Empty(t, problem.Message)
}

func TestShortRetryAfterIsWaitedFor(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("GET /v1/me", fakeapi.Answer(429, "", "Retry-After", "1"))
	began := time.Now()
	_, err := client.Me(t.Context())
	require.NoError(t, err)
	assert.GreaterOrEqual(t, time.Since(began), time.Second)
}

func TestLostAnswerToAStartBillsOneRun(t *testing.T) {
	t.Parallel()
	for name, loss := range map[string]fakeapi.Fault{
		"dropped": fakeapi.Drop, "gateway timeout": fakeapi.Answer(504, webPage), "500": fakeapi.Answer(500, ""), "unreadable": fakeapi.Answer(202, "{"),
	} {
		t.Run(name+", and the server deduplicates", func(t *testing.T) {
			api, client := serve(t, fakeapi.Options{})
			api.Inject("POST /v1/start", fakeapi.AfterServing(loss))
			run, err := client.Start(t.Context(), greeting())
			require.NoError(t, err)
			assert.Equal(t, spec.Pending, run.Status)
			assert.Len(t, api.Requests("POST /v1/start"), 2)
			assert.Equal(t, 1, api.Billed())
		})
		t.Run(name+", and it may not", func(t *testing.T) {
			api, client := serve(t, fakeapi.Options{Version: map[string]any{"implementation": "another"}})
			api.Inject("POST /v1/start", fakeapi.AfterServing(loss))
			_, err := client.Start(t.Context(), greeting())
			assert.Equal(t, spec.RetryUnknown, refused(t, err, spec.ClientOutcomeUnknown).Retry)
			assert.Len(t, api.Requests("POST /v1/start"), 1)
		})
	}
}

func TestLaterRefusalDoesNotHideALostStart(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("POST /v1/start", fakeapi.AfterServing(fakeapi.Drop), fakeapi.Answer(429, "", "Retry-After", "60"))
	_, err := client.Start(t.Context(), greeting())
	refused(t, err, spec.ClientOutcomeUnknown)
}

func TestStartThatNeverLeftIsUnreachable(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	_, err := connect(t, Config{BaseURL: closed.URL}).Start(t.Context(), greeting())
	assert.Equal(t, closed.URL, refused(t, err, spec.ClientUnreachable).Params.Text("base_url"))
}

func TestOversizedStartSaysWhatWeighs(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("POST /v1/start", fakeapi.Answer(413, ""))
	_, err := client.Start(t.Context(), greeting())
	assert.Contains(t, refused(t, err, spec.RequestTooLarge).Message, "the inputs 13")
}

func TestLostAnswerToASaveIsNotResent(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("POST /v1/methods", fakeapi.AfterServing(fakeapi.Drop))
	_, err := client.CreateMethod(t.Context(), "Greeter", contract.Greeter("Hello"))
	assert.Equal(t, spec.StepRefresh, refused(t, err, spec.ClientOutcomeUnknown).NextStep.Kind)
	page, err := client.ListMethods(t.Context(), spec.MethodQuery{})
	require.NoError(t, err)
	require.Len(t, page.Items, 1)

	api.Inject("PUT /v1/methods/{id}/draft", fakeapi.AfterServing(fakeapi.Drop))
	_, err = client.WriteDraft(t.Context(), page.Items[0].ID, contract.Greeter("Hi"), "")
	refused(t, err, spec.ClientOutcomeUnknown)
	assert.Len(t, api.Requests("PUT /v1/methods/{id}/draft"), 1)
}

func TestStalledBody(t *testing.T) {
	api, _ := serve(t, fakeapi.Options{})
	client := connect(t, Config{BaseURL: api.URL, Key: fakeapi.Key, Patience: 200 * time.Millisecond})
	api.Always("GET /v1/me", api.Stall)
	_, err := client.Me(t.Context())
	assert.JSONEq(t, "0.2", string(refused(t, err, spec.ClientTimeout).Params["seconds"]))

	api.Always("GET /storage", api.Stall)
	_, err = client.ReadMethodFile(t.Context(), spec.MethodFile{URL: api.URL + "/storage?signature=" + fakeapi.Signature, Size: 99})
	refused(t, err, spec.ClientTimeout)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = client.Me(ctx)
	refused(t, err, spec.ClientAborted)
}

func TestEndlessAnswerIsCutOff(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	api.Inject("GET /v1/me", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for chunk := make([]byte, 1<<20); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	_, err := client.Me(t.Context())
	assert.Contains(t, refused(t, err, spec.ClientResponseUnreadable).Detail, "larger than")
}

func TestSignedLinks(t *testing.T) {
	api, client := serve(t, fakeapi.Options{})
	files, err := client.Resolve(t.Context(), []string{api.PutFile("a.txt", "text/plain", []byte("a"))})
	require.NoError(t, err)
	file := files[0]

	api.Inject("GET /storage", fakeapi.Answer(302, "", "Location", file.URL), fakeapi.Answer(403, file.URL), fakeapi.Answer(404, ""))
	for _, code := range []spec.Code{spec.ClientLinkRefused, spec.RuntimeUnavailable, spec.InputReferenceNotFound} {
		_, err = client.Open(t.Context(), file)
		refused(t, err, code)
	}
	_, err = client.ReadMethodFile(t.Context(), spec.MethodFile{URL: file.URL, Size: 1, SHA256: spec.NewFile("", []byte("b")).SHA256})
	refused(t, err, spec.ClientResponseUnreadable)

	strict := connect(t, Config{BaseURL: api.URL, Key: fakeapi.Key, PlainLinks: new(false)})
	for link, reason := range map[string]string{file.URL: "plain_http", "https://me:hunter2@127.0.0.1/": "credentials", "file:///a": "not_a_link"} {
		_, err = strict.Open(t.Context(), spec.ResolvedFile{URL: link})
		assert.Equal(t, reason, refused(t, err, spec.ClientLinkRefused).Params.Text("reason"))
	}

	body, err := client.Open(t.Context(), spec.ResolvedFile{URI: file.URI, URL: file.URL + "stale", ExpiresAt: "2020-01-01T00:00:00Z"})
	require.NoError(t, err, "an expired link is resolved again")
	require.NoError(t, body.Close())

	api.Always("GET /storage", fakeapi.Drop)
	_, err = client.Open(t.Context(), file)
	refused(t, err, spec.ClientUnreachable)
}

func TestPrivateAuthorityAndProxy(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"email":"a@b"}`) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	certFile := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	me := func(proxy *httptest.Server, certFile string) error {
		var through *url.URL
		if proxy != nil {
			through = &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String(), User: url.UserPassword("me", "hunter2")}
		}
		_, err := connect(t, Config{BaseURL: server.URL, Key: fakeapi.Key, Transport: newTransport(http.ProxyURL(through), certFile)}).Me(t.Context())
		return err
	}

	require.NoError(t, me(nil, certFile))
	problem := refused(t, me(nil, ""), spec.ClientUnreachable)
	assert.Equal(t, "certificate", problem.Params.Text("reason"))
	assert.Contains(t, problem.NextStep.Detail, "SSL_CERT_FILE")

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	problem = refused(t, me(proxy, certFile), spec.ClientUnreachable)
	assert.Equal(t, "proxy", problem.Params.Text("reason"))
	assert.NotContains(t, problem.Message, "login")
	proxy.Close()
	assert.Equal(t, "proxy", refused(t, me(proxy, certFile), spec.ClientUnreachable).Params.Text("reason"))
}
