package layers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A Point is where a hook runs.
type Point string

// The points.
const (
	BeforeTranslation Point = "before:translation"
	AfterTranslation  Point = "after:translation"
	BeforeBrain       Point = "before:brain"
	AfterBrain        Point = "after:brain"
	BeforeValidation  Point = "before:validation"
	AfterValidation   Point = "after:validation"
)

// A Direction picks the translation that a hook at a translation point goes with.
type Direction string

// The directions.
const (
	Inbound  Direction = "inbound"
	Outbound Direction = "outbound"
	Both     Direction = "both"
)

var (
	points     = []Point{BeforeTranslation, AfterTranslation, BeforeBrain, AfterBrain, BeforeValidation, AfterValidation}
	directions = []Direction{Inbound, Outbound, Both}
)

// An Observer looks at its own copy of a payload. What it returns goes in the
// trace, as JSON, where later layers can read it.
type Observer func(ctx context.Context, payload Payload) (data any, err error)

// A Hook watches a run. It can neither edit nor veto: if it fails, that is one failed entry in the trace.
type Hook struct {
	Name  string
	Point Point
	// Direction is [Inbound] if empty.
	Direction Direction
	Run       Observer
}

// A HookOutput is what a hook last returned.
type HookOutput struct {
	Meta
	Data json.RawMessage `json:"data,omitempty"`
}

func (h Hook) check() error {
	switch {
	case h.Name == "" || h.Run == nil:
		return errors.New("a hook needs a Name and a Run")
	case !slices.Contains(points, h.Point):
		return fmt.Errorf("hook %s: the point %q is not one of %v", h.Name, h.Point, points)
	case h.Direction != "" && !slices.Contains(directions, h.Direction):
		return fmt.Errorf("hook %s: the direction %q is not one of %v", h.Name, h.Direction, directions)
	}
	return nil
}

// observe runs the hooks of a point. The direction is empty away from the translations.
func (r *run) observe(point Point, direction Direction) {
	for _, hook := range r.hooks {
		if hook.Point != point || direction != "" && hook.Direction != Both && cmp.Or(hook.Direction, Inbound) != direction {
			continue
		}
		output, _ := perform(r, "hook:"+hook.Name, func() (HookOutput, error) { return hook.call(r.ctx, r.trace.Payload) })
		if r.trace.Hooks == nil {
			r.trace.Hooks = map[string]HookOutput{}
		}
		r.trace.Hooks[hook.Name] = *output
	}
}

func (h Hook) call(ctx context.Context, payload Payload) (HookOutput, error) {
	output := HookOutput{Meta: Meta{Model: h.Name, Confidence: 1}}
	own := Payload{Input: Input{Session: payload.Input.Session}}
	encoded, err := json.Marshal(payload)
	if err = cmp.Or(err, json.Unmarshal(encoded, &own)); err != nil {
		return output, err
	}
	data, err := h.Run(ctx, own)
	if err == nil && data != nil {
		output.Data, err = json.Marshal(data)
	}
	return output, err
}
