package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// January returns a day of January 2025, the month in which the tests of files play.
func January(day int) string {
	return time.Date(2025, time.January, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// Lines turns "id,v / 1,A" into the lines of a file.
func Lines(text string) string { return strings.ReplaceAll(text, " / ", "\n") + "\n" }

// DayFile writes Lines(text) to a file that is dated a day of January, and returns its name.
func (p *Project) DayFile(day int, text string) string {
	p.T.Helper()
	return p.Write("extract_"+January(day)+".csv", Lines(text))
}

// LoadDay loads a DayFile, which must succeed.
func (p *Project) LoadDay(source string, day int, text string, flags ...string) Result {
	p.T.Helper()
	return p.Run(append([]string{"load", source, p.DayFile(day, text)}, flags...)...)
}

// HoldDay loads a DayFile, which must be held with a message that has each of says.
func (p *Project) HoldDay(source string, day int, text string, says ...string) {
	p.T.Helper()
	p.Fail(1, append(says, "is held"), "load", source, p.DayFile(day, text))
}

// ExpectTimelines checks the business history of a type 2 table with the columns id and v.
// "1: A[1,2] B[3,]" says that key 1 is A on two days of January and B from then on.
// A period that is not active has a ! after its value.
func (p *Project) ExpectTimelines(table string, want ...string) {
	p.T.Helper()
	p.Expect(`SELECT id || ': ' || string_agg(format('%s%s[%s,%s]', coalesce(v::text, 'NULL'),
			CASE WHEN to_jsonb(t) -> 'active' = 'false' THEN '!' END,
			bdate_from - date '2024-12-31', nullif(bdate_to, '9999-12-31') - date '2024-12-31'), ' ' ORDER BY bdate_from)
		FROM psv_timeline.`+table+` t GROUP BY id ORDER BY id`, want...)
}

// DropState removes the worker's cache.
func (p *Project) DropState() {
	p.T.Helper()
	if err := os.RemoveAll(filepath.Join(p.Dir, ".redstream", "state")); err != nil {
		p.T.Fatal(err)
	}
}

// Read returns the content of a file below the project's folder.
func (p *Project) Read(name string) string {
	p.T.Helper()
	content, err := os.ReadFile(filepath.Join(p.Dir, name))
	if err != nil {
		p.T.Fatal(err)
	}
	return string(content)
}

// Files lists a folder below the project's, hidden files too.
func (p *Project) Files(folder string) (names []string) {
	p.T.Helper()
	entries, err := os.ReadDir(filepath.Join(p.Dir, folder))
	if err != nil && !os.IsNotExist(err) {
		p.T.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// ExpectFiles checks that Files returns exactly want.
func (p *Project) ExpectFiles(folder string, want ...string) {
	p.T.Helper()
	if got := p.Files(folder); !slices.Equal(got, want) {
		p.T.Fatalf("%s has %q, not %q", folder, got, want)
	}
}

// Numbered returns the text of a DayFile with the header id,v and the keys from first to last.
func Numbered(first, last int, v string) string {
	var text strings.Builder
	text.WriteString("id,v")
	for id := first; id <= last; id++ {
		fmt.Fprintf(&text, " / %d,%s", id, v)
	}
	return text.String()
}

// VerifyAtEnd runs `redstream verify` when the test has ended, unless it has failed.
func (p *Project) VerifyAtEnd() {
	p.T.Cleanup(func() {
		if p.T.Failed() {
			return
		}
		// The test's context has ended by now, and would stop the command.
		command := exec.CommandContext(context.Background(), Binary, "verify")
		command.Dir, command.Env = p.Dir, p.Command().Env
		if output, err := command.CombinedOutput(); err != nil {
			p.T.Errorf("redstream verify: %v\n%s", err, output)
		}
	})
}
