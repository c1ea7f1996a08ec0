package validate_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

func TestAKnownFaultStandsUntilItIsUndone(t *testing.T) {
	for _, fault := range faults.All() {
		rule, _ := rules.Lookup(fault.Rule)
		if rule.Severity != validate.Fail || fault.Rule == "metadata-damaged" || fault.Rule == "data-required" || rule.Scope == rules.SchemaScope ||
			fault.Rule == "row-ids-missing" || fault.Variant == "unmapped" || fault.CommitOnly { // the next fixture commit undoes those
			continue
		}
		t.Run(fault.Name(), func(t *testing.T) {
			s := fault.Build(location)
			commit, _ := checkCommit(t, s.Table)
			var from validate.Checkpoint
			want := func(when string, stands bool) {
				t.Helper()
				r, _ := checkTable(t, s.Table, validate.Options{Known: commit.Findings, DataFiles: 1, From: &from})
				if slices.ContainsFunc(r.Findings, func(f validate.Finding) bool { return f.Rule == fault.Rule }) != stands {
					t.Errorf("%s: %+v", when, r)
				}
				from = r.Checkpoint
			}
			for i := range 3 {
				s.Add(s.DataFile(fmt.Sprint(i, ".parquet"), s.A.Region, 100))
			}
			want("after appends", true)
			if r := checkCommitWith(t, s, commit.Findings); r.MayEnd && rule.Scope != rules.ManifestScope {
				t.Errorf("an append may end it: %+v", r)
			}
			s.Add(s.DataFile("more.parquet", s.A.Region, 200))
			want("after one more", true)
			s.Commit(fixture.Change{Metadata: func(m map[string]any) {
				all := m["snapshots"].([]map[string]any)
				m["snapshots"] = all[len(all)-1:]
			}})
			want("after expiry", true)
			s.Commit(fixture.Change{MoveTo: 7_000_000_000_000_000_001})
			want("after a rollback", false)
		})
	}
}

func TestAKnownRedefinitionStandsUntilItIsUndone(t *testing.T) {
	s := faults.Named("metadata-redefined").Build(location)
	commit, _ := checkCommit(t, s.Table)
	for _, want := range []validate.Status{validate.Fail, validate.Pass} {
		r, _ := checkTable(t, s.Table, validate.Options{Known: commit.Findings, From: &validate.Checkpoint{}})
		if r.Status != want || want == validate.Fail && !slices.Contains(r.Findings, commit.Findings[0]) {
			t.Errorf("want %s, got %+v", want, r)
		}
		s.Commit(fixture.Change{})
	}
}

func checkCommitWith(t *testing.T, s *faults.Scene, known []validate.Finding) validate.Result {
	return validate.CheckFile(t.Context(), &memstore.Store{Files: s.Files}, validate.Change{File: memstore.Object(s.Metadata, s.Files[s.Metadata])}, validate.Options{Known: known})
}

// A check that goes on from the last one, with its findings, is compared with a check of the whole table.
func TestGoingOnFromACheckpointGivesTheSameVerdict(t *testing.T) {
	for seed := range uint64(cases.Size(20, 1000)) {
		l := life.New(location, seed)
		var last validate.Result
		check := func(opts validate.Options) validate.Result {
			opts.AllFindings = true
			return validate.Table(t.Context(), &memstore.Store{Files: l.Files}, memstore.Object(l.Metadata, l.Files[l.Metadata]), opts)
		}
		for step := range 8 {
			if l.Random.IntN(5) == 0 {
				l.Plant()
			} else {
				l.Step()
			}
			whole := check(validate.Options{})
			last = check(validate.Options{From: new(last.Checkpoint), Known: last.Findings, Sweep: step == 0 || seed%2 == 0})
			if last.Status != whole.Status {
				t.Fatalf("seed %d, %q: it is %s with %+v, and whole %s with %+v", seed, l.Log, last.Status, last.Findings, whole.Status, whole.Findings)
			}
		}
	}
}
