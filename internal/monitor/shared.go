package monitor

import (
	"context"
	"sync"
	"time"
)

// shared is a question that is under way at most once, however many requests want its answer.
type shared[T any] struct {
	ask     func(context.Context) (T, error)
	timeout time.Duration
	// rest keeps a good answer for this many times as long as it took.
	rest int

	mutex sync.Mutex
	last  *asking[T]
}

type asking[T any] struct {
	// ctx ends when the answer has come, or its time is up.
	ctx context.Context
	// The other fields are guarded by the mutex of shared.
	value     T
	err       error
	ended     bool
	keepUntil time.Time
}

// start returns a function that waits for the answer, but not beyond the timeout.
func (s *shared[T]) start() (await func() (T, error)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.last == nil || s.last.ended && !time.Now().Before(s.last.keepUntil) {
		ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
		s.last = &asking[T]{ctx: ctx, err: context.DeadlineExceeded}
		go s.answer(s.last, cancel)
	}
	a := s.last
	return func() (T, error) {
		<-a.ctx.Done()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		return a.value, a.err
	}
}

func (s *shared[T]) answer(a *asking[T], done func()) {
	defer done()
	started := time.Now()
	value, err := s.ask(a.ctx)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if a.value, a.err, a.ended = value, err, true; err == nil {
		a.keepUntil = time.Now().Add(time.Duration(s.rest) * time.Since(started))
	}
}
