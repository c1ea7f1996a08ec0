package validate_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/version"
	"github.com/icevet/icevet/validate"
)

func TestOnlyWhatACommitAddsIsJudged(t *testing.T) {
	for name, c := range map[string]struct {
		next   func(s *faults.Scene)
		status validate.Status
	}{
		"a property change":          {func(s *faults.Scene) { s.Commit(fixture.Change{}) }, validate.Skip},
		"an append":                  {func(s *faults.Scene) { s.Add(s.DataFile("d.parquet", "", 20)) }, validate.Pass},
		"a rollback":                 {func(s *faults.Scene) { s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1}) }, validate.Pass},
		"a new branch":               {func(s *faults.Scene) { s.Commit(fixture.Change{Branch: "audit", MoveTo: s.SnapshotID}) }, validate.Pass},
		"a rewrite of the manifests": {func(s *faults.Scene) { s.Commit(fixture.Change{Rewrite: true, Operation: "replace"}) }, validate.Pass},
		"taking the file out":        {func(s *faults.Scene) { s.Commit(fixture.Change{Remove: []string{marked}}) }, validate.Pass},
		"a view": {func(s *faults.Scene) {
			s.Files[s.Metadata] = []byte(`{"view-uuid":"a","format-version":1,"location":"gs://warehouse/v"}`)
		}, validate.Skip},
		"the fix": {func(s *faults.Scene) {
			s.Commit(fixture.Change{Add: []fixture.Entry{s.PositionFile("fixed.parquet", "", s.Deletes())}, Remove: []string{marked}})
		}, validate.Pass},
	} {
		t.Run(name, func(t *testing.T) {
			s := faults.Named("field-id-missing").Build(location)
			c.next(s)
			r, _ := checkCommit(t, s.Table)
			want(t, r, c.status)
		})
	}
}

func TestARewrittenManifestMayNotListAVectorTwice(t *testing.T) {
	table := fixture.NewTable(location)
	table.Version = 3
	s := faults.NewScene(table, "")
	s.Add(s.VectorFile("c.puffin", "", map[string][]uint64{s.A.Path: {1}})...)
	s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Manifest: func(m *fixture.Manifest) {
		if m.Content != 0 {
			m.Entries = append(m.Entries, m.Entries[0])
		}
	}})
	r, _ := checkCommit(t, table)
	want(t, r, validate.Fail, "vector-duplicate")
}

func TestACommitToABranchIsJudged(t *testing.T) {
	s := scene()
	s.Gzip = true
	s.Commit(fixture.Change{Branch: "audit", Add: []fixture.Entry{s.File(fixture.Doris(dataFile))}})
	r, _ := checkCommit(t, s.Table)
	if want(t, r, validate.Fail, "field-id-missing"); r.SnapshotID != strconv.FormatInt(s.SnapshotID, 10) || r.Table != location {
		t.Errorf("got %+v", r)
	}
	table, _ := checkTable(t, s.Table, validate.Options{})
	want(t, table, validate.Pass)
	onBranch, _ := checkTable(t, s.Table, validate.Options{Ref: "audit"})
	want(t, onBranch, validate.Fail, "field-id-missing")

	s.Commit(fixture.Change{MoveTo: s.SnapshotID})
	forward, _ := checkCommit(t, s.Table)
	if want(t, forward, validate.Fail, "field-id-missing"); r.Ref != "audit" || onBranch.Ref != "audit" || forward.Ref != "main" {
		t.Errorf("the results name the branches %q, %q and %q", r.Ref, onBranch.Ref, forward.Ref)
	}
}

func TestARollbackToBeforeAFixFails(t *testing.T) {
	for _, name := range []string{"field-id-missing", "data-file-dropped"} {
		s := faults.Named(name).Build(location)
		faulty := s.SnapshotID
		s.Commit(fixture.Change{Add: slices.DeleteFunc(s.LiveAt(faulty-1), func(e fixture.Entry) bool { return e.Path != s.B.Path || name == "field-id-missing" }),
			Remove: map[string][]string{"field-id-missing": {marked}}[name]})
		r, _ := checkTable(t, s.Table, validate.Options{})
		want(t, r, validate.Pass)
		s.Commit(fixture.Change{MoveTo: faulty})
		r, _ = checkCommit(t, s.Table)
		want(t, r, validate.Fail, name)

		// The fault is live on both sides of this rollback, so it is not the rollback's.
		s.Add(s.DataFile("d.parquet", "", 20))
		s.Commit(fixture.Change{MoveTo: faulty})
		r, _ = checkCommit(t, s.Table)
		want(t, r, validate.Pass)
	}
}

func TestAResultSaysWhoCommittedWhat(t *testing.T) {
	s := scene()
	s.Commit(fixture.Change{Add: []fixture.Entry{s.DataFile("d.parquet", "", 20)}, Summary: func(m map[string]string) {
		m["trino_user"], m["trino_query_id"], m["engine-name"], m["engine-version"] = "etl", "q1", "trino", "481"
	}})
	r, _ := checkCommit(t, s.Table)
	got := fmt.Sprintln(r.TableUUID, r.Ref, r.Operation, r.CommittedAt.Unix(), r.Committer, r.Writer, r.IcevetVersion == version.String())
	if got != "0f5c1a52-6f0e-4b7a-9d3c-1c1e7e7a0001 main append 1750000002 trino_query_id=q1 trino_user=etl trino 481 true\n" {
		t.Error(got)
	}
}

func TestEachNewSnapshotOfATransactionIsJudged(t *testing.T) {
	s := faults.Named("unsorted-path").Build(location)
	faulty := s.SnapshotID
	s.Commit(fixture.Change{Add: []fixture.Entry{s.DataFile("d.parquet", "", 20)}, Metadata: func(m map[string]any) {
		m["metadata-log"] = m["metadata-log"].([]map[string]any)[:1]
	}})
	r, _ := checkCommit(t, s.Table)
	if want(t, r, validate.Fail, "unsorted-path"); r.SnapshotID != strconv.FormatInt(faulty, 10) {
		t.Errorf("it names snapshot %s, not %d", r.SnapshotID, faulty)
	}
}

func TestTheResultOfAHugeCommitFitsAMessage(t *testing.T) {
	s := scene()
	entries := []fixture.Entry{s.PositionFile("z.parquet", "", fixture.Deletes([]string{dataFile, dataFile}, []int64{2, 1}))}
	doris := fixture.Doris(dataFile).Bytes()
	for i := range 3000 {
		entries = append(entries, s.Put(fmt.Sprintf("%s-%d.parquet", strings.Repeat("<", 900), i), doris, 1, 3))
	}
	s.Add(entries...)
	r, _ := checkCommit(t, s.Table)
	want(t, r, validate.Fail, "field-id-missing", "unsorted-pos")
	if text, _ := json.Marshal(r); len(text) > 1<<20 || len(r.Findings)+r.FindingsOmitted != 6001 {
		t.Errorf("%d bytes, with %d findings and %d omitted", len(text), len(r.Findings), r.FindingsOmitted)
	}
}

func TestWhatIsLeftOutIsNeverClean(t *testing.T) {
	s := scene()
	s.Add(s.File(s.Deletes()))
	if r, _ := checkTable(t, s.Table, validate.Options{TimeLimit: time.Nanosecond}); r.Status != validate.Unchecked || !strings.Contains(r.Reason, "time limit") {
		t.Errorf("out of time: %+v", r)
	}

	// One entry of 3 MB compresses to almost nothing.
	huge := s.PositionFile("huge.parquet", "", s.Deletes())
	huge.Lower[7] = make([]byte, 3<<20)
	s.Add(huge)
	r, _ := checkTable(t, s.Table, validate.Options{})
	if want(t, r, validate.Unchecked); !slices.ContainsFunc(r.NotChecked, func(s string) bool { return strings.Contains(s, "limit") }) {
		t.Errorf("past a limit: %+v", r)
	}
	s.Add(s.PositionFile("doris.parquet", "", fixture.Doris(dataFile)))
	r, _ = checkTable(t, s.Table, validate.Options{})
	want(t, r, validate.Fail, "field-id-missing")
}
