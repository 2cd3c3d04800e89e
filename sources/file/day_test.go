package file

import (
	"strings"
	"testing"
)

func TestDayInName(t *testing.T) {
	for _, c := range []struct{ name, pattern, want string }{
		{"wines_2025-01-31.csv", "", "2025-01-31"},
		{"2024-12-01/wines20250131.csv", "", "2025-01-31"},
		{"w_20250131120000.csv", "", "2025-01-31"},
		{"w_20250131_1200.csv", "", "2025-01-31"},
		{"w_2025-01-31T12-10-05.csv", "", "2025-01-31"},
		{"w_2025-01-31_20250131~2.csv", "", "2025-01-31"},
		{"batch_20481234_2025-01-31.csv", "", "2025-01-31"},
		{"w_31.01.2025.csv", "DD.MM.YYYY", "2025-01-31"},
		{"shop_12345678_31012025.csv", "DDMMYYYY", "2025-01-31"},
		{"w_250131.csv", "YYMMDD", "2025-01-31"},
		{"w_310120251200.csv", "DDMMYYYY", "2025-01-31"},
		{"w_2025-01-01_to_2025-01-31.csv", "to_YYYY-MM-DD", "2025-01-31"},
		{"w7(01+31+99)5.csv", "(MM+DD+YY)", "1999-01-31"},

		{"wines.csv", "", ""},
		{"2025-01-31/wines.csv", "", ""},
		{"w_120250131.csv", "", ""},
		{"w_202501319.csv", "", ""},
		{"w_1738324800.csv", "", ""},
		{"w_12345678_v1.2.3_000123.csv", "", ""},
	} {
		day, found, err := DayInName(c.name, c.pattern)
		if err != nil || found != (c.want != "") || found && day.String() != c.want {
			t.Errorf("%s with %q: got %s, %v, %v; want %q", c.name, c.pattern, day, found, err, c.want)
		}
	}
}

func TestDoubtfulNames(t *testing.T) {
	for _, c := range []struct{ name, pattern, want string }{
		{"w_2025-02-30.csv", "", "not a date"},
		{"w_20251301.csv", "", "not a date"},
		{"w_9999-12-31.csv", "", "not a date"},
		{"w_30.02.2025.csv", "DD.MM.YYYY", "not a date"},
		{"w_20250101-20250131.csv", "", "both 2025-01-01 and 2025-01-31"},
		{"w_2025-01-31.csv", "DD.MM.YYYY", "no date like"},
		{"w_31.01.2023.csv", "DD.MM.YY", "no date like"},
		{"w_31.01.2025.csv", "", "31.01.2025 in the name"},
		{"w_2025_01_31.csv", "", "looks like a date"},
		{"w_01-31-2025.csv", "", "looks like a date"},
		{"w_2025-1-31.csv", "", "looks like a date"},
		{"w_31.01.25.csv", "", "looks like a date"},
		{"w_31012025.csv", "", "looks like a date"},
		{"w_250131.csv", "", "looks like a date"},
		{"w_31JAN2025.csv", "", "looks like a date"},
		{"w January 31, 2025.csv", "", "looks like a date"},
	} {
		_, found, err := DayInName(c.name, c.pattern)
		for _, want := range []string{c.want, "--bdate", "bdate.filename"} {
			if found || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %q: got %v, want an error with %q", c.name, c.pattern, err, want)
			}
		}
	}
	if _, _, err := DayInName("w_202501.csv", "YYYYMM"); err == nil {
		t.Error("a pattern without DD was accepted")
	}
}
