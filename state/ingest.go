package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Ingested heads reach the disk at once, and their token only with the write
// buffer. So until the store is closed, such a shard has a mark in this folder.
const (
	ingestFolder = "ingesting"
	markName     = "%d-%d"
)

// ingest has Pebble take over a batch as a file, which spares it the write buffer and most compactions.
func (s Shard) ingest(batch *pebble.Batch) error {
	mark := filepath.Join(s.store.path, ingestFolder, fmt.Sprintf(markName, s.domain, s.partition))
	if err := os.WriteFile(mark, nil, 0o600); err != nil {
		return err
	}
	path := mark + ".sst"
	file, err := s.store.options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	w := sstable.NewWriter(objstorageprovider.NewFileWritable(file), s.store.options.MakeWriterOptions(0, s.db.TableFormat()))
	if err := errors.Join(copyBatch(w, batch), w.Close()); err != nil {
		return err
	}
	return s.db.Ingest(context.Background(), []string{path})
}

func copyBatch(w *sstable.Writer, batch *pebble.Batch) error {
	for heads := batch.Reader(); ; {
		_, key, value, more, err := heads.Next()
		if more {
			err = w.Set(key, value)
		}
		if !more || err != nil {
			return err
		}
	}
}

// clearMarked empties the shards that a killed process has left with heads newer than their token.
func (s *Store) clearMarked() error {
	folder := filepath.Join(s.path, ingestFolder)
	marks, err := os.ReadDir(folder)
	for _, mark := range marks {
		var domain, partition int32
		_, nameErr := fmt.Sscanf(mark.Name(), markName, &domain, &partition)
		err = errors.Join(err, nameErr, s.Shard(domain, partition).Clear())
		if filepath.Ext(mark.Name()) != "" {
			// Pebble may have a link to this file, so it must not be overwritten.
			err = errors.Join(err, os.Remove(filepath.Join(folder, mark.Name())))
		}
	}
	return err
}
