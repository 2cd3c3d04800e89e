package soak_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// extract is a full load of a table, on a day long before the streams begin.
// Its rows follow from these fields alone.
type extract struct {
	seed  uint64
	table string
	day   int
}

var firstDay = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// nthExtract gives each day once, shuffled within runs of four so that many come late.
func nthExtract(seed uint64, table string, n int) extract {
	const run = 4
	return extract{seed: seed, table: table, day: n - n%run + dice(seed, fmt.Sprint(table, n/run)).Perm(run)[n%run]}
}

func (e extract) date() string { return firstDay.AddDate(0, 0, e.day).Format(time.DateOnly) }

func (e extract) name() string { return e.table + "_" + e.date() + ".csv" }

// span is the keys from first up to, but without, end.
type span struct{ first, end int }

// lines has a key's values last one to eight days. For a tenth of the time it is absent, and values come back.
func (e extract) lines(keys span) string {
	var text strings.Builder
	for id := keys.first; id < keys.end; id++ {
		period := (e.day + id/8) / (1 + id%8)
		if n := rand.New(rand.NewPCG(e.seed, uint64(id)<<32|uint64(period))).IntN(10); n > 0 {
			// No stream has a negative rev.
			fmt.Fprintf(&text, "%d,%d,%d,%s %d\n", id, -1-n%3, id+n%3, e.table, n%3)
		}
	}
	return text.String()
}

func (e extract) file(keys int) string { return "id,rev,amount,doc\n" + e.lines(span{0, keys}) }
