package template

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// standardFilters holds Jinja's own filters, with the parameter names that Jinja gives them.
var standardFilters = sync.OnceValue(func() map[string]*builtin {
	length := &builtin{"", func(c call) Value { return Int(c.length(c.self)) }}
	escape := &builtin{"", func(c call) Value { return Markup(c.escape(c.self)) }}
	otherwise := &builtin{"default_value? boolean?", func(c call) Value {
		if isUndefined(c.self) || c.flag(1, false) && !truth(c.self) {
			return c.value(0, String(""))
		}
		return c.self
	}}
	recase := &builtin{"", func(c call) Value { return like(c.self, c.recase(c.name, c.str(c.self))) }}
	choose, extreme := &builtin{variadic, selectFilter}, &builtin{"case_sensitive? attribute?", extremeFilter}
	return map[string]*builtin{
		"abs":            {"", absFilter},
		"attr":           {"name", attrFilter},
		"batch":          {"linecount fill_with?", batchFilter},
		"capitalize":     recase,
		"center":         {"width?", func(c call) Value { return like(c.self, c.justify("center", c.str(c.self), c.int(0, 80), " ")) }},
		"count":          length,
		"d":              otherwise,
		"default":        otherwise,
		"dictsort":       {"case_sensitive? by? reverse?", dictsortFilter},
		"e":              escape,
		"escape":         escape,
		"filesizeformat": {"binary?", fileSizeFilter},
		"first":          {"", firstFilter},
		"float":          {"default?", floatFilter},
		"forceescape":    {"", func(c call) Value { return Markup(c.escapeText(c.str(c.self))) }},
		"format":         {variadic, printfFilter},
		"groupby":        {"attribute default? case_sensitive?", groupbyFilter},
		"indent":         {"width? first? blank?", indentFilter},
		"int":            {"default? base?", intFilter},
		"items":          {"", itemsFilter},
		"join":           {"d? attribute?", joinFilter},
		"last":           {"", lastFilter},
		"length":         length,
		"list":           {"", func(c call) Value { return List(c.items(c.self)) }},
		"lower":          recase,
		"map":            {variadic, mapFilter},
		"max":            extreme,
		"min":            extreme,
		"pprint":         {"", pprintFilter},
		"random":         {"", randomFilter},
		"reject":         choose,
		"rejectattr":     choose,
		"replace":        {"old new count?", replaceFilter},
		"reverse":        {"", reverseFilter},
		"round":          {"precision? method?", roundFilter},
		"safe":           {"", func(c call) Value { return Markup(c.markupOrStr(c.self)) }},
		"select":         choose,
		"selectattr":     choose,
		"slice":          {"slices fill_with?", sliceFilter},
		"sort":           {"reverse? case_sensitive? attribute?", sortFilter},
		"string":         {"", func(c call) Value { return like(c.self, c.str(c.self)) }},
		"striptags":      {"", stripTagsFilter},
		"sum":            {"attribute? start?", sumFilter},
		"title":          {"", titleFilter},
		"tojson":         {"indent?", toJSONFilter},
		"trim":           {"chars?", func(c call) Value { return like(c.self, strip(c, c.str(c.self), true, true)) }},
		"truncate":       {"length? killwords? end? leeway?", truncateFilter},
		"unique":         {"case_sensitive? attribute?", uniqueFilter},
		"upper":          recase,
		"urlencode":      {"", urlencodeFilter},
		"urlize":         {"trim_url_limit? nofollow? target? rel? extra_schemes?", urlizeFilter},
		"wordcount":      {"", wordCountFilter},
		"wordwrap":       {"width? break_long_words? wrapstring? break_on_hyphens?", wordWrapFilter},
		"xmlattr":        {"autospace?", xmlAttrFilter},
	}
})

func attrFilter(c call) Value {
	c.need(c.self)
	return c.attr(c.self, c.asString(c.positional[0]))
}

func printfFilter(c call) Value {
	format := like(c.self, c.str(c.self))
	if c.named.Len() == 0 {
		return c.printf(format, Tuple(c.positional))
	}
	if len(c.positional) > 0 {
		panic(c.errorf("format takes values either by position or by name: use one way"))
	}
	return c.printf(format, new(c.named))
}

// number returns the receiver, which must be a number.
func (c call) number() float64 {
	f, ok := number(c.self)
	if !ok {
		panic(c.wrongType(c.self, "a number"))
	}
	return f
}

func absFilter(c call) Value {
	if math.Signbit(c.number()) {
		return c.arithmetic("*", c.self, Int(-1))
	}
	return c.arithmetic("*", c.self, Int(1))
}

func roundFilter(c call) Value {
	f, digits := c.number(), c.int(0, 0)
	scale := math.Pow10(digits)
	switch c.string(1, "common") {
	case "common":
		return c.round(c.self, digits)
	case "ceil":
		return Float(math.Ceil(f*scale)/scale + 0) // adding 0 turns -0 into 0
	case "floor":
		return Float(math.Floor(f*scale) / scale)
	}
	panic(c.errorf("round does not know this method: use 'common', 'ceil' or 'floor'"))
}

// toFloat is Python's float(v).
func (s *state) toFloat(v Value) (float64, bool) {
	s.need(v)
	t, ok := text(v)
	if !ok {
		return number(v)
	}
	s.spend(len(t))
	f, err := strconv.ParseFloat(strings.TrimFunc(t, isSpace), 64)
	return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(t, "xX")
}

func floatFilter(c call) Value {
	if f, ok := c.toFloat(c.self); ok {
		return Float(f)
	}
	return c.value(0, Float(0))
}

func intFilter(c call) Value {
	if n, ok := integer(c.self); ok {
		return Int(n)
	}
	if t, ok := text(c.self); ok {
		c.spend(len(t))
		t, base := strings.ToLower(strings.TrimFunc(t, isSpace)), c.int(1, 10)
		if i := slices.Index([]int{2, 8, 16}, base); i >= 0 && strings.HasPrefix(strings.TrimLeft(t, "+-"), "0"+"box"[i:i+1]) {
			base = 0
		}
		if n, err := strconv.ParseInt(t, base, 64); err == nil {
			return Int(n)
		}
	}
	if f, ok := c.toFloat(c.self); ok && finite(f) {
		return c.truncate(f)
	}
	return c.value(0, Int(0))
}

func fileSizeFilter(c call) Value {
	size, ok := c.toFloat(c.self)
	if !ok {
		panic(c.wrongType(c.self, "a number"))
	}
	base, units := 1000.0, "kB MB GB TB PB EB ZB YB"
	if c.flag(0, false) {
		base, units = 1024, "KiB MiB GiB TiB PiB EiB ZiB YiB"
	}
	if size == 1 {
		return String("1 Byte")
	} else if size < base {
		return String(fmt.Sprintf("%d Bytes", c.truncate(size)))
	}
	var unit string
	for unit = range strings.FieldsSeq(units) {
		if size /= base; size < base {
			break
		}
	}
	return String(fmt.Sprintf("%.1f %s", size, unit))
}
