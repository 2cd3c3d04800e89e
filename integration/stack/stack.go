// Package stack drives the Kafka, Kafka Connect and source PostgreSQL that
// stack.sh starts, for tests and benchmarks.
package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Stack holds the addresses of a running stack.
type Stack struct {
	// Kafka is the broker's host and port.
	Kafka string
	// Connect is the URL of Kafka Connect's REST interface.
	Connect string
	// Source is the URL of the source server, as a superuser.
	Source string
	// Dir has the servers' data and logs.
	Dir string
	// KafkaRelayed is a second listener of the broker. It tells its clients to
	// use KafkaRelay, where a test may listen with a proxy that leads back to it.
	KafkaRelayed, KafkaRelay string
}

// FromEnv returns the stack that the variables of stack.sh's env file name,
// or false if they are not set.
func FromEnv() (*Stack, bool) {
	s := &Stack{
		Kafka:   os.Getenv("REDSTREAM_TEST_KAFKA"),
		Connect: os.Getenv("REDSTREAM_TEST_CONNECT"),
		Source:  os.Getenv("REDSTREAM_TEST_SOURCE"),
		Dir:     os.Getenv("REDSTREAM_TEST_STACK"),

		KafkaRelayed: os.Getenv("REDSTREAM_TEST_KAFKA_RELAYED"),
		KafkaRelay:   os.Getenv("REDSTREAM_TEST_KAFKA_RELAY"),
	}
	if s.Kafka == "" || s.Connect == "" || s.Source == "" {
		return nil, false
	}
	return s, true
}

// Database is a database on the source server.
type Database struct {
	Name string
	URL  string

	stack *Stack
}

// CreateDatabase creates an empty source database with a name of its own.
func (s *Stack) CreateDatabase(ctx context.Context) (*Database, error) {
	address, err := url.Parse(s.Source)
	if err != nil {
		return nil, fmt.Errorf("REDSTREAM_TEST_SOURCE: %w", err)
	}
	name := uniqueName("source")
	if err := execute(ctx, s.Source, "CREATE DATABASE "+name); err != nil {
		return nil, fmt.Errorf("create database %s: %w", name, err)
	}
	address.Path = "/" + name
	return &Database{Name: name, URL: address.String(), stack: s}, nil
}

// Exec runs SQL on a connection of its own. Several statements in one call
// are one transaction.
func (d *Database) Exec(ctx context.Context, sql string) error { return execute(ctx, d.URL, sql) }

// Drop removes the database. Remove its connectors first.
func (d *Database) Drop(ctx context.Context) error {
	return execute(ctx, d.stack.Source, "DROP DATABASE "+d.Name+" WITH (FORCE)")
}

// uniqueName suits a database, a replication slot and a topic alike.
func uniqueName(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:8]) }

func execute(ctx context.Context, address, sql string) error {
	return connected(ctx, address, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
}

func connected(ctx context.Context, address string, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }() // nothing is left to lose
	return use(conn)
}
