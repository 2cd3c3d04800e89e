package record

import "strings"

// Identity is the same for two positions exactly if ComparePlace finds them equal.
func (p Position) Identity() string {
	steps, transaction := p.place()
	if transaction == "" {
		return steps
	}
	_, within, _ := strings.Cut(steps, ".")
	return within + "@" + transaction
}
