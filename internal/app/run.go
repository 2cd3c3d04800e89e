package app

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"redstream/internal/config"
	"redstream/internal/loads"
	"redstream/internal/pg"
	"redstream/internal/wait"
	"redstream/pipeline/publish"
	"redstream/pipeline/stage"
	"redstream/state"
)

// RunOptions are the settings of Run.
type RunOptions struct {
	// Once makes Run return when all that was waiting is historised.
	Once bool
	// StateDir is the folder of the worker's state; "" for the default.
	StateDir string
	Report   Report
}

const (
	watchEvery = 250 * time.Millisecond
	sweepEvery = 2 * time.Second
)

// Run is a worker: it watches for files, routes the Debezium sources and
// historises its share of the staging topic, until ctx ends. With Once it
// returns ErrHeld if a file was held.
func (a *App) Run(ctx context.Context, options RunOptions) error {
	err := a.run(ctx, options)
	if stopped := ctx.Err() != nil; stopped && !options.Once {
		err = nil // being told to stop is how a worker ends
	}
	return err
}

func (a *App) run(ctx context.Context, options RunOptions) error {
	tries := forever
	if options.Once {
		tries = fewTries
	}
	w := &watcher{App: a, report: options.Report, reported: map[string]bool{}}
	jobs := []job{a.retrying("ending abandoned loads", tries, every(sweepEvery, func(ctx context.Context) error { return loads.Sweep(ctx, a.Pool) }))}
	catchUp := func(context.Context) error { return nil }

	if a.Config.EmbeddedKafka() {
		w.publishing = func(ctx context.Context, use func(context.Context, *publish.Env) error) error {
			return a.publishing(ctx, options.StateDir, use)
		}
		for _, source := range a.streams() {
			a.log.Warn("without `kafka: {brokers: ...}` there is no topic to read; only `redstream load` feeds this source", "source", source.Name)
		}
	} else {
		s, err := stage.Open(ctx, a.Pool, a.Config)
		if err != nil {
			return err
		}
		defer s.Close()
		env := a.publisher(s)
		for _, source := range a.streams() {
			env.WarnIfNoTopic(ctx, source)
		}
		w.publishing = func(ctx context.Context, use func(context.Context, *publish.Env) error) error { return use(ctx, env) }
		var started atomic.Bool
		jobs = append(jobs, a.groupJobs(env, options.StateDir, tries, &started)...)
		catchUp = func(ctx context.Context) error {
			// So that a state folder in use is an error even if nothing is waiting.
			if err := wait.Until(ctx, func() (bool, error) { return started.Load(), nil }); err != nil {
				return err
			}
			for _, source := range a.streams() {
				if err := env.AwaitRouted(ctx, source); err != nil {
					return err
				}
			}
			return s.Drain(ctx)
		}
	}

	sweep := func(context.Context) error { return nil }
	if a.watchesFiles() {
		var err error
		if w.folders, err = a.folders(); err != nil {
			return err
		}
		sweep = func(ctx context.Context) (err error) {
			for again := true; again && err == nil; {
				again, err = w.sweep(ctx)
			}
			return err
		}
	}
	if !options.Once {
		a.log.Info("running")
		return alongside(ctx, a.retrying("loading dropped files", tries, every(watchEvery, sweep)), jobs...)
	}
	err := alongside(ctx, a.retrying("catching up", tries, func(ctx context.Context) error {
		if err := sweep(ctx); err != nil {
			return err
		}
		return errors.Join(catchUp(ctx), loads.Sweep(ctx, a.Pool))
	}), jobs...)
	if err == nil && w.held {
		return ErrHeld
	}
	return err
}

func (a *App) streams() (streams []*config.Source) {
	for _, source := range a.Config.Sources {
		if source.Debezium != nil {
			streams = append(streams, source)
		}
	}
	return streams
}

// groupJobs are a worker of the consumer group, and a router for each stream, which waits for its turn.
// They set started once the worker has its state.
func (a *App) groupJobs(env *publish.Env, stateDir string, tries int, started *atomic.Bool) []job {
	jobs := []job{a.retrying("the worker", tries, func(ctx context.Context) error {
		lock, err := pg.AcquireShared(ctx, a.Pool, workerLock)
		if err != nil {
			return err
		}
		return holding(ctx, lock, func(ctx context.Context) error {
			store, err := a.openState(stateDir, state.ForStreams)
			// Later on it is a `load` that stood in for this worker, and is about to let go.
			if errors.Is(err, state.ErrInUse) && !started.Load() {
				return fatalError{err}
			}
			if err != nil {
				return err
			}
			started.Store(true)
			return a.work(ctx, env.Stage, store, env.Stage.Topic)
		})
	})}
	for _, source := range a.streams() {
		jobs = append(jobs, a.retrying("reading source "+source.Name, tries, func(ctx context.Context) error {
			lock, err := pg.Acquire(ctx, a.Pool, pg.SourceLock.Named(source.Name))
			if err != nil {
				return err
			}
			return holding(ctx, lock, func(ctx context.Context) error { return env.Route(ctx, source) })
		}))
	}
	return jobs
}
