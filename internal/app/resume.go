package app

import (
	"context"
	"errors"
	"io"

	"redstream/internal/loads"
	"redstream/pipeline/publish"
	"redstream/sources/file"
)

// cutShort calls resume for each copy that a killed `load` has left, if its load is still wanted. It removes the others.
func (a *App) cutShort(ctx context.Context, folders *file.Folders, resume func(*file.Copy, publish.Request) error) error {
	return folders.EachAbandonedCopy(func(abandoned *file.Copy) error {
		checksum, err := publish.Checksum(abandoned.Content())
		if err != nil {
			return err
		}
		load, err := loads.CutShort(ctx, a.Pool, checksum)
		if err != nil {
			return err
		}
		if load == nil || a.Config.Sources[load.Source] == nil {
			abandoned.Discard()
			return nil
		}
		request := publish.Request{Source: a.Config.Sources[load.Source], Name: load.FileName, Day: &load.Day, Undated: !load.Dated, Force: load.Forced}
		if load.KnownAt != 0 {
			request.KnownAt = new(load.KnownAt.Time())
		}
		return resume(abandoned, request)
	})
}

// resume loads again what killed `load` commands had begun.
func (w *watcher) resume(ctx context.Context) error {
	return w.cutShort(ctx, w.folders, func(abandoned *file.Copy, request publish.Request) error {
		if w.stopping() {
			return nil
		}
		w.log.Info("resuming a load whose command was killed", "source", request.Source.Name, "file", request.Name)
		return w.publishing(ctx, func(ctx context.Context, env *publish.Env) error {
			results, err := env.Load(ctx, &request, abandoned.Content(), io.Discard)
			for _, result := range results {
				w.report(result)
			}
			if w.held = w.held || has(results, loads.Held); err != nil {
				return err
			}
			defer abandoned.Discard()
			if has(results, loads.Loaded) {
				_, archiveErr := abandoned.ArchiveAs(request.Name)
				err = errors.Join(err, archiveErr)
			}
			return err
		})
	})
}
