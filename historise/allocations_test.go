// The race detector makes sync.Pool drop buffers.
//go:build !race

package historise_test

import "testing"

func TestCommonPathsDoNotAllocate(t *testing.T) {
	for _, path := range commonPaths() {
		if !path.run() {
			t.Errorf("%s: took another path", path.name)
		}
		if n := testing.AllocsPerRun(1000, func() { path.run() }); n > 0 {
			t.Errorf("%s: %v allocations a key", path.name, n)
		}
	}
}
