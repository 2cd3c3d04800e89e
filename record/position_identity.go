package record

import "strings"

// Identity is the same for two positions exactly if ComparePlace finds them equal.
func (p Position) Identity() string {
	steps, transaction := p.place()
	if transaction == "" {
		return steps
	}
	epoch, _ := p.epoch()
	_, within, _ := strings.Cut(steps, ".")
	return string(Position(within + "@" + transaction).InEpoch(epoch))
}
