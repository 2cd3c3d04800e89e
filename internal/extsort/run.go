package extsort

import (
	"bufio"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"redstream/internal/codec"
)

// run is sorted pairs in a file, in frames that are read whole.
type run struct {
	file       *os.File
	frameSizes []int
}

const frameSize = 256 << 10

func writeRun(dir string, each func(visit func(key, payload string) error) error) (*run, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "sort-")
	if err != nil {
		return nil, err
	}
	r := &run{file: file}
	out := bufio.NewWriterSize(file, blockSize)
	var frame []byte
	endFrame := func() error {
		_, err := out.Write(frame)
		r.frameSizes, frame = append(r.frameSizes, len(frame)), frame[:0]
		return err
	}
	// Without a name the file vanishes however the process ends.
	err = errors.Join(os.Remove(file.Name()), each(func(key, payload string) error {
		if frame = codec.AppendString(codec.AppendString(frame, key), payload); len(frame) >= frameSize {
			return endFrame()
		}
		return nil
	}), endFrame(), out.Flush())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sorting in %s: %w", dir, err), file.Close())
	}
	return r, nil
}

type cursor struct {
	*run
	index, nextFrame int
	offset           int64
	frame            codec.Reader
	key, payload     string
}

// next reports false at the end of the run.
func (c *cursor) next() (bool, error) {
	for !c.frame.More() {
		if c.nextFrame == len(c.frameSizes) {
			return false, nil
		}
		size := int64(c.frameSizes[c.nextFrame])
		var frame strings.Builder
		frame.Grow(int(size))
		if _, err := io.CopyN(&frame, io.NewSectionReader(c.file, c.offset, size), size); err != nil {
			return false, err
		}
		c.frame, c.nextFrame, c.offset = codec.NewReader(frame.String()), c.nextFrame+1, c.offset+size
	}
	c.key, c.payload = c.frame.Text(), c.frame.Text()
	return true, c.frame.Err()
}

type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h cursors) Less(i, j int) bool {
	return cmp.Or(strings.Compare(h[i].key, h[j].key), cmp.Compare(h[i].index, h[j].index)) < 0
}
func (h *cursors) Push(c any) { *h = append(*h, c.(*cursor)) }
func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func merge(runs []*run, visit func(key, payload string) error) error {
	var open cursors
	for i, r := range runs {
		c := &cursor{run: r, index: i}
		if _, err := c.next(); err != nil { // no run is empty
			return err
		}
		heap.Push(&open, c)
	}
	for len(open) > 0 {
		if err := visit(open[0].key, open[0].payload); err != nil {
			return err
		}
		more, err := open[0].next()
		switch {
		case err != nil:
			return err
		case more:
			heap.Fix(&open, 0)
		default:
			heap.Pop(&open)
		}
	}
	return nil
}
