package gate

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

// view is the storage as one check sees it: the buckets that the gate may read.
type view struct {
	fence   store.Fence
	table   store.Location // as the catalog gives it
	strayed atomic.Bool    // the check has learned something of a file outside the table
}

// Open implements store.Store.
func (v *view) Open(ctx context.Context, location string) (store.Object, error) {
	obj, err := v.fence.Open(ctx, location)
	v.note(location, err)
	return obj, err
}

// OpenTail implements store.TailOpener.
func (v *view) OpenTail(ctx context.Context, location string, n int64) (store.Object, []byte, error) {
	obj, tail, err := v.fence.OpenTail(ctx, location, n)
	v.note(location, err)
	return obj, tail, err
}

func (v *view) note(location string, err error) {
	if err != nil {
		if cause := store.Failure(err).Cause; cause == limit.Time || cause == limit.Outside {
			return // nothing has been learned
		}
	}
	rest, below := store.Parse(location).Below(v.table)
	if !below || v.table.Host == "" || slices.Contains(strings.Split(rest, "/"), "..") {
		v.strayed.Store(true)
	}
}
