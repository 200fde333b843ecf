package table

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/pipelain/pipelain-mcp/spec"
)

// The few parts of a workbook are written here, since the libraries for it are
// slow to initialise, and this program starts on every edit of a method.

// Excel's limits.
const (
	maxRows, maxColumns = 1 << 20, 1 << 14
	maxCellUnits        = 32767
	maxDigits           = 15
)

// The styles of cells, by their place in cellXfs below.
const (
	plainStyle = iota
	headerStyle
	dateStyle
	dateTimeStyle
	// quotedStyle keeps a text from becoming a formula when its cell is edited.
	quotedStyle
)

const (
	schemas       = "http://schemas.openxmlformats.org/"
	spreadsheetML = schemas + "spreadsheetml/2006/main"
	relationships = schemas + "officeDocument/2006/relationships"
	contentType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."

	styles = `<styleSheet xmlns="` + spreadsheetML + `">` +
		`<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>` +
		`<cellXfs count="5"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
		`<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" applyFont="1"/>` +
		`<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
		`<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
		`<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/></cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
)

func workbook(sheets []*sheet) ([]byte, error) {
	var types, tabs, links strings.Builder
	var parts []File
	taken := map[string]bool{"history": true} // Excel keeps that name for itself
	for i, s := range sheets {
		if len(s.rows) >= maxRows || len(s.columns) > maxColumns {
			return nil, spec.InvalidArgument("format", "too_large", "The sheet %s has more rows or columns than a workbook can hold.", s.name).Next("Use csv or jsonl.")
		}
		name := safeName(s.name)
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = safeName(s.name) + "-" + strconv.Itoa(n)
		}
		taken[strings.ToLower(name)] = true
		fmt.Fprintf(&types, `<Override PartName="/xl/worksheets/sheet%d.xml" ContentType="%sworksheet+xml"/>`, i+1, contentType)
		fmt.Fprintf(&tabs, `<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, name, i+1)
		fmt.Fprintf(&links, `<Relationship Id="rId%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, relationships)
		parts = append(parts, File{fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), s.xml()})
	}
	const linksOf = `<Relationships xmlns="` + schemas + `package/2006/relationships">%s<Relationship Id="rId0" Type="` + relationships + `/%s" Target="%s"/></Relationships>`
	return zipped(append([]File{
		{"[Content_Types].xml", fmt.Appendf(nil, `<Types xmlns="%spackage/2006/content-types">`+
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>`+
			`<Override PartName="/xl/workbook.xml" ContentType="%ssheet.main+xml"/><Override PartName="/xl/styles.xml" ContentType="%[2]sstyles+xml"/>%s</Types>`, schemas, contentType, &types)},
		{"_rels/.rels", fmt.Appendf(nil, linksOf, "", "officeDocument", "xl/workbook.xml")},
		{"xl/workbook.xml", fmt.Appendf(nil, `<workbook xmlns="%s" xmlns:r="%s"><bookViews><workbookView/></bookViews><sheets>%s</sheets></workbook>`, spreadsheetML, relationships, &tabs)},
		{"xl/_rels/workbook.xml.rels", fmt.Appendf(nil, linksOf, &links, "styles", "styles.xml")},
		{"xl/styles.xml", []byte(styles)},
	}, parts...))
}

func zipped(parts []File) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, part := range parts {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: part.Name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err == nil {
			_, err = io.Copy(w, io.MultiReader(strings.NewReader(xml.Header), bytes.NewReader(part.Data)))
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}

func (s *sheet) xml() []byte {
	const narrowest, widest = 6, 60
	var data, out bytes.Buffer
	widths := make([]int, len(s.columns))
	for r, row := range append([][]cell{s.header()}, s.rows...) {
		fmt.Fprintf(&data, `<row r="%d">`, r+1)
		for i, c := range row {
			widths[i] = max(widths[i], narrowest, min(utf8.RuneCountInString(c.String()), widest))
			c.writeXML(&data, columnName(i)+strconv.Itoa(r+1), r == 0)
		}
		data.WriteString("</row>")
	}
	out.WriteString(`<worksheet xmlns="` + spreadsheetML + `"><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>` +
		`<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>`)
	if len(widths) > 0 {
		out.WriteString("<cols>")
		for i, width := range widths {
			fmt.Fprintf(&out, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width+3)
		}
		out.WriteString("</cols>")
	}
	fmt.Fprintf(&out, `<sheetData>%s</sheetData><pageSetup orientation="landscape" fitToHeight="0"/></worksheet>`, &data)
	return out.Bytes()
}

func columnName(index int) string {
	if index < 26 {
		return string(rune('A' + index))
	}
	return columnName(index/26-1) + columnName(index%26)
}

func (c cell) writeXML(out *bytes.Buffer, ref string, isHeader bool) {
	style, value := plainStyle, c.Str
	serial, serialStyle := c.serial()
	switch {
	case c.Type == gjson.Null, c.Type == gjson.String && value == "":
		return
	case c.IsBool():
		fmt.Fprintf(out, `<c r="%s" t="b"><v>%d</v></c>`, ref, c.Int())
		return
	case c.Type == gjson.Number && (strings.ContainsAny(c.Raw, ".eE") || len(strings.TrimPrefix(c.Raw, "-")) <= maxDigits):
		fmt.Fprintf(out, `<c r="%s"><v>%s</v></c>`, ref, c.Raw)
		return
	case c.Type == gjson.Number:
		value = c.Raw // as a number it would lose its last digits
	case serialStyle != plainStyle:
		fmt.Fprintf(out, `<c r="%s" s="%d"><v>%s</v></c>`, ref, serialStyle, strconv.FormatFloat(serial, 'f', -1, 64))
		return
	case isHeader:
		style = headerStyle
	case looksLikeFormula(value):
		style = quotedStyle
	}
	fmt.Fprintf(out, `<c r="%s" s="%d" t="inlineStr"><is><t xml:space="preserve">`, ref, style)
	_ = xml.EscapeText(out, []byte(cellText(value))) // a buffer does not fail
	out.WriteString("</t></is></c>")
}

// serial returns a date as a workbook counts it. A time with an offset from UTC, and a day that Excel miscounts, stay text.
func (c cell) serial() (days float64, style int) {
	if !c.isDate {
		return 0, plainStyle
	}
	layout, style := time.DateOnly, dateStyle
	if len(c.Str) > len(layout) {
		layout, style = "2006-01-02T15:04:05", dateTimeStyle
	}
	at, err := time.Parse(layout, strings.TrimSuffix(strings.TrimSuffix(c.Str, "Z"), "+00:00"))
	if err != nil || at.Before(time.Date(1900, 3, 1, 0, 0, 0, 0, time.UTC)) {
		return 0, plainStyle
	}
	const unixEpoch = 25569
	return unixEpoch + float64(at.UnixMilli())/(24*60*60*1000), style
}

// cellText cuts a text to what a cell holds, and escapes what XML cannot carry in the format's own way.
func cellText(text string) string {
	var out strings.Builder
	units := 0
	for i, r := range text {
		if units += utf16.RuneLen(r); units >= maxCellUnits {
			return out.String() + "…"
		}
		if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff || isEscape(text[i:]) {
			fmt.Fprintf(&out, "_x%04X_", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isEscape(text string) bool {
	if len(text) < len("_x0000_") || !strings.HasPrefix(text, "_x") || text[6] != '_' {
		return false
	}
	_, err := strconv.ParseUint(text[2:6], 16, 16)
	return err == nil
}
