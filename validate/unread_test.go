package validate_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/limit"
	storage "github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

// failing is a store that fails one request, counted from 0, or every request for some files.
type failing struct {
	*memstore.Store
	err      error
	request  int64
	files    string // a part of their paths
	requests atomic.Int64
}

func (s *failing) fails(location string) bool {
	return s.requests.Add(1)-1 == s.request || s.files != "" && strings.Contains(location, s.files)
}

func (s *failing) Open(ctx context.Context, location string) (validate.Object, error) {
	if s.fails(location) {
		return validate.Object{}, s.err
	}
	obj, err := s.Store.Open(ctx, location)
	obj.Source = failingSource{obj, s}
	return obj, err
}

func (s *failing) List(_ context.Context, folder string) iter.Seq2[validate.Object, error] {
	return func(yield func(validate.Object, error) bool) {
		if s.fails("listing of " + folder) {
			yield(validate.Object{URI: folder}, s.err)
			return
		}
		for location, data := range s.Files {
			if strings.HasPrefix(location, folder) && !yield(object(location, data), nil) {
				return
			}
		}
	}
}

type failingSource struct {
	object validate.Object
	store  *failing
}

func (s failingSource) ReadRange(ctx context.Context, p []byte, off int64) error {
	if s.store.fails(s.object.URI) {
		return s.store.err
	}
	return s.object.Source.ReadRange(ctx, p, off)
}

var errUnavailable = errors.New("503 Service Unavailable")

// failEachRead runs a commit's check and the table's once for each of their requests, and has that request fail.
func failEachRead(t *testing.T, table *fixture.Table) {
	metadata := object(table.Metadata, table.Files[table.Metadata])
	for name, check := range map[string]func(*failing) validate.Result{
		"commit": func(s *failing) validate.Result {
			return validate.CheckFile(t.Context(), s, validate.Change{File: metadata}, validate.Options{AtOnce: 1})
		},
		"table": func(s *failing) validate.Result {
			return validate.Table(t.Context(), s, metadata, validate.Options{AtOnce: 1})
		},
		"sample": func(s *failing) validate.Result {
			return validate.Table(t.Context(), s, metadata, validate.Options{AtOnce: 1, DataFiles: 1, Commits: 1})
		},
	} {
		sound := &failing{Store: &memstore.Store{Files: table.Files}, request: -1}
		right := check(sound)
		for request := range sound.requests.Load() {
			err := []error{errUnavailable, fs.ErrPermission}[request%2]
			r := check(&failing{Store: &memstore.Store{Files: table.Files}, request: request, err: err})
			if r.Status != right.Status && (r.Status != validate.Unchecked || !r.MayPass()) {
				t.Fatalf("%s: it is %s, but with request %d failing: %+v", name, right.Status, request, r)
			}
			if others := slices.DeleteFunc(rulesOf(r), func(id string) bool { return slices.Contains(rulesOf(right), id) }); len(others) > 0 {
				t.Fatalf("%s: with request %d failing, it also breaks %v", name, request, others)
			}
		}
	}
}

func TestAReadThatFailsNeverChangesAVerdict(t *testing.T) {
	for _, fault := range cases.Some(faults.All()) {
		t.Run(fault.Name(), func(t *testing.T) {
			t.Parallel()
			s := fault.Build(location)
			failEachRead(t, s.Table)
			if rule, _ := rules.Lookup(fault.Rule); rule.Scope == rules.HistoryScope { // and its fix, which looks like a fault by itself
				before, live := s.LiveAt(s.SnapshotID-1), s.Live("main")
				s.Commit(restoring(live, before, addedSince(live, before)))
				failEachRead(t, s.Table)
			}
		})
	}
	for name, deletes := range faultyDeletes {
		t.Run("taking out "+name, func(t *testing.T) {
			t.Parallel()
			s := faults.NewScene(fixture.NewTable(location), "eu")
			s.Add(deletes(s))
			s.Commit(fixture.Change{Remove: []string{marked}})
			failEachRead(t, s.Table)
		})
	}
	for seed := range uint64(cases.Size(1, 20)) {
		t.Run(fmt.Sprint("life ", seed), func(t *testing.T) {
			t.Parallel()
			l := life.New(location, seed)
			for range cases.Size(3, 8) {
				l.Step()
				failEachRead(t, l.Table)
			}
			l.Plant()
			failEachRead(t, l.Table)
		})
	}
}

// restoring takes out what a faulty commit added, and lists again what was live before it.
func restoring(live, before, added []fixture.Entry) fixture.Change {
	c := fixture.Change{Operation: "overwrite"}
	has := func(entries []fixture.Entry, path string) bool {
		return slices.ContainsFunc(entries, func(e fixture.Entry) bool { return e.Path == path })
	}
	for _, e := range added {
		if has(before, e.Path) {
			c.Drop = append(c.Drop, e.Path)
		} else {
			c.Remove = append(c.Remove, e.Path)
		}
	}
	for _, e := range before {
		if !has(live, e.Path) || has(added, e.Path) {
			c.Add = append(c.Add, e)
		}
	}
	return c
}

func addedSince(live, before []fixture.Entry) []fixture.Entry {
	return slices.DeleteFunc(slices.Clone(live), func(e fixture.Entry) bool {
		return slices.ContainsFunc(before, func(old fixture.Entry) bool { return old.Path == e.Path && old.Sequence == e.Sequence })
	})
}

func TestDataFilesThatCannotBeReadKeepATableFromPassing(t *testing.T) {
	s := faults.Named("file-missing-data").Build(location)
	for _, c := range []struct {
		files  string
		err    error
		opts   validate.Options
		status validate.Status
	}{
		{"b2.parquet", errUnavailable, validate.Options{}, validate.Unchecked},
		{"b2.parquet", fs.ErrPermission, validate.Options{}, validate.Unchecked},
		{"listing", errUnavailable, validate.Options{DataFiles: 1}, validate.Unchecked},
		{"b2.parquet", errUnavailable, validate.Options{DataFiles: validate.None}, validate.Pass},
		{"b2.parquet", storage.Unreadable(limit.Outside, "it lies in another bucket"), validate.Options{}, validate.Pass},
	} {
		s.Files[s.B.Path] = s.Files[location+"/data/b.parquet"]
		r := validate.Table(t.Context(), &failing{Store: &memstore.Store{Files: s.Files}, request: -1, files: c.files, err: c.err}, object(s.Metadata, s.Files[s.Metadata]), c.opts)
		if r.Status != c.status || len(r.Gaps) == 0 || r.Complete() != (c.status == validate.Pass) {
			t.Errorf("%s with %v: %+v", c.files, c.err, r)
		}
	}
}

func TestNoValueOfARowOrABoundIsInAResult(t *testing.T) {
	const secret = "ann@example.com"
	for name, spoil := range map[string]func(e *fixture.Entry){
		"data-bounds": func(e *fixture.Entry) {
			e.Region, e.Lower[2], e.Upper[2] = "", []byte("a@example.com"), []byte("aa@example.com")
		},
		"data-partition": func(e *fixture.Entry) { e.Region = "eu" },
	} {
		s := scene()
		e := s.DataFile("people.parquet", secret, 20)
		spoil(&e)
		s.Add(e)
		r, _ := checkCommit(t, s.Table)
		want(t, r, validate.Fail, name)
		if text, _ := json.Marshal(r); bytes.Contains(text, []byte("example.com")) || !strings.Contains(r.Findings[0].Values, secret) {
			t.Errorf("the result is %s, with the values %q", text, r.Findings[0].Values)
		}
	}
}

func TestAResultOfAnEarlierReleaseOpens(t *testing.T) {
	r, err := validate.Decode([]byte(`{"schema_version":1,"status":"fail","reason":"access denied","gaps":[{"what":"a","detail":"access denied","cause":"denied"},
		{"what":"b","detail":"left out","cause":"sampled"}],"findings":[{"rule":"data-bounds","severity":"fail","column":"mail","found":"ann@example.com",
		"message":"the manifest's upper bound of mail is ann@example.com"}]}`))
	text, _ := json.Marshal(r)
	if err != nil || r.Obstacle().Cause != limit.Denied || r.Gaps[1].Blocking || r.Findings[0].Fix != rules.FixMetrics || bytes.Contains(text, []byte("ann@")) {
		t.Errorf("%s, %v", text, err)
	}
}
