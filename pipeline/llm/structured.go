package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	structuredAttempts = 3
	quotedRunes        = 400
)

// Text asks for a reply in prose. One that is cut off or blank is an error.
func Text(ctx context.Context, model Model, request Request) (*Response, error) {
	response, err := model.Generate(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case response.Stop == StopLength:
		return nil, unusable(response, ErrTruncated, "it was cut off at the limit of tokens")
	case strings.TrimSpace(response.Text()) == "" && response.Stop != StopToolCalls:
		return nil, unusable(response, ErrEmpty, "it is empty")
	}
	return response, nil
}

// Structured asks for one JSON value that fits request.Schema, and returns it
// with the reply that held it. The reply is read by [ReadStructured] and then
// judged by check, which must test all that matters: no provider enforces every
// schema. A reply that is cut off or fails is sent back with the reason, for
// three attempts in all. The usage, of the response or the error, covers them all.
func Structured(ctx context.Context, model Model, request Request, check func(json.RawMessage) error) (json.RawMessage, *Response, error) {
	var spent Usage
	for attempt := 1; ; attempt++ {
		response, err := model.Generate(ctx, request)
		if err != nil {
			if failure, ok := errors.AsType[*Error](err); ok {
				failure.Usage = spent.Add(failure.Usage)
			}
			return nil, nil, err
		}
		spent = spent.Add(response.Usage)
		value, err := ReadStructured(response, check)
		if err == nil {
			response.Usage = spent
			return value, response, nil
		}
		if attempt == structuredAttempts {
			kind := ErrSchemaMismatch
			if response.Stop == StopLength {
				kind = ErrTruncated
			}
			failure := unusable(response, kind, err.Error())
			failure.Attempts, failure.Usage = attempt, spent
			return nil, nil, failure
		}
		request.Messages = slices.Concat(request.Messages, Correction(response, err))
	}
}

// ReadStructured returns the JSON value of one reply, or the reason, in words
// meant for the model, that it cannot be used. Check may be nil.
//
// It drops what cannot change the meaning: a leading <think> block, code fences,
// prose around an object or array, and trailing commas. It never guesses, so a
// reply that is unfinished, malformed or holds two different values is an error.
func ReadStructured(response *Response, check func(json.RawMessage) error) (json.RawMessage, error) {
	if response.Stop == StopLength {
		return nil, errors.New("it was cut off at the limit of tokens, so it must be shorter")
	}
	value, err := extractJSON(response.Text())
	if err == nil && check != nil {
		err = check(value)
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}

// Correction returns the messages that send a reply back with the reason that it failed.
func Correction(response *Response, reason error) []Message {
	reply := response.Text()
	// The whole of a cut-off reply would leave even less room for the next.
	if response.Stop == StopLength {
		reply = clip(reply)
	}
	if strings.TrimSpace(reply) == "" {
		reply = "(no reply)"
	}
	return []Message{
		Assistant(reply),
		User(fmt.Sprintf("That reply cannot be used: %s.\nAnswer again, with only the complete JSON value that was asked for.", strings.TrimSuffix(reason.Error(), "."))),
	}
}

func unusable(response *Response, kind Kind, reason string) *Error {
	failure := Errorf(kind, "the reply cannot be used: %s", strings.TrimSuffix(reason, "."))
	failure.Model, failure.Reply, failure.Usage = response.Model, response.Text(), response.Usage
	if strings.TrimSpace(failure.Reply) != "" {
		failure.Message += ". The reply was: " + clip(failure.Reply)
	}
	return failure
}

// clip keeps the start and the end of a long text.
func clip(text string) string {
	runes := []rune(text)
	if len(runes) <= quotedRunes {
		return text
	}
	return string(runes[:quotedRunes*3/4]) + " … " + string(runes[len(runes)-quotedRunes/4:])
}
