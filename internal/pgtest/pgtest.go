// Package pgtest lends tests empty databases in a real PostgreSQL. A test
// binary has one private server, which starts when it is first needed:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	// shared returns the test binary's server. It is nil outside Run.
	shared    func() (*server, error)
	databases atomic.Int64
)

// Main runs the tests as Run does, and exits with their code.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run runs the tests, then stops and removes the server if they used it. It
// returns the exit code.
func Run(m interface{ Run() int }) int {
	var started *server
	shared = sync.OnceValues(func() (_ *server, err error) {
		started, err = startServer()
		return started, err
	})
	code := m.Run()
	shared = nil
	if started == nil {
		return code
	}
	if err := started.remove(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return max(code, 1)
	}
	return code
}

// NewDatabase returns the URL of a new, empty database, which is dropped when
// the test ends. Parallel tests may call it.
func NewDatabase(tb testing.TB) string {
	tb.Helper()
	if shared == nil {
		tb.Fatal("pgtest: call pgtest.Main from this package's TestMain")
	}
	s, err := shared()
	if err != nil {
		tb.Fatalf("pgtest: %v", err)
	}
	address, err := url.Parse(s.postgres.URL())
	if err != nil {
		tb.Fatalf("pgtest: %v", err)
	}
	name := fmt.Sprintf("test_%d", databases.Add(1))
	if err := s.exec("CREATE DATABASE " + name + " TEMPLATE template0"); err != nil {
		tb.Fatalf("pgtest: create database: %v", err)
	}
	tb.Cleanup(func() {
		if err := s.exec("DROP DATABASE IF EXISTS " + name + " WITH (FORCE)"); err != nil {
			tb.Errorf("pgtest: drop database: %v", err)
		}
	})
	address.Path = "/" + name
	return address.String()
}

func (s *server) exec(sql string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, s.postgres.URL())
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}
