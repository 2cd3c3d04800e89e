package extsort

import (
	"errors"
	"fmt"
	"iter"
	"os"
)

// run is sorted pairs in a file, in frames that are read whole.
type run struct {
	file       *os.File
	frameSizes []int
}

func writeRun(dir string, frames iter.Seq[[]byte]) (*run, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "sort-")
	if err != nil {
		return nil, err
	}
	r := &run{file: file}
	// Without a name the file vanishes however the process ends.
	err = os.Remove(file.Name())
	for frame := range frames {
		if err != nil {
			break
		}
		_, err = file.Write(frame)
		r.frameSizes = append(r.frameSizes, len(frame))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sorting in %s: %w", dir, err), file.Close())
	}
	return r, nil
}
