package apiclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// refusal reads an answer that is not 2xx. It is unsettled if a gateway gave up
// on the request, which the server behind it may have served.
func (a *answer) refusal(absent spec.Code) (problem *spec.Problem, unsettled bool) {
	if problem = document(a.body, absent); problem == nil {
		problem = a.byStatus()
		unsettled = a.status == http.StatusRequestTimeout || a.status >= 500 && a.status != http.StatusNotImplemented
	}
	return a.stamp(problem), unsettled
}

// stamp gives the problem what the answer's status and headers say.
func (a *answer) stamp(problem *spec.Problem) *spec.Problem {
	problem.Status = cmp.Or(problem.Status, a.status)
	problem.RetryAfter = cmp.Or(problem.RetryAfter, a.retryAfter())
	problem.RequestID = cmp.Or(problem.RequestID, a.header.Get("X-Request-ID"))
	return problem
}

// document reads a problem document, or returns nil if body is none. Members
// that an older server leaves out are filled in from the code, and its
// "not_found" is read as absent.
func document(body []byte, absent spec.Code) *spec.Problem {
	code := spec.Code(gjson.GetBytes(body, "code").Str)
	switch code {
	case "not_found":
		code = absent
	case "missing_blobs":
		code = spec.RequestBlobsMissing
	case "payload_too_large":
		code = spec.RequestTooLarge
	}
	if !strings.Contains(string(code), ".") {
		return nil
	}
	problem := spec.Problemf(code, "The server gave no detail.")
	if json.Unmarshal(body, problem) != nil {
		return nil
	}
	problem.Code = code
	if problem.Retry != spec.RetryYes && problem.Retry != spec.RetryUnknown {
		problem.Retry = spec.RetryNo
	}
	return problem
}

// byStatus describes a refusal whose body is no problem document.
func (a *answer) byStatus() *spec.Problem {
	detail := strings.TrimSpace(fmt.Sprintf("The server answered %d %s", a.status, http.StatusText(a.status)))
	if a.isWebPage() {
		detail += " with a web page, so a proxy or gateway may have answered in its place"
	} else if said := cmp.Or(gjson.GetBytes(a.body, "detail").Str, gjson.GetBytes(a.body, "message").Str); said != "" {
		detail += fmt.Sprintf(": %.300q", said)
	}
	problem := spec.Problemf(statusCode(a.status), "%s.", detail)
	switch {
	case a.status == http.StatusProxyAuthRequired:
		return misconfigured(problem.With("reason", "proxy"), proxyAdvice)
	case a.status == http.StatusNotFound:
		return problem.Next("Check that PIPELEX_BASE_URL is the API's own address, and that this server offers what was asked for.")
	case a.status == http.StatusRequestEntityTooLarge:
		return problem.Next("Send less: leave large files out of the method, or give large inputs as files.")
	case a.status/100 == 3:
		return misconfigured(problem, "Redirects are not followed: set PIPELEX_BASE_URL to the API's own address.")
	}
	return problem
}

func statusCode(status int) spec.Code {
	switch status {
	case http.StatusUnauthorized:
		return spec.AuthMissingCredential
	case http.StatusForbidden: // how the hosted gateway refuses a wrong key
		return spec.AuthInvalidCredential
	case http.StatusNotFound:
		return spec.RequestNotFound
	case http.StatusMethodNotAllowed:
		return spec.RequestMethodNotAllowed
	case http.StatusProxyAuthRequired:
		return spec.ClientUnreachable
	case http.StatusRequestEntityTooLarge:
		return spec.RequestTooLarge
	case http.StatusNotImplemented:
		return spec.RuntimeUnsupported
	case http.StatusRequestTimeout, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return spec.RuntimeUnavailable
	}
	if status >= 500 {
		return spec.RuntimeUnexpected
	}
	return spec.ClientResponseUnreadable
}

func (a *answer) isWebPage() bool { return bytes.HasPrefix(bytes.TrimSpace(a.body), []byte("<")) }

// retryAfter is the Retry-After header in seconds, or zero.
func (a *answer) retryAfter() float64 {
	header := a.header.Get("Retry-After")
	if count, err := strconv.ParseUint(header, 10, 32); err == nil {
		return float64(count)
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, math.Ceil(time.Until(date).Seconds()))
	}
	return 0
}

func (a *answer) unreadable(why string) *spec.Problem {
	return a.stamp(spec.Problemf(spec.ClientResponseUnreadable, "The server's answer cannot be used: %s.", why).With("status", a.status))
}

func outcomeUnknown(cause *spec.Problem, next spec.NextStep) *spec.Problem {
	problem := spec.Problemf(spec.ClientOutcomeUnknown, "The request may have been carried out, but its answer was lost. %s", cause.Detail)
	problem.NextStep, problem.Status, problem.RequestID, problem.RunID = next, cause.Status, cause.RequestID, cause.RunID
	return problem
}

// unsupported refuses what the server does not offer.
func (c *Client) unsupported(what string) *spec.Problem {
	return c.explain(spec.Problemf(spec.RuntimeUnsupported, "The hosted runner cannot %s.", what))
}

// explain adds which key and which server were used, where that is the first thing to check.
func (c *Client) explain(problem *spec.Problem) *spec.Problem {
	switch problem.Code {
	case spec.AuthMissingCredential, spec.AuthInvalidCredential, spec.AuthCredentialExpired:
		if c.config.Key == "" {
			if c.config.KeySource != "" {
				note(problem, "About the saved key, %s.", strings.TrimSuffix(c.config.KeySource, "."))
			}
			note(problem, "No key was found. Run `pipelain-mcp login`, or set PIPELEX_API_KEY.")
		} else {
			note(problem, "The key%s was refused. Run `pipelain-mcp login` to get another.", from(c.config.KeySource))
		}
		fallthrough
	case spec.ClientUnreachable, spec.ClientResponseUnreadable, spec.RequestNotFound, spec.RuntimeUnsupported:
		note(problem, "The API's address%s is %s.", from(c.config.BaseURLSource), c.origin)
	}
	return problem
}

func from(source string) string {
	if source == "" {
		return ""
	}
	return " from " + source
}

// note adds a sentence to the client's own explanation of a problem.
func note(problem *spec.Problem, format string, args ...any) {
	problem.Message = strings.TrimSpace(problem.Message + " " + fmt.Sprintf(format, args...))
}
