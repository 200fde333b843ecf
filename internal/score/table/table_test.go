package table

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pipelain/pipelain-mcp/spec"
)

func orders() Table {
	line := spec.Node{Kind: spec.NodeObject, Fields: []spec.Node{{Name: "due", Kind: spec.NodeDate}}}
	return Table{
		Output: spec.Node{Kind: spec.NodeObject, Fields: []spec.Node{{Name: "on", Kind: spec.NodeDate}, {Name: "lines", Kind: spec.NodeList, Item: &line}}},
		Items: []spec.ItemResult{
			{Source: "bad.pdf", Status: spec.StepFailed, Problem: &spec.Problem{Detail: "Damaged."}},
			{
				Source: "a.pdf", Status: spec.StepSucceeded, Review: spec.Review{Flags: []spec.Flag{{Check: "adds up", Detail: "No."}}},
				Output: json.RawMessage(`{"status":"=1+1","on":"2026-03-04","code":"007","buyer":{"id":12345678901234567890,"vip":true},"total":-2.5,` +
					`"lines":[{"due":"2026-03-04T18:00:00","tags":["<é>","_x0041_\u0001"]}]}`),
			},
		},
	}
}

func written(t *testing.T, table Table, format Format) map[string]string {
	t.Helper()
	files, _, err := table.Write(format)
	require.NoError(t, err)
	texts := map[string]string{}
	for _, file := range files {
		texts[file.Name] = string(file.Data)
	}
	return texts
}

func TestEachListHasItsOwnFile(t *testing.T) {
	assert.Equal(t, map[string]string{
		"results.csv": "source,status,error,flags,output.status,on,code,buyer.id,buyer.vip,total\nbad.pdf,failed,Damaged.,,,,,,,\n" +
			"a.pdf,succeeded,,adds up,'=1+1,2026-03-04,007,12345678901234567890,true,-2.5\n",
		"results-lines.csv":      "source,lines #,due\na.pdf,1,2026-03-04T18:00:00\n",
		"results-lines.tags.csv": "\ufeffsource,lines #,lines.tags #,value\na.pdf,1,1,<é>\na.pdf,1,2,_x0041_\x01\n",
		"results-flags.csv":      "source,check,path,detail\na.pdf,adds up,,No.\n",
	}, written(t, orders(), CSV))
	assert.Contains(t, written(t, orders(), JSONL)["results.jsonl"], `"error":"Damaged."}`+"\n"+`{"source":"a.pdf","status":"succeeded","output":{"status":"=1+1"`)
}

func TestARunWithoutItemsHasARowForEachOfItsList(t *testing.T) {
	table := func(output string) Table { return Table{Items: []spec.ItemResult{{Output: json.RawMessage(output)}}} }
	assert.Equal(t, "#,text\n1,a\n2,b\n", written(t, table(`{"items":[{"text":"a"},{"text":"b"}]}`), CSV)["results.csv"])
	assert.Equal(t, []string{`{"text":"a"}`, `{"text":"b"}`, ""}, strings.Split(written(t, table(`{"items":[{"text":"a"},{"text":"b"}]}`), JSONL)["results.jsonl"], "\n"))
	assert.Equal(t, "text\na\n", written(t, table(`{"text":"a"}`), CSV)["results.csv"])
	for _, empty := range []string{`null`, `{"items":[]}`} {
		assert.NotEmpty(t, written(t, table(empty), XLSX)["results.xlsx"])
	}
}

func TestAWorkbookHasTypedCellsAndNoFormula(t *testing.T) {
	data := written(t, orders(), XLSX)["results.xlsx"]
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	var all bytes.Buffer
	for _, file := range archive.File {
		part, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		require.NoError(t, xml.Unmarshal(part, new(struct{})), file.Name)
		all.Write(part)
	}
	for _, cell := range []string{
		`<c r="E3" s="4" t="inlineStr"><is><t xml:space="preserve">=1+1<`, `<c r="F3" s="2"><v>46085</v>`, `>007</t>`, `>12345678901234567890</t>`,
		`t="b"><v>1</v>`, `<c r="J3"><v>-2.5</v>`, `s="3"><v>46085.75</v>`, `&lt;é&gt;`, `_x005F_x0041__x0001_`,
	} {
		assert.Contains(t, all.String(), cell)
	}
	assert.NotContains(t, all.String(), "<f>")
	assert.Equal(t, []string{"Z", "AA", "ZZ", "AAA"}, []string{columnName(25), columnName(26), columnName(701), columnName(702)})
	assert.Len(t, []rune(cellText(strings.Repeat("a", 40_000))), maxCellUnits)
}
