package repair_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

// failsOnce is a store whose nth read gets no answer.
type failsOnce struct {
	store.Backend
	nth   int64
	reads atomic.Int64
}

func (s *failsOnce) read() error {
	if s.reads.Add(1) == s.nth {
		return errors.New("the store is unavailable")
	}
	return nil
}

func (s *failsOnce) Open(ctx context.Context, location string) (store.Object, error) {
	if err := s.read(); err != nil {
		return store.Object{}, err
	}
	obj, err := s.Backend.Open(ctx, location)
	if err == nil {
		obj.Source = failingSource{obj.Source, s}
	}
	return obj, err
}

type failingSource struct {
	store.Source
	store *failsOnce
}

func (s failingSource) ReadRange(ctx context.Context, p []byte, off int64) error {
	return cmp.Or(s.store.read(), s.Source.ReadRange(ctx, p, off))
}

// effectOf words what a plan would do to the rows. It is empty for one that keeps them.
func effectOf(r repair.Report) string {
	switch {
	case r.Rollback.Chosen():
		return fmt.Sprint("go back to snapshot ", r.Rollback.To.ID)
	case len(r.Fixes) > 0 && r.Rows != nil && !reflect.ValueOf(r.Rows.Change).IsZero():
		return fmt.Sprintf("%+v", r.Rows.Change)
	}
	return ""
}

func TestAFailedReadNeverChangesWhatARepairDoesToTheRows_Slow(t *testing.T) {
	later := func(name string) *faults.Scene {
		s := faults.Named(name).Build(location)
		s.Add(s.RowsFile("later.parquet", "", 100))
		return s
	}
	unsafeRollback := faults.Named("sequence-changed").Build(location)
	unsafeRollback.Commit(rewrite(unsafeRollback, "replace", []int64{0}, unsafeRollback.A, unsafeRollback.B))
	overdue := faults.NewScene(fixture.NewTable(location), "")
	overdue.Add(overdue.RowsFile("sound.parquet", "", 100))
	overdue.Commit(rewrite(overdue, "replace", span(1, 10), overdue.A))
	scenes := map[string]*faults.Scene{
		"a rollback that expiry makes unsafe": unsafeRollback,
		"a compaction that loses a row":       overdue,
	}
	if !testing.Short() {
		scenes["deletes without ids"] = later("field-id-missing")
		scenes["a lost data file"] = later("data-file-dropped")
		for name, build := range traps {
			scenes[name] = faults.NewScene(fixture.NewTable(location), "")
			build(scenes[name])
		}
	}
	for name, s := range scenes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := inFolder(t, s.Table)
			f.opts.Rollback = true
			clean := &failsOnce{Backend: local.Store{}}
			want := effectOf(must(repair.Run(t.Context(), catalog.Folder(f.dir), clean, f.opts)))
			for n := range clean.reads.Load() {
				r, err := repair.Run(t.Context(), catalog.Folder(f.dir), &failsOnce{Backend: local.Store{}, nth: n + 1}, f.opts)
				if got := effectOf(r); err == nil && got != "" && got != want {
					t.Errorf("without read %d of %d, the plan is %q; with all it is %q", n+1, clean.reads.Load(), got, want)
				}
			}
		})
	}
}

func TestNoWayBackIsNamedAfterAFailedRead(t *testing.T) {
	s := faults.NewScene(fixture.NewTable(location), "")
	s.Commit(rewrite(s, "replace", span(1, 10), s.A))
	f := inFolder(t, s.Table)
	clean := &failsOnce{Backend: local.Store{}}
	if r := must(repair.Run(t.Context(), catalog.Folder(f.dir), clean, f.opts)); r.Rollback == nil || r.Unread != nil {
		t.Fatalf("with all reads, the way back is %+v, %v", r.Rollback, r.Unread)
	}
	r := must(repair.Run(t.Context(), catalog.Folder(f.dir), &failsOnce{Backend: local.Store{}, nth: clean.reads.Load()}, f.opts))
	if r.Rollback != nil || r.Unread == nil || len(r.Refused) == 0 {
		t.Errorf("without the last read, the way back is %+v, %v", r.Rollback, r.Unread)
	}
}
