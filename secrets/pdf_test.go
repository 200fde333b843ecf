package secrets

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func pdfOf(dictionary, content string) []byte {
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	_, _ = writer.Write([]byte(content + strings.Repeat("\nq Q", 500)))
	_ = writer.Close()
	stream := packed.Bytes()
	if strings.Contains(dictionary, "ASCII85") {
		encoded := make([]byte, ascii85.MaxEncodedLen(len(stream)))
		stream = append(encoded[:ascii85.Encode(encoded, stream)], "~>"...)
	}
	return fmt.Appendf(nil, "%%PDF-1.4\n1 0 obj<</Width 1/Height 1>>stream\nx\nendstream\nendobj\n2 0 obj<<%s>>\nstream\r\n%s\nendstream\nendobj\n%%%%EOF", dictionary, stream)
}

func TestAKeyInAPDFsCompressedTextIsFound(t *testing.T) {
	const prefix, body = "ghp" + "_", "u8Jq2LmZx4Tb7VnR9cWd3KfY6hPs1AeG5oXi"
	const flate = "/Filter/FlateDecode"
	for name, file := range map[string][]byte{
		"plain":    pdfOf(flate, `BT (Key \(mine\): `+prefix+body+") Tj (more) Tj ET"),
		"kerned":   pdfOf(flate, "BT [(Key)-278("+prefix+")-3.125("+body[:9]+")12("+body[9:]+")] TJ ET"),
		"wide":     pdfOf(flate, "BT ("+strings.Join(strings.Split(prefix+body, ""), "\x00")+") Tj ET"),
		"armoured": pdfOf("/Filter [/ASCII85Decode /FlateDecode]", "BT ("+prefix+body+") Tj ET"),
		"attached": pdfOf("/Type/EmbeddedFile"+flate, "token = "+prefix+body),
	} {
		assert.Equal(t, []Finding{{Kind: "GitHub token", Part: "stream 2"}}, Scan("a.pdf", file), name)
		for cut := range file {
			Scan("a.pdf", file[:cut])
		}
	}
	assert.Empty(t, Scan("a.pdf", pdfOf(flate, "BT [("+prefix+")-250("+body+")] TJ ("+prefix+") Tj ("+body+") Tj ET")))
}

func TestALargeAttachmentIsScannedWholeOrNotPassed(t *testing.T) {
	const attachment, key = "/Type/EmbeddedFile/Filter/FlateDecode", "ghp" + "_u8Jq2LmZx4Tb7VnR9cWd3KfY6hPs1AeG5oXi"
	file := pdfOf(attachment, strings.Repeat("\n", maxPDFStream)+"token = "+key)
	assert.Equal(t, []Finding{{Kind: "GitHub token", Part: "stream 2"}}, Scan("a.pdf", file))
	assert.Equal(t, []Finding{{Kind: Unscanned}}, scanPDF(file, &archiveBudget{bytes: 1000, parts: 9}))
}
