package run

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/pipelain/pipelain-mcp/internal/clip"
	"github.com/pipelain/pipelain-mcp/internal/document"
	"github.com/pipelain/pipelain-mcp/internal/document/browser"
	"github.com/pipelain/pipelain-mcp/internal/document/docx"
	"github.com/pipelain/pipelain-mcp/internal/document/pdfwrite"
	"github.com/pipelain/pipelain-mcp/internal/kind"
	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/internal/mthds/value"
	"github.com/pipelain/pipelain-mcp/spec"
)

const useHosted = "run the method on the hosted runner, after `pipelain-mcp login`."

type docGenOperator struct {
	*ir.DocGen
	pipe *ir.Pipe
}

func (o docGenOperator) prepare(_ context.Context, host kind.Host, _ ir.Spec) error {
	switch {
	case o.Format != "pdf" && o.Format != "docx":
		return spec.Problemf(spec.RuntimeUnsupported, "The local runner writes pdf and docx, not %s.", o.Format).With("format", o.Format).Next("Change the format, or %s", useHosted)
	case o.Format == "docx" && o.TemplateFile != "":
		return o.checkWordTemplate()
	case o.Template != nil && !host.DryRun():
		if _, err := browser.Find(); err != nil {
			return noBrowser()
		}
	}
	return needModel(host, spec.CategoryDocGen, o.Model)
}

func noBrowser() error {
	return spec.Problemf(spec.RuntimeUnsupported, "An HTML template is printed by a browser, and %v.", browser.ErrNotFound).Next("Install Chrome or Chromium, or %s", useHosted)
}

func (docGenOperator) leastCalls(ir.Spec) int { return 0 }

func (o docGenOperator) run(c *call) (*value.Content, error) {
	file := kind.File{Name: c.pipe.Code, MediaType: pdfType}
	if o.Format == "docx" {
		file.MediaType = docx.MediaType
	}
	if o.Filename != nil {
		name, err := renderStrictly(o.Filename, c.scope())
		if err != nil {
			return nil, err
		}
		file.Name = cmp.Or(safeName(name, o.Format), file.Name)
	}
	file.Name += "." + o.Format
	output := ir.One(c.pipe.Output.Concept)
	if output.Concept.Open {
		output.Concept = ir.Native(ir.Document)
	}
	return c.step("", func(ctx context.Context) (_ *value.Content, err error) {
		if file.Data, err = o.write(ctx, c); err != nil {
			return nil, unprintable(file.Name, spec.PipeOutputInvalid, err)
		}
		url, err := c.host.WriteFile(ctx, file)
		if err != nil {
			return nil, err
		}
		return contentOf(output, map[string]string{"url": url, "mime_type": file.MediaType, "filename": file.Name})
	})
}

// unprintable names the file in what a package below document has found wrong with it.
func unprintable(name string, code spec.Code, err error) error {
	if fault, ok := errors.AsType[*document.Error](err); ok {
		return spec.Problemf(code, "%s %s.", name, fault.Reason).With("file", name).Next("%s", fault.Advice)
	}
	return err
}

func renderStrictly(t *ir.Template, scope value.Scope) (string, error) {
	env := value.Env(scope, ir.Style{})
	env.Strict = true
	return value.RenderEnv(t, env)
}

// safeName leaves letters, digits, _ and inner dots, with a dash for each run of anything else, and no extension.
func safeName(name, extension string) string {
	const maxBytes = 120
	if cut := len(name) - len(extension) - 1; cut >= 0 && strings.EqualFold(name[cut:], "."+extension) {
		name = name[:cut]
	}
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != '_' && r != '.'
	}), "-")
	return strings.Trim(clip.Bytes(name, maxBytes), "-.")
}

func (o docGenOperator) write(ctx context.Context, c *call) ([]byte, error) {
	if o.Format == "docx" && o.TemplateFile != "" {
		return o.fillWordTemplate(c)
	}
	figures := o.figures(ctx, c)
	if o.Template != nil {
		markup, err := renderStrictly(o.Template, value.Seeded{Vars: figures.vars, Seed: c.Seed + c.Path})
		if err != nil {
			return nil, err
		}
		page := browser.Page{HTML: markup, Path: cmp.Or(o.TemplateFile, o.bundlePath()), Asset: o.asset, Images: figures.find}
		pdf, err := printPage(ctx, c, page)
		return pdf, cmp.Or(figures.err, err)
	}
	title, blocks, err := layOut(c.pipe, c.vars, figures.find)
	if err := cmp.Or(figures.err, err); err != nil {
		return nil, err
	}
	if o.Format == "docx" {
		return docx.Write(blocks)
	}
	pdf, err := pdfwrite.Write(title, blocks)
	if _, lacking := errors.AsType[*pdfwrite.GlyphError](err); lacking {
		return printInOtherFonts(ctx, c, title, blocks)
	}
	return pdf, err
}

// printInOtherFonts prefers a browser, which sets every script and has emoji in colour.
func printInOtherFonts(ctx context.Context, c *call, title string, blocks []document.Block) ([]byte, error) {
	pdf, unprinted := printPage(ctx, c, browser.Page{HTML: document.ToHTML(title, blocks)})
	if unprinted == nil || ctx.Err() != nil {
		return pdf, unprinted
	}
	pdf, err := pdfwrite.WriteBorrowing(title, blocks, pdfwrite.FontFolders())
	lacking, ok := errors.AsType[*pdfwrite.GlyphError](err)
	if !ok {
		return pdf, err
	}
	if _, err := browser.Find(); err == nil {
		return nil, unprinted
	}
	return nil, document.Errorf(document.ErrUnsupported, "cannot be printed, since %v and %v", lacking, browser.ErrNotFound).
		Next("Install a font for that script, such as Noto Sans CJK, and for a script that joins its letters or runs right to left, Chrome or Chromium too. Or write a docx, which needs neither.")
}

func printPage(ctx context.Context, c *call, page browser.Page) ([]byte, error) {
	if c.host.DryRun() {
		return pdfwrite.Write("", []document.Block{document.Plain("DRY RUN: a real run prints this document with a browser.")})
	}
	chrome, err := browser.Find()
	if err != nil {
		return nil, noBrowser()
	}
	pdf, err := chrome.Print(ctx, page)
	if _, ofPage := errors.AsType[*document.Error](err); err != nil && !ofPage {
		return nil, spec.Problemf(spec.RuntimeUnavailable, "The browser failed: %v.", err).Next("Check that it starts, or %s", useHosted)
	}
	return pdf, err
}

func (o docGenOperator) bundlePath() string {
	return strings.TrimPrefix(o.pipe.Bundle.File.Path, o.pipe.Bundle.Library.Address+"/")
}

// asset returns a file of the method that the pipe belongs to.
func (o docGenOperator) asset(path string) ([]byte, bool) {
	file, found := o.pipe.Bundle.Library.Tree.File(path)
	return file.Data, found
}

// plainData is what a Word template reads: natives as scalars, structures as dicts and lists as lists.
func plainData(v template.Value) template.Value {
	dict := new(template.Dict)
	switch v := v.(type) {
	case template.List:
		items := make(template.List, len(v))
		for i, item := range v {
			items[i] = plainData(item)
		}
		return items
	case *value.Content:
		if items, isList := v.Items(); isList {
			return plainData(template.List(items))
		}
		switch v.Concept.Holds {
		case ir.Text, ir.Markdown, ir.HTML, ir.Number, ir.YesNo, ir.Choice, ir.Rating, ir.Time, ir.JSON:
			return v.Get(v.Concept.Fields[0].Name)
		case ir.Date:
			if v.Get("time") != template.Value(template.None{}) {
				return template.String(v.String())
			}
			return v.Get("date")
		}
		for name, field := range v.All() {
			dict.Set(name, plainData(field))
		}
		return dict
	}
	return v
}
