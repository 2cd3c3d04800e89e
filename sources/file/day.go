package file

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"redstream/record"
)

// Parts of the expressions that find dates.
const (
	nearYear  = `(?:19|20)\d\d`
	anyMonth  = `(?:0?[1-9]|1[0-2])`
	anyDay    = `(?:0?[1-9]|[12]\d|3[01])`
	fullMonth = `(?:0[1-9]|1[0-2])`
	fullDay   = `(?:0[1-9]|[12]\d|3[01])`
	nearMonth = `(?:0\d|1[0-3])`
	nearDay   = `(?:[0-2]\d|3[0-2])`
	monthName = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}`
	gap       = `[-._ ]`
	hour      = `(?:[01]\d|2[0-3])`
	clock     = hour + `[0-5]\d(?:[0-5]\d(?:\d{3}){0,3})?`
	digitsEnd = `(?:\D|$)`
)

// The usual spellings. Eight digits are often an id, so they count only if
// they come close to a date.
var usualSpellings = []*regexp.Regexp{
	regexp.MustCompile(`^(?P<date>(?P<YYYY>\d{4})-(?P<MM>\d\d)-(?P<DD>\d\d))(?:` + clock + `)?` + digitsEnd),
	regexp.MustCompile(`^(?P<date>(?P<YYYY>` + nearYear + `)(?P<MM>` + nearMonth + `)(?P<DD>` + nearDay + `))(?:` + clock + `|` + hour + `)?` + digitsEnd),
}

// otherSpellings finds dates that are not read unless a pattern says how.
var otherSpellings = regexp.MustCompile(`^(?P<date>` + strings.Join([]string{
	nearYear + gap + dayAndMonth(anyDay, gap, anyMonth),
	dayAndMonth(anyDay, gap, anyMonth) + gap + nearYear,
	dayAndMonth(fullDay, gap, fullMonth) + gap + `\d\d`,
	`\d\d` + gap + fullMonth + gap + fullDay,
	nearYear + fullDay + fullMonth,
	dayAndMonth(fullDay, "", fullMonth) + nearYear,
	`2\d` + fullMonth + fullDay,
	nearYear + gap + `?` + monthName + gap + `?` + anyDay,
	anyDay + gap + `?` + monthName + gap + `?(?:19|20)?\d\d`,
	monthName + gap + `?` + anyDay + `,?` + gap + `?` + nearYear,
}, "|") + `)(?:` + clock + `)?` + digitsEnd)

func dayAndMonth(day, between, month string) string {
	return `(?:` + day + between + month + `|` + month + between + day + `)`
}

var (
	patternPart = regexp.MustCompile(`YYYY|YY|MM|DD`)
	partDigits  = map[string]string{"YYYY": `\d{4}`, "YY": `\d\d`, "MM": nearMonth, "DD": nearDay}
)

const dayRemedy = "give the day with --bdate, or set bdate.filename to the way the name spells it, such as DD.MM.YYYY"

// DayInName returns the business day that a file's base name holds. pattern is
// literal text with YYYY or YY (1969 to 2068), MM and DD. A time of day may
// follow the date directly, but no other digits may touch it.
//
// An empty pattern means YYYY-MM-DD or YYYYMMDD, and only then may the name
// have no day. A name that leaves doubt is an error, because the caller would
// take today instead.
func DayInName(name, pattern string) (record.Day, bool, error) {
	name = filepath.Base(name)
	spellings := usualSpellings
	if pattern != "" {
		spelling, err := compileSpelling(pattern)
		if err != nil {
			return 0, false, err
		}
		spellings = []*regexp.Regexp{spelling}
	}

	var day record.Day
	found := false
	for _, date := range findDates(name, spellings...) {
		next, valid := date.day()
		if !valid {
			return 0, false, fmt.Errorf("%s in the name %q is not a date: %s", date["date"], name, dayRemedy)
		}
		if found && next != day {
			return 0, false, fmt.Errorf("the name %q holds both %s and %s: give the day with --bdate, or set bdate.filename to a pattern with the text beside it, such as to_YYYY-MM-DD", name, day, next)
		}
		day, found = next, true
	}
	if found {
		return day, true, nil
	}
	if pattern != "" {
		return 0, false, fmt.Errorf("the name %q holds no date like %s: rename the file, give the day with --bdate, or change bdate.filename", name, pattern)
	}
	if others := findDates(name, otherSpellings); len(others) > 0 {
		return 0, false, fmt.Errorf("%s in the name %q looks like a date, but is not YYYY-MM-DD or YYYYMMDD: %s", others[0]["date"], name, dayRemedy)
	}
	return 0, false, nil
}

func compileSpelling(pattern string) (*regexp.Regexp, error) {
	count := map[byte]int{}
	expression := patternPart.ReplaceAllStringFunc(regexp.QuoteMeta(pattern), func(part string) string {
		count[part[0]]++
		return `(?P<` + part + `>` + partDigits[part] + `)`
	})
	if count['Y'] != 1 || count['M'] != 1 || count['D'] != 1 {
		return nil, fmt.Errorf("bdate.filename %q needs YYYY (or YY), MM and DD once each", pattern)
	}
	expression = `^(?P<date>` + expression + `)`
	if endsInDigit(patternPart.ReplaceAllString(pattern, "0")) {
		expression += `(?:` + clock + `)?` + digitsEnd
	}
	return regexp.Compile(expression)
}

// dateText maps the groups of a spelling to the text that they matched.
type dateText map[string]string

// findDates tries the spellings at each place that is not inside a number.
func findDates(name string, spellings ...*regexp.Regexp) []dateText {
	var dates []dateText
	for start := range name {
		if endsInDigit(name[:start]) && endsInDigit(name[:start+1]) {
			continue
		}
		for _, spelling := range spellings {
			if groups := spelling.FindStringSubmatch(name[start:]); groups != nil {
				date := dateText{}
				for i, group := range spelling.SubexpNames() {
					date[group] = groups[i]
				}
				dates = append(dates, date)
			}
		}
	}
	return dates
}

func endsInDigit(s string) bool { return s != "" && '0' <= s[len(s)-1] && s[len(s)-1] <= '9' }

func (d dateText) day() (record.Day, bool) {
	layout, year := "20060102", d["YYYY"]
	if year == "" {
		layout, year = "060102", d["YY"]
	}
	t, err := time.Parse(layout, year+d["MM"]+d["DD"])
	day := record.DayOf(t)
	return day, err == nil && record.FirstDay <= day && day < record.OpenDay
}
