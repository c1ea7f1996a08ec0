package validate_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/validate"
)

func TestSoundHistoriesNeverFailAndWrongRowsAlwaysDo(t *testing.T) {
	for seed := range uint64(cases.Size(15, 400)) {
		l := life.New(location, seed)
		wantOf := func(what string, r validate.Result, statuses ...validate.Status) {
			t.Helper()
			if !slices.Contains(statuses, r.Status) {
				t.Fatalf("seed %d, %s of %q: %s with %+v and %+v", seed, what, l.Log, r.Status, r.Findings, r.Gaps)
			}
		}
		wantCommit := func(statuses ...validate.Status) {
			t.Helper()
			r, _ := checkCommit(t, l.Table)
			wantOf("the last commit", r, statuses...)
		}
		wantTable := func(status validate.Status) {
			t.Helper()
			r, _ := checkTable(t, l.Table, validate.Options{})
			wantOf("the table", r, status)
		}
		for range 2 + l.Random.IntN(10) {
			l.Step()
			wantCommit(validate.Pass, validate.Skip)
		}
		wantTable(validate.Pass)

		l.Plant()
		sound := l.SnapshotID - 1
		if slices.Equal(l.Read(), life.Sorted(l.Right)) {
			continue
		}
		wantCommit(validate.Fail)
		for range l.Random.IntN(4) {
			l.Do("append", l.Append())
			wantCommit(validate.Pass)
		}
		wantTable(validate.Fail)

		// The way back ends the fault, and the way forward brings it again.
		faulty := l.SnapshotID
		l.Do("back", fixture.Change{MoveTo: sound})
		wantCommit(validate.Pass)
		l.Do("forward", fixture.Change{MoveTo: faulty})
		wantCommit(validate.Fail)
	}
}

func TestHowFarBackATableIsJudged(t *testing.T) {
	s := faults.Named("data-file-dropped").Build(location)
	faulty := s.SnapshotID
	for i := range 3 {
		s.Add(s.DataFile(fmt.Sprint(i, ".parquet"), "", 100))
	}
	id := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, c := range []struct {
		opts   validate.Options
		status validate.Status
	}{
		{validate.Options{}, validate.Fail},
		{validate.Options{Commits: 4}, validate.Fail},
		{validate.Options{Commits: 3}, validate.Pass},
		{validate.Options{Commits: validate.None}, validate.Pass},
		{validate.Options{Since: id(faulty - 1)}, validate.Fail},
		{validate.Options{Since: id(faulty)}, validate.Pass},
		{validate.Options{Since: "12", Commits: 1}, validate.Unchecked},
		{validate.Options{Ref: "absent"}, validate.Unchecked},
	} {
		r, _ := checkTable(t, s.Table, c.opts)
		if r.Status != c.status || r.Status == validate.Fail && (r.Findings[0].SnapshotID != id(faulty) || r.Findings[0].SoundSnapshotID != id(faulty-1)) {
			t.Errorf("%+v: want %s, got %+v", c.opts, c.status, r)
		}
	}

	// History that has expired is a gap, and no fault.
	for path := range s.Files {
		if path != s.List && strings.Contains(path, "/snap-") {
			delete(s.Files, path)
		}
	}
	if r, _ := checkTable(t, s.Table, validate.Options{}); r.Status != validate.Pass || len(r.Gaps) != 1 || r.Gaps[0].Cause != "gone" {
		t.Errorf("got %+v", r)
	}
	if r, _ := checkCommit(t, s.Table); r.Status != validate.Pass || len(r.Gaps) != 1 || r.Gaps[0].Cause != "gone" {
		t.Errorf("got %+v", r)
	}
}

func TestWhatEndsAFaultIsToldFromContent(t *testing.T) {
	for name, c := range map[string]struct {
		fault  string
		next   func(s *faults.Scene) fixture.Change
		status validate.Status
	}{
		"an entry that agrees with its file": {"data-bounds", func(s *faults.Scene) fixture.Change {
			e := s.DataFile("b2.parquet", "", 10)
			e.Sequence = 2
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{e}, Drop: []string{e.Path}}
		}, validate.Pass},
		"deleting the faulty file": {"data-size", func(s *faults.Scene) fixture.Change { return fixture.Change{Remove: []string{s.B.Path}} }, validate.Pass},
		"a compaction that goes by the file's own rows": {"data-count", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("e.parquet", "", faults.Live...)}, Remove: []string{location + "/data/d.parquet"}}
		}, validate.Pass},
		"a compaction that applies misspelled deletes": {"path-spelling", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("e.parquet", "", faults.Live...)}, Remove: []string{s.A.Path, s.B.Path}}
		}, validate.Pass},
		"a compaction of all the files": {"data-file-dropped", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("e.parquet", "", faults.Live[:7]...)}, Remove: []string{s.A.Path}}
		}, validate.Fail},
		"a copy-on-write delete in all the files": {"data-file-dropped", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "delete", Add: []fixture.Entry{s.RowsFile("e.parquet", "", faults.Live[:6]...)}, Remove: []string{s.A.Path}}
		}, validate.Fail},
		"loading the whole table anew": {"data-file-dropped", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.DataFile("e.parquet", "", 100)}, Remove: []string{s.A.Path}}
		}, validate.Pass},
		"deleting all rows": {"compaction-rows", func(*faults.Scene) fixture.Change {
			return fixture.Change{Operation: "delete", Remove: []string{location + "/data/d.parquet"}}
		}, validate.Pass},
		"taking out a file that came back": {"data-file-returned", func(*faults.Scene) fixture.Change {
			return fixture.Change{Drop: []string{location + "/data/c.parquet"}}
		}, validate.Pass},
		"deleting the rows again": {"deletes-removed", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.PositionFile("again.parquet", "", s.Deletes())}}
		}, validate.Pass},
		"deleting only some of them again": {"deletes-removed", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Add: []fixture.Entry{s.PositionFile("again.parquet", "", fixture.Healthy(s.A.Path))}}
		}, validate.Fail},
		"a compaction of the rows that came back": {"deletes-removed", func(s *faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Add: []fixture.Entry{s.DataFile("e.parquet", "", 0), s.DataFile("f.parquet", "", 10)}, Remove: []string{s.A.Path, s.B.Path}}
		}, validate.Fail},
		"a summary that calls itself a repair": {"data-file-dropped", func(*faults.Scene) fixture.Change {
			return fixture.Change{Operation: "replace", Rewrite: true, Summary: func(m map[string]string) { m["engine-name"] = "icevet" }}
		}, validate.Fail},
	} {
		t.Run(name, func(t *testing.T) {
			s := faults.Named(c.fault).Build(location)
			s.Commit(c.next(s))
			commit, _ := checkCommit(t, s.Table)
			want(t, commit, validate.Pass)
			if table, _ := checkTable(t, s.Table, validate.Options{}); table.Status != c.status {
				t.Errorf("want %s, got %+v", c.status, table)
			}
		})
	}
}
