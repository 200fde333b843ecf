package template

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// duration is Python's timedelta, which subtracting dates gives.
type duration struct{ micros int64 }

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86_400 * microsPerSecond
)

func (duration) TypeName() string { return "timedelta" }

func (d duration) parts() (days, seconds, micros int64) {
	days, rest := d.micros/microsPerDay, d.micros%microsPerDay
	if rest < 0 {
		days, rest = days-1, rest+microsPerDay
	}
	return days, rest / microsPerSecond, rest % microsPerSecond
}

func (d duration) String() string {
	days, seconds, micros := d.parts()
	clock := fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if micros != 0 {
		clock += fmt.Sprintf(".%06d", micros)
	}
	switch days {
	case 0:
		return clock
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, clock)
	}
	return fmt.Sprintf("%d days, %s", days, clock)
}

// moment is a Date, a Time or a DateTime, with the parts that it lacks filled in as Python does.
type moment struct {
	time.Time
	hasDay, hasClock, zoned bool
}

func momentOf(v Value) (m moment, ok bool) {
	switch v := v.(type) {
	case Date:
		m = moment{v.At, true, false, false}
	case Time:
		m = moment{v.At, false, true, v.Zoned}
	case DateTime:
		m = moment{v.At, true, true, v.Zoned}
	default:
		return m, false
	}
	year, month, day := 1900, time.January, 1
	var hour, minute, second, nano int
	zone := time.UTC
	if m.hasDay {
		year, month, day = m.Date()
	}
	if m.hasClock {
		hour, minute, second = m.Clock()
		nano = m.Nanosecond()
	}
	if _, offset := m.Zone(); m.zoned && offset != 0 {
		zone = time.FixedZone("UTC"+m.Format("-07:00"), offset)
	}
	m.Time = time.Date(year, month, day, hour, minute, second, nano, zone)
	return m, true
}

func (m moment) micro() int { return m.Nanosecond() / 1000 }

// between returns a - b, if they are dates or times of one kind.
func between(a, b Value) (duration, bool) {
	x, xOK := momentOf(a)
	y, yOK := momentOf(b)
	return duration{x.UnixMicro() - y.UnixMicro()}, xOK && yOK && x.hasDay == y.hasDay && x.hasClock == y.hasClock && x.zoned == y.zoned
}

// timeArithmetic adds and subtracts dates and durations, or returns nil.
func (s *state) timeArithmetic(op string, a, b Value) Value {
	m, isMoment := momentOf(a)
	if d, ok := between(a, b); ok && op == "-" && m.hasDay {
		return d
	}
	d, ok := b.(duration)
	if !ok || op != "+" && op != "-" {
		return nil
	}
	if first, ok := a.(duration); ok {
		return duration{s.integerArithmetic(op, first.micros, d.micros)}
	}
	if !isMoment || !m.hasDay {
		return nil
	}
	moved := time.UnixMicro(s.integerArithmetic(op, m.UnixMicro(), d.micros)).In(m.Location())
	if m.hasClock {
		return DateTime{moved, m.zoned}
	}
	return Date{moved}
}

func isoFormat(v Value, separator, precision string) string {
	m, _ := momentOf(v)
	day := m.Format(time.DateOnly)
	if !m.hasClock {
		return day
	}
	layout := "15:04:05.000000"
	switch {
	case precision == "hours":
		layout = "15"
	case precision == "minutes":
		layout = "15:04"
	case precision == "seconds", precision == "auto" && m.micro() == 0:
		layout = "15:04:05"
	case precision == "milliseconds":
		layout = "15:04:05.000"
	}
	if m.zoned {
		layout += "-07:00"
	}
	if m.hasDay {
		return day + separator + m.Format(layout)
	}
	return m.Format(layout)
}

func timeRepr(v Value) string {
	var parts []string
	if d, ok := v.(duration); ok {
		days, seconds, micros := d.parts()
		for i, n := range [...]int64{days, seconds, micros} {
			if n != 0 {
				parts = append(parts, fmt.Sprintf("%s=%d", [...]string{"days", "seconds", "microseconds"}[i], n))
			}
		}
		return "datetime.timedelta(" + cmp.Or(strings.Join(parts, ", "), "0") + ")"
	}
	m, _ := momentOf(v)
	add := func(wanted bool, numbers ...int) {
		for _, n := range numbers {
			if wanted {
				parts = append(parts, strconv.Itoa(n))
			}
		}
	}
	add(m.hasDay, m.Year(), int(m.Month()), m.Day())
	add(m.hasClock, m.Hour(), m.Minute())
	add(m.Second() != 0 || m.micro() != 0, m.Second())
	add(m.micro() != 0, m.micro())
	if _, offset := m.Zone(); offset != 0 {
		parts = append(parts, "tzinfo=datetime.timezone("+timeRepr(duration{int64(offset) * microsPerSecond})+")")
	} else if m.zoned {
		parts = append(parts, "tzinfo=datetime.timezone.utc")
	}
	return "datetime." + v.TypeName() + "(" + strings.Join(parts, ", ") + ")"
}

func timeProperty(v Value, name string) Value {
	if d, ok := v.(duration); ok {
		days, seconds, micros := d.parts()
		if i := slices.Index([]string{"days", "seconds", "microseconds"}, name); i >= 0 {
			return Int([...]int64{days, seconds, micros}[i])
		}
		return nil
	}
	m, _ := momentOf(v)
	if i := slices.Index([]string{"year", "month", "day"}, name); i >= 0 && m.hasDay {
		return Int([...]int{m.Year(), int(m.Month()), m.Day()}[i])
	}
	if i := slices.Index([]string{"hour", "minute", "second", "microsecond"}, name); i >= 0 && m.hasClock {
		return Int([...]int{m.Hour(), m.Minute(), m.Second(), m.micro()}[i])
	}
	if name == "tzinfo" && m.zoned {
		return String(m.Location().String())
	} else if name == "tzinfo" && m.hasClock {
		return None{}
	}
	return nil
}
