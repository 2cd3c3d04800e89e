package state

import (
	"encoding/binary"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"redstream/historise"
)

// Shard is the heads of one domain in one partition.
type Shard struct {
	db *pebble.DB
	// prefix is also the key of the shard's token: no unit is empty.
	prefix []byte
}

// Shard returns a domain's part of a partition.
func (s *Store) Shard(domain, partition int32) Shard {
	prefix := binary.BigEndian.AppendUint32(nil, uint32(domain))
	return Shard{db: s.db, prefix: binary.BigEndian.AppendUint16(prefix, uint16(partition))}
}

func (s Shard) key(dst []byte, unit historise.Unit) []byte {
	return append(append(dst[:0], s.prefix...), unit...)
}

// Token returns the token of the last batch; zero if the shard is empty.
func (s Shard) Token() (int64, error) {
	value, closer, err := s.db.Get(s.prefix)
	if errors.Is(err, pebble.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, damage(err)
	}
	token, _ := binary.Varint(value)
	return token, closer.Close()
}

// Unfinished is the token of a shard that is being rebuilt. PostgreSQL has no such token.
const Unfinished = -1

// Clear empties the shard.
func (s Shard) Clear() error {
	return damage(s.db.DeleteRange(s.prefix, s.key(nil, historise.EndOfUnits), pebble.NoSync))
}

// Batch is heads that are stored together.
type Batch struct {
	shard      Shard
	batch      *pebble.Batch
	key, value []byte
}

// NewBatch starts a batch, which takes effect with Commit.
func (s Shard) NewBatch() *Batch {
	return &Batch{shard: s, batch: s.db.NewBatch(pebble.WithMaxRetainedSizeBytes(16 << 20))}
}

// Put adds a head.
func (b *Batch) Put(unit historise.Unit, head *historise.Head) error {
	b.key, b.value = b.shard.key(b.key, unit), appendHead(b.value[:0], head)
	return damage(b.batch.Set(b.key, b.value, nil))
}

// Size is the batch's size in bytes.
func (b *Batch) Size() int { return b.batch.Len() }

// Commit stores the heads and the shard's new token, all or nothing.
func (b *Batch) Commit(token int64) error {
	err := b.batch.Set(b.shard.prefix, binary.AppendVarint(nil, token), nil)
	return damage(errors.Join(err, b.batch.Commit(pebble.NoSync), b.batch.Close()))
}

// Cursor reads a shard's heads in ascending order of unit.
type Cursor struct {
	shard   Shard
	iter    *pebble.Iterator
	started bool
	key     []byte
}

// NewCursor returns a cursor over the heads as they are now.
func (s Shard) NewCursor() (*Cursor, error) {
	iter, err := s.db.NewIter(&pebble.IterOptions{LowerBound: s.key(nil, "\x00"), UpperBound: s.key(nil, historise.EndOfUnits), UseL6Filters: true})
	return &Cursor{shard: s, iter: iter}, damage(err)
}

// Find moves to unit's head, or nowhere if it has none. For keys that lie far
// apart it beats Seek, since filters rule out most files. Only Find may follow it.
func (c *Cursor) Find(unit historise.Unit) error {
	c.key = c.shard.key(c.key, unit)
	c.iter.SeekPrefixGE(c.key)
	return damage(c.iter.Error())
}

// Seek moves to the first head at or after unit. It never moves back.
func (c *Cursor) Seek(unit historise.Unit) error {
	// A few steps cost less than a seek.
	for steps := 0; steps < 4 && c.started && c.Before(unit); steps++ {
		c.iter.Next()
	}
	if !c.started || c.Before(unit) {
		c.started, c.key = true, c.shard.key(c.key, unit)
		c.iter.SeekGE(c.key)
	}
	return damage(c.iter.Error())
}

// SeekPast moves to the first head after unit. It never moves back.
func (c *Cursor) SeekPast(unit historise.Unit) error {
	if err := c.Seek(unit); err != nil || !c.At(unit) {
		return err
	}
	return c.Next()
}

// Next moves to the next head.
func (c *Cursor) Next() error {
	if c.iter.Next() {
		return nil
	}
	return damage(c.iter.Error())
}

func (c *Cursor) unit() []byte { return c.iter.Key()[len(c.shard.prefix):] }

// Before reports whether the cursor is on a head that sorts before unit.
func (c *Cursor) Before(unit historise.Unit) bool {
	return c.iter.Valid() && string(c.unit()) < string(unit)
}

// At reports whether the cursor is on unit's head.
func (c *Cursor) At(unit historise.Unit) bool {
	return c.iter.Valid() && string(c.unit()) == string(unit)
}

// Unit returns the unit that the cursor is on.
func (c *Cursor) Unit() historise.Unit { return historise.Unit(c.unit()) }

// Stored returns the head that the cursor is on, valid until it moves.
func (c *Cursor) Stored() (Stored, error) {
	value, err := c.iter.ValueAndErr()
	return value, damage(err)
}

// Close releases the cursor.
func (c *Cursor) Close() error { return damage(c.iter.Close()) }
