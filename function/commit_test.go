package function

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// commit stores a table and returns the notification of its newest metadata file.
func (w *world) commit(t *fixture.Table) embedded.Message {
	w.gcs.PutAll(t.Files)
	return w.upload(t.Metadata, t.Files[t.Metadata])
}

func TestAnIncidentWithoutACatalog(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	s := faults.NewScene(fixture.NewTable(table), "")
	s.Gzip = true
	landed := map[string]bool{}
	land := func() { // the metadata file last, as a writer does
		for _, last := range []bool{false, true} {
			for uri, content := range s.Files {
				if !landed[uri] && last == (uri == s.Metadata) {
					landed[uri] = true
					w.gcs.Put(uri, content)
				}
			}
			w.settle(len(landed))
		}
	}
	land()
	var bad []string
	for commit := range 2 {
		var entries []fixture.Entry
		for i := range 3 {
			entries = append(entries, s.PositionFile(fmt.Sprintf("delete_pos_%d_%d.parquet", commit, i), "", fixture.Doris(s.A.Path)))
			bad = append(bad, entries[i].Path)
		}
		s.Add(entries...)
		land()
	}
	s.Commit(fixture.Change{Add: []fixture.Entry{s.File(s.Deletes())}, Remove: bad})
	land()

	posts := w.wantPosts(3)
	wantText(t, posts[0].String(), "Faulty delete file in sales/orders")
	wantText(t, posts[1].String(), "now live on main", "Snapshot: "+strconv.FormatInt(s.SnapshotID-2, 10), "icevet table "+table)
	wantText(t, posts[2].String(), "Resolved: sales/orders", "by a commit: snapshot "+strconv.FormatInt(s.SnapshotID, 10))
	if results := w.pubsub.Results(); len(results) != 12 || results[10].Status != "pass" || results[10].Trigger != "event" || results[11].Incident != "resolved" {
		t.Errorf("published %+v", results)
	}
}

func TestACommitCheckStaysInItsBuckets(t *testing.T) {
	w := newWorld(t)
	s := faults.NewScene(fixture.NewTable(table), "")
	local := filepath.Join(t.TempDir(), "deletes.parquet")
	if err := os.WriteFile(local, doris, 0o644); err != nil {
		t.Fatal(err)
	}
	w.gcs.Put("gs://private/deletes.parquet", doris)
	url := w.start()
	for _, path := range []string{local, "file://" + local, "http://" + w.gcs.Addr + "/private/deletes.parquet", "gs://private/deletes.parquet"} {
		s.Add(fixture.Entry{Content: 1, Path: path, Format: "PARQUET", Rows: 3, Size: int64(len(doris))})
		r := w.verdict(url, w.commit(s.Table))
		if text := string(r.Message.Data); r.Status == "pass" || strings.Contains(text, "field-id") || !strings.Contains(text, "ICEVET_BUCKETS") ||
			slices.ContainsFunc(w.gcs.Reads(), func(r embedded.Read) bool {
				return !strings.HasPrefix(r.URI, table) && !strings.HasPrefix(r.URI, "gs://state/")
			}) {
			t.Errorf("%s gave %s", path, text)
		}
	}
	wantText(t, string(w.verdict(w.start("ICEVET_BUCKETS=private"), w.commit(s.Table)).Message.Data), "field-id-missing")
}

func TestCommitsThatGiveNoAlert(t *testing.T) {
	w := newWorld(t)
	s := faults.Named("path-spelling").Build(table)
	delete(s.Files, s.List)
	event := w.land(s.Table)
	s.Add(s.DataFile("later.parquet", "", 100))
	s.Commit(fixture.Change{Metadata: expiring(1)})
	w.land(s.Table)
	if r := w.verdict(w.start(), event); r.Status != "unchecked" || alerted(r) || !strings.Contains(r.Reason, "expired") {
		t.Errorf("with its manifest list expired: %s %v", r.Message.Data, r.Message.Attributes)
	}
	w.gcs.Reads()
	if r := w.verdict(w.start("ICEVET_DEPTH=rows"), event); r.Status != "skip" || len(w.gcs.Reads()) > 0 {
		t.Errorf("at depth rows: %s", r.Message.Data)
	}
}

func TestSharedTables(t *testing.T) {
	for _, list := range []string{"tables.tsv", "history.tsv", "lived.tsv", "rare.tsv"} {
		tables := cases.Some(slices.DeleteFunc(cases.Tables(t, list), func(c cases.Table) bool { return !c.Made }))
		w, events := newWorld(t), map[string]embedded.Message{}
		url, counts := w.start(), map[validate.Status]int{}
		for _, c := range tables {
			if _, uploaded := events[c.Metadata]; !uploaded {
				w.uploadFolder(filepath.Dir(filepath.Dir(c.Metadata)), events)
			}
			r := w.verdict(url, events[c.Metadata])
			if counts[r.Status]++; !slices.Contains(c.Status, strings.Replace(string(r.Status), "skip", "pass", 1)) || alerted(r) != (r.Status == "fail") {
				t.Errorf("%s: want %v, got %s", c.Metadata, c.Status, r.Message.Data)
			}
		}
		t.Logf("%s: %v", list, counts)
	}
}

// uploadFolder stores a table below gs://warehouse, and notes each file's event by its path.
func (w *world) uploadFolder(dir string, events map[string]embedded.Message) {
	if err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		events[path] = w.upload("gs://warehouse"+strings.TrimPrefix(path, filepath.Dir(dir)), content)
		return err
	}); err != nil {
		w.t.Fatal(err)
	}
}
