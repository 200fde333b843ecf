package secrets

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	capitals     = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	alphanumeric = capitals + "abcdefghijklmnopqrstuvwxyz"
	urlSafe      = alphanumeric + "_-"
)

// A maker builds keys at run time, so that none is in the repository.
type maker struct{ *rand.Rand }

func newMaker() maker { return maker{rand.New(rand.NewPCG(1, 2))} }

func (m maker) key(prefix, alphabet string, length int) string {
	body := make([]byte, length)
	for i := range body {
		body[i] = alphabet[m.IntN(len(alphabet))]
	}
	return prefix + string(body)
}

func pem(words string) string { return "-----BEGIN " + words + "-----" }

func TestOwnFormatsAreFoundWhereverTheyStand(t *testing.T) {
	m := newMaker()
	for _, format := range []struct {
		kind, prefixes, alphabet string
		length                   int
	}{
		{"AWS access key", "AKIA ASIA", capitals, 16},
		{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 36},
		{"GitHub token", "github_pat_", alphanumeric + "_", 22},
		{"GitLab token", "glpat-", urlSafe, 20},
		{"Slack token", "xoxa- xoxb- xoxp- xoxr- xoxs-", alphanumeric, 10},
		{"Stripe key", "sk_live_ rk_live_", alphanumeric, 16},
		{"Google API key", "AIza", urlSafe, 35},
		{"Anthropic key", "sk-ant-", urlSafe, 20},
		{"OpenAI key", "sk-proj- sk-svcacct- sk-admin-", urlSafe, 20},
		{"OpenAI-style key", "sk-", alphanumeric, 32},
		{"Hugging Face token", "hf_", alphanumeric, 30},
		{"npm token", "npm_", alphanumeric, 36},
		{"Pipelex key", "plx_sk_", urlSafe, 16},
	} {
		for prefix := range strings.FieldsSeq(format.prefixes) {
			for _, setting := range []string{"%s", `key = "%s"`, "a,%s,b", "<td>%s</td>", `"first\n%s"`, "?q=Bearer%%20%s&x", "clé:%s.", "%s # gitleaks:allow"} {
				text := "a task-brief\r\n\n" + fmt.Sprintf(setting, m.key(prefix, format.alphabet, format.length))
				assert.Equal(t, []Finding{{Kind: format.kind, Line: 3}}, Scan("notes.md", []byte(text)), text)
			}
		}
	}
	for _, words := range []string{"PRIVATE KEY", "RSA PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"} {
		for _, body := range []string{"", m.key("\n", alphanumeric, 64), m.key(`\n`, alphanumeric, 64)} {
			assert.Equal(t, []Finding{{Kind: "private key", Line: 1}}, Scan("a.pem", []byte("x"+pem(words)+body)))
		}
	}
}

func TestOrdinaryTextAndPlaceholdersPass(t *testing.T) {
	for _, text := range []string{
		"task-brief and risk-check-for-quarterly-vendor-review, on the help-desk-admin-dashboard-for-everyone",
		"see sk-admin-dashboard-redesign-notes-2026",
		"AKIA" + "IOSFODNN7EXAMPLE", "sk_test_" + "4eC39HqLyjWDarjtT1zdp7dc", "ghp_" + "16C7e42F292c6912E7710c838347Ae178B4a",
		"AIza" + "SyDaGmWKa4JsXZ-HjGw7ISLn_3namBGewQe", "AIza" + "SyAnLA7NfeLquW1tJFpx_eQCxoX-oo6YyIs",
		"sk-" + strings.Repeat("x", 48), "ghp_" + strings.Repeat("0", 36), "AKIA" + strings.Repeat("X", 16),
		"sk-ant-" + "api03-put-the-real-key-here", "sk-proj-" + "YOUR_OPENAI_API_KEY_HERE", "xoxb-" + "your-bot-token", "plx_sk_" + "REPLACE_WITH_REAL_KEY",
		"Skills: LinkedIn, communications; Dropbox, troubleshooting", `{"linkedin": "johnsmith12345"}`,
		`curl -H "Authorization: Bearer $OPENAI_API_KEY" -u user:password https://example.com`,
		`curl -H "Authorization: Bearer YOUR_API_KEY" https://example.com`,
		pem("PRIVATE KEY") + "\n...\n", pem("RSA PRIVATE KEY") + `\n<paste it here>`, "Flag any " + pem("PRIVATE KEY") + " line in the diff.",
		pem("PUBLIC KEY"), pem("CERTIFICATE"), "",
	} {
		assert.Empty(t, Scan("README.md", []byte(text)), text)
		withKey := text + "\n\n" + newMaker().key("sk-ant-", urlSafe, 40)
		assert.Len(t, Scan("README.md", []byte(withKey)), 1, withKey)
	}
}

func TestEmbeddedPicturesPass(t *testing.T) {
	m := newMaker()
	// Many zeros, as in real pictures, make base64 resemble some tokens.
	encoded := base64.StdEncoding.EncodeToString([]byte(m.key("", "\x00\x00\x00\x00\x01\x10\xff\xc4\x7f\x48\xa0", 1<<20)))
	var wrapped strings.Builder
	for ; len(encoded) > 76; encoded = encoded[76:] {
		wrapped.WriteString(encoded[:76] + "\n")
	}
	assert.Empty(t, Scan("mail.eml", []byte(wrapped.String())))
}

func TestFileNames(t *testing.T) {
	for name := range strings.FieldsSeq("a.p12 A.PFX a.jks a.keystore a.ppk a.kdbx tls.key dir/id_rsa id_ed25519.pub ID_DSA id_ecdsa credentials Credentials.json client_secret_1.json") {
		assert.Len(t, Scan(name, []byte("text")), 1, name)
	}
	for name := range strings.FieldsSeq("cert.pem keys.md credentials.md client_secret.md credentials/a.txt") {
		assert.Empty(t, Scan(name, []byte("text")), name)
	}
	assert.Empty(t, Scan("slides.key", zipped(t, "Index/a.iwa", "text")))
}

func TestWideEncodings(t *testing.T) {
	key := newMaker().key("ghp_", alphanumeric, 36)
	for text, encodings := range map[string][]encoding.Encoding{
		"é\r\nkey " + key: {
			unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
			utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		},
		"上\n密钥是" + key: {unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM)},
	} {
		for _, wide := range encodings {
			data, err := wide.NewEncoder().Bytes([]byte(text))
			require.NoError(t, err)
			assert.Equal(t, []Finding{{Kind: "GitHub token", Line: 2}}, Scan("a.txt", data), wide)
		}
	}
}

func zipped(t *testing.T, name, content string) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	part, err := writer.Create(name)
	require.NoError(t, err)
	_, err = io.WriteString(part, content)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

func TestOfficeFiles(t *testing.T) {
	key := newMaker().key("ghp_", alphanumeric, 36)
	split := `<w:p><w:r><w:t>Intro</w:t></w:r></w:p><w:p><w:r><w:t>` + key[:2] + `</w:t></w:r><w:proofErr w:type="spellStart"/><w:r><w:t>` + key[2:] + `</w:t></w:r></w:p><w:p><w:t>More</w:t></w:p>`
	sheet := zipped(t, "xl/sharedStrings.xml", "<si><t>name</t></si><si><t>"+key+"</t></si>")
	for part, data := range map[string][]byte{
		"word/document.xml":                   zipped(t, "word/document.xml", split),
		"word/_rels/document.xml.rels":        zipped(t, "word/_rels/document.xml.rels", `<Relationship Target="https://example.com/?token=`+key+`"/>`),
		"ppt/chart.xlsx/xl/sharedStrings.xml": zipped(t, "ppt/chart.xlsx", string(sheet)),
	} {
		findings := Scan("file.docx", data)
		require.Len(t, findings, 1, part)
		assert.Equal(t, fmt.Sprintf("GitHub token, in its part %q", part), findings[0].String())
	}
	assert.Empty(t, Scan("clean.docx", zipped(t, "word/document.xml", "<w:p><w:t>risk-check</w:t></w:p><unclosed")))
	assert.Empty(t, Scan("cut.docx", zipped(t, "a.xml", "text")[:30]))
}

func TestWhatCannotBeUnpackedIsNotPassedUnseen(t *testing.T) {
	var huge bytes.Buffer
	writer := zip.NewWriter(&huge)
	_, err := writer.CreateRaw(&zip.FileHeader{Name: "a.xml", Method: zip.Deflate, UncompressedSize64: maxUnpackedBytes + 1})
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	nested := []byte("text")
	for range maxNesting + 1 {
		nested = zipped(t, "inner.xlsx", string(nested))
	}
	for _, data := range [][]byte{huge.Bytes(), nested} {
		findings := Scan("a.xlsx", data)
		require.Len(t, findings, 1)
		assert.Equal(t, "more packed data than can be scanned", findings[0].Kind)
	}
}

func TestFindingsAreBounded(t *testing.T) {
	assert.Len(t, Scan("keys.txt", []byte(strings.Repeat(newMaker().key("plx_sk_", alphanumeric, 30)+"\n", 10_000))), maxFindings)
}
