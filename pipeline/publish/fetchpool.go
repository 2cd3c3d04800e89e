package publish

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxPooled is the most bytes or records in a slice that is used again. Kafka's default limit on a batch is 1 MiB.
const (
	maxPooledBits = 23
	maxPooled     = 1 << maxPooledBits
)

// fetchPool lets a client put fetched batches in the memory of those that are
// routed. Fresh memory costs page faults and collections.
type fetchPool struct {
	// ratio is about the highest compression of recent batches, in 256ths.
	ratio   atomic.Int64
	bytes   slicePool[byte]
	records slicePool[kgo.Record]
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (p *fetchPool) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	ratio := 256 * int64(batch.UncompressedBytes) / int64(max(batch.CompressedBytes, 1))
	p.ratio.Store(max(ratio, p.ratio.Load()*31/32))
}

// GetDecompressBytes implements kgo.PoolDecompressBytes. The client grows a slice that is too small.
func (p *fetchPool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	guess := int64(len(compressed)) * p.ratio.Load() / 256
	return p.bytes.get(int(min(guess+guess/16+bytes.MinRead, maxPooled)))
}

// PutDecompressBytes implements kgo.PoolDecompressBytes.
func (p *fetchPool) PutDecompressBytes(b []byte) { p.bytes.put(b) }

// GetRecords implements kgo.PoolRecords.
func (p *fetchPool) GetRecords(n int) []kgo.Record { return p.records.get(n) }

// PutRecords implements kgo.PoolRecords.
func (p *fetchPool) PutRecords(records []kgo.Record) { p.records.put(records) }

// classesPerDoubling is high because the client zeroes all of a slice's capacity.
const classesPerDoubling = 4

// slicePool keeps slices by their size, so that a small batch never holds a large one.
type slicePool[T any] struct {
	classes [maxPooledBits*classesPerDoubling + 1]sync.Pool
}

// classSizes has the capacity of each class, in ascending order.
var classSizes = func() (sizes []int) {
	for class := range maxPooledBits*classesPerDoubling + 1 {
		sizes = append(sizes, int(math.Exp2(float64(class)/classesPerDoubling)))
	}
	return sizes
}()

// get returns an empty slice with room for n.
func (p *slicePool[T]) get(n int) []T {
	class, _ := slices.BinarySearch(classSizes, n)
	if class == len(classSizes) {
		return make([]T, 0, n)
	}
	if kept, ok := p.classes[class].Get().(*[]T); ok {
		return (*kept)[:0]
	}
	return make([]T, 0, classSizes[class])
}

// put leaves a slice that has grown to the collector.
func (p *slicePool[T]) put(s []T) {
	if class, found := slices.BinarySearch(classSizes, cap(s)); found {
		p.classes[class].Put(&s)
	}
}
