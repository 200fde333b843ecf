package llm

import (
	"cmp"
	"context"
	"errors"
)

// Usage is what one or more answered calls consumed.
type Usage struct {
	Calls int `json:"calls,omitempty"`
	// InputTokens includes those read from the provider's cache and written to
	// it, and OutputTokens includes ReasoningTokens.
	InputTokens      int `json:"input_tokens,omitempty"`
	CachedTokens     int `json:"cached_tokens,omitempty"`
	CacheWriteTokens int `json:"cache_write_tokens,omitempty"`
	OutputTokens     int `json:"output_tokens,omitempty"`
	ReasoningTokens  int `json:"reasoning_tokens,omitempty"`
	// CostUSD is nil when the cost of any of the calls is unknown.
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// Add returns the sum of two usages.
func (u Usage) Add(other Usage) Usage {
	switch {
	case u == Usage{}:
		return other
	case other == Usage{}:
		return u
	}
	sum := Usage{
		Calls:            u.Calls + other.Calls,
		InputTokens:      u.InputTokens + other.InputTokens,
		CachedTokens:     u.CachedTokens + other.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens + other.CacheWriteTokens,
		OutputTokens:     u.OutputTokens + other.OutputTokens,
		ReasoningTokens:  u.ReasoningTokens + other.ReasoningTokens,
	}
	if u.CostUSD != nil && other.CostUSD != nil {
		sum.CostUSD = new(*u.CostUSD + *other.CostUSD)
	}
	return sum
}

// A Price is in US dollars: per million tokens, and per call.
type Price struct {
	Input float64 `json:"input"`
	// CachedInput is the price of input read from the provider's cache. Zero means Input's.
	CachedInput float64 `json:"cached_input,omitempty"`
	Output      float64 `json:"output"`
	Call        float64 `json:"call,omitempty"`
	// Long is what a call with a very long input pays instead.
	Long LongPrice `json:"long,omitzero"`
}

// A LongPrice applies to all the tokens of a call whose input is Above so many.
type LongPrice struct {
	Above  int     `json:"above"`
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// cacheWritePremium is the share of the input price that writing to a cache adds, at OpenAI and Anthropic alike.
const cacheWritePremium = 0.25

// Charge returns one call's usage with its cost. That stays unknown if the price is
// nil, or is per token and the server counted none.
func (p *Price) Charge(u Usage) Usage {
	if p == nil || (p.Input+p.Output > 0 && u.InputTokens+u.OutputTokens == 0) {
		return u
	}
	input := (float64(u.InputTokens-u.CachedTokens)+cacheWritePremium*float64(u.CacheWriteTokens))*p.Input +
		float64(u.CachedTokens)*cmp.Or(p.CachedInput, p.Input)
	perMillion := input + float64(u.OutputTokens)*p.Output
	if long := p.Long; long.Above > 0 && u.InputTokens > long.Above && p.Input > 0 {
		perMillion = input*long.Input/p.Input + float64(u.OutputTokens)*long.Output
	}
	u.CostUSD = new(perMillion/1e6 + float64(u.Calls)*p.Call)
	return u
}

// ChargeFailure fills in the cost of a call that failed after it was answered, and returns err.
func (p *Price) ChargeFailure(err error) error {
	if failure, ok := errors.AsType[*Error](err); ok && failure.Usage.Calls > 0 {
		failure.Usage = p.Charge(failure.Usage)
	}
	return err
}

// Priced returns a model whose usage carries its cost, on failures too.
func Priced(model Model, price *Price) Model {
	return ModelFunc(func(ctx context.Context, request Request) (*Response, error) {
		response, err := model.Generate(ctx, request)
		if err != nil {
			return nil, price.ChargeFailure(err)
		}
		response.Usage = price.Charge(response.Usage)
		return response, nil
	})
}

// Spent returns the usage of a call to a [Model], whether it succeeded or not.
func Spent(response *Response, err error) Usage {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Usage
	}
	if response == nil {
		return Usage{}
	}
	return response.Usage
}
