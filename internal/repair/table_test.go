package repair_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"github.com/icevet/icevet/internal/catalog"
	ours "github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/scan"
	"github.com/icevet/icevet/internal/version"
	"github.com/icevet/icevet/validate"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder is a table on disk, with the options of its repair.
type folder struct {
	t             *testing.T
	dir, location string
	opts          repair.Options
}

func inFolder(t *testing.T, table *fixture.Table) folder {
	f := folder{t, filepath.Join(t.TempDir(), "a #copy%20"), table.Location, repair.Options{Threshold: validate.Warn}}
	table.WriteTo(f.dir)
	return f
}

func (f folder) files() scan.Files { return scan.In(f.dir, f.location) }

func (f folder) run(apply bool) repair.Report {
	f.t.Helper()
	f.opts.Apply = apply
	r, err := repair.Run(f.t.Context(), catalog.Folder(f.dir), local.Store{}, f.opts)
	if err != nil {
		f.t.Fatal(err)
	}
	return r
}

// current returns the current metadata file, and its recorded location.
func (f folder) current() (validate.Object, string) {
	obj := must(catalog.Current(f.t.Context(), local.Store{}, f.dir))
	return obj.Object, f.location + strings.TrimPrefix(obj.URI, f.dir)
}

func (f folder) metadata() string {
	_, recorded := f.current()
	return recorded
}

func (f folder) table() *table.Table {
	_, metadata := f.current()
	return f.files().Table(metadata)
}

func (f folder) wantIDs(ids []int64, options ...table.ScanOption) {
	f.t.Helper()
	_, metadata := f.current()
	f.files().WantIDs(f.t, metadata, ids, options...)
}

// wantRepaired plans the repair, applies it, and asserts all that holds after any.
func (f folder) wantRepaired() repair.Report {
	f.t.Helper()
	before := f.files()
	plan := f.run(false)
	f.files().WantKept(f.t, before, 0)
	r := f.run(true)
	if plan.Committed || !r.Committed || len(plan.Fixes) != len(r.Fixes) || r.After.Status.Reaches(f.opts.Threshold) || len(r.Refused) > 0 && !r.Rollback.Chosen() {
		f.t.Fatalf("committed %t with %d fixes; refused %+v; left %+v", r.Committed, len(r.Fixes), r.Refused, r.After.Findings)
	}
	after := f.files()
	after.WantKept(f.t, before, -1)

	metadata, _ := f.current()
	opts := validate.Options{Ref: f.opts.Check.Ref}
	commit := validate.CheckFile(f.t.Context(), local.Store{}, validate.Change{File: metadata}, opts)
	whole := validate.Table(f.t.Context(), local.Store{}, metadata, opts)
	if commit.Status != validate.Pass || whole.Status.Reaches(f.opts.Threshold) || whole.Status == validate.Unchecked {
		f.t.Errorf("the commit is %s %+v, and the table %s %+v", commit.Status, commit.Findings, whole.Status, whole.Findings)
	}
	if !r.Rollback.Chosen() {
		if commit.Writer != "icevet "+version.String() || !strings.Contains(commit.Committer, r.Fixes[0].Rules[0]) {
			f.t.Errorf("the commit is by %q, %q", commit.Writer, commit.Committer)
		}
		f.wantNothingLiveMarked(r.New)
	}
	if again := f.run(true); again.Committed || len(again.Refused) > 0 {
		f.t.Errorf("a second run committed %t and refused %v", again.Committed, again.Refused)
	}
	f.files().WantKept(f.t, after, 0)
	return r
}

func (f folder) wantNothingLiveMarked(snapshotID int64) {
	f.t.Helper()
	live := map[string]bool{}
	entries := f.files().Entries(f.table().SnapshotByID(snapshotID))
	for _, e := range entries {
		live[e.DataFile().FilePath()] = live[e.DataFile().FilePath()] || e.Status() != iceberg.EntryStatusDELETED
	}
	for _, e := range entries {
		if e.Status() == iceberg.EntryStatusDELETED && live[e.DataFile().FilePath()] {
			f.t.Errorf("%s is live, and marked as deleted", e.DataFile().FilePath())
		}
	}
}

// wantRefused asserts that a repair writes nothing, and gives a reason that has the text.
func (f folder) wantRefused(text string) repair.Report {
	f.t.Helper()
	before := f.files()
	r := f.run(true)
	if r.Committed || !refuses(r, text) {
		f.t.Errorf("want a refusal with %q; committed %t, refused %+v", text, r.Committed, r.Refused)
	}
	f.files().WantKept(f.t, before, 0)
	return r
}

func refuses(r repair.Report, text string) bool {
	return slices.ContainsFunc(r.Refused, func(r repair.Refusal) bool { return r.Path != "" && strings.Contains(r.Reason, text) })
}

// copyCase copies an acceptance case as it was when one of its metadata files was the newest.
func copyCase(t *testing.T, metadata string) folder {
	f := folder{t: t, dir: t.TempDir(), opts: repair.Options{Threshold: validate.Fail}}
	if err := os.CopyFS(f.dir, os.DirFS(filepath.Dir(filepath.Dir(metadata)))); err != nil {
		t.Fatal(err)
	}
	name := filepath.Base(metadata)
	for _, other := range must(filepath.Glob(f.dir + "/metadata/*.metadata.json")) {
		if ours.Version(filepath.Base(other)) > ours.Version(name) {
			must(0, os.Remove(other))
		}
	}
	must(0, os.WriteFile(f.dir+"/metadata/version-hint.text", fmt.Append(nil, name), 0o644))
	f.location = strings.TrimSuffix(must(must(catalog.Folder(f.dir).Load(t.Context())).Parse()).Location, "/")
	return f
}
