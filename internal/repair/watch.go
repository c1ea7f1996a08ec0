package repair

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

// watched is a store that remembers a read which failed, and which may work at another try. Such a read can make a
// fault look beyond repair, a sound snapshot unsound, or an unsafe rollback safe.
type watched struct {
	store.Backend
	failure atomic.Pointer[limit.Error]
}

func (w *watched) note(err error) error {
	if err == nil {
		return nil
	}
	if failure := store.Failure(err); failure.Cause == limit.Time || failure.Cause == limit.Denied {
		w.failure.CompareAndSwap(nil, failure)
	}
	return err
}

func (w *watched) Open(ctx context.Context, location string) (store.Object, error) {
	obj, err := w.Backend.Open(ctx, location)
	if err == nil {
		obj.Source = watchedSource{obj.Source, w}
	}
	return obj, w.note(err)
}

func (w *watched) List(ctx context.Context, folder string) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		w.Backend.List(ctx, folder)(func(obj store.Object, err error) bool { return yield(obj, w.note(err)) })
	}
}

type watchedSource struct {
	store.Source
	store *watched
}

func (s watchedSource) ReadRange(ctx context.Context, p []byte, off int64) error {
	return s.store.note(s.Source.ReadRange(ctx, p, off))
}
