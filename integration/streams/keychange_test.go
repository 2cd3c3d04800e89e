package streams_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const leftOut = `"v":` + unsent

func keyChangeScenarios() []scenario {
	first, gone := insert(1, v("A")).at(10), remove(1).at(20).on(3)
	second, orphan := insert(2, v("A")).at(20).on(3).in(1), insert(2, leftOut).at(20).on(3).in(1)
	moved := []string{"1 A[1,2]", "2 A[3,]"}
	changed, secondGone := update(1, v("B")).at(15).on(2), remove(2).at(30).on(5).in(1)
	return []scenario{
		{name: "key_change", events: []event{first, gone, tombstone(1), second}, timeline: moved},
		{name: "key_change_insert_first", events: []event{first, second, gone, tombstone(1)}, timeline: moved},
		{name: "key_change_in_an_update", events: []event{first, update(2, v("A")).was(idOf(1)).at(20).on(3).in(1)}, timeline: moved},
		{name: "key_change_with_toast", events: []event{first, gone, tombstone(1), orphan}, timeline: moved},
		{name: "key_change_in_an_update_with_toast", events: []event{first, update(2, leftOut).was(idOf(1)).at(20).on(3)}, timeline: moved},
		{
			name:     "key_change_twice",
			events:   []event{first, update(1, leftOut).at(15).on(2), gone, orphan, secondGone, insert(3, leftOut).at(30).on(5).in(2), update(3, leftOut).at(40).on(6).in(2)},
			timeline: []string{"1 A[1,2]", "2 A[3,4]", "3 A[5,]"},
		}, {
			name:     "key_change_and_back",
			events:   []event{first, gone, orphan, update(2, v("B")).at(25).on(4).in(1), secondGone, insert(1, leftOut).at(30).on(5)},
			timeline: []string{"1 A[1,2]", "1 B[5,]", "2 A[3,3]", "2 B[4,4]"},
		}, {
			name:     "key_change_replayed",
			events:   []event{first, changed, gone, orphan, first, orphan, changed, gone},
			timeline: []string{"1 A[1,1]", "1 B[2,2]", "2 B[3,]"}, replays: 4,
		}, {
			name: "key_change_replayed_after_a_restart",
			events: []event{
				first, gone, orphan,
				gone.from(`"lsn":20,"txId":20,"sequence":"[null,\"20\"]"`), orphan.from(`"lsn":20,"txId":20,"sequence":"[null,\"20\"]"`),
			},
			timeline: moved, replays: 2,
		}, {
			// The new key's own past is that of another row.
			name:     "key_change_without_its_delete",
			events:   []event{insert(2, v("other")).at(5).in(1), remove(2).at(6).on(2).in(1), orphan, insert(4, v("X")).at(40).in(1)},
			timeline: []string{"2 other[1,1]", "4 X[1,]"}, rejected: []string{"leaves out the unchanged v"},
		}, {
			name:     "key_change_of_an_unknown_row",
			events:   []event{insert(2, v("other")).at(5).in(1), remove(2).at(6).on(2).in(1), gone, orphan},
			timeline: []string{"2 other[1,1]"}, rejected: []string{"leaves out the unchanged v"},
		},
	}
}

// holdBack keeps a partition of the topic t from being fetched until the fault is removed.
func (s *site) holdBack(partition int32) *kfake.FaultHandle {
	return s.cluster.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: "t", Partitions: []int32{partition}, Err: kerr.KafkaStorageError, Count: -1,
	})
}

func TestKeyChangesWaitForAPartitionThatLags(t *testing.T) {
	s := newSite(t, shopConfig)
	s.send("t", insert(1, v("A")).at(10), insert(5, v("E")).at(11).in(1), remove(1).at(20).on(3),
		insert(2, leftOut).at(20).on(3).in(1), remove(2).at(30).on(5).in(1),
		// The insert of 3 needs that of 2, which needs the delete of 1.
		insert(9, v("Y")).at(16).in(2), insert(3, leftOut).at(30).on(5).in(2))
	fault := s.holdBack(0)
	run := s.Start("run")
	run.Await(timeline("t", "v"), "5 E[1,]", "9 Y[1,]")
	// Its partition waits, so this delete is not fetched yet.
	s.send("t", remove(5).at(40).on(6).in(1), insert(6, leftOut).at(40).on(6).in(2))
	run.AwaitLog("waiting for the delete")
	fault.Remove()
	s.settle(run)
	s.Expect(`SELECT reason FROM red.rejected`)
	s.Expect(timeline("t", "v"), "1 A[1,2]", "2 A[3,4]", "3 A[5,]", "5 E[1,5]", "6 E[6,]", "9 Y[1,]")
}

func TestKeyChangeAcrossFiles(t *testing.T) {
	s := newSite(t, shopConfig)
	s.Run("load", "s", s.Write("1.jsonl", lines(insert(1, v("A")).at(10), insert(5, v("E")).at(11), remove(1).at(20).on(3))))
	s.Run("load", "s", s.Write("2.jsonl", lines(insert(2, leftOut).at(20).on(3), insert(6, leftOut).at(30).on(4), remove(5).at(30).on(4))))
	s.Expect(timeline("t", "v"), "1 A[1,2]", "2 A[3,]", "5 E[1,3]", "6 E[4,]")
}
