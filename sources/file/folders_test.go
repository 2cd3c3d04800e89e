package file

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolders(t *testing.T) *Folders {
	t.Helper()
	f, err := OpenFolders(filepath.Join(t.TempDir(), "data [1]"))
	noError(t, err)
	return f
}

func drop(t *testing.T, dir, name, content string) Dropped {
	t.Helper()
	d := Dropped{Name: name, Path: filepath.Join(dir, name)}
	noError(t, os.WriteFile(d.Path, []byte(content), 0o600))
	return d
}

// wantFiles compares all of dir with entries of the form name=content.
func wantFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	noError(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name()+"="+contentOf(t, filepath.Join(dir, entry.Name())))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds %q, want %q", filepath.Base(dir), got, want)
	}
}

func TestLeftoversComeBeforeTheirNamesakes(t *testing.T) {
	f := newFolders(t)
	drop(t, f.work, "b.csv", "old")
	newer := drop(t, f.input, "b.csv", "newer")
	for _, name := range []string{"a.csv", "c.csv.tra", "d.TRA", ".hidden"} {
		drop(t, f.input, name, "x")
	}
	noError(t, os.Mkdir(filepath.Join(f.input, "folder"), 0o700))
	if _, err := f.Take(newer); !errors.Is(err, fs.ErrExist) {
		t.Errorf("taking a namesake: %v", err)
	}

	for _, want := range [][]string{{"b.csv 3", "a.csv 1"}, {"b.csv 5"}, nil} {
		waiting, err := f.Waiting()
		noError(t, err)
		var got []string
		for _, d := range waiting {
			got = append(got, d.Name+" "+strconv.FormatInt(d.Size, 10))
			path, err := f.Take(d)
			noError(t, err)
			_, err = f.Archive(path)
			noError(t, err)
		}
		if !slices.Equal(got, want) {
			t.Errorf("waiting: got %q, want %q", got, want)
		}
	}
	wantFiles(t, f.archive, "a.csv=x", "b.csv=old", "b~2.csv=newer")
	wantFiles(t, f.work)
	if _, err := f.Take(newer); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("taking a file that has gone: %v", err)
	}
}

func TestFailOverwritesNeitherFileNorNote(t *testing.T) {
	f := newFolders(t)
	for i, name := range []string{"a.csv.txt", "a.csv"} {
		_, err := f.Fail(drop(t, f.work, name, strconv.Itoa(i)).Path, "why")
		noError(t, err)
	}
	if _, err := f.Fail(filepath.Join(f.work, "gone.csv"), "why"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("failing a file that has gone: %v", err)
	}
	wantFiles(t, f.failed, "a.csv.txt=0", "a.csv.txt.txt=why\n", "a~2.csv=1", "a~2.csv.txt=why\n")
}

func TestLongestNameLeavesRoomForNumberAndNote(t *testing.T) {
	f := newFolders(t)
	for _, content := range []string{"first", "second"} {
		path, err := f.Fail(drop(t, f.work, strings.Repeat("é", 125)+"x.csv", content).Path, content)
		noError(t, err)
		if contentOf(t, path) != content || contentOf(t, path+".txt") != content+"\n" {
			t.Errorf("%s or its note has other content", path)
		}
	}
}

func TestConcurrentCopiesKeepEachOther(t *testing.T) {
	f := newFolders(t)
	paths := make([]string, 8)
	var group sync.WaitGroup
	for i := range paths {
		group.Go(func() {
			c, err := f.NewCopy()
			if err != nil {
				t.Error(err)
				return
			}
			defer c.Discard()
			if _, err = io.WriteString(c, strconv.Itoa(i)); err == nil {
				paths[i], err = c.ArchiveAs("elsewhere/a.csv")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for i, path := range paths {
		if got := contentOf(t, path); got != strconv.Itoa(i) || filepath.Dir(path) != f.archive {
			t.Errorf("copy %d is %s and holds %q", i, path, got)
		}
	}
	wantFiles(t, f.work)
}

func TestOnlyAbandonedCopiesAreVisited(t *testing.T) {
	f := newFolders(t)
	drop(t, f.work, copyPrefix+"killed"+inTransit, "x")
	c, err := f.NewCopy()
	noError(t, err)
	if waiting, err := f.Waiting(); err != nil || len(waiting) > 0 {
		t.Errorf("copies count as dropped: %v, %v", waiting, err)
	}
	var seen []string
	for _, discards := range []bool{false, true, false} {
		noError(t, f.EachAbandonedCopy(func(abandoned *Copy) error {
			content, err := io.ReadAll(abandoned.Content())
			if seen = append(seen, string(content)); discards {
				abandoned.Discard()
			}
			return err
		}))
	}
	if !slices.Equal(seen, []string{"x", "x"}) {
		t.Errorf("the visits saw %q", seen)
	}
	c.Discard()
	wantFiles(t, f.work)
	wantFiles(t, f.archive)
}

func TestInputOnAnotherFileSystem(t *testing.T) {
	f := newFolders(t)
	volume, err := os.MkdirTemp("/dev/shm", "redstream-test-")
	if err != nil {
		t.Skipf("no second file system: %v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(volume) })
	noError(t, os.Remove(f.input))
	noError(t, os.Symlink(volume, f.input))
	d := drop(t, f.input, "a.csv", "x")
	written := time.Date(2025, 1, 31, 0, 0, 0, 0, time.UTC)
	noError(t, os.Chtimes(d.Path, written, written))

	_, err = f.Take(d)
	noError(t, err)
	wantFiles(t, f.input)
	wantFiles(t, f.work, "a.csv=x")
	if waiting, err := f.Waiting(); err != nil || len(waiting) != 1 || !waiting[0].ModTime.Equal(written) {
		t.Errorf("got %v, %v", waiting, err)
	}
}
