package capabilities

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// StoredFiles lists what an output keeps in storage.
type StoredFiles struct {
	// ImageCandidates is nil if the output refers to no stored file at all.
	ImageCandidates        []string     `json:"image_candidates,omitzero"`
	ImageCandidatesOmitted int          `json:"image_candidates_omitted,omitempty"`
	StoredTexts            []StoredText `json:"stored_texts,omitempty"`
	StoredTextsOmitted     int          `json:"stored_texts_omitted,omitempty"`
}

// A StoredText is a long text that the hosted runner moved out of an output.
type StoredText struct {
	Field    string  `json:"field,omitempty"`
	URI      string  `json:"uri"`
	Size     *int64  `json:"size"`
	MimeType *string `json:"mime_type"`
}

// A storedRef is one storage URI of an output.
type storedRef struct {
	uri string
	// foundAt holds the paths where it occurs, such as $.pages[2].scan.url.
	foundAt []string
	// keys are the member names and indexes that lead to the first of them; see [namingKeys].
	keys []string
	// text is set if it stands for a text and not a file.
	text *StoredText
}

// storedRefs returns the distinct storage URIs of a value, in order.
func storedRefs(value gjson.Result) []*storedRef {
	var refs []*storedRef
	byURI := map[string]*storedRef{}
	var visit func(value, parent gjson.Result, at position, keys []string)
	visit = func(value, parent gjson.Result, at position, keys []string) {
		switch {
		case value.Type == gjson.String && strings.HasPrefix(value.Str, spec.StorageScheme):
			if byURI[value.Str] == nil {
				byURI[value.Str] = &storedRef{uri: value.Str, keys: namingKeys(keys, parent), text: storedText(value.Str, parent, at)}
				refs = append(refs, byURI[value.Str])
			}
			byURI[value.Str].foundAt = append(byURI[value.Str].foundAt, at.path)
		case value.Type != gjson.JSON || !strings.Contains(value.Raw, strings.TrimRight(spec.StorageScheme, "/")):
		case value.IsArray():
			for i, item := range value.Array() {
				visit(item, value, at.item(i), append(keys, strconv.Itoa(i)))
			}
		default:
			for name, member := range value.ForEach {
				visit(member, value, at.member(name.Str), append(keys, name.Str))
			}
		}
	}
	visit(value, gjson.Result{}, position{path: "$"}, nil)
	return refs
}

// storedText recognises what is left of a moved text: {url, size, mime_type, preview}.
func storedText(uri string, holder gjson.Result, at position) *StoredText {
	if memberOf(holder, "url").Str != uri || memberOf(holder, "preview").Type != gjson.String {
		return nil
	}
	text := &StoredText{Field: at.path, URI: uri}
	if size := memberOf(holder, "size"); size.Type == gjson.Number {
		text.Size = new(size.Int())
	}
	if mimeType := memberOf(holder, "mime_type"); mimeType.Type == gjson.String {
		text.MimeType = &mimeType.Str
	}
	return text
}

// mayBeImage judges by the name alone, so that listing fetches nothing.
func (r *storedRef) mayBeImage() bool {
	return r.text == nil && slices.Contains([]string{"", ".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(path.Ext(r.uri)))
}

func (w *Workshop) storedFiles(output gjson.Result) StoredFiles {
	const maxListed = 32
	refs := storedRefs(output)
	if len(refs) == 0 {
		return StoredFiles{}
	}
	images, texts := []string{}, []StoredText{}
	for _, ref := range refs {
		if ref.text != nil {
			texts = append(texts, *ref.text)
		} else if ref.mayBeImage() {
			images = append(images, ref.uri)
		}
	}
	var files StoredFiles
	files.ImageCandidates, _ = fitting(images[:min(len(images), maxListed)], w.Bounds.share(4))
	files.StoredTexts, _ = fitting(texts[:min(len(texts), maxListed)], w.Bounds.share(4))
	files.ImageCandidatesOmitted, files.StoredTextsOmitted = len(images)-len(files.ImageCandidates), len(texts)-len(files.StoredTexts)
	return files
}
