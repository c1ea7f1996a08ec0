//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

const uniqueNames = "region=r%03d/%06d-0-4f1c9a7e-8d2b-6e03-7c41-00001.parquet"

// largeTable writes a table in which one data file of every few has a delete file, and returns its metadata
// file. The data files of a partition are links to one, and so have the same rows.
func largeTable(b *testing.B, files, every int, names string) string {
	return largeTableWith(b, files, every, names, fixture.Healthy)
}

func largeTableWith(b *testing.B, files, every int, names string, deletesOf func(dataFile string) fixture.Parquet) string {
	dir := b.TempDir()
	table := fixture.NewTable("file://" + dir)
	data, models := table.Unstored(files, names), map[string]fixture.Entry{}
	var deletes []fixture.Entry
	for i, e := range data {
		model, written := models[e.Region]
		if !written || i/100%10_000 == 0 { // a file takes only so many links
			model = table.DataFile(fmt.Sprint("model-", i), e.Region, 0)
			models[e.Region] = model
			check(b, os.WriteFile(filepath.Join(dir, path.Base(model.Path)), table.Files[model.Path], 0o644))
			delete(table.Files, model.Path)
		}
		file := strings.TrimPrefix(e.Path, "file://")
		check(b, os.MkdirAll(filepath.Dir(file), 0o755))
		check(b, os.Link(filepath.Join(dir, path.Base(model.Path)), file))
		if data[i], data[i].Path = model, e.Path; i/100%every == 0 {
			deletes = append(deletes, table.PositionFile(fmt.Sprintf("region=%s/%06d-deletes.parquet", e.Region, i), e.Region, deletesOf(e.Path)))
		}
	}
	table.Commit(fixture.Change{Add: data})
	table.Commit(fixture.Change{Add: deletes})
	defer clitest.Exec(b, "sync")
	return table.WriteTo(dir)
}

func named(name string, c contender) contender {
	c.name = name
	return c
}

func BenchmarkTable(b *testing.B) {
	const want = "1 pass, 0 skip; 10000 live delete files"
	metadata := largeTable(b, 100_000, 10, uniqueNames)
	compare(b, icevet(want, "table", metadata),
		named("icevet-no-data-files", icevet(want, "table", metadata, "--data-files", "0")),
		contender{name: "pyiceberg", want: "10000 live delete files", command: script(b, "rivals.py", "pyiceberg_plan", metadata)})
}

// BenchmarkRepair replaces 1,000 delete files that Doris wrote. Each round starts by taking the last one's commit back.
func BenchmarkRepair(b *testing.B) {
	folder := filepath.Dir(filepath.Dir(largeTableWith(b, 100_000, 100, uniqueNames, fixture.Doris)))
	spoilRows(b, folder)
	const again = `rm -f "$1/metadata/v3.metadata.json" && echo 2 >"$1/metadata/version-hint.text" && exec "$0" repair "$1" --apply`
	compare(b, contender{name: "icevet", want: "Replaced 1000 delete files", command: []string{"/bin/sh", "-c", again, clitest.Binary, folder}})
}

// spoilRows damages the first page of each data file of a largeTable, so that a command which reads their rows fails.
func spoilRows(b *testing.B, folder string) {
	models, err := filepath.Glob(folder + "/model-*")
	check(b, err)
	for _, model := range models {
		data, err := os.ReadFile(model)
		check(b, err)
		clear(data[len("PAR1"):][:16])
		check(b, os.WriteFile(model, data, 0o644))
	}
	clitest.Run(b, "table", folder, "--data-files", "1").Want(1, "page")
}

// BenchmarkSharedNames gives each data file a folder of its own, and either a name of its own or the same one.
func BenchmarkSharedNames(b *testing.B) {
	const want = "1 pass"
	unique, shared := largeTable(b, 30_000, 10, "r%03d/day=%06[2]d/%06[2]d_0.parquet"), largeTable(b, 30_000, 10, "r%03d/day=%06d/000000_0.parquet")
	compare(b, named("unique", icevet(want, "table", unique)), named("shared", icevet(want, "table", shared)),
		named("unique-sample", icevet(want, "table", unique, "--data-files", "100")))
}

func BenchmarkMillionFiles(b *testing.B) {
	tenth, million := largeTable(b, 100_000, 5, uniqueNames), largeTable(b, 1_000_000, 5, uniqueNames)
	compare(b, icevet("1 pass, 0 skip; 200000 live", "table", million), named("icevet-tenth", icevet("1 pass, 0 skip; 20000 live", "table", tenth)))
}

// pushUntilTaken delivers an event as Pub/Sub would, but without its pauses.
func (in instance) pushUntilTaken(b *testing.B, event embedded.Message) error {
	for attempt := 1; attempt <= 50; attempt++ {
		if status, err := embedded.Push(b.Context(), in.url, event, attempt); err != nil || status == http.StatusOK {
			return err
		}
	}
	return fmt.Errorf("%s was never acknowledged", event.Data)
}

// BenchmarkCommit sends the event of a small commit through two instances in turn, of which one reads no rows of data files.
func BenchmarkCommit(b *testing.B) {
	const location = "gs://warehouse/sales/orders"
	binary := build(b, "deployed")
	for name, c := range map[string]struct {
		repeats int
		build   func() *fixture.Table
	}{
		"append-to-100000-files": {20, func() *fixture.Table {
			table := fixture.NewTable(location)
			table.Commit(fixture.Change{Add: table.Unstored(100_000, uniqueNames)})
			var added []fixture.Entry
			for i := range 10 {
				added = append(added, table.DataFile(fmt.Sprint(i, ".parquet"), fmt.Sprintf("r%03d", i), 0))
			}
			table.Commit(fixture.Change{Add: added})
			return table
		}},
		"delete-after-50000-snapshots": {1, func() *fixture.Table {
			s := faults.NewScene(fixture.NewTable(location), "")
			s.Past = 50_000
			s.Commit(fixture.Change{})
			s.Add(s.File(s.Deletes()))
			return s.Table
		}},
	} {
		b.Run(name, func(b *testing.B) {
			table, pubsub, gcs := c.build(), embedded.NewPubSub(b), embedded.NewGCS(b, "state")
			gcs.PutAll(table.Files)
			event := embedded.Notification(table.Metadata, gcs.Put(table.Metadata, table.Files[table.Metadata]), len(table.Files[table.Metadata]))
			sides := map[string]instance{"default": start(b, binary), "scan-0": start(b, binary, "ICEVET_SCAN=0")}
			cpu, reads := map[string]float64{}, map[string]int{}
			for b.Loop() {
				for side, in := range sides {
					before := in.cpuSeconds(b)
					for range c.repeats {
						check(b, in.pushUntilTaken(b, event))
					}
					cpu[side] += in.cpuSeconds(b) - before
					reads[side] = len(gcs.Reads()) / c.repeats
				}
			}
			for _, r := range pubsub.Results() {
				if r.Status != "pass" {
					b.Fatalf("%s", r.Message.Data)
				}
			}
			b.ReportMetric(0, "ns/op")
			for side, in := range sides {
				b.ReportMetric(1000*cpu[side]/float64(b.N*c.repeats), side+"-cpu-ms")
				b.ReportMetric(float64(reads[side]), side+"-reads")
				b.ReportMetric(in.peakMiB(b), side+"-peak-MiB")
			}
		})
	}
}

// BenchmarkLargeCommitsTogether gives every request slot a faulty commit to a table with 53 MB of metadata,
// with 30 ms of latency for each read.
func BenchmarkLargeCommitsTogether(b *testing.B) {
	for _, gzip := range []bool{false, true} {
		b.Run(fmt.Sprint("gzip=", gzip), func(b *testing.B) {
			pubsub, gcs := embedded.NewPubSub(b), embedded.NewGCS(b, "state")
			s := faults.NewScene(fixture.NewTable("gs://warehouse/sales/orders"), "")
			s.Past, s.Gzip = 50_000, gzip
			s.Commit(fixture.Change{})
			var events []embedded.Message
			for i := range concurrency {
				s.Add(s.PositionFile(fmt.Sprint(i, ".parquet"), "", fixture.Doris(s.A.Path)))
				events = append(events, embedded.Notification(s.Metadata, gcs.Put(s.Metadata, s.Files[s.Metadata]), len(s.Files[s.Metadata])))
				delete(s.Files, s.Metadata)
			}
			gcs.PutAll(s.Files)
			gcs.Intercept(func(http.ResponseWriter, *http.Request) bool {
				time.Sleep(30 * time.Millisecond)
				return false
			})
			in := start(b, build(b, "deployed"))
			for b.Loop() {
				var group errgroup.Group
				for _, event := range events {
					group.Go(func() error { return in.pushUntilTaken(b, event) })
				}
				check(b, group.Wait())
			}
			failed := 0
			for _, r := range pubsub.Results() {
				if r.Status == "fail" {
					failed++
				}
			}
			b.ReportMetric(float64(failed)/float64(b.N), "fail-of-16")
			b.ReportMetric(in.peakMiB(b), "peak-MiB")
		})
	}
}
