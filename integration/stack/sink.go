package stack

import (
	"context"
	"net/http"
)

// Sink is a connector that reads topics.
type Sink struct{ connector *Connector }

// AddSink starts a connector with exactly these settings.
func (s *Stack) AddSink(ctx context.Context, name string, settings map[string]string) (*Sink, error) {
	c := &Connector{Name: name, database: &Database{stack: s}}
	if _, err := c.call(ctx, http.MethodPut, "/config", settings); err != nil {
		return nil, err
	}
	return &Sink{connector: c}, nil
}

// Err returns the stack trace of the sink's failure, or nil.
func (s *Sink) Err(ctx context.Context) error { return s.connector.Err(ctx) }

// Remove deletes the sink.
func (s *Sink) Remove(ctx context.Context) error {
	_, err := s.connector.call(ctx, http.MethodDelete, "", nil)
	return err
}
