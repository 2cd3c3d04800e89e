package faults_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
)

// disk is a small file system of its own below a site's folder.
type disk struct {
	site   *site
	folder string
	full   bool
}

func (d *disk) path() string { return filepath.Join(d.site.Dir, d.folder) }

func (d *disk) mount(s *site) {
	d.site = s
	s.must(os.MkdirAll(d.path(), 0o700))
	if err := syscall.Mount("tmpfs", d.path(), "tmpfs", 0, "size=64m"); errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EACCES) {
		s.T.Skip("a full disk needs the right to mount a tmpfs; run the test as root, or under `unshare -rm`")
	} else {
		s.must(err)
	}
	s.T.Cleanup(func() { s.must(syscall.Unmount(d.path(), syscall.MNT_DETACH)) })
}

// fill takes all the room until a process has complained, naming the folder.
func (d *disk) fill() {
	s := d.site
	ballast, err := os.CreateTemp(d.path(), "ballast")
	s.must(err)
	s.must(os.Remove(ballast.Name())) // it keeps its room until it is closed
	for block := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		s.T.Fatal(err)
	}
	d.full = true
	complaint := regexp.MustCompile(regexp.QuoteMeta(d.folder) + ".*no space left on device")
	s.attend = func() {
		for _, n := range s.nodes {
			if d.full && complaint.MatchString(n.Log()) {
				n.hit.Store(true)
				d.full = false
				s.must(ballast.Close())
			}
		}
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	dropped := scenario{source: droppedFiles, services: oneProcess, play: deliverWhole}
	loaded := scenario{source: loadedFiles, play: deliverWhole}
	padded := func(c scenario, bytes int) scenario {
		c.padding = bytes
		return c
	}
	// Heads this large go to the disk at once, and rows this large cannot all be sorted in memory.
	const largeHead, largeRow = 300 << 10, 3 << 20
	for _, c := range []struct {
		name, folder string
		scenario
	}{
		{"state of run", "state1", padded(dropped, largeHead)},
		{"state of load", ".redstream/state", padded(loaded, largeHead)},
		{"state at a stop", "state1", scenario{source: stream, services: oneProcess, play: func(s *site) {
			deliver(s)
			stopped := s.services[0]
			s.retire(stopped)
			s.services = append(s.services, s.start(stopped.args...))
			deliver(s)
		}}},
		{"sorting", ".redstream/tmp", padded(dropped, largeRow)},
		{"lines", ".redstream/lines", scenario{source: droppedFiles, services: oneProcess, play: deliver}},
		{"archive of run", "data/archive", dropped},
		{"archive of load", "data/archive", loaded},
		{"work of run", "data/work", dropped},
		{"copy of load", "data/work", loaded},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			d := &disk{folder: c.folder}
			c.prepare = d.mount
			onSite(t, "site", c.scenario, func(s *site) {
				d.fill()
				if s.round(); d.full {
					s.T.Fatal("no process has named the full folder")
				}
			})
		})
	}
}
