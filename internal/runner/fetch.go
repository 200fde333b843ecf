package runner

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"

	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/netguard"
	"github.com/pipelain/pipelain-mcp/internal/trust"
	"github.com/pipelain/pipelain-mcp/spec"
)

// fetch reads an http or https URL through a guarded client.
func fetch(ctx context.Context, client *http.Client, address string) (*kind.File, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, spec.Problemf(spec.InputFileUnreadable, "%.200q is not a storage URI, a data: URL or an http(s) URL. A run does not read the disk.", address).
			Next("Give the file as an input of the run.")
	}
	if request.URL.Host == "mock.invalid" {
		return nil, spec.Problemf(spec.InputURLUnreachable, "%.200s is the inputs template's placeholder, and leads nowhere.", address).
			Next("Replace it with a file's path or a real URL, or leave the input out if it is optional.")
	}
	request.Header.Set("User-Agent", "pipelain-mcp")
	// A link's password and query may be secrets.
	shown := &url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	response, err := client.Do(request)
	if err != nil {
		return nil, fetchProblem(shown, err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, fetchProblem(shown, errors.New("it answered "+response.Status))
	}
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, fetchProblem(shown, err)
	}
	_, name := path.Split(response.Request.URL.Path)
	return &kind.File{Name: name, MediaType: response.Header.Get("Content-Type"), Data: data}, nil
}

func fetchProblem(address *url.URL, err error) *spec.Problem {
	if refused, ok := errors.AsType[*netguard.RefusedError](err); ok {
		return trust.HostRefused(refused)
	}
	if errors.Is(err, netguard.ErrTooLarge) {
		return spec.Problemf(spec.InputTooLarge, "%s is larger than %d MiB.", address, netguard.DefaultMaxBytes>>20).Next("Give a smaller file.")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return spec.Problemf(spec.InputURLUnreachable, "%s cannot be fetched: %v.", address, err).
		Next("Check the URL, or download the file and give that instead.")
}
