package docx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strconv"

	"github.com/pipelain/pipelain-mcp/internal/document"
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	wordSpace     = schemas + "wordprocessingml/2006/main"
	relationSpace = schemas + "officeDocument/2006/relationships"
	partType      = "application/vnd.openxmlformats-officedocument.wordprocessingml."
)

type entry struct {
	name string
	data []byte
}

// Write returns blocks as a new document on A4.
func Write(blocks []document.Block) ([]byte, error) {
	relations := relationsTo("styles", "styles.xml")
	var media []entry
	b := builder{headings: map[int]string{}, figure: func(figure document.Figure) *node {
		target := fmt.Sprintf("media/image%d.%s", len(media)+1, figure.Format)
		media = append(media, entry{"word/" + target, figure.Data})
		return drawing(figure, len(media), relate(relations, "image", target))
	}}
	styles := newStyles(b.headings)
	body := element("w:body").with(b.blocks(blocks)...).with(element("w:sectPr").with(
		element("w:pgSz", "w:w", "11906", "w:h", "16838"),
		element("w:pgMar", "w:top", "1120", "w:right", "1120", "w:bottom", "1280", "w:left", "1120", "w:header", "560", "w:footer", "560", "w:gutter", "0"),
	))
	return pack(append([]entry{
		{"[Content_Types].xml", contentTypes().file()},
		{"_rels/.rels", relationsTo("officeDocument", "word/document.xml").file()},
		{"word/document.xml", element("w:document", "xmlns:w", wordSpace).with(body).file()},
		{"word/_rels/document.xml.rels", relations.file()},
		{"word/styles.xml", styles.file()},
	}, media...), nil)
}

// pack writes entries, then those files of an archive that they do not replace.
func pack(entries []entry, others []*zip.File) ([]byte, error) {
	var file bytes.Buffer
	writer, written := zip.NewWriter(&file), map[string]bool{}
	for _, e := range entries {
		const firstOfJanuary1980 = 1<<5 | 1
		part, err := writer.CreateHeader(&zip.FileHeader{Name: e.name, Method: zip.Deflate, ModifiedDate: firstOfJanuary1980}) //nolint:staticcheck // Modified would add a field that Office does not write
		if err == nil {
			_, err = part.Write(e.data)
		}
		if err != nil {
			return nil, err
		}
		written[e.name] = true
	}
	for _, other := range others {
		if !written[other.Name] {
			if err := writer.Copy(other); err != nil {
				return nil, damaged(err.Error())
			}
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func contentTypes() *node {
	byExtension := func(extension, mediaType string) *node {
		return element("Default", "Extension", extension, "ContentType", mediaType)
	}
	return element("Types", "xmlns", schemas+"package/2006/content-types").with(
		byExtension("rels", "application/vnd.openxmlformats-package.relationships+xml"), byExtension("xml", "application/xml"),
		byExtension("png", "image/png"), byExtension("jpeg", "image/jpeg"),
		element("Override", "PartName", "/word/document.xml", "ContentType", partType+"document.main+xml"),
		element("Override", "PartName", "/word/styles.xml", "ContentType", partType+"styles+xml"),
	)
}

func relationsTo(kind, target string) *node {
	relations := element("Relationships", "xmlns", schemas+"package/2006/relationships")
	relate(relations, kind, target)
	return relations
}

func relate(relations *node, kind, target string) (id string) {
	id = "rId" + strconv.Itoa(len(relations.children)+1)
	relations.with(element("Relationship", "Id", id, "Type", relationSpace+"/"+kind, "Target", target))
	return id
}

// newStyles also notes the ids of those for headings.
func newStyles(headings map[int]string) *node {
	styles := element("w:styles", "xmlns:w", wordSpace).with(
		element("w:docDefaults").with(
			element("w:rPrDefault").with(element("w:rPr").with(element("w:rFonts", "w:ascii", "Arial", "w:hAnsi", "Arial", "w:cs", "Arial"), val("w:color", "1F2937"), val("w:sz", "20"))),
			element("w:pPrDefault").with(element("w:pPr").with(element("w:spacing", "w:after", "160", "w:line", "288", "w:lineRule", "auto"))),
		),
		element("w:style", "w:type", "paragraph", "w:default", "1", "w:styleId", "Normal").with(val("w:name", "Normal"), element("w:qFormat")),
	)
	for level := range 7 {
		id, name := fmt.Sprint("Heading", level), fmt.Sprint("heading ", level)
		if level == 0 {
			id, name = "Title", "Title"
		}
		headings[level] = id
		styles.with(element("w:style", "w:type", "paragraph", "w:styleId", id).
			with(val("w:name", name), val("w:basedOn", "Normal"), val("w:next", "Normal"), element("w:qFormat")).with(headingProperties(level)))
	}
	return styles
}

func drawing(figure document.Figure, number int, relation string) *node {
	const unitsPerPoint, drawingSpace = 12700, schemas + "drawingml/2006/"
	width, height := figure.Size(textWidth/20, 420)
	size := []string{"cx", strconv.Itoa(int(width * unitsPerPoint)), "cy", strconv.Itoa(int(height * unitsPerPoint))}
	names := []string{"id", strconv.Itoa(number), "name", fmt.Sprint("Image ", number), "descr", figure.Caption}
	picture := element("pic:pic", "xmlns:pic", drawingSpace+"picture").with(
		element("pic:nvPicPr").with(element("pic:cNvPr", names...), element("pic:cNvPicPr")),
		element("pic:blipFill").with(element("a:blip", "xmlns:r", relationSpace, "r:embed", relation), element("a:stretch").with(element("a:fillRect"))),
		element("pic:spPr").with(element("a:xfrm").with(element("a:off", "x", "0", "y", "0"), element("a:ext", size...)), element("a:prstGeom", "prst", "rect")),
	)
	return element("w:r").with(element("w:drawing").with(element("wp:inline", "xmlns:wp", drawingSpace+"wordprocessingDrawing").with(
		element("wp:extent", size...), element("wp:docPr", names...),
		element("a:graphic", "xmlns:a", drawingSpace+"main").with(element("a:graphicData", "uri", drawingSpace+"picture").with(picture)),
	)))
}
