package capabilities

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/bundle"
	"github.com/pipelain/pipelain-mcp/spec"
)

const maxItems = 10_000

// A givenItem is one item's own inputs, with their files still paths.
type givenItem struct {
	source string
	inputs givenInputs
	// fault, if set, is why it has none.
	fault error
}

// startEach starts one run that carries out the method for each file or row that the request names.
func (w *Workshop) startEach(ctx context.Context, runner spec.Runner, method *bundle.Method, req RunRequest) (*spec.Run, error) {
	given, err := w.readInputs(ctx, req.InputsArguments)
	if err != nil {
		return nil, err
	}
	_, fields, err := w.inputForm(ctx, runner, unfiled(method), req.pipe())
	if err != nil {
		return nil, err
	}
	uploads := &hashingRunner{Runner: runner}
	p := preparer{Workshop: w, target: uploads, fields: fields, given: given, partial: true}
	found, err := p.findItems(ctx, gjson.ParseBytes(req.Each))
	if err != nil {
		return nil, err
	}
	shared, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	items, err := p.prepareItems(ctx, uploads, found, shared.inputs)
	if err != nil {
		return nil, err
	}
	return w.startItems(ctx, runner, method, spec.EachRequest{StartRequest: w.startRequest(method, req, shared.inputs), Items: items})
}

// unfiled is the method without the id that only files its run.
func unfiled(method *bundle.Method) *bundle.Method {
	described := *method
	if described.Tree != nil {
		described.ID = ""
	}
	return &described
}

func (w *Workshop) startItems(ctx context.Context, runner spec.Runner, method *bundle.Method, req spec.EachRequest) (*spec.Run, error) {
	starter, ok := runner.(spec.EachRunner)
	if !ok {
		return nil, spec.Problemf(spec.RuntimeUnsupported, "This runner cannot run a method once for each item.")
	}
	if err := w.shareInputFolder(ctx, runner, method, &req); err != nil {
		return nil, err
	}
	return withTrust(ctx, w, method, func() (*spec.Run, error) { return starter.StartEach(ctx, req) })
}

// prepareItems reads, scans and uploads each item's files. What is wrong with one item's is that item's problem.
func (p *preparer) prepareItems(ctx context.Context, uploads *hashingRunner, given []givenItem, shared json.RawMessage) ([]spec.EachItem, error) {
	sharedDigest := ""
	if len(keysOf(gjson.ParseBytes(shared))) > 0 {
		sharedDigest = uploads.digest(string(shared))
	}
	items := make([]spec.EachItem, len(given))
	var size atomic.Int64
	size.Store(int64(len(shared)))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, item := range given {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			workshop, one := *p.Workshop, *p
			workshop.Host, one.Workshop, one.given = unasking{p.Host}, &workshop, item.inputs
			var prepared preparedInputs
			err := item.fault
			if err == nil {
				err = guard(func() (err error) { prepared, err = one.prepare(ctx); return err })
			}
			if items[i].Source = item.source; err != nil {
				items[i].Problem = spec.AsProblem(err)
				return unlessOfOneItem(items[i].Problem)
			}
			if size.Add(int64(len(prepared.inputs))) > spec.MaxInputBytes {
				return spec.Problemf(spec.InputTooLarge, "The items' inputs are larger than %d MiB together, by item %d of %d.", spec.MaxInputBytes>>20, i+1, len(given)).
					Next("Split the items over several runs. Files that an input takes as a Document or an Image do not count.")
			}
			var inputs object
			for name, value := range gjson.ParseBytes(prepared.inputs).ForEach {
				inputs.add(name.Str, value.Raw)
			}
			items[i].Inputs = json.RawMessage(inputs.String())
			items[i].Digest = uploads.digest(inputs.String() + sharedDigest)
			return nil
		})
	}
	return items, group.Wait()
}

func unlessOfOneItem(problem *spec.Problem) error {
	if strings.HasPrefix(string(problem.Code), "input.") ||
		slices.Contains([]spec.Code{spec.ClientArgumentInvalid, spec.ClientFileUnreadable, spec.RequestTooLarge}, problem.Code) {
		return nil
	}
	return problem
}

// unasking keeps a thousand items from asking the person a thousand questions.
type unasking struct{ Host }

func (unasking) Ask(context.Context, string) (Answer, error) { return Unasked, nil }

// A hashingRunner remembers what each upload held, since a server names the same file anew each time.
type hashingRunner struct {
	spec.Runner
	hashes sync.Map
}

func (r *hashingRunner) Upload(ctx context.Context, upload spec.Upload) (*spec.StoredFile, error) {
	stored, err := r.Runner.Upload(ctx, upload)
	if err == nil {
		r.hashes.Store(stored.URI, spec.NewFile("", upload.Data).SHA256+upload.Filename)
	}
	return stored, err
}

func (r *hashingRunner) digest(inputs string) string {
	for _, ref := range storedRefs(gjson.Parse(inputs)) {
		if hash, uploaded := r.hashes.Load(ref.uri); uploaded {
			inputs = strings.ReplaceAll(inputs, quote(ref.uri), hash.(string))
		}
	}
	sum := sha256.Sum256([]byte(inputs))
	return hex.EncodeToString(sum[:16])
}
