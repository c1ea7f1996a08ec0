//go:build bench

package bench

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// alike returns n entries for files with the bytes of one.
func alike(table *fixture.Table, model fixture.Entry, name string, n int) []fixture.Entry {
	entries := slices.Repeat([]fixture.Entry{model}, n)
	for i := range entries {
		entries[i].Path = fmt.Sprintf("%s/data/%s-%06d-4f1c9a7e-8d2b-6e03-7c41.parquet", table.Location, name, i)
		table.Files[entries[i].Path] = table.Files[model.Path]
	}
	return entries
}

func pathsOf(entries []fixture.Entry) (paths []string) {
	for _, e := range entries {
		paths = append(paths, e.Path)
	}
	return paths
}

// streamed returns a table that gets its data files in so many commits. One commit in ten deletes rows too, and one
// in a hundred merges the manifests and compacts a partition's newest files.
func streamed(location string, files, commits int) *fixture.Table {
	table := fixture.NewTable(location)
	var last []fixture.Entry
	for i := range commits {
		region := fmt.Sprintf("r%03d", i/10%100)
		c := fixture.Change{Unsaved: i+1 < commits, Merge: i%100 == 50}
		if i%100 == 95 {
			c.Operation, c.Remove = "replace", pathsOf(last)
			c.Add = alike(table, table.DataFile("model-"+region, region, 0), fmt.Sprint("compacted-", i), len(last))
		} else {
			last = alike(table, table.DataFile("model-"+region, region, 0), fmt.Sprint(i), files/commits)
			c.Add = last
		}
		if i%100 == 96 { // for those that the compaction has not added
			c.Add = slices.Concat(last, alike(table, last[0], fmt.Sprint("more-", i), len(last)))
		}
		if i%10 == 0 {
			c.Add = append(slices.Clone(c.Add), table.PositionFile(fmt.Sprint(i, "-deletes.parquet"), region, fixture.Healthy(last[0].Path)))
		}
		table.Commit(c)
	}
	return table
}

// BenchmarkHistory runs `icevet table` on the same number of data files, which have come in more or fewer commits.
func BenchmarkHistory(b *testing.B) {
	var contenders []contender
	reads := map[string]int{}
	for _, commits := range []int{1000, 10_000} {
		dir, name := b.TempDir(), fmt.Sprint(commits, "-snapshots")
		table := streamed("file://"+dir, 100_000, commits)
		metadata := table.WriteTo(dir)
		contenders = append(contenders, named(name, icevet(fmt.Sprintf("compared %d of %[1]d commits", commits), "table", metadata)))

		files := &counting{files: table.Files}
		r := validate.Table(b.Context(), files, store.InMemory(table.Metadata, table.Files[table.Metadata]), validate.Options{})
		reads[name] = int(files.reads.Load())
		b.Logf("%s: %s, %s", name, r.Status, r.Coverage)
	}
	clitest.Exec(b, "sync").Want(0)
	compare(b, contenders...)
	for name, n := range reads {
		b.ReportMetric(float64(n), name+"-reads")
	}
}

// counting serves a table from memory in as many requests as Cloud Storage would take.
type counting struct {
	files map[string][]byte
	reads atomic.Int64
}

func (c *counting) Open(ctx context.Context, location string) (store.Object, error) {
	obj, _, err := c.OpenTail(ctx, location, 0)
	return obj, err
}

func (c *counting) OpenTail(_ context.Context, location string, n int64) (store.Object, []byte, error) {
	c.reads.Add(1)
	data, there := c.files[location]
	if !there {
		return store.Object{}, nil, fs.ErrNotExist
	}
	return store.Object{URI: location, Size: int64(len(data)), Source: countedRanges{c, data}}, data[max(0, int64(len(data))-n):], nil
}

type countedRanges struct {
	*counting
	data []byte
}

func (c countedRanges) ReadRange(_ context.Context, p []byte, off int64) error {
	c.reads.Add(1)
	copy(p, c.data[off:])
	return nil
}

// largeCommits each end with a sound commit of n files.
var largeCommits = map[string]struct {
	files   int
	latency time.Duration
	build   func(table *fixture.Table, n int)
}{
	"compaction-beside-equality-deletes": {100_000, 0, func(table *fixture.Table, n int) {
		inputs := alike(table, table.DataFile("model", "", 0), "input", n)
		table.Commit(fixture.Change{Add: inputs})
		keys := table.EqualityFile("keys", "", fixture.Parquet{Columns: fixture.Rows("", 3).Columns[:1]})
		table.Commit(fixture.Change{Add: alike(table, keys, "keys", n)})
		var ids []int64
		for range 100 {
			ids = append(ids, 0, 1, 2, 4, 5, 6, 7, 8, 9)
		}
		outputs := alike(table, table.RowsFile("output", "", ids...), "output", n/100)
		table.Commit(fixture.Change{Operation: "replace", Add: outputs, Remove: pathsOf(inputs)})
	}},
	"delete-files-at-30ms": {20_000, 30 * time.Millisecond, func(table *fixture.Table, n int) {
		var deletes []fixture.Entry
		data := alike(table, table.DataFile("model", "", 0), "data", n)
		for i, e := range data {
			deletes = append(deletes, table.PositionFile(fmt.Sprint(i, "-deletes.parquet"), "", fixture.Healthy(e.Path)))
		}
		table.Commit(fixture.Change{Add: data})
		table.Commit(fixture.Change{Add: deletes})
	}},
	"rewrite-of-wide-manifests": {50_000, 0, func(table *fixture.Table, n int) {
		model := table.DataFile("model", "", 0)
		for id := 3; id <= 1000; id++ {
			model.Values[id], model.Nulls[id], model.Lower[id], model.Upper[id] = 10, 0, fixture.Long(int64(id)), fixture.Long(int64(7*id))
		}
		table.ManifestEntries = 1000
		table.Commit(fixture.Change{Add: alike(table, model, "wide", n)})
		table.Commit(fixture.Change{Operation: "replace", Rewrite: true})
	}},
}

// BenchmarkLargeCommit sends the event of a large commit, and of one a tenth of its size, through a new instance. If
// that hands the check to a job, the job follows.
func BenchmarkLargeCommit(b *testing.B) {
	binary := build(b, "deployed")
	for name, c := range largeCommits {
		for _, n := range []int{c.files / 10, c.files} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				table, pubsub, gcs := fixture.NewTable("gs://warehouse/sales/orders"), embedded.NewPubSub(b), embedded.NewGCS(b, "state")
				c.build(table, n)
				event := embedded.Notification(table.Metadata, 1, len(table.Files[table.Metadata]))
				gcs.Intercept(serving(table.Files, c.latency))
				in, jobs := start(b, binary, "ICEVET_EVENTS_TOPIC="+embedded.EventsTopic), 0
				for b.Loop() {
					check(b, in.pushUntilTaken(b, event))
					for _, job := range pubsub.Messages(embedded.EventsTopic)[jobs:] {
						check(b, in.pushUntilTaken(b, job))
						jobs++
					}
				}
				results := pubsub.Results()
				if len(results) != b.N || results[0].Status != "pass" {
					b.Fatalf("%.2000v", results)
				}
				b.ReportMetric(in.cpuSeconds(b)/float64(b.N), "cpu-s")
				b.ReportMetric(float64(jobs)/float64(b.N), "jobs")
				b.ReportMetric(in.peakMiB(b), "peak-MiB")
			})
		}
	}
}

// serving answers reads from a map, since the embedded bucket goes through all its objects for each.
func serving(files map[string][]byte, latency time.Duration) embedded.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		time.Sleep(latency)
		data, there := files[embedded.ReadURI(r)]
		if there {
			w.Header().Set("X-Goog-Generation", "1")
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
		}
		return there
	}
}
