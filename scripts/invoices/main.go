// Invoices writes the made-up invoices of examples/invoice. From the project's root:
//
//	go run ./scripts/invoices
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/pdfwrite"
)

type invoice struct {
	file, number, date string
	supplier, address  string
	customer           string
	taxPercent         int
	// pages holds the lines of each page.
	pages [][]line
}

type line struct {
	description     string
	quantity, cents int
}

var invoices = []invoice{
	{
		file: "sample.pdf", number: "HT-2041", date: "12 March 2026", taxPercent: 20,
		supplier: "Harbour Timber Ltd", address: "14 Quay Road, Bristol", customer: "Corner Cafe, 3 Mill Lane, Bath",
		pages: [][]line{
			{{"Oak shelf", 4, 4500}, {"Brass bracket", 8, 650}},
			{{"Wood oil", 2, 1400}, {"Fitting", 3, 4000}},
		},
	},
}

func main() {
	if err := writeFolder(filepath.Join("examples", "invoice")); err != nil {
		log.Fatal(err)
	}
	for _, inv := range invoices {
		pdf, err := pdfwrite.Write("Invoice "+inv.number, inv.blocks())
		if err == nil {
			err = os.WriteFile(filepath.Join("examples", "invoice", inv.file), pdf, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func (inv invoice) blocks() []document.Block {
	blocks := []document.Block{
		document.Heading{Text: document.Plain("Invoice")},
		labelled("Supplier", inv.supplier, "Address", inv.address, "Bill to", inv.customer, "Invoice number", inv.number, "Date", inv.date),
	}
	subtotal := 0
	for i, lines := range inv.pages {
		table := document.Table{Headed: true, Rows: [][]document.Cell{row("Description", "Quantity", "Unit price", "Amount")}}
		for _, l := range lines {
			table.Rows = append(table.Rows, row(l.description, strconv.Itoa(l.quantity), money(l.cents), money(l.quantity*l.cents)))
			subtotal += l.quantity * l.cents
		}
		if i > 0 {
			blocks = append(blocks, document.PageBreak{})
		}
		blocks = append(blocks, table)
	}
	tax := (subtotal*inv.taxPercent + 50) / 100
	return append(blocks,
		labelled("Subtotal", money(subtotal), fmt.Sprintf("VAT at %d%%", inv.taxPercent), money(tax), "Total due", money(subtotal+tax)),
		document.Plain("Amounts are in pounds sterling. Please pay within 30 days."),
	)
}

func money(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func row(description string, numbers ...string) []document.Cell {
	cells := []document.Cell{{Text: document.Plain(description)}}
	for _, number := range numbers {
		cells = append(cells, document.Cell{Text: document.Plain(number), Align: document.Right})
	}
	return cells
}

// labelled takes labels and values in turn.
func labelled(texts ...string) document.Table {
	table := document.Table{Labelled: true}
	for i := 0; i < len(texts); i += 2 {
		table.Rows = append(table.Rows, []document.Cell{{Text: document.Plain(texts[i])}, {Text: document.Plain(texts[i+1])}})
	}
	return table
}
