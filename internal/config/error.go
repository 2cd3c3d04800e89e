package config

import (
	"fmt"
	"strings"
)

// Error is a fault in the configuration. It never holds a connection string or
// the value of an environment variable.
type Error struct {
	File string
	// Line counts from 1. It is 0 if the fault is not on one line.
	Line int
	// Message says what is wrong and what mends it.
	Message string

	cause error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Unwrap returns the reason why the file could not be read, if that is the fault.
func (e *Error) Unwrap() error { return e.cause }

// nearest returns the known name that takes the fewest edits to reach, and
// whether it is close enough to be a likely slip.
func nearest(name string, known []string) (best string, likely bool) {
	fewest := 0
	for _, candidate := range known {
		if edits := editDistance(strings.ToLower(name), candidate); best == "" || edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best, best != "" && fewest <= max(2, len(best)/3)
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// either writes a list as "a, b or c".
func either(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
