package pdfread

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"unicode"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
	"github.com/tetratelabs/wazero/api"
)

// Each call into PDFium starts a goroutine that can stop it, and that costs far more
// than reading one character does. This file gets a page's characters in few calls.

// characters returns the count characters of a text page, each at PDFium's index for it.
func (d *Document) characters(page references.FPDF_TEXTPAGE, count int) []rune {
	// The page's text leaves out some characters, and has a mark in the place of others.
	all := []rune(must(d.pdfium.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: page, Count: count})).Text)
	if len(all) != count {
		all = make([]rune, count)
	}
	for i, r := range all {
		if r == 0 || r >= unicode.ReplacementChar {
			all[i] = rune(must(d.pdfium.FPDFText_GetUnicode(&requests.FPDFText_GetUnicode{TextPage: page, Index: i})).Unicode)
		}
	}
	return all
}

// A boxReader is FPDFText_GetLooseCharBox in one call. go-pdfium's makes four, since it
// allocates, clears and frees the box. Its instance has types that only reflection can name.
type boxReader struct {
	instance reflect.Value
	function function
	memory   api.Memory
	// box is the address at which PDFium answers.
	box   uint64
	stack [3]uint64
	calls int
}

// callsPerYield lets the goroutines of past calls end and be reused, where thousands would pile up.
const callsPerYield = 64

type function interface {
	CallWithStack(ctx context.Context, stack []uint64) error
}

func newBoxReader(of pdfium.Pdfium) *boxReader {
	const boxSize = 16
	instance := reflect.ValueOf(of.GetImplementation()).Elem()
	module := instance.FieldByName("Module")
	return &boxReader{
		instance: instance,
		function: module.MethodByName("ExportedFunction").Call([]reflect.Value{reflect.ValueOf("FPDFText_GetLooseCharBox")})[0].Interface().(function),
		memory:   module.MethodByName("Memory").Call(nil)[0].Interface().(api.Memory),
		box:      must(of.GetImplementation().(interface{ Malloc(uint64) (uint64, error) }).Malloc(boxSize)),
	}
}

// on returns what gives the box of each character of a text page.
func (r *boxReader) on(page references.FPDF_TEXTPAGE) func(index int) structs.FPDF_FS_RECTF {
	address := r.instance.FieldByName("textPageRefs").MapIndex(reflect.ValueOf(page)).Elem().FieldByName("handle").Elem().Uint()
	side := func(n uint32) float32 {
		at, _ := r.memory.ReadFloat32Le(uint32(r.box) + 4*n)
		return at
	}
	return func(index int) structs.FPDF_FS_RECTF {
		if r.calls++; r.calls%callsPerYield == 0 {
			runtime.Gosched()
		}
		r.stack = [...]uint64{address, uint64(index), r.box}
		// The call needs no context to be stopped: killing the instance closes its module.
		if err := r.function.CallWithStack(context.Background(), r.stack[:]); err != nil {
			fail(err)
		} else if api.DecodeI32(r.stack[0]) == 0 {
			fail(errors.New("a character has no box"))
		}
		return structs.FPDF_FS_RECTF{Left: side(0), Top: side(1), Right: side(2), Bottom: side(3)}
	}
}
