package pgtest

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestMain(m *testing.M) { Main(m) }

func TestDatabasesAreSeparateAndDropped(t *testing.T) {
	urls := make([]string, 4)
	t.Run("parallel", func(t *testing.T) {
		for i := range urls {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				urls[i] = NewDatabase(t)
				// The connection stays open: it must not prevent the drop.
				conn, err := pgx.Connect(t.Context(), urls[i])
				if err != nil {
					t.Fatal(err)
				}
				if _, err := conn.Exec(t.Context(), "CREATE TABLE same_name ()"); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
	for _, url := range urls {
		if _, err := pgx.Connect(t.Context(), url); err == nil {
			t.Errorf("%s outlived its test", url)
		}
	}
}

func TestOnlyAbandonedServersAreRemoved(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	s, err := startServer()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.remove() })
	removeAbandoned()
	if err := s.exec("SELECT 1"); err != nil {
		t.Fatalf("a server in use was removed: %v", err)
	}

	if err := s.postgres.Close(); err != nil {
		t.Fatal(err)
	}
	if err := s.owner.Unlock(); err != nil {
		t.Fatal(err)
	}
	removeAbandoned()
	if _, err := os.Stat(s.dir); !os.IsNotExist(err) {
		t.Errorf("the abandoned folder is still there: %v", err)
	}
}
