package query

import (
	"slices"
	"strings"
	"testing"
)

func TestDistinctNames(t *testing.T) {
	got := distinct([]string{"a", "a", "a_2", "a", "a_2", "b"})
	if want := []string{"a", "a_3", "a_2", "a_4", "a_2_2", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, not %q", got, want)
	}
}

func TestWritersHoldBackOnlyTheLastRows(t *testing.T) {
	for _, format := range []Format{Table, CSV, JSON} {
		for _, size := range []struct{ rows, bytes int }{{100_000, 10}, {100, 200_000}} {
			var out strings.Builder
			w, err := NewWriter(format, &out)
			if err != nil {
				t.Fatal(err)
			}
			w.Header([]string{"v"})
			for range size.rows {
				if err := w.Row([]Cell{textCell(strings.Repeat("x", size.bytes))}); err != nil {
					t.Fatal(err)
				}
			}
			early := strings.Count(out.String(), "x")
			if err := w.End(); err != nil {
				t.Fatal(err)
			}
			if all := strings.Count(out.String(), "x"); all != size.rows*size.bytes || early < all*3/4 || early%size.bytes != 0 {
				t.Errorf("%s, %+v: %d bytes of values came before End, and %d in all", format, size, early, all)
			}
		}
	}
}

func TestTableRepeatsItsHeaderWhenAColumnWidens(t *testing.T) {
	var out strings.Builder
	w := &tableWriter{lines: lines{w: &out}}
	w.Header([]string{"a", "b"})
	for _, text := range append(slices.Repeat([]string{"x"}, 2*pageRows), "wide") {
		if err := w.Row([]Cell{textCell(text), textCell("y")}); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.End(); err != nil {
		t.Fatal(err)
	}
	want := "a | b\n--+--\n" + strings.Repeat("x | y\n", 2*pageRows) + "a    | b\n-----+--\nwide | y\n(2001 rows)\n"
	if out.String() != want {
		t.Errorf("got:\n%s", out.String())
	}
}
