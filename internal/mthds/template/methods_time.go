package template

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func timeMethod(of Value, name string) builtin {
	m, _ := momentOf(of)
	constant := func(has bool, v Value) builtin {
		if !has {
			return builtin{}
		}
		return builtin{"", func(call) Value { return v }}
	}
	switch name {
	case "isoformat":
		if !m.hasDay {
			return builtin{"timespec?", func(c call) Value { return String(isoFormat(of, "", c.string(0, "auto"))) }}
		}
		return builtin{"sep? timespec?", func(c call) Value { return String(isoFormat(of, c.string(0, "T"), c.string(1, "auto"))) }}
	case "strftime":
		return builtin{"format", func(c call) Value { return String(c.strftime(m, c.asString(c.positional[0]))) }}
	case "replace":
		if !m.hasDay {
			return builtin{"hour? minute? second? microsecond?", func(c call) Value { return replaceTime(c, m, 3) }}
		}
		return builtin{"year? month? day? hour? minute? second? microsecond?", func(c call) Value { return replaceTime(c, m, 0) }}
	case "weekday":
		return constant(m.hasDay, Int(m.isoWeekday()-1))
	case "isoweekday":
		return constant(m.hasDay, Int(m.isoWeekday()))
	case "isocalendar":
		year, week := m.ISOWeek()
		return constant(m.hasDay, Tuple{Int(year), Int(week), Int(m.isoWeekday())})
	case "toordinal":
		return constant(m.hasDay, Int((time.Date(m.Year(), m.Month(), m.Day(), 0, 0, 0, 0, time.UTC).Unix()-time.Time{}.Unix())/86_400+1))
	case "ctime":
		return constant(m.hasDay, String(m.Format(time.ANSIC)))
	case "date":
		return constant(m.hasDay && m.hasClock, Date{m.Time})
	case "time", "timetz":
		return constant(m.hasDay && m.hasClock, Time{m.Time, m.zoned && name == "timetz"})
	case "timestamp":
		return constant(m.hasDay && m.hasClock, Float(float64(m.UnixMicro())/microsPerSecond))
	case "tzname":
		return constant(m.hasClock, timeProperty(of, "tzinfo"))
	case "utcoffset":
		if _, offset := m.Zone(); m.zoned {
			return constant(true, duration{int64(offset) * microsPerSecond})
		}
		return constant(m.hasClock, None{})
	}
	return builtin{}
}

func (m moment) isoWeekday() int { return (int(m.Weekday())+6)%7 + 1 }

// replaceTime is the method replace, whose first parameter is field number first of year, month, day, hour...
func replaceTime(c call, m moment, first int) Value {
	fields := func(m moment) [7]int {
		return [...]int{m.Year(), int(m.Month()), m.Day(), m.Hour(), m.Minute(), m.Second(), m.micro()}
	}
	f := fields(m)
	for i := range c.positional {
		f[first+i] = c.int(i, f[first+i])
	}
	m.Time = time.Date(f[0], time.Month(f[1]), f[2], f[3], f[4], f[5], f[6]*1000, m.Location())
	switch {
	case fields(m) != f || f[0] < 1 || f[0] > 9999:
		panic(c.errorf("replace gives a date or a time that does not exist: check its arguments"))
	case !m.hasClock:
		return Date{m.Time}
	case !m.hasDay:
		return Time{m.Time, m.zoned}
	}
	return DateTime{m.Time, m.zoned}
}

// strftime formats as Python does on Linux, in the C locale.
func (s *state) strftime(m moment, format string) string {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(format, "%")
		if s.write(&b, before); !found {
			return b.String()
		}
		s.spend(costElement)
		flag := ""
		if rest != "" && strings.IndexByte("-_0^", rest[0]) >= 0 {
			flag, rest = rest[:1], rest[1:]
		}
		if rest == "" {
			return b.String() + "%" + flag
		}
		field, known := m.directive(rest[0])
		digits := strings.TrimLeft(field, "0 ")
		if digits == "" && field != "" {
			digits = "0"
		}
		switch {
		case !known:
			field = "%" + flag + rest[:1]
		case flag == "^":
			field = strings.ToUpper(field)
		case flag == "" || strings.Trim(field, "0123456789 ") != "":
		case flag == "-":
			field = digits
		case flag == "_":
			field = strings.Repeat(" ", len(field)-len(digits)) + digits
		default:
			field = strings.ReplaceAll(field, " ", "0")
		}
		s.write(&b, field)
		format = rest[1:]
	}
}

func (m moment) directive(c byte) (string, bool) {
	layouts := [...]string{"Mon", "Monday", "Jan", "Jan", "January", time.ANSIC, "02", "01/02/06", "01/02/06", "_2", time.DateOnly,
		"15", "03", "002", "01", "04", "PM", "pm", "03:04:05 PM", "15:04", "05", time.TimeOnly, time.TimeOnly, "06", "\n", "\t", "%"}
	if i := strings.IndexByte("aAbhBcdDxeFHIjmMpPrRSTXynt%", c); i >= 0 {
		return m.Format(layouts[i]), true
	}
	isoYear, isoWeek := m.ISOWeek()
	if i := strings.IndexByte("CgVUW", c); i >= 0 {
		return fmt.Sprintf("%02d", [...]int{m.Year() / 100, isoYear % 100, isoWeek, (m.YearDay() + 6 - int(m.Weekday())) / 7, (m.YearDay() + 7 - m.isoWeekday()) / 7}[i]), true
	}
	if i := strings.IndexByte("YGuws", c); i >= 0 {
		return strconv.FormatInt([...]int64{int64(m.Year()), int64(isoYear), int64(m.isoWeekday()), int64(m.Weekday()), m.Unix()}[i], 10), true
	}
	switch {
	case c == 'f':
		return fmt.Sprintf("%06d", m.micro()), true
	case c == 'k':
		return fmt.Sprintf("%2d", m.Hour()), true
	case c == 'l':
		return fmt.Sprintf("%2s", m.Format("3")), true
	case c == 'z' && m.zoned:
		return m.Format("-0700"), true
	case c == 'Z' && m.zoned:
		return m.Location().String(), true
	}
	return "", c == 'z' || c == 'Z'
}
