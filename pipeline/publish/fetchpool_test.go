package publish

import "testing"

func TestAPooledSliceIsNeitherTooSmallNorMuchTooLarge(t *testing.T) {
	var pool slicePool[byte]
	for _, n := range []int{maxPooled + 1, maxPooled, 1_000_012, 70_000, 513, 100, 1, 100, 70_001} {
		got := pool.get(n)
		if len(got) != 0 || cap(got) < n || cap(got) > n+n/4 {
			t.Errorf("asked for %d, got a length of %d and room for %d", n, len(got), cap(got))
		}
		pool.put(append(got, 1))
	}
}
