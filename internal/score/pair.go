package score

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// mostPairs bounds the items of a list that have no twin, times the items that came: each may be compared with each.
const mostPairs = 4_000_000

// A pairing matches the items of two lists whose order does not count.
type pairing struct {
	// wrong counts the differences between an expected item and one that came.
	wrong func(i, j int) int
	// partners holds the index that each expected item has, or len(owners); owners is the reverse, with -1.
	partners, owners []int
}

// pair gives each expected item the index of one that came, or len(got). As many as
// can be are paired with one that is wholly right, and the rest with the nearest left.
// Past [mostPairs] it pairs none, and reports false.
func (o *options) pair(expected, got []gjson.Result, at place) (partners []int, ok bool) {
	if len(expected) == 0 {
		return nil, true
	}
	unpaired, searched := slices.Repeat([]int{len(got)}, len(expected)), 0
	compare := func(i, j int) int { return countWrong(o.compare(expected[i], got[j], at)) }
	counted := make([][]int, len(expected))
	p := pairing{partners: slices.Clone(unpaired), owners: slices.Repeat([]int{-1}, len(got)), wrong: func(i, j int) int {
		if counted[i] == nil {
			if searched++; searched*len(got) > mostPairs {
				return 1
			}
			counted[i] = slices.Repeat([]int{-1}, len(got))
		}
		if counted[i][j] < 0 {
			counted[i][j] = compare(i, j)
		}
		return counted[i][j]
	}}
	// Most items have a twin, which spares comparing them with all the others.
	twins := map[string][]int{}
	for j, item := range got {
		key := string(appendKey(nil, expected[0], item))
		twins[key] = append(twins[key], j)
	}
	var rest []int
	for i, item := range expected {
		key := string(appendKey(nil, expected[0], item))
		for len(twins[key]) > 0 && p.owners[twins[key][0]] >= 0 {
			twins[key] = twins[key][1:]
		}
		if free := twins[key]; len(free) > 0 && compare(i, free[0]) == 0 {
			p.join(i, free[0])
		} else {
			rest = append(rest, i)
		}
	}
	for _, i := range rest {
		if max(len(rest), searched)*len(got) > mostPairs {
			return unpaired, false
		}
		p.claim(i, make([]bool, len(got)))
	}
	if searched*len(got) > mostPairs {
		return unpaired, false
	}
	p.joinNearest()
	return p.partners, true
}

// appendKey writes what item has under the members of shape. Equal keys suggest a match, and prove nothing.
func appendKey(key []byte, shape, item gjson.Result) []byte {
	if shape.IsObject() {
		for name, inner := range shape.ForEach {
			key = appendKey(key, inner, member(item, name.Str))
		}
		return key
	}
	switch item, _ = bare(item); item.Type {
	case gjson.Number:
		key = strconv.AppendFloat(key, item.Num, 'g', -1, 64)
	case gjson.String:
		key = append(key, item.Str...)
	}
	return append(key, 0)
}

func (p pairing) join(i, j int) { p.partners[i], p.owners[j] = j, i }

// claim finds item i one that is wholly right, if need be by finding its owner another.
func (p pairing) claim(i int, asked []bool) bool {
	for j := range p.owners {
		if asked[j] || p.wrong(i, j) > 0 {
			continue
		}
		if asked[j] = true; p.owners[j] < 0 || p.claim(p.owners[j], asked) {
			p.join(i, j)
			return true
		}
	}
	return false
}

func (p pairing) joinNearest() {
	type candidate struct{ i, j, wrong int }
	free := func(i, j int) bool { return p.partners[i] == len(p.owners) && p.owners[j] < 0 }
	var left []candidate
	for i, partner := range p.partners {
		for j := 0; j < len(p.owners) && partner == len(p.owners); j++ {
			if free(i, j) {
				left = append(left, candidate{i, j, p.wrong(i, j)})
			}
		}
	}
	slices.SortStableFunc(left, func(a, b candidate) int { return a.wrong - b.wrong })
	for _, c := range left {
		if free(c.i, c.j) {
			p.join(c.i, c.j)
		}
	}
}
