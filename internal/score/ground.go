package score

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

const groundedCheck = "grounded"

// ReadPages returns the text of a stored file, page by page.
type ReadPages func(url string) ([]string, error)

// A page is one text that values may stand in.
type page struct {
	in string
	// number is 0 for a text that has no pages.
	number int
	*haystack
}

// ground looks for each value of the grounded fields. One that is null, empty or a yes or no has nothing to be found by.
func (c *Checks) ground(output gjson.Result, memory *spec.WorkingMemory, read ReadPages, review *spec.Review) {
	pages, err := c.pages(memory, read)
	if err == nil && !slices.ContainsFunc(pages, func(p page) bool { return strings.TrimSpace(p.text) != "" }) {
		err = fmt.Errorf("the run has no source text; name the input or result that holds it as source in %s", ChecksFile)
	}
	if err != nil {
		review.Flags = append(review.Flags, spec.Flag{Check: groundedCheck, Detail: fmt.Sprintf("No value could be looked for: %v.", err)})
		return
	}
values:
	for at, value := range leaves(output, place{}) {
		if !anyHolds(c.grounded, at.field) || value.Type != gjson.Number && strings.TrimSpace(value.Str) == "" {
			continue
		}
		for _, page := range pages {
			if quote, found := page.find(value); found {
				review.Evidence = append(review.Evidence, spec.Evidence{Path: at.path, In: page.in, Page: page.number, Quote: quote})
				continue values
			}
		}
		review.Flags = append(review.Flags, spec.Flag{Check: groundedCheck, Path: at.path, Detail: fmt.Sprintf("%.200s is not in the source text.", value.Raw)})
	}
}

// pages never includes what a model wrote, unless the checks name it.
func (c *Checks) pages(memory *spec.WorkingMemory, read ReadPages) ([]page, error) {
	g := gatherer{read: read, opensFiles: true}
	sources := c.sources
	if sources == nil {
		for _, name := range slices.Sorted(maps.Keys(memory.Root)) {
			if memory.Root[name].Concept == "native.Page" && !slices.Contains(c.inputs, name) {
				sources, g.opensFiles = append(sources, name), false
			}
		}
		sources = append(sources, c.inputs...)
	}
	for _, name := range sources {
		stuff, found := memory.Root[name]
		if !found {
			stuff, found = memory.Root[memory.Aliases[name]]
		}
		if _, absent := memory.Absences[name]; !found && !absent && c.sources != nil {
			return nil, fmt.Errorf("the run has nothing named %q, which %s gives as a source", name, ChecksFile)
		}
		if err := g.add(name, gjson.ParseBytes(stuff.Content)); err != nil {
			return nil, err
		}
	}
	return g.pages, nil
}

type gatherer struct {
	read ReadPages
	// opensFiles has documents read, where the run has extracted none.
	opensFiles bool
	pages      []page
}

func (g *gatherer) add(name string, value gjson.Result) error {
	s := &source{gatherer: g, name: name}
	if err := s.visit(value, 0); err != nil {
		return fmt.Errorf("%s cannot be read (%s)", name, spec.AsProblem(err).Detail)
	}
	g.pages = append(g.pages, page{name, 0, newHaystack(s.loose.String())})
	return nil
}

// A source is one input or result whose texts are being gathered.
type source struct {
	*gatherer
	name string
	// loose is the text that stands on no page.
	loose strings.Builder
}

// visit gathers the texts of a value that stands on the page of the given number, or on none.
func (s *source) visit(value gjson.Result, number int) error {
	url, mediaType := value.Get("url").Str, value.Get("mime_type")
	switch {
	case value.Type != gjson.JSON:
		s.write(number, value.String())
		return nil
	case url != "" && value.Get("preview").Exists(): // a long text that a server has moved to a file
		texts, err := s.read(url)
		s.write(number, strings.Join(texts, "\n"))
		return err
	case url != "" && (strings.HasPrefix(url, spec.StorageScheme) || mediaType.Exists()):
		return s.visitFile(url, mediaType.Str, number)
	}
	count := 0
	for _, inner := range value.ForEach {
		count++
		at := number
		if content := inner.Get("text_and_images"); value.IsArray() && content.Exists() {
			inner, at = content.Get("text"), count
		}
		if err := s.visit(inner, at); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) visitFile(url, mediaType string, number int) error {
	if !s.opensFiles || strings.HasPrefix(mediaType, "image/") {
		return nil
	}
	if mediaType == "application/pdf" {
		number = 1
	}
	texts, err := s.read(url)
	s.write(number, texts...)
	return err
}

func (s *source) write(number int, texts ...string) {
	if number == 0 && len(texts) == 1 {
		s.loose.WriteString(texts[0] + "\n")
		return
	}
	for i, text := range texts {
		s.pages = append(s.pages, page{s.name, max(number, i+1), newHaystack(text)})
	}
}
