package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/pipeline/llm"
)

// NoSuchPath is in the message of a 404 that is about the address, and not about the model.
const NoSuchPath = "the server has no such path"

// Failure describes an answer that reports an error. The status is zero for one
// that came inside a successful answer or a stream.
func Failure(status int, header http.Header, body []byte) *llm.Error {
	var document gjson.Result
	if gjson.ValidBytes(body) {
		document = gjson.ParseBytes(body)
	}
	if document.IsArray() {
		document = document.Get("0")
	}
	if code := document.Get("error.code"); status == 0 && code.Type == gjson.Number {
		status = int(code.Int())
	}
	failure := &llm.Error{
		Kind:       classify(status, strings.ToLower(string(body))),
		Message:    explanation(document, body),
		Status:     status,
		RetryAfter: retryAfter(header, document),
	}
	if status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		// The rest of the address may repeat the request's secrets.
		elsewhere, _, _ := strings.Cut(header.Get("Location"), "?")
		failure.Kind, failure.Message = llm.ErrBadResponse, fmt.Sprintf("the server redirects to %q, and a call goes only to the address that was set", elsewhere)
	}
	if status == http.StatusNotFound && !strings.Contains(strings.ToLower(string(body)), "model") {
		failure.Message = NoSuchPath + " (" + cmp.Or(failure.Message, "not found") + ")"
	}
	if status != 0 {
		failure.Message = fmt.Sprintf("HTTP %d: %s", status, cmp.Or(failure.Message, http.StatusText(status)))
	}
	return failure
}

// explanation returns the server's own words, wherever in its answer they are.
func explanation(document gjson.Result, body []byte) string {
	text := string(body)
	for _, path := range []string{"error.message", "message", "error", "detail"} {
		if value := document.Get(path); value.String() != "" {
			text = value.String()
			break
		}
	}
	if param := document.Get("error.param").Str; !strings.Contains(text, param) {
		text += " (" + param + ")"
	}
	// OpenRouter relays the words of the provider behind it.
	if relayed := document.Get("error.metadata.raw").String(); relayed != "" {
		text += ": " + relayed
	}
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		return "" // a proxy's page
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}

// classify goes by the words as well as the status, since providers use
// statuses differently: a bad key is 400 at Gemini, and no credit is 429 at OpenAI.
func classify(status int, body string) llm.Kind {
	says := func(phrases ...string) bool { return mentions(body, phrases) }
	switch {
	case says("in_flight_budget_exhausted"): // OpenRouter's 402 that passes once other calls end
		return llm.ErrRateLimited
	case status == http.StatusPaymentRequired,
		says("insufficient_quota", "insufficient_credits", "credit balance is too low", "credit_balance_exhausted", "billing_error", "billing_hard_limit",
			"spend_limit", "usage_limit_exceeded", "api usage limits"):
		return llm.ErrQuota
	case status == http.StatusUnauthorized, says("api_key_invalid", "authentication_error", "incorrect api key"):
		return llm.ErrCredential
	case status == http.StatusTooManyRequests && says("perday", "limit: 0"):
		return llm.ErrQuota
	case status == http.StatusRequestEntityTooLarge, says("request too large"):
		return llm.ErrContextExceeded
	case status == http.StatusTooManyRequests, status == 0 && says("rate_limit"):
		return llm.ErrRateLimited
	case says("context_length", "context length", "context size", "context window", "context limit", "prompt is too long", "input is too long",
		"maximum prompt length", "exceeds the maximum number of tokens", "reduce the length of the messages"):
		return llm.ErrContextExceeded
	case says("moderation_blocked", "content_policy", "content_filter", "usage policy", "bio_policy", "policy_violation"):
		return llm.ErrRefused
	case status == http.StatusForbidden:
		return llm.ErrCredential
	case says("image input", "support image", "support vision", "support multimodal", "not a multimodal model", "support tools", "support tool use", "unsupported content",
		"image_url is only supported", "unknown variant `image_url`", "unknown variant `file`", "invalid message format"):
		return llm.ErrUnsupported
	case status == http.StatusNotFound, says("model_not_found", "invalid_model", "model not exist", "not a valid model id"):
		return llm.ErrUnknownModel
	case status == http.StatusRequestTimeout, status == http.StatusGatewayTimeout:
		return llm.ErrTimeout
	case status == http.StatusNotImplemented:
		return llm.ErrUnsupported
	case status >= http.StatusInternalServerError, status == http.StatusConflict, status == 0 && !says(`"invalid_`, `"image_`, `"unsupported_`, "empty_image_file", "data_residency"):
		return llm.ErrUnavailable
	}
	return llm.ErrRejected
}

func mentions(text string, phrases []string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func retryAfter(header http.Header, document gjson.Result) time.Duration {
	// "At once" is kept apart from zero, which means that the server did not say.
	const shortest, longest = 20 * time.Millisecond, 365 * 24 * time.Hour
	in := func(text string, unit time.Duration) time.Duration {
		amount, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || !(amount >= 0) {
			return 0
		}
		return max(shortest, time.Duration(min(amount*float64(unit), float64(longest))))
	}
	var untilDate time.Duration
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		untilDate = max(0, time.Until(date))
	}
	googleDelay := strings.TrimSuffix(document.Get("error.details.#(retryDelay).retryDelay").Str, "s")
	return cmp.Or(in(header.Get("Retry-After-Ms"), time.Millisecond), in(header.Get("Retry-After"), time.Second), untilDate, in(googleDelay, time.Second))
}

// Refusal is the error for a reply that the model or its filter withheld.
func Refusal(reason string, usage llm.Usage) *llm.Error {
	failure := llm.Errorf(llm.ErrRefused, "the model declined to answer: %s", cmp.Or(reason, "it gave no reason"))
	failure.Usage = usage
	return failure
}

// BrokeOff is the error for a stream that ended without its last event.
func BrokeOff() *llm.Error {
	return llm.Errorf(llm.ErrUnavailable, "the answer broke off before its end")
}
