package validate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/validate"
)

// The footers and entries of each compaction's files agree with what it has written.
func TestACompactionThatChangesOneRowFails(t *testing.T) {
	mutations := map[string]func(rows []life.Row) []life.Row{
		"drop":            func(rows []life.Row) []life.Row { return rows[1:] },
		"double":          func(rows []life.Row) []life.Row { return append(rows, rows[0]) },
		"drop and double": func(rows []life.Row) []life.Row { return append(rows[1:], rows[1]) },
		"change": func(rows []life.Row) []life.Row {
			rows[0].Value++
			return rows
		},
		"exchange": func(rows []life.Row) []life.Row {
			i := slices.IndexFunc(rows, func(row life.Row) bool { return row.Value != rows[0].Value })
			rows[0].Value, rows[i].Value = rows[i].Value, rows[0].Value
			return rows
		},
	}
	for name, mutate := range mutations {
		for seed := range uint64(cases.Size(4, 60)) {
			l := life.New(location, seed)
			for range 8 {
				l.Step()
			}
			l.Do("append", l.Append())
			l.Do("append", l.Append())
			l.Do(name, l.Compact(l.Listed(0), mutate))
			commit, _ := checkCommit(t, l.Table)
			table, _ := checkTable(t, l.Table, validate.Options{})
			want(t, commit, validate.Fail, "compaction-rows")
			want(t, table, validate.Fail, "compaction-rows")
			if t.Failed() {
				t.Fatalf("seed %d: %q", seed, l.Log)
			}
		}
	}
}

func TestACompactionIsJudgedWholeAndThenByPartition(t *testing.T) {
	s := faults.NewScene(fixture.NewTable(location), "eu")
	us := s.DataFile("us.parquet", "us", 20)
	s.Add(us)
	both := fixture.Rows("eu", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.Put("unpartitioned.parquet", both.Bytes(), 0, 10)}, Remove: []string{s.A.Path}})
	r, _ := checkCommit(t, s.Table)
	want(t, r, validate.Pass)

	outputs := []fixture.Entry{s.DataFile("eu2.parquet", "eu", 10), s.DataFile("us2.parquet", "us", 21)}
	s.Commit(fixture.Change{Operation: "replace", Add: outputs, Remove: []string{s.B.Path, us.Path}})
	r, _ = checkCommit(t, s.Table)
	if want(t, r, validate.Fail, "compaction-rows"); r.Findings[0].Partition != "region=us" || r.Findings[0].Column != "id" {
		t.Errorf("got %+v", r.Findings)
	}
}

func TestWithNoRowsReadTheMetricsStillProveSomeChanges(t *testing.T) {
	for first, status := range map[int64]validate.Status{1: validate.Pass, 100: validate.Fail} {
		s := scene()
		s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.DataFile("c.parquet", "", first)}, Remove: []string{s.A.Path}})
		r, _ := checkTable(t, s.Table, validate.Options{Scan: validate.NoBytes})
		if r.Status != status || r.Coverage.Bytes.Read != 0 {
			t.Errorf("ids from %d on: %+v", first, r)
		}
	}
}

func TestAFeatureThatAnEngineLacksLeavesTheMetricsTheirProof(t *testing.T) {
	s, rows := scene(), fixture.Rows("", 20, 21, 22)
	rows.Props = []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Brotli)}
	input := s.ParquetFile("brotli.parquet", "", rows)
	s.Add(input)
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("c.parquet", "", 100, 101, 102)}, Remove: []string{input.Path}})
	opts := readBy(t, "spark=3.5.8")
	opts.Scan = validate.NoBytes
	r, _ := commitFor(t, s.Table, opts)
	want(t, r, validate.Fail, "compaction-rows")
}

func TestTheBudgetGoesFirstToCompactionsAndThenToEachCommit(t *testing.T) {
	s := faults.Named("compaction-rows-changed").Build(location)
	needed := s.A.Size + s.B.Size + s.Live("main")[0].Size
	for i := range 20 {
		s.Add(s.DataFile(fmt.Sprint(i, ".parquet"), "", 100))
	}
	r, _ := checkTable(t, s.Table, validate.Options{Scan: validate.Bytes(2 * needed)})
	if want(t, r, validate.Fail, "compaction-rows"); r.Coverage.Bytes.Whole() {
		t.Errorf("it read %+v", r.Coverage.Bytes)
	}

	s = scene()
	var large []fixture.Entry
	for i := range 20 {
		large = append(large, s.DataFile(fmt.Sprint(i, ".parquet"), "", 100))
	}
	damaged := s.DataFile("damaged.parquet", "", 200)
	clear(s.Files[damaged.Path][len("PAR1"):][:8])
	s.Add(damaged)
	s.Add(large...)
	r, _ = checkTable(t, s.Table, validate.Options{Scan: validate.Bytes(4 * damaged.Size)})
	if want(t, r, validate.Fail, "file-damaged"); r.Coverage.Bytes.Read > 4*damaged.Size {
		t.Errorf("it read %+v", r.Coverage.Bytes)
	}
	r, _ = checkTable(t, s.Table, validate.Options{Scan: validate.NoBytes})
	want(t, r, validate.Pass)
}

func TestRowsThatCannotBeReadAreAGapThatDoesNotBlock(t *testing.T) {
	s := scene()
	orc := s.Put("c.orc", fixture.Rows("", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9).AsORC(), 0, 10)
	orc.Format = "ORC"
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{orc}, Remove: []string{s.A.Path}})
	r, _ := checkCommit(t, s.Table)
	if want(t, r, validate.Pass); len(r.Gaps) == 0 || r.Gaps[0].Cause != "unsupported" || r.Coverage.Bytes.Read != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestTheFooterOfAnORCFileShowsNullsInARequiredStruct(t *testing.T) {
	point := fixture.Field(3, "x", fixture.Struct(fixture.Field(4, "y", `"long"`)))
	required := func(nulls ...int) validate.Result {
		s := scene()
		s.Evolve(fixture.ID, fixture.Region, point)
		rows := fixture.Rows("", 20, 21, 22)
		rows.Columns = append(rows.Columns, fixture.Column{Name: "x", ID: 3, Optional: true, Values: make([]struct{}, 3), Nulls: nulls})
		orc := s.Put("c.orc", rows.AsORC(), 0, 3)
		orc.Format = "ORC"
		s.Commit(fixture.Change{Add: []fixture.Entry{orc}, Remove: []string{s.A.Path, s.B.Path}})
		s.Evolve(fixture.ID, fixture.Region, fixture.Required(point))
		s.Commit(fixture.Change{})
		r, _ := checkCommit(t, s.Table)
		return r
	}
	want(t, required(), validate.Pass)
	want(t, required(1), validate.Fail, "data-required")
}
