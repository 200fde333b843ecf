package runner

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/deck"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/runner/journal"
	"github.com/pipelain/pipelain-mcp/internal/runner/store"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// A host is the part of a [kind.Host] that planning and running share.
type host struct {
	// models is nil where none may be called.
	*models
	runner *Runner
	order  *order
	method spec.Method
	web    func() *http.Client
}

func (r *Runner) newHost(o *order, method spec.Method) host {
	return host{runner: r, order: o, method: method, web: sync.OnceValue(func() *http.Client {
		return netguard.Client(netguard.Options{Trusted: trust.In(r.env).Host})
	})}
}

func (h *host) DryRun() bool { return h.order.DryRun }

func (h *host) Route(ref deck.Ref) (deck.Route, error) {
	if items := h.order.Each; items != nil && items.Replay != nil {
		return items.Replay.Route(ref)
	}
	return h.order.Models.Resolve(ref)
}

func (h *host) ExpectCalls(count int) error {
	needed := count - h.order.Reuse.Replies
	if h.order.DryRun || needed <= h.order.Caps.Calls {
		return nil
	}
	return spec.Problemf(spec.RunCapReached, "This needs at least %d model calls, and the run's cap is %d, so none of them was made.", needed, h.order.Caps.Calls).
		With("max_calls", h.order.Caps.Calls).With("min_calls", needed).
		Next("Give fewer items, or set max_calls to %d or more.", needed)
}

func (h *host) CheckTrust() error { return h.runner.venue.checkTrust(h.method) }

func (h *host) ReadFile(ctx context.Context, url string) (*kind.File, error) {
	switch {
	case strings.HasPrefix(url, spec.StorageScheme):
		return h.runner.readStored(ctx, url)
	case dataurl.Is(url):
		data, mediaType, err := dataurl.Decode(url)
		if err != nil {
			return nil, spec.Problemf(spec.InputFileUnreadable, "A data: URL cannot be decoded: %v.", err).Next("Write it as data:TYPE;base64,DATA.")
		}
		return &kind.File{MediaType: mediaType, Data: data}, nil
	}
	return fetch(ctx, h.web(), url)
}

func intermediate(file kind.File) *store.File {
	return store.NewFile(spec.Upload{Filename: file.Name, ContentType: file.MediaType, Data: file.Data, Kind: store.Intermediate})
}

// keepFile stores a file that a run wrote, for as long as the run is kept.
func keepFile(tx store.Tx, run *spec.Run, file *store.File) error {
	file.Origin.RunID, file.CreatedBy = &run.ID, run.CreatedBy
	if run.MethodID != "" {
		file.Origin.MethodID = &run.MethodID
	}
	if run.MethodVersion != 0 {
		file.Origin.MethodVersion = &run.MethodVersion
	}
	if err := tx.PutFile(file); err != nil {
		return err
	}
	return tx.HoldFile(run.ID, file.URI)
}

// A planningHost notes in a draft what its run will need, and stores nothing.
type planningHost struct {
	host
	mu    sync.Mutex
	draft *draft
	// refusal stands even if the kind can do without the model that caused it.
	refusal error
}

func (h *planningHost) Route(ref deck.Ref) (deck.Route, error) {
	route, err := h.host.Route(ref)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, target := range route.Targets {
		if h.order.DryRun || target.Provider == deck.Builtin {
			continue
		}
		if target.Price == nil && h.draft.request.MaxCostUSD > 0 {
			h.refusal = spec.Problemf(spec.RequestInvalid, "max_cost_usd cannot be kept to, since the price of %s is unknown.", target).
				At(spec.Location{Field: "max_cost_usd"}).With("model", target.Model).
				Next("Add the model's price to %s, or limit the run with max_calls instead.", h.order.Models.Deck.File)
		}
		if !slices.Contains(h.order.Endpoints, target.Endpoint) {
			h.order.Endpoints = append(h.order.Endpoints, target.Endpoint)
		}
	}
	return route, err
}

func (h *planningHost) ReadFile(ctx context.Context, url string) (*kind.File, error) {
	h.mu.Lock()
	written := h.draft.files
	h.mu.Unlock()
	for _, file := range written {
		if file.URI == url {
			return &kind.File{Name: file.Name, MediaType: file.MediaType, Data: file.Data()}, nil
		}
	}
	return h.host.ReadFile(ctx, url)
}

func (h *planningHost) WriteFile(_ context.Context, file kind.File) (string, error) {
	stored := intermediate(file)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.draft.files = append(h.draft.files, stored)
	return stored.URI, nil
}

func (*planningHost) Report(spec.Step) {}

// A runningHost is the host inside a run's process.
type runningHost struct {
	host
	run     *spec.Run
	journal *journal.Journal
	reports atomic.Int64
}

func (h *runningHost) ExpectCalls(count int) error {
	if refusal, ok := errors.AsType[*spec.Problem](h.host.ExpectCalls(count)); ok {
		return refusal.Next("%s With reuse_run_id %q, the steps so far are not paid for again.", refusal.NextStep.Detail, h.run.ID)
	}
	return nil
}

func (h *runningHost) WriteFile(ctx context.Context, file kind.File) (string, error) {
	stored := intermediate(file)
	return stored.URI, h.runner.store.Write(ctx, func(tx store.Tx) error { return keepFile(tx, h.run, stored) })
}

// mostUnwritten is how many reports may wait in memory. Steps that wait for nothing make them faster than a disk takes them.
const mostUnwritten = 10_000

func (h *runningHost) Report(step spec.Step) {
	if h.journal.Report(step); h.reports.Add(1)%mostUnwritten == 0 {
		_ = h.journal.Flush() // what it cannot write stays for the next flush, which tells
	}
}
