package capabilities

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pipelain/pipelain-mcp/internal/plural"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	maxShownImages  = 6
	maxListedImages = 32
	// maxImageBytes is under the 5 MB that model APIs take, once it is base64.
	maxImageBytes, maxImagesBytes = 3584 << 10, 6 << 20
)

// ShowImagesRequest holds the arguments of mthds_show_images.
type ShowImagesRequest struct {
	RunArgument
	Images  []string `json:"images,omitempty" doc:"URIs from image_candidates; default all. A call shows 6."`
	Indices []int    `json:"indices,omitempty" doc:"In place of images: positions among the candidates, from 0."`
}

// RunStanding says where a run stands, for a tool that works on its output.
type RunStanding struct {
	RunID             string         `json:"run_id"`
	State             RunState       `json:"state,omitempty"`
	RunStatus         spec.RunStatus `json:"run_status,omitempty"`
	RetryAfterSeconds float64        `json:"retry_after_seconds,omitempty"`
	RunError          *spec.Problem  `json:"run_error,omitempty"`
}

// A runInHand is a run with its runner and, if it completed, its output.
type runInHand struct {
	*spec.Run
	runner spec.Runner
	// output and results are nil unless it has an output.
	output  []byte
	results *spec.Results
}

// takeRun reads a run, and words the outcome for one that has no output.
func (w *Workshop) takeRun(ctx context.Context, argument RunArgument, standing *RunStanding, outcome *Outcome, more ...spec.Artifact) (*runInHand, error) {
	runner, id, err := w.runnerOf(ctx, argument)
	if err != nil {
		return nil, err
	}
	run, results, err := readRun(ctx, runner, id, more...)
	if err != nil {
		return nil, err
	}
	taken := &runInHand{Run: run, runner: runner}
	*standing = RunStanding{RunID: run.ID, RunStatus: run.Status}
	switch stateOf(run) {
	case StateRunning:
		standing.RetryAfterSeconds = cmp.Or(run.RetryAfter, defaultPollSeconds)
	case StateFailed:
		standing.RunError = w.trimProblem(run.Error)
	case StateCompleted:
		taken.output, taken.results = results.MainStuff, results
	}
	standing.State = stateOf(run)
	w.reportRun(run, nil, outcome)
	return taken, nil
}

// A Showing is the result of mthds_show_images.
type Showing struct {
	Outcome
	RunStanding
	Images     []Image `json:"images,omitzero"`
	Omitted    int     `json:"omitted,omitempty"`
	AllInlined *bool   `json:"all_inlined,omitempty"`
}

// Pictures returns the images to show, in order.
func (s *Showing) Pictures() []Picture {
	var pictures []Picture
	for _, image := range s.Images {
		if image.Inlined {
			pictures = append(pictures, Picture{image.URI, image.MimeType, image.data})
		}
	}
	return pictures
}

// ShowImages returns the pictures of a run's output, scaled down where need be.
func (w *Workshop) ShowImages(ctx context.Context, req ShowImagesRequest, res *Showing) error {
	switch {
	case req.Images != nil && req.Indices != nil:
		return exclusive("images", "indices")
	case req.Images != nil && len(req.Images) == 0:
		return notBlank("images", new(""))
	case req.Indices != nil && len(req.Indices) == 0:
		return notBlank("indices", new(""))
	}
	run, err := w.takeRun(ctx, req.RunArgument, &res.RunStanding, &res.Outcome)
	if err != nil || run.output == nil {
		return err
	}
	output := gjson.ParseBytes(run.output)
	candidates := imageCandidates(output)
	chosen, err := req.among(candidates)
	if err != nil {
		return err
	}
	now := chosen[:min(len(chosen), maxShownImages)]
	images, err := fetchPictures(ctx, run.runner, now, min(maxImageBytes, maxImagesBytes/max(len(now), 1)))
	if err != nil {
		return err
	}
	for i := range images {
		images[i].Error = w.trimProblem(images[i].Error)
	}
	for _, ref := range chosen[len(now):min(len(chosen), maxListedImages)] {
		images = append(images, Image{URI: ref.uri, Withheld: "count"})
	}
	res.Images, res.Omitted = images, len(chosen)-len(images)
	shown := len(res.Pictures())
	res.AllInlined = new(shown == len(candidates))

	res.Summary, res.NextStep = fmt.Sprintf("Showing %d of the %s of run %s.", shown, plural.Count(len(candidates), "image"), run.ID), ""
	if len(candidates) == 0 {
		res.Summary = fmt.Sprintf("The output of run %s has no PNG, JPEG, GIF or WebP image.", run.ID)
	}
	others := len(storedRefs(output)) - len(candidates)
	if others > 0 {
		res.Summary += fmt.Sprintf(" It refers to %s of other kinds.", plural.Count(others, "stored file"))
	}
	if len(chosen) > len(now) {
		res.NextStep = fmt.Sprintf("A call shows %d: give indices for more, from %d. ", maxShownImages, slices.Index(candidates, chosen[len(now)]))
	}
	if others+len(candidates) > 0 {
		res.NextStep += "mthds_download_artifacts saves every file as it is, including those that cannot be shown."
	}
	return nil
}

// among returns the candidates that the request selects, once each, in its order.
func (req ShowImagesRequest) among(candidates []*storedRef) ([]*storedRef, error) {
	if req.Images == nil && req.Indices == nil {
		return candidates, nil
	}
	indices := req.Indices
	for _, uri := range req.Images {
		i := slices.IndexFunc(candidates, func(ref *storedRef) bool { return ref.uri == uri })
		if i < 0 {
			return nil, spec.InvalidArgument("images", "not_a_candidate", "%.200q is not an image of this run.", uri).
				Next("Give URIs from the image_candidates of mthds_run_results, or leave images out.")
		}
		indices = append(indices, i)
	}
	var chosen []*storedRef
	for _, i := range indices {
		if i < 0 || i >= len(candidates) {
			return nil, spec.InvalidArgument("indices", "out_of_range", "There is no image %d: the run has %s.", i, plural.Count(len(candidates), "image")).
				Next("Count from 0, or leave indices out.")
		}
		if !slices.Contains(chosen, candidates[i]) {
			chosen = append(chosen, candidates[i])
		}
	}
	return chosen, nil
}
