package config

import (
	"regexp"
	"strconv"
	"strings"
)

// leastMemory holds the program itself and a few of the largest rows.
const leastMemory = 256 << 20

var memorySize = regexp.MustCompile(`(?i)^(\d{1,6}(?:\.\d+)?) ?([MG])(i?)B?$`)

func readMemory(v value) int {
	if !v.isSet() {
		return DefaultMemory
	}
	parts := memorySize.FindStringSubmatch(v.text(""))
	if parts == nil {
		v.fail("%q is not an amount of memory: write it with its unit, such as 512MiB or 2GiB", v.written())
		return DefaultMemory
	}
	bytes, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
	bytes *= map[string]float64{"m": 1e6, "g": 1e9, "mi": 1 << 20, "gi": 1 << 30}[strings.ToLower(parts[2]+parts[3])]
	if bytes < leastMemory {
		v.fail("%q is too little: give at least %dMiB", v.written(), leastMemory>>20)
	}
	return int(bytes)
}
