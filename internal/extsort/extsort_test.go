package extsort

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// A seed on the command line is parsed later, and wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func expectGroups(t rapid.TB, s *Sorter, want map[string][]string) {
	t.Helper()
	var keys []string
	got := map[string][]string{}
	err := s.Groups(func(key string, payloads []string) error {
		key = strings.Clone(key)
		keys = append(keys, key)
		for _, payload := range payloads {
			got[key] = append(got[key], strings.Clone(payload))
		}
		return nil
	})
	if err != nil || !slices.Equal(keys, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("keys %q with error %v, want those of %.20q in order", keys, err, want)
	}
	if !maps.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("groups %.20q, want %.20q", got, want)
	}
}

func TestSortsStablyAndRepeatably(t *testing.T) {
	dir, padding, spilled := t.TempDir(), strings.Repeat("p", blockSize+1), 0
	// Keys that agree in their first eight bytes, or differ only by trailing zeros.
	keys := rapid.StringMatching(`(12345678)?[\x00a]{0,2}`)
	sizes := rapid.SampledFrom([]int{0, 0, 0, 1, 100, blockSize / 2, blockSize + 1})
	rapid.Check(t, func(t *rapid.T) {
		s := New(dir, rapid.SampledFrom([]int{0, blockSize, 1 << 30}).Draw(t, "memory"))
		want := map[string][]string{}
		var added []string
		for round := range 2 {
			batch := rapid.SliceOfN(keys, 0, 20).Draw(t, "keys")
			if rapid.Bool().Draw(t, "ascending") {
				slices.Sort(batch)
				batch = slices.Compact(batch)
			}
			added = append(added, batch...)
			for i, key := range batch {
				payload := fmt.Sprint(round, i) + padding[:sizes.Draw(t, "size")]
				if err := s.Add([]byte(key), []byte(payload)); err != nil {
					t.Fatal(err)
				}
				want[key] = append(want[key], payload)
			}
			expectGroups(t, s, want)
			if ascending := slices.IsSorted(added) && len(want) == len(added); s.Ascending() != ascending {
				t.Fatalf("Ascending is %t after %q", s.Ascending(), added)
			}
		}
		expectGroups(t, s, want)
		if len(s.runs) > 1 {
			spilled++
		}
		if files, err := os.ReadDir(dir); err != nil || len(files) > 0 {
			t.Fatalf("the folder has %v, with error %v; want it empty", files, err)
		}
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	})
	if spilled == 0 {
		t.Error("no case merged several runs")
	}
}

func TestManySmallPairs(t *testing.T) {
	for _, memory := range []int{blockSize, 1 << 30} {
		s, want := New(t.TempDir(), memory), map[string][]string{}
		for i := range 100_000 {
			key, payload := fmt.Sprint(i*7919%1000), fmt.Sprintf("%30d", i)
			if err := s.Add([]byte(key), []byte(payload)); err != nil {
				t.Fatal(err)
			}
			want[key] = append(want[key], payload)
		}
		expectGroups(t, s, want)
		if spills := len(s.runs) > 0; spills != (memory == blockSize) {
			t.Errorf("%d runs with %d bytes of memory", len(s.runs), memory)
		}
		stop := errors.New("stop")
		visits := 0
		if err := s.Groups(func(string, []string) error { visits++; return stop }); !errors.Is(err, stop) || visits != 1 {
			t.Errorf("error %v after %d visits, want the first visit's", err, visits)
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestRunsStayFewAndMemoryIsShared(t *testing.T) {
	var group Group
	other, s, want := group.New("", 0), group.New(t.TempDir(), 2*blockSize), map[string][]string{}
	for i := range 200 {
		key, payload := fmt.Sprint(i*7%50), fmt.Sprintf("%*d", blockSize, i)
		if err := s.Add([]byte(key), []byte(payload)); err != nil || len(s.blocks) > 1 || len(s.runs) > 20 {
			t.Fatalf("%d blocks and %d runs, with error %v", len(s.blocks), len(s.runs), err)
		}
		want[key] = append(want[key], payload)
	}
	expectGroups(t, s, want)
	if err := errors.Join(other.Close(), s.Close(), s.Close()); err != nil || group.open.Load() != 0 {
		t.Errorf("%d sorters are open, with error %v", group.open.Load(), err)
	}
}

func TestUnusableFolderIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s, payload := New(file, 0), make([]byte, blockSize)
	if err := errors.Join(s.Add([]byte("a"), payload), s.Add([]byte("b"), payload)); err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("error %v, want one that names %s", err, file)
	}
}
