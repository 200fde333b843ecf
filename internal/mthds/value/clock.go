package value

import (
	"strings"
	"time"

	"github.com/pipelain/pipelain-mcp/internal/mthds/template"
)

func parseDate(text string) (template.Date, bool) {
	at, err := time.Parse(time.DateOnly, text)
	return template.Date{At: at}, err == nil
}

// parseTime reads HH:MM[:SS[.fraction]] with an optional offset, to the microsecond.
func parseTime(text string) (template.Time, bool) {
	for _, clock := range [...]string{time.TimeOnly, "15:04"} {
		for _, zone := range [...]string{"", "Z07:00", "Z0700", "Z07"} {
			if at, err := time.ParseInLocation(clock+zone, strings.ToUpper(text), time.UTC); err == nil {
				return template.Time{At: at.Truncate(time.Microsecond), Zoned: zone != ""}, true
			}
		}
	}
	return template.Time{}, false
}

// parseDateAndTime reads a date and, after a T or a space, a time. Without one, the time is None.
func parseDateAndTime(text string) (day template.Date, clock template.Value, ok bool) {
	split := strings.IndexAny(text, "Tt ")
	if split < 0 {
		day, ok = parseDate(text)
		return day, template.None{}, ok
	}
	if day, ok = parseDate(text[:split]); ok {
		clock, ok = parseTime(text[split+1:])
	}
	return day, clock, ok
}

// parseDateTime reads a lone date as its midnight.
func parseDateTime(text string) (template.DateTime, bool) {
	day, clock, ok := parseDateAndTime(text)
	t, timed := clock.(template.Time)
	if !timed {
		return template.DateTime{At: day.At}, ok
	}
	year, month, date := day.At.Date()
	hour, minute, second := t.At.Clock()
	return template.DateTime{At: time.Date(year, month, date, hour, minute, second, t.At.Nanosecond(), t.At.Location()), Zoned: t.Zoned}, ok
}

// The two ways to write an offset, which differ for UTC.
const (
	zoneInJSON = "Z07:00"
	zoneInText = "-07:00"
)

// iso writes a date, a time or a datetime in ISO 8601.
func iso(v template.Value, zone string) (string, bool) {
	clock := func(at time.Time, zoned bool) string {
		layout := time.TimeOnly
		if at.Nanosecond() != 0 {
			layout += ".000000"
		}
		if zoned {
			layout += zone
		}
		return at.Format(layout)
	}
	switch v := v.(type) {
	case template.Date:
		return v.At.Format(time.DateOnly), true
	case template.Time:
		return clock(v.At, v.Zoned), true
	case template.DateTime:
		return v.At.Format(time.DateOnly) + "T" + clock(v.At, v.Zoned), true
	}
	return "", false
}
