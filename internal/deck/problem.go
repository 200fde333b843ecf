package deck

import (
	"errors"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/settings"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

// Problem describes the failure of a model, an image generator or a searcher,
// with a next step. Any other error is described by [spec.AsProblem].
func Problem(err error) *spec.Problem {
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok {
		return spec.AsProblem(err)
	}
	code, next := advise(failure)
	problem := spec.Problemf(code, "%s.", strings.TrimSuffix(failure.Error(), ".")).Next("%s", next)
	problem.RetryAfter = failure.RetryAfter.Seconds()
	if failure.Provider != "" {
		problem = problem.With("provider", failure.Provider)
	}
	if failure.Model != "" {
		problem = problem.With("model", failure.Model)
	}
	if failure.Status != 0 {
		problem = problem.With("provider_status", failure.Status)
	}
	if failure.Attempts != 0 {
		problem = problem.With("attempts", failure.Attempts)
	}
	if failure.Kind == llm.ErrRejected {
		problem.Retry, problem.NextStep.Kind = spec.RetryNo, spec.StepChangeModel
	}
	return problem
}

func advise(failure *llm.Error) (spec.Code, string) {
	const again = " Pass this run's id as reuse_run_id to keep what it has paid for."
	switch failure.Kind {
	case llm.ErrCredential:
		where := settings.APIKey
		if p, ok := builtin(failure.Provider); ok && p.KeyVariable != "" {
			where = p.KeyVariable + " (for " + p.Name + "'s own address) or " + where
		}
		return spec.ProviderCredentialRefused, "Check the key in " + where + ", or save one with `pipelain-mcp login --provider`; `pipelain-mcp doctor` shows which is in force."
	case llm.ErrQuota:
		return spec.ProviderQuotaExhausted, "Add credit to the provider's account, or choose another provider." + again
	case llm.ErrRateLimited:
		return spec.ProviderRateLimited, "Wait, then run it again." + again
	case llm.ErrUnavailable:
		return spec.ProviderUnavailable, "Check that the server is up and can be reached, then run it again." + again
	case llm.ErrTimeout:
		return spec.ProviderTimeout, "Run it again, or ask for less in one step." + again
	case llm.ErrContextExceeded:
		return spec.ModelContextExceeded, "Send less in one step, such as by batching over pages, or choose a model with a larger context."
	case llm.ErrTruncated:
		return spec.ModelOutputTruncated, "Raise the step's max_tokens, or ask for a shorter output."
	case llm.ErrRefused:
		return spec.ModelContentRefused, "Reword the prompt or change the input, or choose another model."
	case llm.ErrSchemaMismatch:
		return spec.ModelOutputSchemaMismatch, "Say in the prompt what each field should hold, simplify the output, or choose a stronger model."
	case llm.ErrUnsupported:
		return spec.ModelCapabilityUnsupported, "Choose a model that can do this, or change the step so that it is not needed."
	case llm.ErrUnknownModel:
		return spec.ModelUnavailable, "Check the model's name (" + settings.Model + ", models.toml or the method) and the server's address."
	case llm.ErrBadResponse:
		return spec.ProviderResponseInvalid, "Check that the address is the base of the provider's API, then run it again."
	case llm.ErrEmpty:
		return spec.ModelNoResult, "Run it again, reword the prompt, or choose another model."
	}
	return spec.ProviderFailed, "Change what the provider's message names, or choose another model."
}
