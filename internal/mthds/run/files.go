package run

import (
	"cmp"
	"context"
	"mime"
	"slices"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/dataurl"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/internal/picture"
	"github.com/pipelain/pipelain-mcp/pipeline/llm"
	"github.com/pipelain/pipelain-mcp/spec"
)

func hasScheme(url string, schemes ...string) bool {
	return slices.ContainsFunc(schemes, func(scheme string) bool {
		return len(url) >= len(scheme) && strings.EqualFold(url[:len(scheme)], scheme)
	})
}

func isWebURL(url string) bool { return hasScheme(url, "http://", "https://") }

// readFile reads a file, whose MediaType it sets from the bytes wherever they tell.
func readFile(ctx context.Context, host kind.Host, url string) (*kind.File, error) {
	if !isWebURL(url) && !hasScheme(url, spec.StorageScheme) && !dataurl.Is(url) {
		return nil, spec.Problemf(spec.InputFileUnreadable, "%s is not the address of a file that a run can read.", value.Excerpt(url)).
			With("reason", "not_a_url").Next("Upload the file and give its storage URI, or give an http(s) or data: URL.")
	}
	read, err := host.ReadFile(ctx, url)
	if err != nil {
		return nil, err
	}
	file := *read
	claimed, parameters, _ := mime.ParseMediaType(file.MediaType)
	sniffed := picture.Sniff(file.Data)
	file.MediaType, file.Charset = sniffed, parameters["charset"]
	// Text, archives and unknown bytes may be many things, but not one of those that sniffing would know.
	vague := strings.HasPrefix(sniffed, "text/") || sniffed == "application/zip" || sniffed == "application/octet-stream"
	if vague && !slices.Contains([]string{"", "application/octet-stream", "image/png", "image/jpeg", "image/gif", "image/webp", "image/tiff", "image/bmp"}, claimed) {
		file.MediaType = claimed
	}
	return &file, nil
}

// admitFile checks an image or a document among a run's inputs, and fills in what is known about it.
// A data: URL is stored, so that no task or prompt carries it. A web address is read only when a pipe needs it.
func admitFile(ctx context.Context, host kind.Host, content *value.Content) (*value.Content, error) {
	url := content.Str("url")
	if isWebURL(url) {
		return content.With("public_url", cmp.Or(content.Str("public_url"), url)), nil
	}
	file, err := readFile(ctx, host, url)
	if err != nil {
		return nil, err
	}
	if content.Holds(ir.Image) && !isImage(file) {
		return nil, notAnImage(file)
	}
	if dataurl.Is(url) {
		file.Name = cmp.Or(content.Str("filename"), file.Name)
		if url, err = host.WriteFile(ctx, *file); err != nil {
			return nil, err
		}
	}
	if content.Str("filename") == "" && file.Name != "" {
		content = content.With("filename", file.Name)
	}
	return content.With("url", url).With("mime_type", file.MediaType), nil
}

func isImage(file *kind.File) bool { return strings.HasPrefix(file.MediaType, "image/") }

func notAnImage(file *kind.File) error {
	return spec.Problemf(spec.InputFileTypeUnsupported, "%s is not an image: it holds %s.", cmp.Or(file.Name, "The file"), file.MediaType).
		With("file_type", file.MediaType).Next("Give a PNG, JPEG, GIF, WebP, TIFF or BMP file, or declare the input as a Document.")
}

// attach reads the files of a prompt: the images, then the documents.
func attach(ctx context.Context, host kind.Host, files value.Attachments) ([]llm.Part, error) {
	var parts []llm.Part
	for _, content := range slices.Concat(files.Images, files.Documents) {
		file, err := readSource(ctx, host, content)
		if err != nil {
			return nil, err
		}
		if content.Holds(ir.Image) && !isImage(file.File) {
			return nil, notAnImage(file.File)
		}
		read, err := file.parts()
		if err != nil {
			return nil, file.problem(err)
		}
		parts = append(parts, read...)
	}
	return parts, nil
}
