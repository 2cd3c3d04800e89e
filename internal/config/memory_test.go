package config

import (
	"strings"
	"testing"
)

func TestMemory(t *testing.T) {
	for text, want := range map[string]int{"512MiB": 512 << 20, "2Gi": 2 << 30, "1.5 GB": 1_500_000_000, "300m": 300_000_000} {
		equal(t, mustParse(t, minimal+"memory: "+text).Memory, want)
	}
	for text, says := range map[string]string{"512": "with its unit", "lots": "with its unit", "100MiB": "at least 256MiB"} {
		if _, err := Parse([]byte(minimal+"memory: "+text), "."); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s gives the error %v", text, err)
		}
	}
}
