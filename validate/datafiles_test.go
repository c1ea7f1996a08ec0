package validate_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
)

// wide commits 600 data files in 60 partitions and 3 manifests, after spoil has seen each.
func wide(spoil func(i int, e *fixture.Entry)) *fixture.Table {
	table := fixture.NewTable(location)
	table.ManifestEntries = 200
	var entries []fixture.Entry
	for p := range 60 {
		region := fmt.Sprintf("r%02d", p)
		first := table.DataFile(region+"/0.parquet", region, 0)
		for i := range 10 {
			e := first
			e.Path = fmt.Sprintf("%s/data/%s/%d.parquet", location, region, i)
			table.Files[e.Path] = table.Files[first.Path]
			spoil(10*p+i, &e)
			entries = append(entries, e)
		}
	}
	table.Commit(fixture.Change{Add: entries})
	return table
}

func dataFilesOpened(t *testing.T, table *fixture.Table, dataFiles validate.Count) (validate.Result, []string) {
	s := &memstore.Store{Files: table.Files}
	r := validate.CheckFile(t.Context(), s, validate.Change{File: object(table.Metadata, table.Files[table.Metadata])}, validate.Options{DataFiles: dataFiles})
	return r, slices.DeleteFunc(s.Opened, func(uri string) bool { return !strings.Contains(uri, "/data/") })
}

func TestTheSampleOfDataFilesIsBoundedAndSpread(t *testing.T) {
	table := wide(func(int, *fixture.Entry) {})
	for setting, want := range map[validate.Count]struct{ files, partitions int }{
		100: {100, 60}, 60: {60, 60}, 3: {3, 3}, validate.None: {0, 0}, validate.All: {600, 60},
	} {
		r, opened := dataFilesOpened(t, table, setting)
		partitions := map[string]bool{}
		for _, uri := range opened {
			partitions[path.Dir(uri)] = true
		}
		sampled := len(r.Gaps) == 1 && r.Gaps[0].Cause == "sampled" && strings.HasPrefix(r.NotChecked[0], fmt.Sprint(600-want.files, " of 600 data files: "))
		if r.Status != validate.Pass || len(opened) != want.files || len(partitions) != want.partitions || sampled != (want.files < 600) ||
			r.Coverage.DataFiles != (validate.Share{Read: int64(want.files), Of: 600}) {
			t.Errorf("with %d: %d files in %d partitions gave %+v", setting, len(opened), len(partitions), r)
		}
	}
	for name, c := range map[string]struct {
		spoil     func(i int, e *fixture.Entry)
		dataFiles validate.Count
	}{
		"one manifest":  {func(i int, e *fixture.Entry) { e.Size += int64(i / 400) }, 3},
		"one partition": {func(i int, e *fixture.Entry) { e.Size += map[int]int64{37: 1}[i/10] }, 100},
		"one odd entry": {func(i int, e *fixture.Entry) { e.Size *= 1 - map[int]int64{377: 1}[i] }, 1},
	} {
		if r, _ := dataFilesOpened(t, wide(c.spoil), c.dataFiles); r.Status != validate.Fail {
			t.Errorf("a fault in %s was missed", name)
		}
	}
}

func TestAListingShowsEveryMissingOrResizedDataFile(t *testing.T) {
	dir := t.TempDir()
	metadata, err := local.Store{}.Open(t.Context(), wide(func(int, *fixture.Entry) {}).WriteTo(dir))
	if err = errors.Join(err, os.Remove(dir+"/data/r31/7.parquet"), os.Truncate(dir+"/data/r32/8.parquet", 5)); err != nil {
		t.Fatal(err)
	}
	r := validate.Table(t.Context(), local.Store{}, metadata, validate.Options{DataFiles: 1})
	if want(t, r, validate.Fail, "data-size", "file-missing"); len(r.Findings) != 2 {
		t.Errorf("got %+v", r.Findings)
	}
	r = validate.Table(t.Context(), local.Store{}, metadata, validate.Options{DataFiles: validate.None})
	want(t, r, validate.Pass)

	if err := os.RemoveAll(dir + "/data"); err != nil {
		t.Fatal(err)
	}
	if r = validate.Table(t.Context(), local.Store{}, metadata, validate.Options{}); len(r.Findings)+r.FindingsOmitted != 600 {
		t.Errorf("%d findings and %d omitted", len(r.Findings), r.FindingsOmitted)
	}
}

// expiring loses a snapshot's list once a data file has been asked for.
type expiring struct {
	*memstore.Store
	list    string
	expired *atomic.Bool
}

func (s expiring) Open(ctx context.Context, location string) (validate.Object, error) {
	if strings.Contains(location, "/data/") {
		s.expired.Store(true)
	}
	if location == s.list && s.expired.Load() {
		return validate.Object{}, fs.ErrNotExist
	}
	return s.Store.Open(ctx, location)
}

func TestAMissingFileFailsOnlyIfItsSnapshotStays(t *testing.T) {
	s := faults.Named("file-missing-data").Build(location)
	metadata := object(s.Metadata, s.Files[s.Metadata])
	commit := validate.CheckFile(t.Context(), expiring{&memstore.Store{Files: s.Files}, s.List, new(atomic.Bool)}, validate.Change{File: metadata}, validate.Options{})
	table := validate.Table(t.Context(), expiring{&memstore.Store{Files: s.Files}, s.List, new(atomic.Bool)}, metadata, validate.Options{})
	for _, r := range []validate.Result{commit, table} {
		if want(t, r, validate.Unchecked); r.Gaps[0].Cause != "gone" {
			t.Errorf("got %+v", r.Gaps)
		}
	}
}

func TestADataFileWhoseFooterIsOutOfReachDoesNotPass(t *testing.T) {
	s := scene()
	s.Add(s.Put("e.parquet", []byte("PARE\x00\x00\x00\x00\x00\x00\x00\x00PARE"), 0, 1))
	r, _ := checkCommit(t, s.Table)
	if want(t, r, validate.Unchecked); r.Obstacle().Cause != "unsupported" || r.Coverage.DataFiles.Read != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAnAvroDataFileIsComparedWithItsEntry(t *testing.T) {
	for _, rows := range []int{3, 1500} {
		for rule, spoil := range map[string]func(*fixture.Entry){
			"data-partition": func(e *fixture.Entry) { e.Region = "us" },
			"data-bounds":    func(e *fixture.Entry) { e.Lower = map[int][]byte{1: fixture.Long(1)} },
		} {
			s := faults.NewScene(fixture.NewTable(location), "eu")
			e := s.Put("d.avro", fixture.Rows("eu", make([]int64, rows)...).AsAvro(), 0, rows)
			e.Format, e.Region = "AVRO", "eu"
			spoil(&e)
			s.Add(e)
			r, _ := checkCommit(t, s.Table)
			if want(t, r, validate.Fail, rule); len(r.Gaps) > 0 {
				t.Errorf("%d rows left the gaps %+v", rows, r.Gaps)
			}
		}
	}
}

func TestAColumnWhoseIDHasChanged(t *testing.T) {
	// The file's column is "region", with the id 2.
	for id, rules := range map[string][]string{"0": {"data-field-ids"}, "3": nil, "4": {"data-field-ids", "last-id-low"}} { // 3 may have been added in its place, but 4 is past the last id
		table := fixture.NewTable(location)
		file := table.Put("a.parquet", fixture.Rows("eu", 1).Bytes(), 0, 1)
		table.Commit(fixture.Change{Add: []fixture.Entry{file}, Metadata: func(m map[string]any) {
			m["last-column-id"], m["schemas"] = 3, json.RawMessage(`[{"type":"struct","schema-id":0,"fields":[`+
				`{"id":1,"name":"id","required":false,"type":"long"},{"id":`+id+`,"name":"region","required":false,"type":"string"}]}]`)
		}})
		if r, _ := checkTable(t, table, validate.Options{}); !slices.Equal(rulesOf(r), rules) {
			t.Errorf("with the id %s in the table: %+v", id, r)
		}
	}
}

func TestAMissingListIsNoFaultOfACopy(t *testing.T) {
	for _, recorded := range []string{location, "file://HERE", "HERE"} {
		dir := t.TempDir()
		s := faults.NewScene(fixture.NewTable(strings.Replace(recorded, "HERE", dir, 1)), "")
		delete(s.Files, s.List)
		metadata, err := local.Store{}.Open(t.Context(), s.WriteTo(dir))
		if err != nil {
			t.Fatal(err)
		}
		if r := validate.Table(t.Context(), local.Store{}, metadata, validate.Options{}); recorded != location {
			want(t, r, validate.Fail, "file-missing")
		} else if want(t, r, validate.Unchecked); !strings.Contains(r.Reason, dir+"/metadata/snap-") {
			t.Errorf("the path that was tried is not in %q", r.Reason)
		}
	}
}
