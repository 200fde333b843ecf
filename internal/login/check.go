package login

import (
	"context"
	"strings"

	"github.com/pipelain/pipelain-mcp/spec"
)

// A KeyCheck asks the API at baseURL whose key it is.
type KeyCheck func(ctx context.Context, baseURL, key string) (*spec.Account, error)

// A Verdict is what the API made of a key. One of its members is set, and none holds the key.
type Verdict struct {
	Email   string
	Refusal spec.Code
	// Doubt is why there is no answer either way, such as a proxy's failure.
	Doubt string
}

// Judge checks a key.
func (check KeyCheck) Judge(ctx context.Context, baseURL, key string) Verdict {
	withoutKey := strings.NewReplacer(key, "[key]").Replace // a server may quote what it was sent
	account, err := check(ctx, baseURL, key)
	if err == nil {
		return Verdict{Email: withoutKey(account.Email)}
	}
	switch problem := spec.AsProblem(err); problem.Code {
	case spec.AuthMissingCredential, spec.AuthInvalidCredential, spec.AuthCredentialExpired:
		return Verdict{Refusal: problem.Code}
	default:
		return Verdict{Doubt: withoutKey(problem.Detail)}
	}
}
