package faults_test

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// reader queries the views all the time, and also at the moment of each fault.
type reader struct {
	site *site

	mutex sync.Mutex
	// answers has what was known at each traveling now.
	answers map[string]string
	err     error
}

func (r *reader) start() {
	var reading sync.WaitGroup
	r.site.T.Cleanup(reading.Wait)
	reading.Go(func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for ctx := r.site.T.Context(); ctx.Err() == nil; <-ticker.C {
			r.look()
		}
	})
}

func (r *reader) look() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	var now, known, timeline string
	err := r.site.DB.QueryRow(r.site.T.Context(), `SELECT now::text, `+periods("psv_known.t(now)")+`, `+periods("psv_timeline.t")+
		` FROM red.traveling_now() now`).Scan(&now, &known, &timeline)
	if whole := r.site.source.whole; err == nil && whole != nil {
		if err = whole(timeline); known != "" { // the traveling now may still be before the first load
			err = errors.Join(err, whole(known))
		}
	}
	if earlier, asked := r.answers[now]; err == nil && asked && earlier != known {
		err = twoAnswers(now, earlier, known)
	}
	if r.answers[now] = known; r.err == nil {
		r.err = err
	}
}

func twoAnswers(at, first, second string) error {
	return fmt.Errorf("what was known at %s has changed from\n%s\nto\n%s", at, first, second)
}

// review asks again for each answer that it has had since the last review.
func (r *reader) review() error {
	r.look()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for now, earlier := range r.answers {
		var known string
		if r.err == nil {
			r.err = r.site.DB.QueryRow(r.site.T.Context(), `SELECT `+periods("psv_known.t($1::text::timestamptz)"), now).Scan(&known)
		}
		if r.err == nil && known != earlier {
			r.err = twoAnswers(now, earlier, known)
		}
	}
	clear(r.answers)
	return r.err
}

// judge checks the site once it has come to rest.
func (s *site) judge() {
	s.T.Helper()
	s.source.check(s)
	s.Expect(`SELECT reason FROM red.rejected`)
	s.must(s.reader.review())
	s.Run("verify")
}
