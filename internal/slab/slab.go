// Package slab makes many short strings with few allocations.
package slab

import "strings"

const chunkSize = 16 << 10

// Strings copies bytes into shared chunks. A string stays valid for good, but
// keeps its whole chunk in memory, so clone one that outlives its neighbours.
// The zero value is ready. It is not safe for concurrent use.
type Strings struct{ chunk strings.Builder }

// Add returns a copy of b.
func (s *Strings) Add(b []byte) string {
	if len(b) > s.chunk.Cap()-s.chunk.Len() {
		if len(b) > chunkSize/8 {
			return string(b)
		}
		s.chunk.Reset()
		s.chunk.Grow(chunkSize)
	}
	start := s.chunk.Len()
	s.chunk.Write(b)
	return s.chunk.String()[start:]
}
