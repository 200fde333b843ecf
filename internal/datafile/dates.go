package datafile

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/plainjson"
)

// A dayOrder is the layout of a date that ends with its year.
type dayOrder string

const (
	dayFirst   dayOrder = "2/1/2006"
	monthFirst dayOrder = "1/2/2006"
)

var (
	yearLast = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\d{1,2})([-/.])(\d{1,2})[-/.]\d{4}\b`) })
	clock    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`,?[Tt ] *(\d{1,2}:\d\d.*)$`) })
)

// dayOrderOf returns the order that a date must be in, or "" if it could be either.
func dayOrderOf(cell string) dayOrder {
	parts := yearLast().FindStringSubmatch(cell)
	if parts == nil {
		return ""
	}
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	switch {
	case second > 12:
		return monthFirst
	case first > 12 || parts[2] == ".":
		return dayFirst
	}
	return ""
}

func dateReader(withTime bool, columnOrder dayOrder) cellReader {
	return func(cell string) (string, error) {
		dayText, clockText := cell, "00:00"
		if at := clock().FindStringSubmatchIndex(cell); at != nil {
			dayText, clockText = cell[:at[0]], cell[at[2]:]
		}
		day, err := readDay(dayText, cmp.Or(columnOrder, dayOrderOf(cell)))
		if err != nil {
			return "", err
		}
		timeOfDay, ok := readClock(clockText)
		switch {
		case !ok:
			return "", errors.New("which has no time that can be read; write it as 2026-01-31T14:30:00")
		case withTime:
			return plainjson.Quote(day + "T" + timeOfDay), nil
		case !strings.HasPrefix(timeOfDay, "00:00:00"):
			return "", errors.New("which has a time of day where only a date is wanted")
		}
		return plainjson.Quote(day), nil
	}
}

// Day returns a date that can be read in only one way, such as "14 March 2026", as 2026-03-14, and "" for any other text.
func Day(text string) string {
	day, _ := readDay(text, dayOrderOf(strings.TrimSpace(text)))
	return day
}

func readDay(text string, order dayOrder) (string, error) {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-/., ", r) }), "/")
	if parts := yearLast().FindStringSubmatch(text); parts != nil && order == "" {
		if strings.TrimLeft(parts[1], "0") != strings.TrimLeft(parts[3], "0") {
			return "", errors.New("where the day or the month could come first; write dates as 2026-01-31")
		}
		order = dayFirst
	}
	for _, layout := range []string{"2006/1/2", "20060102", string(order), "2/Jan/2006", "2/January/2006", "Jan/2/2006", "January/2/2006"} {
		if day, err := time.Parse(layout, text); err == nil && text != "" {
			return day.Format(time.DateOnly), nil
		}
	}
	return "", errors.New("which is not a date with a full year; write it as 2026-01-31")
}

func readClock(text string) (string, bool) {
	text = strings.ToUpper(strings.Join(strings.Fields(text), ""))
	for _, layout := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Format("15:04:05.999999"), true
		}
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if t, err := time.Parse(layout+zone, text); err == nil {
				return t.Format("15:04:05.999999Z07:00"), true
			}
		}
	}
	return "", false
}
