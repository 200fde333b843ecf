package browser

import (
	"bytes"
	"crypto/rand"
	"io"
	"log"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/JohannesKaufmann/dom"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

// A Page is HTML and all that it may show.
type Page struct {
	HTML string
	// Path is the page's place among the assets, from which its relative URLs start.
	Path string
	// Asset returns a file by its slash-separated path, and may be nil.
	Asset func(path string) ([]byte, bool)
	// Images is asked for each <img> that is neither an asset nor a data: URL.
	Images document.Images
}

const (
	// The sandbox also stops a refresh from leading elsewhere.
	policy = "default-src 'none'; img-src 'self' data:; font-src 'self' data:; style-src 'self' data: 'unsafe-inline'; base-uri 'none'; sandbox allow-same-origin"
	// In a layer, these give way to any rule of the page's own.
	defaultStyles = "@layer defaults { @page { size: A4; margin: 20mm } html { font-family: sans-serif; print-color-adjust: exact } img { max-width: 100% } }"
)

// A site is the browser's proxy. It serves one page and its assets, under a name that
// nobody else on the machine knows, and refuses all else.
type site struct {
	http.Server
	page           Page
	host           string
	proxy, pageURL string
	// made holds the page and its figures, by URL path.
	made   map[string][]byte
	served atomic.Bool
}

func serve(page Page) (*site, error) {
	s := &site{page: page, host: strings.ToLower(rand.Text()) + ".invalid", made: map[string][]byte{}}
	address := &url.URL{Scheme: "http", Host: s.host, Path: path.Join("/", path.Dir(page.Path), pageName)}
	markup, err := s.prepare(address)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.made[address.Path], s.pageURL, s.proxy = markup, address.String(), listener.Addr().String()
	s.Handler, s.ErrorLog = s, log.New(io.Discard, "", 0)
	go func() { _ = s.Serve(listener) }() // until Close
	return s, nil
}

const pageName = ".page.html"

// prepare adds the default styles, and settles each image, so that none is missing without a trace.
func (s *site) prepare(address *url.URL) ([]byte, error) {
	root, err := html.Parse(strings.NewReader(s.page.HTML))
	if err != nil {
		return nil, document.Errorf(document.ErrTooLarge, "holds markup that cannot be printed (%v)", err).Next("Nest it less deeply.")
	}
	for _, n := range slices.Collect(root.Descendants()) {
		switch n.DataAtom {
		case atom.Head:
			style := &html.Node{Type: html.ElementNode, Data: "style"}
			style.AppendChild(&html.Node{Type: html.TextNode, Data: defaultStyles})
			n.InsertBefore(style, n.FirstChild)
		case atom.Img:
			s.settle(n, address)
		}
	}
	var markup bytes.Buffer
	if root.FirstChild.Type != html.DoctypeNode {
		markup.WriteString("<!doctype html>")
	}
	err = html.Render(&markup, root)
	return markup.Bytes(), err
}

func (s *site) settle(img *html.Node, base *url.URL) {
	source := dom.GetAttributeOr(img, "src", "")
	if address, err := base.Parse(source); strings.HasPrefix(source, "data:") || err == nil && address.Host == s.host && s.has(address.Path) {
		return
	}
	if s.page.Images != nil {
		if figure, found := s.page.Images(source); found {
			name := "/.figure-" + strconv.Itoa(len(s.made)) + "." + figure.Format
			s.made[name] = figure.Data
			img.Attr = append(slices.DeleteFunc(img.Attr, func(a html.Attribute) bool { return a.Key == "src" }), html.Attribute{Key: "src", Val: name})
			return
		}
	}
	dom.ReplaceNode(img, &html.Node{Type: html.TextNode, Data: document.MissingImage(dom.GetAttributeOr(img, "alt", ""), source).String()})
}

func (s *site) has(urlPath string) bool {
	_, found := s.file(urlPath)
	return found
}

func (s *site) file(urlPath string) ([]byte, bool) {
	if data, found := s.made[urlPath]; found || s.page.Asset == nil {
		return data, found
	}
	return s.page.Asset(strings.TrimPrefix(path.Clean(urlPath), "/"))
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, found := s.file(r.URL.Path)
	if r.Method != http.MethodGet || r.Host != s.host || !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(r.URL.Path)))
	if path.Base(r.URL.Path) == pageName {
		s.served.Store(true)
	}
	_, _ = w.Write(data) // the browser may have left
}
