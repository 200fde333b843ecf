package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/pipeline/flow"
)

// A Record keeps what one strand has done, and starts the strands that it forks.
// Outcomes are texts, for [DecodeOutcome].
type Record interface {
	// Step returns the result of the strand's next step: the recorded one, or else that of do, once it is recorded.
	Step(name string, do func(context.Context) (string, error)) (string, error)
	// Wait is Step for one that only waits for others.
	Wait(name string, do func(context.Context) (string, error)) (string, error)
	// Start begins a strand, or joins it if it has begun.
	Start(id string, task json.RawMessage) (await func() (outcome string, err error), err error)
	// Recall returns the outcome of a strand that has ended.
	Recall(id string) (outcome string, err error)
}

// Carry carries out one of the job's strands, from wherever its record ends.
func (j *Job) Carry(ctx context.Context, id string, record Record, task json.RawMessage) (outcome string, err error) {
	ended, err := j.handler(&strand{record: record, job: j, ctx: ctx, id: id}, task)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	return encodeOutcome(ended), err
}

// A strand is a [flow.Flow] on a [Record].
type strand struct {
	record Record
	job    *Job
	ctx    context.Context
	id     string
	steps  int
}

type stepKey struct{}

// StepID names the step that was given ctx. The name is unique, and the same
// when recovery runs the step again. Outside a step it is empty.
func StepID(ctx context.Context) string {
	id, _ := ctx.Value(stepKey{}).(string)
	return id
}

func (s *strand) Context() context.Context { return s.ctx }

func (s *strand) Step(name string, do func(context.Context) (json.RawMessage, error)) (json.RawMessage, error) {
	id := s.nextStep()
	record, err := s.record.Step(name, func(ctx context.Context) (string, error) {
		defer s.job.work()()
		result, err := do(context.WithValue(ctx, stepKey{}, id))
		return string(result), err
	})
	if err != nil {
		return nil, err
	}
	return decodeValue(record), nil
}

func (s *strand) nextStep() string {
	s.steps++
	return s.id + "/" + strconv.Itoa(s.steps)
}

// Fork is a single step, whatever order its tasks end in. It records how many
// of them were started, which is all that timing can change; their outcomes
// are in their own records.
func (s *strand) Fork(group flow.Group) ([]flow.Outcome, error) {
	f := fork{strand: s, group: group, id: s.nextStep(), outcomes: make([]flow.Outcome, group.Size)}
	replayed := true
	record, err := s.record.Wait("fork "+group.Name, func(context.Context) (string, error) {
		replayed = false
		started, err := f.run()
		return strconv.Itoa(started), err
	})
	if err == nil && replayed {
		err = f.recall(record)
	}
	if err != nil {
		return nil, err
	}
	return f.outcomes, nil
}

type fork struct {
	*strand
	group    flow.Group
	id       string
	outcomes []flow.Outcome
}

func (f *fork) taskID(i int) string { return f.id + "." + strconv.Itoa(i) }

// run starts the tasks in order, each when a place is free. A fork's own place
// lets it move when its ancestors hold all the shared ones, so nested forks
// cannot deadlock, and their widths add up instead of multiplying.
func (f *fork) run() (started int, err error) {
	var running errgroup.Group
	open := make(chan struct{}, cmp.Or(max(f.group.Width, 0), f.group.Size))
	var stop atomic.Bool
	own := make(chan struct{}, 1)
	for ; started < f.group.Size; started++ {
		open <- struct{}{}
		place := f.takePlace(own)
		if stop.Load() || f.ctx.Err() != nil {
			<-place
			break
		}
		i := started
		await, err := f.startTask(i)
		if err != nil {
			<-place
			return started, cmp.Or(running.Wait(), err)
		}
		running.Go(func() error {
			defer func() { <-place; <-open }()
			outcome, err := await()
			if f.outcomes[i] = DecodeOutcome(outcome); err != nil || f.outcomes[i].Failed && f.group.StopOnFailure {
				stop.Store(true)
			}
			return err
		})
	}
	return started, cmp.Or(running.Wait(), f.ctx.Err())
}

// takePlace returns the channel from which to receive to give the place back.
func (f *fork) takePlace(own chan struct{}) chan struct{} {
	select {
	case own <- struct{}{}:
		return own
	default:
	}
	select {
	case own <- struct{}{}:
		return own
	case f.job.places <- struct{}{}:
		return f.job.places
	}
}

func (f *fork) startTask(i int) (await func() (string, error), err error) {
	task, err := f.group.Task(i)
	if err != nil {
		return nil, fmt.Errorf("build task %d of %s: %w", i, f.group.Name, err)
	}
	return f.record.Start(f.taskID(i), task)
}

// recall reads the outcomes of a fork that ended in an earlier process.
func (f *fork) recall(record string) error {
	started, err := strconv.Atoi(record)
	if err != nil || started > f.group.Size {
		return fmt.Errorf("the record of %s does not fit its %d tasks", f.group.Name, f.group.Size)
	}
	for i := range started {
		outcome, err := f.record.Recall(f.taskID(i))
		if err != nil {
			return err
		}
		f.outcomes[i] = DecodeOutcome(outcome)
	}
	return nil
}
