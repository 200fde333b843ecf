package capabilities

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/picture"
	"github.com/pipelain/pipelain-mcp/spec"
)

const (
	// maxPictureSide is the longest that model APIs take in a request with many images.
	maxPictureSide   = 2000
	maxPictureSource = 64 << 20
	picturesTime     = 60 * time.Second
	fetchesAtATime   = 4
)

// An Image says what became of a stored file that was to be shown.
type Image struct {
	URI      string `json:"uri"`
	Inlined  bool   `json:"inlined"`
	MimeType string `json:"mime_type,omitempty"`
	Bytes    int    `json:"bytes,omitempty"`
	Width    int    `json:"width,omitempty"`
	Height   int    `json:"height,omitempty"`
	// Scaled marks a smaller copy, which the members above describe.
	Scaled bool `json:"scaled,omitempty"`
	// Withheld is type, size, empty, count or deadline.
	Withheld string        `json:"withheld,omitempty"`
	Error    *spec.Problem `json:"error,omitempty"`
	data     []byte
}

func imageCandidates(output gjson.Result) []*storedRef {
	return slices.DeleteFunc(storedRefs(output), func(ref *storedRef) bool { return !ref.mayBeImage() })
}

// eachStored resolves stored files and calls do for each, a few at a time.
func eachStored(ctx context.Context, runner spec.Runner, refs []*storedRef, do func(int, spec.ResolvedFile)) error {
	if len(refs) == 0 {
		return nil
	}
	uris := make([]string, len(refs))
	for i, ref := range refs {
		uris[i] = ref.uri
	}
	files, err := runner.Resolve(ctx, uris)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(fetchesAtATime)
	for i, file := range files {
		group.Go(func() error { return guard(func() error { do(i, file); return nil }) })
	}
	return group.Wait()
}

func openStored(ctx context.Context, runner spec.Runner, file spec.ResolvedFile) (io.ReadCloser, error) {
	if file.Problem != nil {
		return nil, file.Problem
	}
	return runner.Open(ctx, file)
}

// fetchPictures returns an entry for each file, with a picture of at most maxBytes where there can be one.
func fetchPictures(ctx context.Context, runner spec.Runner, refs []*storedRef, maxBytes int) ([]Image, error) {
	ctx, cancel := context.WithTimeout(ctx, picturesTime)
	defer cancel()
	images := make([]Image, len(refs))
	err := eachStored(ctx, runner, refs, func(i int, file spec.ResolvedFile) {
		images[i] = fetchPicture(ctx, runner, file, maxBytes)
	})
	return images, err
}

func fetchPicture(ctx context.Context, runner spec.Runner, file spec.ResolvedFile, maxBytes int) Image {
	var data []byte
	body, err := openStored(ctx, runner, file)
	if err == nil {
		defer body.Close()
		data, err = io.ReadAll(io.LimitReader(body, maxPictureSource+1))
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return Image{URI: file.URI, Withheld: "deadline"}
	case err != nil:
		return Image{URI: file.URI, Error: spec.AsProblem(err)}
	case len(data) == 0:
		return Image{URI: file.URI, Withheld: "empty"}
	case len(data) > maxPictureSource:
		return Image{URI: file.URI, Withheld: "size"}
	}
	// One damaged image makes a model's API refuse every later turn.
	original, err := picture.Read(data)
	var fit *picture.Picture
	if err == nil {
		fit, err = original.Whole(maxPictureSide, maxBytes)
	}
	if err == nil {
		scaled := fit.Width*fit.Height < original.Width*original.Height
		return Image{URI: file.URI, Inlined: true, MimeType: fit.MediaType(), Bytes: len(fit.Data), Width: fit.Width, Height: fit.Height, Scaled: scaled, data: fit.Data}
	}
	withheld := Image{URI: file.URI, MimeType: sniff(data), Bytes: len(data), Withheld: "type"}
	if errors.Is(err, document.ErrTooLarge) {
		withheld.Withheld = "size"
	}
	return withheld
}

func sniff(data []byte) string {
	mediaType := picture.Sniff(data)
	if (mediaType == "text/xml" || mediaType == "text/plain") && strings.Contains(string(data[:min(len(data), 1024)]), "<svg") {
		return "image/svg+xml"
	}
	return mediaType
}
