package record

import "strings"

const slabChunkSize = 16 << 10

// Slab makes many short strings with few allocations, by copying them into
// shared chunks. A string stays valid for good, but keeps its whole chunk in
// memory, so clone one that outlives its neighbours. The zero value is ready.
// It is not safe for concurrent use.
type Slab struct{ chunk strings.Builder }

// Add returns a copy of b.
func (s *Slab) Add(b []byte) string {
	if len(b) > s.chunk.Cap()-s.chunk.Len() {
		if len(b) > slabChunkSize/8 {
			return string(b)
		}
		s.chunk.Reset()
		s.chunk.Grow(slabChunkSize)
	}
	start := s.chunk.Len()
	s.chunk.Write(b)
	return s.chunk.String()[start:]
}
