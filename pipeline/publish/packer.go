package publish

import (
	"context"

	"redstream/historise"
	"redstream/pipeline/stage"
	"redstream/pipeline/wire"
	"redstream/record"
)

// chunkBytes is the size at which a chunk is sent.
const chunkBytes = 512 << 10

// packer packs entries into chunks, one partition's apart from another's.
type packer struct {
	sender *stage.Sender
	header wire.Header
	parts  []packed
}

type packed struct {
	entries []byte
	span    historise.Span
	// origin is that of the last entry.
	origin int64
}

func newPacker(s *stage.Stage, sender *stage.Sender, header wire.Header) *packer {
	return &packer{sender: sender, header: header, parts: make([]packed, s.Partitions)}
}

// add appends statements about a unit. Those of a load must come in order of
// unit. One call's statements stay in one chunk.
func (p *packer) add(ctx context.Context, bsk record.BSK, unit historise.Unit, statements ...historise.Statement) error {
	if len(statements) == 0 {
		return nil
	}
	partition := bsk.Partition(len(p.parts))
	part := &p.parts[partition]
	// Workers drop resent events by their offset, so one event's statements stay together.
	if len(part.entries) >= chunkBytes && (p.header.Load != 0 || statements[0].Origin != part.origin) {
		if err := p.send(ctx, partition); err != nil {
			return err
		}
	}
	for i := range statements {
		part.entries = wire.AppendEntry(part.entries, unit, &statements[i])
	}
	part.span.Through, part.origin = unit, statements[0].Origin
	return nil
}

func (p *packer) send(ctx context.Context, partition int) error {
	part, header := &p.parts[partition], p.header
	if header.Load != 0 {
		header.Span = part.span
	}
	value := wire.Encode(header, part.entries)
	part.entries, part.span.After = part.entries[:0], part.span.Through
	return p.sender.Add(ctx, partition, value)
}

// finish queues the rest. Every partition learns that a load has ended.
func (p *packer) finish(ctx context.Context) error {
	for partition := range p.parts {
		if part := &p.parts[partition]; p.header.Load != 0 || len(part.entries) > 0 {
			part.span.Through = historise.EndOfUnits
			if err := p.send(ctx, partition); err != nil {
				return err
			}
		}
	}
	return nil
}
