package validate_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
)

// wantBoth asserts the verdict on the last commit, and on the table.
func wantBoth(t *testing.T, table *fixture.Table, status validate.Status, rules ...string) {
	t.Helper()
	commit, _ := checkCommit(t, table)
	want(t, commit, status, rules...)
	whole, _ := checkTable(t, table, validate.Options{})
	want(t, whole, status, rules...)
}

func TestALossIsFoundBehindAnyNumberOfCommits(t *testing.T) {
	s := faults.Named("data-file-dropped").Build(location)
	for i := range 50 {
		s.Add(s.DataFile(fmt.Sprint(i, ".parquet"), "", int64(100+10*i)))
	}
	files := &memstore.Store{Files: s.Files}
	r := validate.Table(t.Context(), files, object(s.Metadata, s.Files[s.Metadata]), validate.Options{})
	want(t, r, validate.Fail, "data-file-dropped")
	if f := r.Findings[0]; f.Rows != 10 || r.Coverage.Commits != (validate.Share{Read: 53, Of: 53}) {
		t.Errorf("%d rows are lost, and it %s", f.Rows, r.Coverage)
	}
}

func TestATableReadsEachManifestOnce(t *testing.T) {
	for seed := range uint64(cases.Size(3, 50)) {
		l := life.New(location, seed)
		for i := range 25 {
			l.Step()
			if i == 10 {
				l.Commit(fixture.Change{Branch: "old", MoveTo: l.SnapshotID})
			}
		}
		files := &memstore.Store{Files: l.Files}
		want(t, validate.Table(t.Context(), files, object(l.Metadata, l.Files[l.Metadata]), validate.Options{}), validate.Pass)
		opened := map[string]bool{}
		for _, path := range files.Opened {
			if opened[path] && strings.Contains(path, "/metadata/") {
				t.Errorf("seed %d: %s was read again", seed, path)
			}
			opened[path] = true
		}
	}
}

func TestOneFaultyDataFileAmongManyIsFound(t *testing.T) {
	for rule, spoil := range map[string]func(*fixture.Table, string){
		"file-missing": func(table *fixture.Table, path string) { delete(table.Files, path) },
		"file-damaged": func(table *fixture.Table, path string) { table.Files[path] = make([]byte, len(table.Files[path])) },
	} {
		table := wide(func(int, *fixture.Entry) {})
		spoil(table, location+"/data/r37/7.parquet")
		wantBoth(t, table, validate.Fail, rule)
		if r, _ := checkCommit(t, table); len(r.Findings) != 1 || r.Findings[0].Partition != "region=r37" {
			t.Errorf("got %+v", r.Findings)
		}
	}
}

// faultyDeletes each mean to delete rows 1, 3 and 7 of the first data file, which is in the region eu.
var faultyDeletes = map[string]func(s *faults.Scene) fixture.Entry{
	"unsorted": func(s *faults.Scene) fixture.Entry {
		return s.File(fixture.Deletes(slices.Repeat([]string{s.A.Path}, 3), []int64{7, 1, 3}))
	},
	"without ids": func(s *faults.Scene) fixture.Entry { return s.File(fixture.Doris(s.A.Path)) },
	"misspelt":    func(s *faults.Scene) fixture.Entry { return s.File(fixture.Healthy(faults.OnS3(s.A.Path))) },
	"misfiled": func(s *faults.Scene) fixture.Entry {
		return s.PositionFile("c-deletes.parquet", "us", fixture.Healthy(s.A.Path))
	},
	"misfiled under another spec, with no bounds": func(s *faults.Scene) fixture.Entry {
		e := s.PositionFile("c-deletes.parquet", "", fixture.Healthy(s.A.Path))
		e.Lower, e.Upper = nil, nil
		return e
	},
}

func TestWhatBecomesOfAFaultyDeleteFile(t *testing.T) {
	meant := []int64{0, 2, 4, 5, 6, 8, 9}
	for name, deletes := range faultyDeletes {
		after := func(next string, change func(s *faults.Scene) fixture.Change, status validate.Status, rules ...string) {
			t.Run(name+", then "+next, func(t *testing.T) {
				s := faults.NewScene(fixture.NewTable(location), "eu")
				s.Add(deletes(s))
				s.Commit(change(s))
				wantBoth(t, s.Table, status, rules...)
			})
		}
		after("marked as deleted", func(*faults.Scene) fixture.Change { return fixture.Change{Remove: []string{marked}} }, validate.Pass)
		after("dropped by a stale append", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Stale: s.SnapshotID - 1, Add: []fixture.Entry{s.DataFile("d.parquet", "eu", 20)}}
		}, validate.Fail, "deletes-removed")
		after("applied by a compaction", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("d.parquet", "eu", meant...)}, Remove: []string{s.A.Path, marked}}
		}, validate.Pass)
		after("ignored by a compaction", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.DataFile("d.parquet", "eu", 0)}, Remove: []string{s.A.Path, marked}}
		}, validate.Fail, "compaction-rows")
		if !strings.HasPrefix(name, "mis") {
			continue
		}
		after("left behind by a compaction", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.DataFile("d.parquet", "eu", 0)}, Remove: []string{s.A.Path}}
		}, validate.Fail, "compaction-rows")
		after("left behind by copy-on-write", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.RowsFile("d.parquet", "eu", 1, 2, 3, 4, 5, 6, 7, 8, 9)}, Remove: []string{s.A.Path}}
		}, validate.Fail, "fault-rewritten")
	}
}

func TestAnyNumberOfFaultyDeleteFilesMayBeTakenOut_Slow(t *testing.T) {
	s := scene()
	doris := s.File(fixture.Doris(s.A.Path))
	var change fixture.Change
	for i := range 4100 {
		e := doris
		e.Path = fmt.Sprint(location, "/data/", i, "-deletes.parquet")
		s.Files[e.Path] = s.Files[doris.Path]
		change.Add, change.Remove = append(change.Add, e), append(change.Remove, e.Path)
	}
	s.Add(change.Add...)
	s.Commit(fixture.Change{Remove: change.Remove})
	wantBoth(t, s.Table, validate.Pass)
}

func TestALossEndsWithItsPartition(t *testing.T) {
	for name, c := range map[string]struct {
		next   func(s *faults.Scene, other fixture.Entry) fixture.Change
		status validate.Status
	}{
		"another partition is deleted": {func(_ *faults.Scene, other fixture.Entry) fixture.Change {
			return fixture.Change{Operation: "delete", Remove: []string{other.Path}}
		}, validate.Fail},
		"it is deleted": {func(s *faults.Scene, _ fixture.Entry) fixture.Change {
			return fixture.Change{Operation: "delete", Remove: []string{s.A.Path, location + "/data/c.parquet"}}
		}, validate.Pass},
		"a part of it is replaced": {func(s *faults.Scene, _ fixture.Entry) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.DataFile("new.parquet", "eu", 100)}, Remove: []string{s.A.Path}}
		}, validate.Fail},
		"it is replaced": {func(s *faults.Scene, _ fixture.Entry) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.DataFile("new.parquet", "eu", 100)}, Remove: []string{s.A.Path, location + "/data/c.parquet"}}
		}, validate.Pass},
	} {
		t.Run(name, func(t *testing.T) {
			s := faults.NewScene(fixture.NewTable(location), "eu")
			other := s.DataFile("us.parquet", "us", 30)
			s.Commit(fixture.Change{Add: []fixture.Entry{other, s.DataFile("c.parquet", "eu", 20)}, Drop: []string{s.B.Path}})
			s.Commit(c.next(s, other))
			if r, _ := checkTable(t, s.Table, validate.Options{}); r.Status != c.status {
				t.Errorf("want %s, got %+v", c.status, r)
			}
		})
	}
}

// withOldBranch returns a table in which only the branch old still needs the first data file and its deletes.
func withOldBranch() *faults.Scene {
	s := scene()
	s.Add(s.File(fixture.Healthy(s.A.Path)))
	s.Commit(fixture.Change{Branch: "old", MoveTo: s.SnapshotID})
	s.Commit(fixture.Change{Operation: "delete", Remove: []string{s.A.Path, marked}})
	return s
}

func TestTheFilesOfEveryRefMustBeThere(t *testing.T) {
	const ofOld = location + "/metadata/%s00000002-0000-4000-8000-000000000000%s.avro"
	for _, path := range []string{dataFile, marked, fmt.Sprintf(ofOld, "", "-m0"), fmt.Sprintf(ofOld, "snap-7000000000000000002-1-", "")} {
		s := withOldBranch()
		delete(s.Files, path)
		r, _ := checkTable(t, s.Table, validate.Options{})
		if want(t, r, validate.Fail, "file-missing"); len(r.Findings) != 1 || r.Findings[0].File != path || r.Findings[0].NeededBy != "old" {
			t.Errorf("without %s: %+v", path, r.Findings)
		}
	}
}

func TestFilesMayExpireDuringTheCheck(t *testing.T) {
	check := func(s *faults.Scene, gone string, keeps int) validate.Result {
		change := validate.Change{Step: validate.Whole, File: object(s.Metadata, s.Files[s.Metadata])}
		s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.DataFile("new.parquet", "", 10)}, Remove: []string{s.B.Path}, Metadata: func(m map[string]any) {
			all := m["snapshots"].([]map[string]any)
			m["snapshots"], m["refs"] = all[len(all)-keeps:], nil
		}})
		delete(s.Files, gone)
		change.Reload = func(ctx context.Context) (*iceberg.Metadata, error) {
			return catalog.Read(ctx, object(s.Metadata, s.Files[s.Metadata]))
		}
		return validate.CheckFile(t.Context(), &memstore.Store{Files: s.Files}, change, validate.Options{})
	}
	want(t, check(withOldBranch(), dataFile, 2), validate.Pass)
	want(t, check(scene(), location+"/data/b.parquet", 1), validate.Pass)
	want(t, check(scene(), location+"/data/b.parquet", 2), validate.Fail, "file-missing") // time travel needs it
	want(t, check(scene(), dataFile, 1), validate.Fail, "file-missing")                   // it is live still
}
