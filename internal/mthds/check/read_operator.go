package check

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/pipelain/pipelain-mcp/internal/mthds/ir"
	"github.com/pipelain/pipelain-mcp/internal/mthds/syntax"
	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
	"github.com/pipelain/pipelain-mcp/spec"
)

// template reads a template that is written as a string. It returns nil if node is nil.
func (p *pass) template(node *syntax.Node, category template.Category) *ir.Template {
	return p.parseTemplate(node, category, template.Parse)
}

func (p *pass) parseTemplate(node *syntax.Node, category template.Category, parse func(string, template.Category) (*template.Template, error)) *ir.Template {
	if !p.is(node, syntax.String) {
		p.lose(node != nil)
		return nil
	}
	t := &ir.Template{Category: category, Src: node}
	parsed, err := parse(node.Text, category)
	if failure, failed := errors.AsType[*template.Error](err); failed {
		d := p.violation(node, "%s", sentence(failure.Message)).at(t.Pos(failure.Offset))
		if p.phase > reading {
			d.Code = spec.MethodTemplateInvalid
			d.with("pipe", p.pipe.Code).with("template", node.Key)
		}
		p.lose(true)
		return t
	}
	t.Parsed, t.Analysis = parsed, parsed.Analyze()
	return t
}

// needTemplate reads a template that a pipe cannot do without.
func (p *pass) needTemplate(t table, key string, category template.Category) *ir.Template {
	node := t.need(key, `"..."`)
	p.lose(node == nil)
	return p.template(node, category)
}

// lose notes, if lost is true, that something which the current pipe reads cannot be found out.
func (p *pass) lose(lost bool) {
	if lost {
		p.factsOf(p.pipe).partial = true
	}
}

// sentence gives another package's message a capital and a full stop.
func sentence(message string) string {
	if message != "" && isLower(rune(message[0])) {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if !strings.HasSuffix(message, ".") && !strings.HasSuffix(message, "?") {
		message += "."
	}
	return message
}

func (p *pass) readLLM(t table) ir.Body {
	llm := &ir.LLM{
		Prompt:           p.template(t.get("prompt"), template.LLMPrompt),
		SystemPrompt:     p.template(t.get("system_prompt"), template.LLMPrompt),
		Model:            p.model(t.get("model"), spec.CategoryLLM),
		ModelToStructure: p.model(t.get("model_to_structure"), spec.CategoryLLM),
	}
	if llm.SystemPrompt != nil && llm.SystemPrompt.Src.Text == "" {
		llm.SystemPrompt = nil
	}
	if style := t.get("templating_style"); style != nil && style.Kind == syntax.String {
		llm.Style.Tag = template.TagStyle(p.choice(style, tagStyles))
	} else {
		llm.Style = p.readStyle(style)
	}
	if p.choice(t.get("structuring_method"), "direct preliminary_text") == "preliminary_text" {
		llm.TwoSteps = &ir.Sequence{}
	}
	return llm
}

const tagStyles words = "xml ticks square_brackets no_tag"

func (p *pass) readStyle(node *syntax.Node) ir.Style {
	if !p.is(node, syntax.Table) {
		return ir.Style{}
	}
	t := p.open(node, "a templating_style", "tag_style text_format")
	return ir.Style{
		Tag:    template.TagStyle(p.choice(t.need("tag_style", `"xml"`), tagStyles)),
		Format: template.TextFormat(p.choice(t.get("text_format"), "plain markdown html json")),
	}
}

func (p *pass) readStructure(t table) ir.Body {
	return &ir.Structure{Model: p.model(t.get("model"), spec.CategoryLLM)}
}

func (p *pass) readCompose(t table) ir.Body {
	compose := &ir.Compose{}
	switch node := t.get("template"); {
	case !t.oneOf("template", "construct"):
		p.lose(true)
	case node == nil:
		compose.Construct = p.readConstruct(t.get("construct"))
	case node.Kind == syntax.Table:
		t := p.open(node, "a template table", "template category templating_style extra_context")
		category := template.Category(p.choice(t.need("category", `"basic"`), "basic markdown html mermaid expression llm_prompt img_gen_prompt"))
		if category == "" {
			category = template.HTML // has the most filters
		}
		compose.Template, compose.Style = p.needTemplate(t, "template", category), p.readStyle(t.get("templating_style"))
		if extra := t.get("extra_context"); p.is(extra, syntax.Table) {
			compose.ExtraContext = extra
		}
	default:
		compose.Template = p.template(node, template.Basic)
	}
	return compose
}

func (p *pass) readConstruct(node *syntax.Node) (members []*ir.Member) {
	if p.is(node, syntax.Table) && len(node.Items) == 0 {
		p.violation(node, "%s is empty: give it a value for each field.", node.Key)
	}
	p.lose(len(node.Members()) == 0)
	for _, entry := range node.Members() {
		member := &ir.Member{Name: entry.Key, Src: entry}
		members = append(members, member)
		switch {
		case entry.Has("from"):
			t := p.open(entry, "a from entry", "from list_to_dict_keyed_by")
			member.From, member.KeyedBy = p.readSource(t.get("from")), p.text(t.get("list_to_dict_keyed_by"))
			p.lose(t.strays || member.From == nil)
		case entry.Has("template"):
			t := p.open(entry, "a template entry", "template")
			member.Template = p.template(t.get("template"), template.Basic)
			p.lose(t.strays)
		case entry.Kind == syntax.Table:
			member.Nested = p.readConstruct(entry)
		case entry.Kind == syntax.Date || entry.Kind == syntax.Time || entry.Kind == syntax.DateTime:
			p.violation(entry, "A construct cannot hold a TOML date or time: put it in quotes.")
		default:
			member.Literal = entry
		}
	}
	return members
}

func (p *pass) readSource(node *syntax.Node) ir.Path {
	if !p.is(node, syntax.String) {
		return nil
	}
	if strings.Contains("."+node.Text, "._") {
		p.violation(node, "A path cannot have a part that begins with an underscore: name a declared field.")
		return nil
	}
	return strings.Split(node.Text, ".")
}

func (p *pass) readExtract(t table) ir.Body {
	return &ir.Extract{
		Model:             p.model(t.get("model"), spec.CategoryExtract),
		MaxPageImages:     p.integer(t.get("max_page_images"), unbounded),
		PageImageCaptions: p.isSet(t.get("page_image_captions")),
		PageViews:         p.isSet(t.get("page_views")),
		PageViewsDPI:      orZero(p.integer(t.get("page_views_dpi"), unbounded)),
		RenderJS:          p.isSet(t.get("render_js")),
		IncludeRawHTML:    p.isSet(t.get("include_raw_html")),
	}
}

func (p *pass) readSearch(t table) ir.Body {
	day := func(node *syntax.Node) string {
		shape := strings.Map(func(r rune) rune {
			if isDigit(r) {
				return '0'
			}
			return r
		}, node.Str())
		if p.is(node, syntax.String) && shape != "0000-00-00" {
			p.violation(node, `%q is not a date: write it like "2026-01-31".`, node.Text)
		}
		return node.Str()
	}
	return &ir.Search{
		Prompt:         p.needTemplate(t, "prompt", template.Basic),
		Model:          p.model(t.get("model"), spec.CategorySearch),
		IncludeImages:  p.flag(t.get("include_images")),
		MaxResults:     p.integer(t.get("max_results"), unbounded),
		FromDate:       day(t.get("from_date")),
		ToDate:         day(t.get("to_date")),
		IncludeDomains: p.texts(t.get("include_domains")),
		ExcludeDomains: p.texts(t.get("exclude_domains")),
	}
}

const aspectRatios words = "square landscape_4_3 landscape_3_2 landscape_16_9 landscape_21_9 landscape_4_1 landscape_8_1 " +
	"portrait_3_4 portrait_2_3 portrait_9_16 portrait_9_21 portrait_1_4 portrait_1_8"

func (p *pass) readImgGen(t table) ir.Body {
	gen := &ir.ImgGen{
		Prompt:         p.needTemplate(t, "prompt", template.ImgGenPrompt),
		NegativePrompt: p.template(t.get("negative_prompt"), template.ImgGenPrompt),
		Model:          p.model(t.get("model"), spec.CategoryImgGen),
		AspectRatio:    p.choice(t.get("aspect_ratio"), aspectRatios),
		IsRaw:          p.isSet(t.get("is_raw")),
		Background:     p.choice(t.get("background"), "transparent opaque auto"),
		OutputFormat:   p.choice(t.get("output_format"), "png jpeg webp"),
	}
	if seed := t.get("seed"); seed.Str() != "auto" {
		if gen.Seed = p.integer(seed, unbounded); orZero(gen.Seed) < 0 {
			p.errorf(spec.MethodMockUnsatisfiable, seed, `A seed cannot be negative: write a number from 0, or "auto".`)
		}
	}
	if gen.Background == "transparent" && gen.OutputFormat == "jpeg" {
		p.errorf(spec.MethodMockUnsatisfiable, t.get("output_format"), "A JPEG cannot be transparent: use png or webp, or another background.")
	}
	const tiers words = "0.5k 1k 2k 4k"
	switch size := t.get("size"); {
	case size == nil || tiers.has(size.Str()):
		gen.SizeTier = size.Str()
	case size.Kind == syntax.Table:
		t := p.open(size, "a size", "width height")
		gen.Width, gen.Height = orZero(p.integer(t.need("width", "1024"), 1)), orZero(p.integer(t.need("height", "1024"), 1))
	default:
		width, height, _ := strings.Cut(size.Str(), "x")
		gen.Width, _ = strconv.Atoi(width)
		if gen.Height, _ = strconv.Atoi(height); gen.Width < 1 || gen.Height < 1 {
			gen.Width, gen.Height = 0, 0
			p.violation(size, `This is not a size: use one of %s, or pixels such as "1536x1024".`, tiers)
		}
	}
	if gen.Width > 0 {
		t.exclusive("size", "aspect_ratio")
	}
	return gen
}

func (p *pass) readDocGen(t table) ir.Body {
	gen := &ir.DocGen{
		Format:   p.choice(t.need("format", `"pdf"`), "pdf xlsx docx pptx"),
		Model:    p.model(t.get("model"), spec.CategoryDocGen),
		Template: p.template(t.get("template"), template.HTML),
		Filename: p.template(t.get("filename"), template.Basic),
	}
	extension := "." + strings.Replace(gen.Format, "pdf", "html", 1)
	switch file := t.get("template_file"); {
	case gen.Format == "" || t.exclusive("template", "template_file"):
	case gen.Template != nil && gen.Format != "pdf":
		p.violation(gen.Template.Src, "An inline template is HTML, which only makes a pdf: use a template_file that ends in %s.", extension).atKey()
	case gen.Format == "pptx" && t.need("template_file", `"slides.pptx"`) == nil, !p.is(file, syntax.String):
	case !strings.HasSuffix(strings.ToLower(file.Text), extension):
		p.violation(file, "The template_file of a %s must end in %s: name another file.", gen.Format, extension)
	default:
		p.readTemplateFile(gen, file)
	}
	return gen
}

func (p *pass) readTemplateFile(gen *ir.DocGen, node *syntax.Node) {
	folder := path.Dir(strings.TrimPrefix(node.File.Path, p.unit.Address+"/"))
	file, found := p.unit.Tree.File(path.Join(folder, node.Text))
	var reason, advice string
	switch {
	case strings.Contains(node.Text, `\`):
		reason, advice = "backslash", "write its path with forward slashes"
	case strings.Contains(node.Text, ":"):
		reason, advice = "scheme", "copy it into the method's folder, and write its path from this file"
	case path.IsAbs(node.Text):
		reason, advice = "absolute", "write its path from this file"
	case strings.HasPrefix(path.Join(folder, node.Text), "../"):
		reason, advice = "leaves_tree", "move it into the method's folder"
	case !found:
		reason, advice = "not_in_tree", "add it, or correct the path, which starts at this file's folder"
	}
	defer func(was phase) { p.phase = was }(p.phase)
	p.phase = building
	if reason != "" {
		p.errorf(spec.MethodResourceMissing, node, "%q is not a file of the method: %s.", node.Text, advice).with("file", node.Text).with("reason", reason)
		return
	}
	if gen.TemplateFile = file.Path; gen.Format == "pdf" {
		if text, ok := p.decode(file); ok {
			gen.Template = p.template(syntax.Verbatim(p.shown(file.Path), text), template.HTML)
		}
	}
}

func (p *pass) readFunc(t table) ir.Body {
	node := t.need("function_name", `"module.function"`)
	if !p.is(node, syntax.String) {
		return &ir.Func{}
	}
	if !strings.Contains(node.Text, ".") || !dotted(node.Text, isIdentifier) {
		p.violation(node, "%q does not name a module and a function: write the path from the method's folder, as in funcs.fees.late_fee for late_fee in funcs/fees.py.", node.Text).
			suggest(p.functionsNamed(node.Text)...)
		return &ir.Func{}
	}
	return &ir.Func{Name: node.Text}
}
