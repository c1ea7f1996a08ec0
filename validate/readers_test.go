package validate_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

const cannotRead = "engine-cannot-read"

func readBy(t testing.TB, list string) validate.Options {
	t.Helper()
	engines, err := readers.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return validate.Options{Engines: engines}
}

func commitFor(t testing.TB, table *fixture.Table, opts validate.Options) (r validate.Result, opened []string) {
	s := &memstore.Store{Files: table.Files}
	r = validate.CheckFile(t.Context(), s, validate.Change{File: object(table.Metadata, table.Files[table.Metadata])}, opts)
	return r, slices.Sorted(slices.Values(s.Opened))
}

func TestEachFeatureIsFoundAndFailsOnlyForAnEngineThatItHarms(t *testing.T) {
	for _, feature := range faults.Features() {
		t.Run(feature.Name(), func(t *testing.T) {
			s := feature.Build(location)
			table, _ := checkTable(t, s.Table, validate.Options{})
			want(t, table, validate.Pass)
			if !slices.Contains(table.Subjects, feature.Name()) && feature.Name() != string(readers.PlainTable) || table.Readers != nil {
				t.Errorf("got %q and %v", table.Subjects, table.Readers)
			}
			for _, engine := range slices.Concat(faults.Engines, readers.Newest()) {
				r, _ := checkTable(t, s.Table, validate.Options{Engines: readers.Engines{engine}})
				if r.Readers[0].Outcome.Harms() {
					want(t, r, validate.Fail, cannotRead)
				} else {
					want(t, r, validate.Pass)
				}
			}
		})
	}
}

func TestNamingEnginesAddsNoRead(t *testing.T) {
	for _, fault := range slices.Concat(faults.Features(), faults.All()) {
		s := fault.Build(location)
		_, without := commitFor(t, s.Table, validate.Options{})
		if _, with := commitFor(t, s.Table, validate.Options{Engines: slices.Concat(faults.Engines, readers.Newest())}); !slices.Equal(with, without) {
			t.Errorf("%s: read %q, and without engines %q", fault.Name(), with, without)
		}
	}
}

func TestACommitAnswersForWhatItAdds(t *testing.T) {
	for _, c := range []struct{ feature, engine string }{
		{"deletion-vectors", "starrocks=4.1.1"}, {"equality-deletes", "pyiceberg=0.12.0"}, {"initial-default", "doris=4.1.1"},
		{"brotli", "spark=3.5.8"}, {"geometry", "starrocks=4.1.1"}, {"orc-data", "duckdb=1.5.5"},
	} {
		t.Run(c.feature, func(t *testing.T) {
			s, opts := faults.Named(c.feature).Build(location), readBy(t, c.engine)
			r, _ := commitFor(t, s.Table, opts)
			want(t, r, validate.Fail, cannotRead)
			if !slices.Equal(r.Readers[0].Because, []string{c.feature}) {
				t.Errorf("got %+v", r.Readers)
			}
			s.Commit(fixture.Change{Rewrite: true, Operation: "replace"})
			r, _ = commitFor(t, s.Table, opts)
			if want(t, r, validate.Pass); r.Readers[0].Outcome != readers.Reads {
				t.Errorf("got %+v", r.Readers)
			}
			r, _ = checkTable(t, s.Table, opts)
			want(t, r, validate.Fail, cannotRead)
		})
	}
}

func TestACommitThatRevisesAnEntryAddsNoFeature(t *testing.T) {
	withoutMetrics := func(m *fixture.Manifest) {
		for i := range m.Entries {
			m.Entries[i].Values, m.Entries[i].Nulls = nil, map[int]int64{1: -1}
		}
	}
	for feature, engine := range map[string]string{"orc-deletes": "starrocks=3.5.2", "brotli": "spark=3.5.8"} {
		t.Run(feature, func(t *testing.T) {
			s, opts := faults.Named(feature).Build(location), readBy(t, engine)
			r, _ := commitFor(t, s.Table, opts)
			want(t, r, validate.Fail, cannotRead)
			s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Manifest: withoutMetrics})
			r, _ = commitFor(t, s.Table, opts)
			want(t, r, validate.Pass)
			if r.Coverage.DataFiles.Read == 0 {
				t.Error("no entry was revised")
			}
		})
	}
}

func TestDeletesThatNoEngineOpensHarmNone(t *testing.T) {
	for _, feature := range []string{"deletion-vectors", "equality-deletes", "orc-deletes"} {
		s := faults.Named(feature).Build(location)
		s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("d.parquet", "", faults.Live...)}, Remove: []string{s.A.Path, s.B.Path}})
		r, _ := checkTable(t, s.Table, validate.Options{Engines: faults.Engines})
		want(t, r, validate.Pass)
	}
}

func TestAWarningThatHarmsAnEngineFails(t *testing.T) {
	s := faults.Named("column-order").Build(location)
	r, _ := commitFor(t, s.Table, readBy(t, "duckdb=1.5.5"))
	want(t, r, validate.Fail, "column-order", cannotRead)
	if harm, warning := r.Findings[0], r.Findings[1]; harm.SoundSnapshotID == "" || harm.SoundSnapshotID != warning.SoundSnapshotID {
		t.Errorf("the last sound snapshot is %q, and that of the warning %q", harm.SoundSnapshotID, warning.SoundSnapshotID)
	}
	if advice := validate.Cautions(r.Findings, false); len(advice) != 1 || !strings.Contains(advice[0], "repair --fail-on warn") {
		t.Errorf("the advice is %q", advice)
	}
	r, _ = commitFor(t, s.Table, readBy(t, "trino=476,bigquery"))
	want(t, r, validate.Warn, "column-order")
}

func TestTheAdviceNamesTheWaysOut(t *testing.T) {
	r, _ := commitFor(t, faults.Named("deletion-vectors").Build(location).Table, readBy(t, "trino=476"))
	advice := strings.Join(validate.Cautions(r.Findings, false), " ")
	if !strings.Contains(advice, "Trino 480 reads deletion vectors") || !strings.Contains(advice, "write.delete.mode") || strings.Contains(advice, "Do not compact") {
		t.Errorf("the advice is %q", advice)
	}
}

func TestATablesOwnEnginesComeFirst(t *testing.T) {
	for property, status := range map[string]validate.Status{
		"Spark 3.5.8,": validate.Pass, "none": validate.Pass, "spark=3.5.8,trino=476": validate.Fail, "sprak=3.5.8": validate.Unchecked,
	} {
		s := faults.Named("deletion-vectors").Build(location)
		s.Properties[readers.Property] = property
		s.Commit(fixture.Change{})
		r, _ := checkTable(t, s.Table, readBy(t, "starrocks=4.1.1"))
		if r.Status != status || status == validate.Unchecked && !strings.Contains(r.Reason, "the names are trino, spark") {
			t.Errorf("%s: got %+v", property, r)
		}
		if r.Obstacle().BadProperty != (status == validate.Unchecked) {
			t.Errorf("%s: the obstacle is %#v", property, r.Obstacle())
		}
	}
}

func TestNoEngineIsSaidToReadWhatWasNotChecked(t *testing.T) {
	s := faults.Named("equality-deletes").Build(location)
	stored := s.Files[s.A.Path]
	copy(stored[len(stored)-4:], "PARE") // as an encrypted file ends
	r, _ := checkTable(t, s.Table, readBy(t, "spark=3.5.8,pyiceberg=0.12.0"))
	if got := readers.Summary(r.Readers); got != "Spark 3.5.8: unknown. PyIceberg 0.12.0: fails." {
		t.Errorf("got %s", got)
	}
}

// The suite of real engines compares its results with what icevet says of each table in package faults. So a row is
// run there if icevet says just that of the table that the row names.
func TestEachMeasuredRowIsOneThatTheEngineSuiteRuns(t *testing.T) {
	results := map[string]validate.Result{}
	for _, fault := range slices.Concat(faults.All(), faults.Features()) {
		table := fault.Build(location).Table
		r, _ := checkTable(t, table, validate.Options{})
		if fault.CommitOnly {
			r, _ = checkCommit(t, table)
		}
		r.Subjects = append(r.Subjects, string(readers.PlainTable))
		results["test table "+fault.Name()] = r
	}
	for _, row := range readers.Rows() {
		name, _, _ := strings.Cut(row.Subject, "/")
		_, isRule := rules.Lookup(name)
		if _, isFeature := readers.Describe(row.Subject); !isRule && !isFeature {
			t.Errorf("%s is neither a rule nor a feature", row.Subject)
		}
		if row.Evidence != readers.Measured {
			continue
		}
		engine := readers.Engine{Name: strings.ToLower(row.Engine), Version: row.Versions.String()}
		r := results[row.Source]
		consulted := slices.ContainsFunc(r.Subjects, func(subject string) bool { return readers.Lookup(subject, engine) == row })
		if said := engine.Read(r.Subjects...); !slices.Contains(faults.Engines, engine) || !consulted || said.Outcome != row.Outcome {
			t.Errorf("nothing runs %+v; of that table icevet says %s", row, said)
		}
	}
}

// score compares what icevet says with what engines did. An outcome of "fails|wrong-rows" is right either way.
func score(t *testing.T, readings []cases.Reading, least float64) {
	right, results := 0, map[string]validate.Result{}
	for _, c := range readings {
		if _, checked := results[c.Metadata]; !checked {
			file, err := local.Store{}.Open(t.Context(), c.Metadata)
			if err != nil {
				t.Fatal(err)
			}
			results[c.Metadata] = validate.Table(t.Context(), local.Store{}, file, validate.Options{})
		}
		said := results[c.Metadata].ReadBy(readBy(t, c.Engine).Engines)[0]
		name := filepath.Base(filepath.Dir(filepath.Dir(c.Metadata)))
		switch {
		case slices.Contains(c.Outcomes, string(said.Outcome)):
			right++
		case said.Outcome == readers.Reads || c.Sound:
			t.Errorf("%s: got %s; it gave %s", name, said, c.Outcomes)
		default:
			t.Logf("%s: got %s; it gave %s", name, said, c.Outcomes)
		}
	}
	t.Logf("%d of %d outcomes are right", right, len(readings))
	if float64(right) < least*float64(len(readings)) {
		t.Errorf("that is less than %v", least)
	}
}

func TestWhatEnginesDidWithTheCases(t *testing.T) { score(t, cases.Readings(t), 0.95) }

func TestWhatEnginesDidWithOtherWritersTables(t *testing.T) {
	score(t, cases.ReadingsOfWriters(t), 0.90)
}
