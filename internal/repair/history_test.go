package repair_test

import (
	"slices"
	"testing"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// The commits that may follow a fault. Each returns the ids that it adds and those that it deletes.

func appends(s *faults.Scene) (added, deleted []int64) {
	s.Add(s.RowsFile("later.parquet", "", 100, 101))
	return []int64{100, 101}, nil
}

// deleting returns an entry that deletes one position more than the table does now, given as a vector must.
func deleting(s *faults.Scene, data fixture.Entry, pos int64, now ...uint64) (c fixture.Change) {
	if s.Version < 3 {
		c.Add = []fixture.Entry{s.PositionFile("later-deletes.parquet", "", fixture.Deletes([]string{data.Path}, []int64{pos}))}
		return c
	}
	vectors := map[string][]uint64{s.B.Path: {2, 5}, data.Path: append(now, uint64(pos))}
	return fixture.Change{Add: s.VectorFile("later.puffin", "", vectors), Remove: []string{s.Location + "/data/c.puffin"}}
}

func deletesARow(s *faults.Scene) (added, deleted []int64) {
	s.Commit(deleting(s, s.A, 0, 7))
	return nil, []int64{0}
}

func updates(data func(*faults.Scene) fixture.Entry, pos int64) func(*faults.Scene) (added, deleted []int64) {
	return func(s *faults.Scene) (added, deleted []int64) {
		c := deleting(s, data(s), pos, 7)
		c.Add = append(c.Add, s.RowsFile("updated.parquet", "", 200))
		s.Commit(c)
		return []int64{200}, []int64{pos}
	}
}

func a(s *faults.Scene) fixture.Entry { return s.A }
func b(s *faults.Scene) fixture.Entry { return s.B }

// compacts replaces a data file by one with the ids that a reader now finds in it.
func compacts(data func(*faults.Scene) fixture.Entry, ids ...int64) func(*faults.Scene) (added, deleted []int64) {
	return func(s *faults.Scene) (added, deleted []int64) {
		s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("compacted.parquet", "", ids...)}, Remove: []string{data(s).Path}})
		return nil, nil
	}
}

// dropsDangling removes the delete file, as iceberg-java does once no data file is old enough for it.
func dropsDangling(s *faults.Scene) (added, deleted []int64) {
	s.Commit(fixture.Change{Operation: "replace", Remove: []string{s.Location + "/data/c-deletes.parquet"}})
	return nil, nil
}

func TestLaterCommitsAreKeptOrMakeTheAnswerUncertain(t *testing.T) {
	allOfA := []int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	for _, c := range []struct {
		fault, then string
		commit      func(*faults.Scene) (added, deleted []int64)
		refusal     string
	}{
		{"data-file-dropped", "an append", appends, ""},
		{"data-file-dropped", "a compaction that drops its deletes", func(s *faults.Scene) (_, _ []int64) {
			compacts(a, faults.Live[:7]...)(s)
			return dropsDangling(s)
		}, ""},
		{"data-file-dropped", "a delete", deletesARow, "could not see those that are missing"},
		{"data-file-dropped", "the same rows again", func(s *faults.Scene) (_, _ []int64) {
			s.Add(s.DataFile("again.parquet", "", 10))
			return nil, nil
		}, "may have been loaded again"},
		{"data-file-dropped", "an orphan cleanup", func(s *faults.Scene) (_, _ []int64) {
			delete(s.Files, s.B.Path)
			return nil, nil
		}, "b.parquet cannot be read"},
		{"deletes-removed", "an append", appends, ""},
		{"deletes-removed", "a delete", deletesARow, ""},
		{"deletes-removed", "an update of another row", updates(a, 0), "has since rewritten rows"},
		{"deletes-removed", "an update of a row that came back", updates(a, 1), "has since rewritten rows"},
		{"deletes-removed", "a compaction", compacts(a, allOfA...), "has since rewritten rows"},
		{"deletes-removed-equality", "an append", appends, ""},
		{"deletes-removed-equality", "a compaction", compacts(a, allOfA...), "has since rewritten rows"},
		{"sequence-changed", "an append", appends, ""},
		{"sequence-changed", "the loss of the deletes", dropsDangling, ""},
		{"sequence-changed", "a second restamp", func(s *faults.Scene) (_, _ []int64) {
			s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Manifest: func(m *fixture.Manifest) {
				for i := 0; m.Content == 0 && i < len(m.Entries); i++ {
					m.Entries[i].Status = fixture.Added
				}
			}})
			return nil, nil
		}, ""},
		{"sequence-changed", "an update of a row that came back", updates(a, 1), "has since rewritten rows"},
		{"sequence-changed", "a compaction", compacts(a, allOfA...), "has since rewritten rows"},
		{"sequence-invalid", "an append", appends, ""},
		{"vector-forgets", "a newer vector", deletesARow, ""},
		{"vector-forgets", "an update of a row that came back", updates(a, 1), "has since rewritten rows"},
		{"deletes-too-old", "an append", appends, ""},
		{"deletes-too-old", "an update", updates(b, 2), "has since rewritten rows"},
		{"data-file-twice", "an append", appends, ""},
		{"data-file-twice", "an update", updates(b, 0), "has since rewritten rows"},
		{"data-bounds", "an update", updates(a, 0), ""},
	} {
		t.Run(c.fault+", then "+c.then, func(t *testing.T) {
			t.Parallel()
			s := faults.Named(c.fault).Build(location)
			added, deleted := c.commit(s)
			f := inFolder(t, s.Table)
			if c.refusal == "" {
				f.wantRepaired()
				f.wantIDs(slices.DeleteFunc(slices.Concat(faults.Live, added), func(id int64) bool { return slices.Contains(deleted, id) }))
			} else if r := f.run(false); !refuses(r, c.refusal) {
				t.Errorf("want a refusal with %q; got %+v", c.refusal, r.Refused)
			}
		})
	}
}

func TestAFileThatAnOverwriteDropsIsNotPutBack(t *testing.T) {
	s := faults.NewScene(fixture.NewTable(location), "")
	s.Commit(fixture.Change{Operation: "overwrite", Add: []fixture.Entry{s.RowsFile("shorter.parquet", "", 10, 11)}, Drop: []string{s.B.Path}})
	inFolder(t, s.Table).wantRefused("may have meant to remove")
}

func TestAFaultIsFoundBehindManyCommits_Slow(t *testing.T) {
	for _, name := range []string{"deletes-removed", "sequence-changed"} {
		s := faults.Named(name).Build(location)
		want := slices.Clone(faults.Live)
		for id := range int64(limit.LookBack + 2) {
			s.Add(s.RowsFile(text(id)+".parquet", "", 100+id))
			want = append(want, 100+id)
		}
		f := inFolder(t, s.Table)
		f.wantRepaired()
		f.wantIDs(want)
	}
}

func TestRollbackGoesNoFurtherThanItMust(t *testing.T) {
	s := faults.Named("field-id-missing-partitioned").Build(location)
	later := s.RowsFile("later.parquet", "eu", 100)
	s.Add(later)
	s.Add(s.RowsFile("last.parquet", "eu", 101))
	sound := s.SnapshotID
	s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Manifest: func(m *fixture.Manifest) {
		if m.Entries[0].Path == later.Path {
			m.Entries[0].Size, m.Entries[0].Rows = 1, 7 // as if it had been overwritten
		}
	}})
	s.Add(s.RowsFile("lost.parquet", "eu", 102))
	f := inFolder(t, s.Table)
	f.opts.Rollback = true
	if r := f.run(true); !r.Committed || r.New != sound || len(r.Rollback.Lost) != 2 || r.After.Status != validate.Fail || len(r.Fixes) > 0 {
		t.Fatalf("it went to snapshot %d, where the table is %s", r.New, r.After.Status)
	}
	if r := f.wantRepaired(); r.Rollback != nil {
		t.Error("a fault that can be fixed was rolled back")
	}
	f.wantIDs(append(slices.Clone(faults.Live), 100, 101))
}

func TestNoRollbackThatExpiryWouldTurnIntoALoss(t *testing.T) {
	s := faults.Named("sequence-changed").Build(location)
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("d.parquet", "", 0)}, Remove: []string{s.A.Path, s.B.Path}})
	f := inFolder(t, s.Table)
	f.opts.Rollback = true
	if r := f.wantRefused("[sequence-changed]"); r.Rollback == nil || r.Rollback.Unsafe == "" {
		t.Errorf("the way back is %+v", r.Rollback)
	}
}
