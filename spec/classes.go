package spec

import (
	"net/http"
	"strings"
)

// A class is what every problem with one code has in common.
type class struct {
	domain Domain
	retry  Retry
	step   StepKind
	status int
}

// HTTPStatus is the status with which a server sends a problem of this code.
func (c Code) HTTPStatus() int { return c.class().status }

func (c Code) class() class {
	const unprocessable = http.StatusUnprocessableEntity
	switch c {
	case ClientWriteFailed, ClientNotConfigured:
		return class{DomainInput, RetryNo, StepFixConfiguration, http.StatusInternalServerError}
	case ClientWorkspaceBusy, ClientUnreachable, ClientTimeout, RuntimeUnavailable:
		return class{DomainRuntime, RetryYes, StepRetry, http.StatusServiceUnavailable}
	case ClientResponseUnreadable, RuntimeUnexpected:
		return class{DomainRuntime, RetryNo, StepReport, http.StatusInternalServerError}
	case ClientOutcomeUnknown, RunLost:
		return class{DomainRuntime, RetryUnknown, StepReadRun, http.StatusInternalServerError}
	case ClientLinkRefused, RuntimeMisconfigured:
		return class{DomainOperator, RetryNo, StepFixConfiguration, http.StatusInternalServerError}
	case ClientAborted, RunCancelled:
		return class{DomainInput, RetryYes, StepRetry, http.StatusConflict}
	case RequestNotFound, RunNotFound, MethodNotFound, CatalogNotFound, StorageNotFound, OrganizationNotFound:
		return class{DomainInput, RetryNo, StepChangeInput, http.StatusNotFound}
	case RequestMethodNotAllowed:
		return class{DomainInput, RetryNo, StepChangeInput, http.StatusMethodNotAllowed}
	case RequestTooLarge:
		return class{DomainInput, RetryNo, StepChangeInput, http.StatusRequestEntityTooLarge}
	case RequestIdempotencyConflict, CatalogNotPublished, RunCapReached, RunRecordingStale:
		return class{DomainInput, RetryNo, StepChangeInput, http.StatusConflict}
	case CatalogUpdateConflict:
		return class{DomainInput, RetryNo, StepRefresh, http.StatusConflict}
	case RequestIdempotencyKeyInUse, RunNotFinished:
		return class{DomainRuntime, RetryYes, StepWait, http.StatusConflict}
	case RunInterrupted:
		return class{DomainRuntime, RetryYes, StepRetry, http.StatusConflict}
	case RunFailed:
		return class{DomainRuntime, RetryNo, StepReadRun, http.StatusConflict}
	case AuthMissingCredential, AuthInvalidCredential, AuthCredentialExpired:
		return class{DomainAccount, RetryNo, StepCheckCredentials, http.StatusUnauthorized}
	case AuthForbidden:
		return class{DomainAccount, RetryNo, StepRequestAccess, http.StatusForbidden}
	case SecurityCodeUntrusted, SecurityAddressRefused:
		return class{DomainOperator, RetryNo, StepRequestAccess, http.StatusForbidden}
	case AccountRateLimited:
		return class{DomainAccount, RetryYes, StepWait, http.StatusTooManyRequests}
	case AccountQuotaExhausted:
		return class{DomainAccount, RetryNo, StepCheckAccount, http.StatusTooManyRequests}
	case ProviderRateLimited:
		return class{DomainRuntime, RetryYes, StepWait, http.StatusTooManyRequests}
	case ProviderTimeout:
		return class{DomainRuntime, RetryYes, StepRetry, http.StatusGatewayTimeout}
	case ProviderUnavailable, ProviderFailed, ProviderResponseInvalid, ModelOutputSchemaMismatch, ModelNoResult, MethodFetchFailed:
		return class{DomainRuntime, RetryYes, StepRetry, http.StatusBadGateway}
	case ProviderCredentialRefused:
		return class{DomainOperator, RetryNo, StepCheckCredentials, http.StatusBadGateway}
	case ProviderQuotaExhausted:
		return class{DomainOperator, RetryNo, StepCheckAccount, http.StatusBadGateway}
	case RuntimeUnsupported, ModelUnavailable:
		return class{DomainOperator, RetryNo, StepFixConfiguration, http.StatusNotImplemented}
	}
	switch family, _, _ := strings.Cut(string(c), "."); family {
	case "method", "pipe", "security":
		return class{DomainMethod, RetryNo, StepChangeMethod, unprocessable}
	case "model":
		return class{DomainMethod, RetryNo, StepChangeModel, unprocessable}
	}
	return class{DomainInput, RetryNo, StepChangeInput, unprocessable}
}

func (c Code) typeURL() string {
	if strings.HasPrefix(string(c), "pipelex.") {
		return "https://docs.pipelex.com/errors/" + string(c)
	}
	return "https://mthds.ai/errors/" + string(c)
}

// title spells the code out: "run.not_found" gives "Run not found".
func (c Code) title() string {
	words := strings.TrimPrefix(strings.TrimPrefix(string(c), "pipelex."), "client.")
	words = strings.NewReplacer(".", " ", "_", " ").Replace(words)
	if words == "" {
		return "Problem"
	}
	return strings.ToUpper(words[:1]) + words[1:]
}

// advice words a next step for a problem that has nothing more exact to say.
func advice(kind StepKind) string {
	switch kind {
	case StepRetry:
		return "Try again."
	case StepWait:
		return "Wait a little, then try again."
	case StepReadRun:
		return "Read the run's status before starting another."
	case StepRefresh:
		return "Read the current state, then try again."
	case StepChangeInput:
		return "Correct the request and send it again."
	case StepChangeMethod:
		return "Correct the method and try again."
	case StepChangeModel:
		return "Choose another model, or change its settings."
	case StepCheckCredentials:
		return "Check the key; `pipelain-mcp doctor` shows which one is in force."
	case StepRequestAccess:
		return "Ask for access."
	case StepCheckAccount:
		return "Check the account's plan and credit."
	case StepFixConfiguration:
		return "Correct the setting; `pipelain-mcp doctor` shows what is in force."
	default:
		return "Report this, with the message above."
	}
}
