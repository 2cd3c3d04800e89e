// Package extsort sorts more key-value pairs than fit in memory.
package extsort

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

const blockSize = 1 << 20

// Sorter collects pairs and returns them by key, and equal keys in the order added.
type Sorter struct {
	dir    string
	memory int

	// Pairs lie in large blocks and entries have no pointers, which keeps the
	// garbage collector out of it.
	blocks  []*strings.Builder
	entries []entry
	size    int
	sorted  bool
	runs    []*run
}

type entry struct {
	prefix                           uint64
	block, start, keyEnd, payloadEnd uint32
}

const (
	entrySize  = 24
	prefixSize = 8
)

// New returns a sorter that spills to nameless files in dir whenever it holds memory bytes.
func New(dir string, memory int) *Sorter { return &Sorter{dir: dir, memory: memory} }

// Add copies a pair.
func (s *Sorter) Add(key, payload []byte) error {
	length := len(key) + len(payload)
	if n := len(s.blocks); n == 0 || s.blocks[n-1].Len()+length > blockSize {
		if s.size >= s.memory {
			if err := s.spill(); err != nil {
				return err
			}
		}
		s.blocks = append(s.blocks, &strings.Builder{})
		if n > 0 { // the first block grows as needed, for the sake of small inputs
			s.blocks[len(s.blocks)-1].Grow(max(length, blockSize))
		}
	}
	block := s.blocks[len(s.blocks)-1]
	start := uint32(block.Len())
	if len(s.entries) == cap(s.entries) {
		s.entries = slices.Grow(s.entries, len(s.entries)) // append would grow it in many small steps
	}
	s.entries = append(s.entries, entry{
		prefix: prefixOf(key), block: uint32(len(s.blocks) - 1),
		start: start, keyEnd: start + uint32(len(key)), payloadEnd: start + uint32(length),
	})
	block.Write(key)
	block.Write(payload)
	s.size, s.sorted = s.size+length+entrySize, false
	return nil
}

func (s *Sorter) pair(e entry) (key, payload string) {
	block := s.blocks[e.block].String()
	return block[e.start:e.keyEnd], block[e.keyEnd:e.payloadEnd]
}

func prefixOf[S string | []byte](key S) uint64 {
	var prefix [prefixSize]byte
	copy(prefix[:], key)
	return binary.BigEndian.Uint64(prefix[:])
}

// sort orders entries whose keys agree in their first depth bytes, and whose
// prefixes hold the next ones. Comparing prefixes touches no block, so a key is
// read once for each eight bytes that it shares, not once for each comparison.
func (s *Sorter) sort(entries []entry, depth int) {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.prefix, b.prefix) })
	for len(entries) > 0 {
		n, prefix := 1, entries[0].prefix
		for n < len(entries) && entries[n].prefix == prefix {
			n++
		}
		tied := entries[:n]
		if entries = entries[n:]; n == 1 {
			continue
		}
		longer := false
		for i := range tied {
			key, _ := s.pair(tied[i])
			rest := key[min(len(key), depth+prefixSize):]
			tied[i].prefix, longer = prefixOf(rest), longer || rest != ""
		}
		if longer {
			s.sort(tied, depth+prefixSize)
		} else {
			// These keys differ at most in zeros at their end.
			slices.SortFunc(tied, func(a, b entry) int {
				return cmp.Or(cmp.Compare(a.keyEnd-a.start, b.keyEnd-b.start), cmp.Compare(a.block, b.block), cmp.Compare(a.start, b.start))
			})
		}
		for i := range tied {
			tied[i].prefix = prefix
		}
	}
}

// Groups calls visit for each key in order, with its payloads. The slice is
// reused; the strings are not. Groups can be called again, also after Add.
func (s *Sorter) Groups(visit func(key string, payloads []string) error) error {
	var current string
	var payloads []string
	err := s.each(func(key, payload string) error {
		if key != current && len(payloads) > 0 {
			if err := visit(current, payloads); err != nil {
				return err
			}
			payloads = payloads[:0]
		}
		current, payloads = key, append(payloads, payload)
		return nil
	})
	if err != nil || len(payloads) == 0 {
		return err
	}
	return visit(current, payloads)
}

func (s *Sorter) each(visit func(key, payload string) error) error {
	if len(s.runs) == 0 {
		return s.eachInMemory(visit)
	}
	if err := s.spill(); err != nil {
		return err
	}
	return merge(s.runs, visit)
}

func (s *Sorter) eachInMemory(visit func(key, payload string) error) error {
	if !s.sorted {
		s.sort(s.entries, 0)
		s.sorted = true
	}
	for _, e := range s.entries {
		if err := visit(s.pair(e)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) spill() error {
	if len(s.entries) == 0 {
		return nil
	}
	r, err := writeRun(s.dir, s.eachInMemory)
	if err != nil {
		return err
	}
	s.runs, s.blocks, s.entries, s.size = append(s.runs, r), nil, s.entries[:0], 0
	return nil
}

// Close frees the sorter's memory and files.
func (s *Sorter) Close() error {
	var err error
	for _, r := range s.runs {
		err = errors.Join(err, r.file.Close())
	}
	*s = Sorter{}
	return err
}
