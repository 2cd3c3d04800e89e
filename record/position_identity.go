package record

import "strings"

// Identity is the same for two positions exactly if ComparePlace finds them equal.
func (p Position) Identity() string {
	parts := p.parts()
	if parts.transaction == "" {
		return parts.steps
	}
	_, within, _ := strings.Cut(parts.steps, ".")
	return within + "@" + parts.transaction
}
