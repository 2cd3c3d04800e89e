package faults_test

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// kafkaLink follows Kafka's protocol. The broker's own control functions could neither
// tell which process asks, nor carry a request out and then lose its answer.
type kafkaLink struct {
	*link
	// broker and relay are addresses as answers spell them.
	broker, relay []byte
	// asked has a question for each correlation id that awaits its answer.
	asked sync.Map
}

type question struct {
	key     kmsg.Key
	version int16
	fault   kind
}

func speakKafka(broker string) func(*link) (requests, answers func() error) {
	spell := func(address string) []byte {
		parsed := netip.MustParseAddrPort(address)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	return func(l *link) (requests, answers func() error) {
		k := &kafkaLink{link: l, broker: spell(broker), relay: spell(l.client.LocalAddr().String())}
		return k.requests, k.answers
	}
}

func (l *kafkaLink) requests() error {
	for {
		message, err := readFrame(l.client, 4, 0)
		if err != nil {
			return err
		}
		q := question{key: kmsg.Key(binary.BigEndian.Uint16(message[4:])), version: int16(binary.BigEndian.Uint16(message[6:]))}
		// ApiVersions only sets up a connection, and a fetch is a step if its answer has records.
		if q.key != kmsg.ApiVersions && q.key != kmsg.Fetch {
			q.fault = l.meet(request{name: q.key.Name(), decisive: q.key == kmsg.Produce || q.key == kmsg.SyncGroup})
		}
		l.asked.Store(binary.BigEndian.Uint32(message[8:]), q)
		if err := l.send(q.fault, message); err != nil {
			return err
		}
	}
}

func (l *kafkaLink) answers() error {
	for {
		message, err := readFrame(l.server, 4, 0)
		if err != nil {
			return err
		}
		asked, _ := l.asked.LoadAndDelete(binary.BigEndian.Uint32(message[4:]))
		switch q := asked.(question); {
		case q.fault == lostAnswer || q.fault == killedAfter:
			err = l.strike(q.fault)
		case q.key == kmsg.Fetch:
			err = l.fetched(q.version, message)
		case q.key == kmsg.Metadata || q.key == kmsg.FindCoordinator:
			message = bytes.ReplaceAll(message, l.broker, l.relay) // so that the process keeps to its relay
		}
		if err == nil {
			_, err = l.client.Write(message)
		}
		if err != nil {
			return err
		}
	}
}

func (l *kafkaLink) fetched(version int16, message []byte) error {
	const header = 4 + 4 + 1 // the length, the correlation id, and no tags
	answer := kmsg.FetchResponse{Version: version}
	if err := answer.ReadFrom(message[header:]); err != nil {
		return err
	}
	for _, topic := range answer.Topics {
		for _, partition := range topic.Partitions {
			if len(partition.RecordBatches) == 0 {
				continue
			}
			name := "Fetch from the staging topic"
			if topic.TopicID == l.node.site.sourceID {
				name = "Fetch from the source"
			}
			if k := l.meet(request{name: name, decisive: true}); k != none {
				return l.strike(k)
			}
			return nil
		}
	}
	return nil
}
