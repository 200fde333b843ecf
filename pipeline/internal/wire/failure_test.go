package wire

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

func TestFailuresAreKnownByWordsAsWellAsStatus(t *testing.T) {
	for _, test := range []struct {
		status int
		body   string
		want   llm.Kind
	}{
		{429, `{"error":{"message":"Check your plan.","type":"insufficient_quota"}}`, llm.ErrQuota},
		{429, `{"error":{"message":"Rate limit reached. Add a card at the billing page.","code":"rate_limit_exceeded"}}`, llm.ErrRateLimited},
		{429, `{"error":{"message":"Request too large for gpt-4o on tokens per min"}}`, llm.ErrContextExceeded},
		{429, `{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerMinutePerProject"}]}]}}`, llm.ErrRateLimited},
		{429, `{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}`, llm.ErrQuota},
		{400, `{"type":"error","error":{"type":"invalid_request_error","message":"Your credit balance is too low."}}`, llm.ErrQuota},
		{400, `{"error":{"code":"context_length_exceeded"}}`, llm.ErrContextExceeded},
		{400, `{"error":{"message":"prompt is too long: 300000 tokens > 200000 maximum"}}`, llm.ErrContextExceeded},
		{400, `[{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}]`, llm.ErrCredential},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, llm.ErrQuota},
		{400, `{"error":{"type":"invalid_request_error","message":"You have reached your specified workspace API usage limits."}}`, llm.ErrQuota},
		{429, `{"error":{"code":"credit_balance_exhausted"}}`, llm.ErrQuota},
		{429, `{"error":{"code":"project_spend_limit_exceeded"}}`, llm.ErrQuota},
		{429, `{"error":{"code":"organization_usage_limit_exceeded"}}`, llm.ErrQuota},
		{402, `{"error":{"metadata":{"reason":"in_flight_budget_exhausted"}}}`, llm.ErrRateLimited},
		{400, "input length and `max_tokens` exceed context limit: 178959 + 64000 > 200000", llm.ErrContextExceeded},
		{400, `{"error":"This model's maximum prompt length is 131072"}`, llm.ErrContextExceeded},
		{400, `{"error":{"message":"Please reduce the length of the messages or completion."}}`, llm.ErrContextExceeded},
		{400, `{"error":"Incorrect API key provided: xa***ey."}`, llm.ErrCredential},
		{400, `{"error":{"message":"qwen3 is not a multimodal model"}}`, llm.ErrUnsupported},
		{400, `{"error":{"message":"x/y is not a valid model ID"}}`, llm.ErrUnknownModel},
		{0, `{"error":{"code":"image_too_large"}}`, llm.ErrRejected},
		{0, `{"error":{"code":"invalid_prompt"}}`, llm.ErrRejected},
		{0, `{"error":{"code":"bio_policy"}}`, llm.ErrRefused},
		{0, `{"error":{"code":"server_error"}}`, llm.ErrUnavailable},
		{403, `Forbidden`, llm.ErrCredential},
		{404, `{"error":"model 'x' not found"}`, llm.ErrUnknownModel},
		{500, `{"error":{"message":"image input is not supported"}}`, llm.ErrUnsupported},
		{502, `<html>Bad gateway</html>`, llm.ErrUnavailable},
		{504, ``, llm.ErrTimeout},
		{0, `{"type":"error","error":{"type":"overloaded_error"}}`, llm.ErrUnavailable},
		{0, `{"type":"error","error":{"type":"rate_limit_error"}}`, llm.ErrRateLimited},
	} {
		failure := Failure(test.status, nil, []byte(test.body))
		assert.Equal(t, test.want, failure.Kind, test.body)
		assert.NotContains(t, failure.Message, "<html>")
	}
}

func TestRetryAfterInEveryForm(t *testing.T) {
	wait := func(name, value, body string) time.Duration {
		return Failure(http.StatusTooManyRequests, http.Header{name: {value}}, []byte(body)).RetryAfter
	}
	assert.Equal(t, 1500*time.Millisecond, wait("Retry-After", "1.5", ""))
	assert.Equal(t, 250*time.Millisecond, wait("Retry-After-Ms", "250", ""))
	assert.Equal(t, 31*time.Second, wait("", "", `{"error":{"details":[{"reason":"x"},{"retryDelay":"31s"}]}}`))
	assert.InDelta(t, time.Hour, wait("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), ""), float64(time.Minute))
	assert.Positive(t, wait("Retry-After", "0", ""))
	assert.Positive(t, wait("Retry-After", "1e300", ""))
	for _, nonsense := range []string{"", "-1", "NaN", "soon"} {
		assert.Zero(t, wait("Retry-After", nonsense, ""), nonsense)
	}
}
