package template

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

func isSafe(v Value) bool {
	_, ok := markup(v)
	return ok
}

func (s *state) markupOrStr(v Value) string {
	if safe, ok := markup(v); ok {
		s.scan(safe)
		return safe
	}
	return s.str(v)
}

func stripTagsFilter(c call) Value {
	t := c.markupOrStr(c.self)
	c.spendEach(len(t), costElement/4)
	t = cutAll(cutAll(t, "<!--", "-->"), "<", ">")
	return String(html.UnescapeString(strings.Join(strings.FieldsFunc(t, isSpace), " ")))
}

// cutAll removes each opener with all up to the next closer.
func cutAll(t, opener, closer string) string {
	var b strings.Builder
	for {
		before, inside, _ := strings.Cut(t, opener)
		_, after, closed := strings.Cut(inside, closer)
		if !closed {
			return b.String() + t
		}
		b.WriteString(before)
		t = after
	}
}

func xmlAttrFilter(c call) Value {
	var b strings.Builder
	for key, v := range c.dict(c.self, c.name).All() {
		if c.spend(costElement); isUndefined(v) || v == Value(None{}) {
			continue
		}
		if name := c.asString(key); strings.ContainsAny(name, " \t\n\r\f\v/>=") {
			panic(c.errorf("%q cannot be an attribute's name: remove any space, /, > and = from it", excerpt(name)))
		}
		if b.Len() > 0 || c.flag(0, true) {
			b.WriteByte(' ')
		}
		c.write(&b, c.escape(key)+`="`+c.escape(v)+`"`)
	}
	return textValue(b.String(), c.autoescape)
}

func urlencodeFilter(c call) Value {
	quote := func(v Value) string {
		t := c.str(v)
		c.spendEach(len(t), costNode)
		return url.QueryEscape(t)
	}
	pairs := c.self
	if d, ok := pairs.(*Dict); ok {
		pairs = c.pairs(d)
	}
	if _, isText := text(pairs); isText || !iterable(pairs) && !isType[Input](pairs) {
		return String(strings.ReplaceAll(strings.ReplaceAll(quote(pairs), "+", "%20"), "%2F", "/"))
	}
	return c.join(c.mapped(c.items(pairs), func(item Value) Value {
		pair := c.items(item)
		if len(pair) != 2 {
			panic(c.errorf("urlencode needs a string, a dict or pairs: write each item as (key, value)"))
		}
		return String(quote(pair[0]) + "=" + quote(pair[1]))
	}), String("&"), false)
}

type linkPatterns struct{ word, web, email *regexp.Regexp }

var links = sync.OnceValue(func() linkPatterns {
	const w = `\pL\pN_`
	return linkPatterns{
		word: regexp.MustCompile(`(?s)^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$`),
		web: regexp.MustCompile(`(?i)^(?:(?:https?://|www\.)(?:[` + w + `%-]+\.)*(?:[a-z]{2,63}|xn--[` + w + `%]{2,59})` +
			`|(?:[` + w + `%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)` +
			`|https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[(?:[\da-f]{0,4}:){2}(?:[\da-f]{0,4}:?){1,6}\]))(?::\d{1,5})?(?:[/?#]\S*)?$`),
		email: regexp.MustCompile(`^\S+@[` + w + `][` + w + `.-]*\.[` + w + `]+$`),
	}
})

func urlizeFilter(c call) Value {
	rel := append(strings.Fields(c.string(3, "")), "noopener")
	if c.flag(1, false) {
		rel = append(rel, "nofollow")
	}
	c.spendEach(len(rel), costElement)
	slices.Sort(rel)
	attributes := ` rel="` + c.escapeText(strings.Join(slices.Compact(rel), " ")) + `"`
	if target := c.string(2, ""); target != "" {
		attributes += ` target="` + c.escapeText(target) + `"`
	}
	var b strings.Builder
	t := c.escape(c.self)
	c.spendEach(len(t), costStep)
	for t != "" {
		word := strings.TrimLeftFunc(t, isSpace)
		b.WriteString(t[:len(t)-len(word)])
		if t = ""; strings.ContainsFunc(word, isSpace) {
			end := strings.IndexFunc(word, isSpace)
			word, t = word[:end], word[end:]
		}
		head, middle, tail := splitPunctuation(word)
		c.write(&b, head+link(c, middle, attributes)+tail)
	}
	return textValue(b.String(), c.autoescape)
}

// splitPunctuation cuts the punctuation off a word, leaving it the closing brackets that it opens.
func splitPunctuation(word string) (head, middle, tail string) {
	parts := links().word.FindStringSubmatch(word)
	head, end := parts[1], len(parts[1])+len(parts[2])
	for _, pair := range [...][2]string{{"(", ")"}, {"<", ">"}, {"&lt;", "&gt;"}} {
		opened := strings.Count(word[len(head):end], pair[0])
		if opened <= strings.Count(word[len(head):end], pair[1]) {
			continue
		}
		for range min(opened, strings.Count(word[end:], pair[1])) {
			end += strings.Index(word[end:], pair[1]) + len(pair[1])
		}
	}
	return head, word[len(head):end], word[end:]
}

// link makes an escaped word a link, if it is an address.
func link(c call, word, attributes string) string {
	address, mailto := strings.CutPrefix(word, "mailto:")
	switch {
	case links().web.MatchString(word):
		href, label := word, word
		if !strings.HasPrefix(word, "http://") && !strings.HasPrefix(word, "https://") {
			href = "https://" + word
		}
		if limit := c.int(0, len(word)); runeCount(word) > limit {
			label = substring(word, 0, limit) + "..."
		}
		return `<a href="` + href + `"` + attributes + ">" + label + "</a>"
	case links().email.MatchString(address) && (mailto || !strings.Contains(word, ":") && word[0] != '@' && !strings.HasPrefix(word, "www.")):
		return `<a href="mailto:` + address + `">` + address + "</a>"
	case c.given(4):
		for _, v := range c.items(c.positional[4]) {
			if scheme := c.asString(v); word != scheme && strings.HasPrefix(word, scheme) {
				return `<a href="` + word + `"` + attributes + ">" + word + "</a>"
			}
		}
	}
	return word
}
