package validate_test

import (
	"slices"
	"testing"

	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

func positionsOf(s *faults.Scene, name, dataFile string, positions ...int64) fixture.Entry {
	return s.PositionFile(name, "", fixture.Deletes(slices.Repeat([]string{dataFile}, len(positions)), positions))
}

func keysOf(s *faults.Scene, name, region string, ids ...int64) fixture.Entry {
	return s.EqualityFile(name, region, fixture.Parquet{Columns: fixture.Rows(region, ids...).Columns[:1]})
}

func replace(s *faults.Scene, with fixture.Entry, old ...fixture.Entry) {
	c := fixture.Change{Operation: "replace", Add: []fixture.Entry{with}}
	for _, e := range old {
		c.Remove = append(c.Remove, e.Path)
	}
	s.Commit(c)
}

func wantRows(t *testing.T, table *fixture.Table, subject string, rows int64) {
	t.Helper()
	r, _ := checkCommit(t, table)
	if !slices.ContainsFunc(r.Findings, func(f validate.Finding) bool { return f.Subject() == subject && f.Rows == rows }) {
		t.Errorf("want %s of %d rows, got %+v", subject, rows, r.Findings)
	}
}

func TestACompactionOfDeletesMayDeleteNoMore(t *testing.T) {
	for name, old := range map[string]func(*faults.Scene) fixture.Entry{
		"positions": func(s *faults.Scene) fixture.Entry { return positionsOf(s, "old-deletes.parquet", s.A.Path, 1, 3) },
		"keys":      func(s *faults.Scene) fixture.Entry { return keysOf(s, "old-keys.parquet", "", 1, 3) },
	} {
		compacted := func(positions ...int64) *fixture.Table {
			s := scene()
			deletes := old(s)
			s.Add(deletes)
			replace(s, positionsOf(s, "new-deletes.parquet", s.A.Path, positions...), deletes)
			return s.Table
		}
		t.Run(name, func(t *testing.T) {
			wantBoth(t, compacted(1, 3), validate.Pass)
			wantBoth(t, compacted(1, 3, 5), validate.Fail, "compaction-rows")
		})
	}
}

func TestARewriteDoesNotHideThatAnUpdateCopiedDeletedRows(t *testing.T) {
	history := func(updated int64, left ...int64) *fixture.Table {
		s := scene()
		ignored := positionsOf(s, "misspelt-deletes.parquet", faults.OnS3(s.A.Path), 0)
		s.Add(ignored)
		deletes := positionsOf(s, "update-deletes.parquet", s.A.Path, updated)
		s.Add(deletes, s.RowsFile("update.parquet", "", 100))
		replace(s, s.RowsFile("compacted.parquet", "", left...), s.A, ignored, deletes)
		return s.Table
	}
	wantRows(t, history(0, 1, 2, 3, 4, 5, 6, 7, 8, 9), "fault-rewritten/updated", 1)
	wantBoth(t, history(1, 2, 3, 4, 5, 6, 7, 8, 9), validate.Pass) // of another row, and the rewrite drops the deleted one
}

func TestARewriteDoesNotHideThatAMisfiledFileEscapedDeletes(t *testing.T) {
	history := func(deleted int64) *fixture.Table {
		s := faults.NewScene(fixture.NewTable(location), "eu")
		misfiled := s.RowsFile("misfiled.parquet", "eu", 100, 101)
		misfiled.Region = "us"
		s.Add(misfiled)
		s.Add(keysOf(s, "keys.parquet", "eu", deleted))
		replace(s, s.RowsFile("compacted.parquet", "eu", 100, 101), misfiled)
		return s.Table
	}
	wantRows(t, history(100), "fault-rewritten/partition", 1)
	r, _ := checkCommit(t, history(3))
	want(t, r, validate.Pass)
}
