package app

import (
	"context"
	"io"

	"redstream/internal/loads"
	"redstream/pipeline/publish"
	"redstream/sources/file"
)

// cutShort calls resume for each copy that a killed `load` has left, if its load is still wanted. It settles the others.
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
			return a.settleCopy(ctx, folders, abandoned, checksum)
		}
		request := publish.Request{Source: a.Config.Sources[load.Source], Name: load.FileName, Day: &load.Day, Undated: !load.Dated, Force: load.Forced}
		if load.KnownAt != 0 {
			request.KnownAt = new(load.KnownAt.Time())
		}
		return resume(abandoned, request)
	})
}

// settleCopy removes a copy, or archives it if its command was killed between the end of the load and that.
func (a *App) settleCopy(ctx context.Context, folders *file.Folders, abandoned *file.Copy, checksum string) error {
	name, err := loads.LoadedName(ctx, a.Pool, checksum)
	switch {
	case err != nil:
	case name == "" || folders.HasArchived(name):
		abandoned.Discard()
	default:
		_, err = abandoned.ArchiveAs(name)
	}
	return err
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
			// It is a repeat if the workers had flushed all of it, so that taking the lease completed the load.
			if has(results, loads.Loaded) || has(results, loads.Repeated) && !w.folders.HasArchived(request.Name) {
				_, err = abandoned.ArchiveAs(request.Name)
				return err
			}
			abandoned.Discard()
			return nil
		})
	})
}
