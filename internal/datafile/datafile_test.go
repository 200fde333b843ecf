package datafile

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pipelain/pipelain-mcp/spec"
)

var orderFields = []spec.Node{
	{Name: "name", Kind: spec.NodeText, Required: true},
	{Name: "unit_price", Kind: spec.NodeNumber, Required: true},
	{Name: "count", Kind: spec.NodeNumber, Integer: new(true)},
	{Name: "due", Kind: spec.NodeDate},
	{Name: "paid", Kind: spec.NodeBoolean},
	{Name: "size", Kind: spec.NodeEnum, Choices: []string{"small", "large"}},
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	const clean = "name,unit_price,count,due,paid,size\nZoë,1234.5,1200,2026-01-31,true,small\n\"Bo, Jr\",-2,,2026-02-01,false,\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for name, file := range map[string]string{
		"clean":      clean,
		"excel":      "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old mac":    strings.ReplaceAll(clean, "\n", "\r"),
		"utf-16":     utf16,
		"title rows": "Orders 5\" wide\nas of March, 2026\n\n" + clean + ",,,\n\n",
		"german":     "sep=;\nName;Unit Price;Count;Due;Paid;Size\nZoë;1.234,5 €;1.200;31.01.2026;YES;Small\nBo, Jr;２-;;1.2.2026;no;\n",
		"american":   "id, name, unitPrice, count, due, paid, size,,\n1, Zoë, \"$1,234.5\", \"1,200\", 1/31/2026, Y, SMALL,,\n2, \"Bo, Jr\", ($2), , 2/1/2026, N\n",
		"tabs":       "paid\tname\tunit-price\tcount\tdue\tsize\n1\tZoë\t1 234,5\t1200.0\t31 Jan 2026\tsmall\n0\tBo, Jr\t−2\t\t2026/02/01 00:00:00\t\n",
	} {
		list, err := CSV([]byte(file), orderFields)
		require.NoError(t, err, name)
		assert.JSONEq(t, `[{"name":"Zoë","unit_price":1234.5,"count":1200,"due":"2026-01-31","paid":true,"size":"small"},
			{"name":"Bo, Jr","unit_price":-2,"due":"2026-02-01","paid":false}]`, string(list), name)
	}
}

func TestCSVNamesTheLineOfWhatItCannotRead(t *testing.T) {
	for file, want := range map[string]string{
		"": "no header row",
		"name,unit_price\nA,1.5\nB,2\nTotal:,3.5\n": "line 4: this row adds up the others",
		"Ada,3\n":                                 "line 1: there is no header row",
		"name,price\nAda,3\n":                     `line 1: there is no column unit_price; if "price" is meant`,
		"name,unit_price,cuont\nAda,3,1\n":        `no column count; if "cuont" is meant`,
		"name,Name,unit_price\na,b,1\n":           "2 columns are named name",
		"name,unit_price\nAda,\"1,234\"\n":        "line 2: unit_price is \"1,234\", where the mark could be",
		"name;unit_price\nAda;1.234\n":            "could be for decimals or for thousands",
		"name,unit_price\nAda,1,5\n":              "line 2: the row has 3 cells",
		"name,unit_price\nAda,12%\n":              "not a plain number",
		"name,unit_price\nAda,1 2\n":              "not a plain number",
		"name,unit_price\nAda,1\nTotal,\n":        "line 3: unit_price is empty",
		"name,unit_price\n\"Ada,1\nBo,2\n":        "line 2: a quoted cell is not closed",
		"name,unit_price,count\nAda,1,2.5\n":      "not a whole number",
		"name,unit_price,due\nAda,1,01/02/2026\n": "the day or the month could come first",
		"name,unit_price,due\nAda,1,2026-02-30\n": "not a date",
		"name,unit_price,paid\nAda,1,maybe\n":     "neither true nor false",
		"name,unit_price\nZo\xeb,1\n":             "line 2 is not UTF-8",
	} {
		_, err := CSV([]byte(file), orderFields)
		assert.ErrorContains(t, err, want, "%q", file)
	}
}

func TestCSVKeepsDigitsTextAndZones(t *testing.T) {
	fields := []spec.Node{{Name: "zip", Kind: spec.NodeText}, {Name: "n", Kind: spec.NodeNumber}, {Name: "at", Kind: spec.NodeDate, Datetime: new(true)}}
	list, err := CSV([]byte("zip,n,at\n01234,12345678901234567890.125,2026-01-02 3:04 pm\n5\" 1e3,1.234,2026-01-02T03:04:05.5+0200\n"), fields)
	require.NoError(t, err)
	assert.Contains(t, string(list), `{"zip":"01234","n":12345678901234567890.125,"at":"2026-01-02T15:04:00"}`)
	assert.Contains(t, string(list), `{"zip":"5\" 1e3","n":1.234,"at":"2026-01-02T03:04:05.5+02:00"}`)
}

func TestCSVReadsBackWhatAWriterWrote(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = rune(",;\t|"[random.IntN(4)]), random.IntN(2) == 0
		require.NoError(t, writer.Write([]string{"name", "unit_price"}))
		type order struct {
			Name  string  `json:"name"`
			Price float64 `json:"unit_price"`
		}
		want := make([]order, 1+random.IntN(4))
		for i := range want {
			pieces := []string{",", ";", "\t", "|", `"`, "\n", " ", "é", "name"}
			want[i] = order{"<" + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + ">", float64(random.IntN(2e6)-1e6) / 100}
			require.NoError(t, writer.Write([]string{want[i].Name, fmt.Sprint(want[i].Price)}))
		}
		writer.Flush()
		list, err := CSV(file.Bytes(), orderFields)
		require.NoError(t, err, file.String())
		var got []order
		require.NoError(t, json.Unmarshal(list, &got))
		require.Equal(t, want, got)
	}
}

func TestTOMLKeepsOrderAndKinds(t *testing.T) {
	data, err := TOML([]byte("\ufeffz = 2.0\r\nday = 2026-01-02\r\nat = 2026-01-02T03:04:05Z\r\ntext = \"\"\"a\r\n<b>\"\"\"\r\n[[rows]]\r\ny = 1\r\nb = { k = true, a = [] }\r\n"))
	require.NoError(t, err)
	const want = `{"z":2.0,"day":"2026-01-02","at":"2026-01-02T03:04:05Z","text":"a\n<b>","rows":[{"y":1,"b":{"k":true,"a":[]}}]}`
	assert.Equal(t, want, string(data)) //nolint:testifylint // the order and the spelling are the point

	_, err = TOML([]byte("a = 1\nb = \n"))
	assert.ErrorContains(t, err, "line 2")
	_, err = JSON([]byte(strings.Repeat("[", 20_000)))
	assert.ErrorContains(t, err, "nested more than 100 deep")
	_, err = TOML([]byte("a = [" + strings.Repeat("1,", 1_000_000) + "]"))
	assert.ErrorContains(t, err, "as JSON")
	_, err = TOML([]byte("a = " + strings.Repeat("[", 1<<20)))
	assert.Error(t, err)
	_, err = TOML([]byte(strings.Repeat("a.", 1000) + "a = 1"))
	assert.ErrorContains(t, err, "nested more than 100 deep")
	_, err = TOML([]byte("a = " + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000)))
	assert.ErrorContains(t, err, "nested more than 100 deep")
	_, err = TOML([]byte("a = 1\n'é' =\u00a02"))
	require.ErrorContains(t, err, "U+00A0, which only looks like a space")
	_, err = TOML([]byte("a = nan"))
	assert.ErrorContains(t, err, "not a number")
}

func TestJSONPlacesAMistake(t *testing.T) {
	for file, want := range map[string]string{"{\r\n\"a\": 1,\r\n}": "line 3", "": "line 1", "{}\n{}": "line 2"} {
		_, err := JSON([]byte(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestAListOfMoreRowsThanASheetHasIsRefusedAtItsLine(t *testing.T) {
	_, err := CSV([]byte("name\n"+strings.Repeat("a\n", maxRows+1)), []spec.Node{{Name: "name", Kind: spec.NodeText}})
	assert.ErrorContains(t, err, "more than 1048576 rows")
	assert.ErrorContains(t, err, "1048578")
}
