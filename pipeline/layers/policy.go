package layers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/pipelain/pipelain-mcp/pipeline/internal/keyword"
)

// A policy is the checks of a reply that need no model.
type policy struct {
	forbidden keyword.Index
	maxLength int
}

var (
	// cardNumber matches the numbers of the large networks, whole or in their usual groups.
	cardNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:[2-6]\d{3}(?:[ -]?\d{4}){3}|3[47]\d\d[ -]?\d{6}[ -]?\d{5})\b`)
	})
	socialSecurityNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d{3}-\d\d-\d{4}\b`) })
)

func (s Spec) policy() *policy {
	p := &policy{maxLength: cmp.Or(s.MaxLength, 2000)}
	if s.Forbidden == nil {
		s.Forbidden = []string{"password", "credit card", "ssn", "secret"}
	}
	for i, word := range s.Forbidden {
		p.forbidden.Add(word, i)
	}
	return p
}

// violations never quote the text, since they outlive a reply that is withheld.
func (p *policy) violations(text string) []string {
	found := []string{}
	if strings.TrimSpace(text) == "" {
		found = append(found, "it is empty")
	}
	if utf8.RuneCountInString(text) > p.maxLength {
		found = append(found, fmt.Sprintf("it is longer than %d characters", p.maxLength))
	}
	if match, ok := p.forbidden.Find(text); ok {
		found = append(found, fmt.Sprintf("it says %q, which is forbidden", match.Keyword))
	}
	if slices.ContainsFunc(cardNumber().FindAllString(text, -1), passesLuhn) {
		found = append(found, "it holds a card number")
	}
	if socialSecurityNumber().MatchString(text) {
		found = append(found, "it holds a social security number")
	}
	return found
}

func passesLuhn(number string) bool {
	sum, double := 0, false
	for _, c := range slices.Backward([]byte(number)) {
		if c < '0' {
			continue
		}
		digit := int(c - '0')
		if double {
			digit = digit*2/10 + digit*2%10
		}
		sum, double = sum+digit, !double
	}
	return sum%10 == 0
}
