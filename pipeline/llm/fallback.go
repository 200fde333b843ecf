package llm

import (
	"context"
	"errors"
	"strings"
)

// Fallback returns a model that asks each of the models in turn until one
// answers. It moves on at any [*Error], unless the reply has begun to stream.
// The answer's usage includes what the failures consumed.
func Fallback(first Model, rest ...Model) Model {
	if len(rest) == 0 {
		return first
	}
	models := append([]Model{first}, rest...)
	return ModelFunc(func(ctx context.Context, request Request) (*Response, error) {
		streamed := watchStream(&request)
		response, wasted, err := firstOf(models, streamed, func(model Model) (*Response, error) { return model.Generate(ctx, request) })
		if err != nil {
			return nil, err
		}
		response.Usage = wasted.Add(response.Usage)
		return response, nil
	})
}

// FirstOf is [Fallback] for a call of any sort, such as [Structured] with all
// its attempts. It also returns what the candidates that failed consumed. If
// all fail, the error is the last one's and tells of the others.
func FirstOf[C, T any](candidates []C, call func(C) (T, error)) (result T, wasted Usage, err error) {
	return firstOf(candidates, new(bool), call)
}

func firstOf[C, T any](candidates []C, final *bool, call func(C) (T, error)) (result T, wasted Usage, err error) {
	var earlier []string
	for i, candidate := range candidates {
		result, err = call(candidate)
		failure, ok := errors.AsType[*Error](err)
		if !ok {
			return result, wasted, err
		}
		wasted = wasted.Add(failure.Usage)
		if i < len(candidates)-1 && !*final {
			earlier = append(earlier, failure.Error())
			continue
		}
		if len(earlier) > 0 {
			failure.Message += " (tried first: " + strings.Join(earlier, "; ") + ")"
		}
		failure.Usage = wasted
		return result, wasted, err
	}
	return result, wasted, Errorf(ErrUnknownModel, "there is no model to ask")
}
