package publish

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// batchBytes is about how much memory the events take that the router fetches from a broker at once.
	batchBytes = 32 << 20
	// recordBytes is about what a record and its statement take beside the event's own bytes.
	recordBytes = 512
	// leastFetchBytes is asked for until the compression is known.
	leastFetchBytes = 512 << 10
)

// fetchSizer keeps a backlog from filling the memory. Kafka limits a fetch by
// its compressed size, and events that repeat their schema shrink many times over.
type fetchSizer struct {
	// ratio is about the most memory that a fetched byte has taken; zero before the first batch.
	ratio atomic.Int32
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (s *fetchSizer) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	size := batch.UncompressedBytes + recordBytes*batch.NumRecords
	if ratio := int32(max(size/max(batch.CompressedBytes, 1), 1)); ratio > s.ratio.Load() {
		s.ratio.Store(ratio)
	}
}

// apply sets the limits of the client's next fetches.
func (s *fetchSizer) apply(client *kgo.Client) {
	size := int32(leastFetchBytes)
	if ratio := s.ratio.Load(); ratio > 0 {
		size = max(size, batchBytes/ratio)
	}
	client.UpdateFetchMaxBytes(size, size/2)
}
