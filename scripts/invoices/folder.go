package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
)

// A slip is a short invoice of the example's folder. It is set in a standard font, so its file is small.
type slip struct {
	name, supplier string
	// layout is how its date is printed.
	date, layout string
	taxPercent   int
	lines        []line
	// off is by how many cents the printed total is wrong.
	off int
	// customerFirst puts the buyer's name above the supplier's.
	customerFirst bool
}

const long, american, european = "2 January 2006", "January 2, 2006", "02.01.2006"

var slips = []slip{
	{name: "acme", supplier: "Acme Tools", date: "2026-01-09", layout: time.DateOnly, lines: []line{{"Hammer", 1, 1550}, {"Nails", 4, 250}}},
	{name: "birch", supplier: "Birch Bakery", date: "2026-01-23", layout: long, lines: []line{{"Rye loaf", 12, 320}}},
	{name: "cobalt", supplier: "Cobalt Print", date: "2026-02-14", layout: american, taxPercent: 20, lines: []line{{"Menus", 200, 45}, {"Posters", 5, 1200}}},
	{name: "delta", supplier: "Delta Dairy", date: "2026-02-17", layout: european, lines: []line{{"Milk", 30, 115}, {"Butter", 6, 280}}, customerFirst: true},
	{name: "ember", supplier: "Ember Roasters", date: "2026-02-26", layout: long, taxPercent: 5, lines: []line{{"Espresso beans", 8, 1750}}},
	{name: "fjord", supplier: "Fjord Refrigeration", date: "2026-03-13", layout: time.DateOnly, taxPercent: 20, lines: []line{{"Display fridge", 1, 124000}, {"Delivery", 1, 6000}}},
	{name: "grove", supplier: "Grove Fruit", date: "2026-03-19", layout: american, lines: []line{{"Lemons", 40, 35}, {"Oranges", 60, 40}}, off: 1000},
	{name: "heron", supplier: "Heron Linen", date: "2026-03-30", layout: european, taxPercent: 20, lines: []line{{"Aprons", 6, 1100}}, customerFirst: true},
	{name: "iris", supplier: "Iris Flowers", date: "2026-04-15", layout: long, lines: []line{{"Tulips", 3, 900}, {"Vase", 1, 1800}, {"Ribbon", 2, 150}}},
	{name: "juniper", supplier: "Juniper Cleaning", date: "2026-04-21", layout: time.DateOnly, taxPercent: 20, lines: []line{{"Deep clean", 2, 8500}}, off: -900},
	{name: "kestrel", supplier: "Kestrel Electric", date: "2026-05-18", layout: american, taxPercent: 20, lines: []line{{"Labour", 3, 5500}, {"Socket", 4, 725}}, customerFirst: true},
	{name: "larch", supplier: "Larch Paper", date: "2026-05-27", layout: european, lines: []line{{"Cups", 500, 8}, {"Napkins", 1000, 2}}},
}

// writeFolder writes the slips, one that is cut short, and the test cases that hold the values they were made from.
func writeFolder(dir string) error {
	cases := []string{`# The invoices are made up, and these are the values that they were made from.

[compare]
tolerance = 0.005
loose     = ["lines.description"]
`}
	files := map[string][]byte{}
	for i, s := range slips {
		pdf, err := s.pdf(1001 + i)
		if err != nil {
			return err
		}
		files["invoices/"+s.name+".pdf"], files["invoices/torn.pdf"] = pdf, pdf[:len(pdf)/4]
		cases = append(cases, s.testCase())
	}
	files["tests/cases.toml"] = []byte(strings.Join(cases, "") + "\n[[case]]\nname   = \"torn\"\ninputs = { document = \"../invoices/torn.pdf\" }\nfails  = true\n")
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (s slip) sums() (tax, total int) {
	for _, l := range s.lines {
		total += l.quantity * l.cents
	}
	tax = (total*s.taxPercent + 50) / 100
	return tax, total + tax + s.off
}

func (s slip) pdf(number int) ([]byte, error) {
	date, err := time.Parse(time.DateOnly, s.date)
	if err != nil {
		return nil, err
	}
	pdf := fpdf.New("P", "mm", "A5", "")
	pdf.SetCreationDate(date)
	pdf.SetModificationDate(date)
	pdf.SetCatalogSort(true)
	pdf.AddPage()
	pdf.SetFont("Helvetica", "", 11)
	head := []string{s.supplier, "Bill to: Corner Cafe"}
	if s.customerFirst {
		head = []string{"Corner Cafe", "Invoice from " + s.supplier}
	}
	pdf.MultiCell(0, 6, fmt.Sprintf("%s\nInvoice %d, dated %s\n\n", strings.Join(head, "\n"), number, date.Format(s.layout)), "", "L", false)
	row := func(first string, rest ...string) {
		pdf.CellFormat(50, 6, first, "", 0, "L", false, 0, "")
		for _, cell := range rest {
			pdf.CellFormat(25, 6, cell, "", 0, "R", false, 0, "")
		}
		pdf.Ln(6)
	}
	row("Item", "Quantity", "Unit price", "Amount")
	for _, l := range s.lines {
		row(l.description, fmt.Sprint(l.quantity), grouped(l.cents), grouped(l.quantity*l.cents))
	}
	tax, total := s.sums()
	pdf.Ln(6)
	row("Tax", "", "", grouped(tax))
	row("Total due", "", "", grouped(total))
	var out bytes.Buffer
	err = pdf.Output(&out)
	return out.Bytes(), err
}

// grouped is money with a comma before the hundreds.
func grouped(cents int) string {
	text := money(cents)
	if at := len(text) - len("000.00"); at > 0 {
		return text[:at] + "," + text[at:]
	}
	return text
}

func (s slip) testCase() string {
	var text strings.Builder
	tax, total := s.sums()
	fmt.Fprintf(&text, "\n[[case]]\nname   = %q\ninputs = { document = \"../invoices/%[1]s.pdf\" }\n", s.name)
	if s.off != 0 {
		text.WriteString("flags  = [\"lines add up\"]\n")
	}
	fmt.Fprintf(&text, "\n[case.expect]\nsupplier = %q\nissued   = %s\ntax      = %s\ntotal    = %s\nlines = [\n", s.supplier, s.date, money(tax), money(total))
	for _, l := range s.lines {
		fmt.Fprintf(&text, "  { description = %q, quantity = %d, unit_price = %s, amount = %s },\n", l.description, l.quantity, money(l.cents), money(l.quantity*l.cents))
	}
	return text.String() + "]\n"
}
