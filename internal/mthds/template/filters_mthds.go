package template

import (
	"cmp"
	"sync"
)

// mthdsFilters holds the filters that categories add.
var mthdsFilters = sync.OnceValue(func() map[string]*builtin {
	return map[string]*builtin{
		"format":            {"text_format?", formatFilter},
		"tag":               {"tag_name?", tagFilter},
		"with_images":       {"text_format?", withImagesFilter},
		"markdown":          {"", markdownFilter},
		"escape_script_tag": {"", escapeScriptFilter},
	}
})

// textFormat reads the first argument as a text format, which defaults to the style's.
func (c call) textFormat() TextFormat {
	format := cmp.Or(c.env.TextFormat, FormatPlain)
	if c.given(0) && truth(c.positional[0]) {
		format = TextFormat(c.str(c.positional[0]))
	}
	if format != FormatPlain && format != FormatMarkdown && format != FormatHTML && format != FormatJSON {
		panic(notATextFormat(c.name, c.pos))
	}
	return format
}

func notATextFormat(filter string, pos int) *Error {
	return &Error{Kind: KindUnknownFilter, Offset: pos, Name: filter,
		Message: "here " + filter + " takes only 'plain', 'markdown', 'html' or 'json': for printf-style formatting write '%.2f' % x"}
}

func formatFilter(c call) Value {
	c.need(c.self)
	format := c.textFormat()
	if o, ok := c.self.(Object); ok && (!c.autoescape || !isSafe(o)) {
		return String(c.fromHost(o.Render(format)))
	}
	return c.self
}

func tagFilter(c call) Value {
	c.need(c.self)
	var name string
	if c.given(0) && truth(c.positional[0]) {
		name = c.str(c.positional[0])
	} else if input, ok := c.self.(Input); ok {
		name = input.InputName()
	}
	body := c.str(c.self)
	c.spend(len(body) + 2*len(name))
	if c.env.TagStyle != TagTicks {
		name = cmp.Or(name, "data")
	} else if name != "" {
		name += ": "
	}
	switch c.env.TagStyle {
	case TagNone:
		return String(body)
	case TagTicks:
		return String(name + "```\n" + body + "\n```")
	case TagSquareBrackets:
		return String("[" + name + "]\n" + body + "\n[/" + name + "]")
	}
	return String("<" + name + ">\n" + body + "\n</" + name + ">")
}

func withImagesFilter(c call) Value {
	switch v := c.self.(type) {
	case ImageHolder:
		return String(c.fromHost(v.WithImages(c.textFormat())))
	case List:
		return c.join(c.mapped(v, func(item Value) Value {
			return c.apply(c.name, &builtin{variadic, withImagesFilter}, item, c.arguments)
		}), String("\n"), false)
	}
	c.need(c.self)
	panic(c.errorf("with_images needs a value that holds images, not %s: apply it to the input itself, or remove it", aType(c.self)))
}

func markdownFilter(c call) Value {
	if c.self == Value(None{}) {
		return Markup("")
	}
	source := c.str(c.self)
	c.spendEach(runeCount(source), costMarkdown)
	page := MarkdownToHTML(source)
	c.spend(len(page))
	return Markup(page)
}

func escapeScriptFilter(c call) Value {
	if t, ok := text(c.self); ok {
		return String(c.replace(t, "<", `\u003c`, -1))
	}
	return c.self
}
