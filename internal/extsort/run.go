package extsort

import (
	"errors"
	"fmt"
	"os"
)

// run is sorted pairs in a file, in frames that are read whole.
type run struct {
	file       *os.File
	frameSizes []int
	// merges counts how often its pairs have been merged.
	merges int
}

// runWriter keeps its first error.
type runWriter struct {
	run
	frame []byte
	err   error
}

func (w *runWriter) add(key, payload string) {
	if w.frame = appendPair(w.frame, key, payload); len(w.frame) >= blockSize {
		w.write(w.frame)
		w.frame = w.frame[:0]
	}
}

func (w *runWriter) write(frame []byte) {
	if w.err == nil && len(frame) > 0 {
		_, w.err = w.file.Write(frame)
		w.frameSizes = append(w.frameSizes, len(frame))
	}
}

func writeRun(dir string, fill func(*runWriter) error) (*run, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "sort-")
	if err != nil {
		return nil, err
	}
	// Without a name the file vanishes however the process ends.
	w := &runWriter{run: run{file: file}, err: os.Remove(file.Name())}
	err = fill(w)
	if w.write(w.frame); err != nil || w.err != nil {
		return nil, errors.Join(fmt.Errorf("sorting in %s: %w", dir, errors.Join(err, w.err)), file.Close())
	}
	return new(w.run), nil
}

// mergeRuns keeps the runs few, since each takes a file and, while it is read, a frame.
func (s *Sorter) mergeRuns() error {
	for most := max(s.share()/blockSize, 8); len(s.runs) >= most; {
		first := len(s.runs) - most
		if s.runs[first].merges != s.runs[len(s.runs)-1].merges {
			break
		}
		last := New(s.dir, 0)
		last.runs = s.runs[first:]
		merged, err := writeRun(s.dir, func(w *runWriter) error {
			return last.Groups(func(key string, payloads []string) error {
				for _, payload := range payloads {
					w.add(key, payload)
				}
				return w.err
			})
		})
		if err != nil {
			return err
		}
		merged.merges = s.runs[first].merges + 1
		err = last.Close()
		if s.runs = append(s.runs[:first], merged); err != nil {
			return err
		}
	}
	return nil
}
