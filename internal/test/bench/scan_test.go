//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
)

// rowsFile is a data file that pyarrow has written.
type rowsFile struct {
	path, fields string
	rows, size   int64
}

func writeRows(b *testing.B, shape string, rows int64) rowsFile {
	f := rowsFile{path: filepath.Join(b.TempDir(), shape+".parquet"), rows: rows}
	write := script(b, "write_rows.py", f.path, shape, strconv.FormatInt(rows, 10))
	f.fields = clitest.Exec(b, write[0], write[1:]...).Want(0).Stdout
	info, err := os.Stat(f.path)
	check(b, err)
	f.size = info.Size()
	return f
}

func (f rowsFile) table(location string) *fixture.Table {
	table := fixture.NewTable(location)
	table.Begin(f.fields)
	table.Spec = &fixture.Spec{Fields: "[]"}
	return table
}

func (f rowsFile) entry(table *fixture.Table, name string) fixture.Entry {
	return fixture.Entry{Path: table.Location + "/" + name + ".parquet", Format: "PARQUET", Rows: f.rows, Size: f.size}
}

// linked returns a table in a new folder that has the file so many times.
func (f rowsFile) linked(b *testing.B, times int64) (table *fixture.Table, dir string) {
	dir = b.TempDir()
	table = f.table(dir)
	var entries []fixture.Entry
	for i := range times {
		entries = append(entries, f.entry(table, fmt.Sprint(i)))
		check(b, os.Link(f.path, entries[i].Path))
	}
	table.Commit(fixture.Change{Add: entries})
	return table, dir
}

// BenchmarkDigest has `icevet diff` sum up a file's rows, and `icevet table` check its statistics besides.
func BenchmarkDigest(b *testing.B) {
	for shape, rows := range map[string]int64{"flat": 5_000_000, "nested": 5_000_000, "wide": 100_000} {
		b.Run(shape, func(b *testing.B) {
			file := writeRows(b, shape, rows)
			table, dir := file.linked(b, 1)
			metadata := table.WriteTo(dir)
			compare(b, icevet(fmt.Sprint(rows, " rows added"), "diff", metadata),
				named("icevet-table", icevet("the rows of 100%", "table", metadata)),
				contender{name: "duckdb", want: fmt.Sprint(rows, " rows"), command: script(b, "rivals.py", "duckdb_digest", file.path)},
				contender{name: "duckdb-start", want: "started", command: script(b, "rivals.py", "duckdb_start", "")})
			b.ReportMetric(float64(file.size)/(1<<20), "file-MiB")
		})
	}
}

func BenchmarkTenGiB(b *testing.B) {
	file := writeRows(b, "flat", 5_000_000)
	table, dir := file.linked(b, 1+10<<30/file.size)
	compare(b, icevet("the rows of 100% of 10.", "table", table.WriteTo(dir), "--scan", "all"))
}

// BenchmarkEqualityDeletes has files of 1,000 keys each apply to 5 million rows.
func BenchmarkEqualityDeletes(b *testing.B) {
	file := writeRows(b, "flat", 5_000_000)
	var contenders []contender
	for _, files := range []int{40, 400, 4000} {
		table, dir := file.linked(b, 1)
		from := table.SnapshotID
		var deletes []fixture.Entry
		for i := range files {
			keys := fixture.Column{Name: "id", ID: 1, Values: make([]int64, 1000)}
			for n := range 1000 {
				keys.Values.([]int64)[n] = int64(n*files + i)
			}
			deletes = append(deletes, table.EqualityFile(fmt.Sprint(i, ".parquet"), "", fixture.Parquet{Columns: []fixture.Column{keys}}))
		}
		table.Commit(fixture.Change{Add: deletes})
		table.Commit(fixture.Change{Remove: []string{file.entry(table, "0").Path}, Operation: "delete"})
		want := fmt.Sprint(file.rows-1000*int64(files), " removed")
		contenders = append(contenders, named(fmt.Sprint(files, "-files"), icevet(want, "diff", table.WriteTo(dir), "--from", fmt.Sprint(from+1))))
	}
	compare(b, contenders...)
}

// BenchmarkScansTogether gives every request slot a commit that fills the default budget: an append, or a compaction.
func BenchmarkScansTogether(b *testing.B) {
	for shape, rows := range map[string]int64{"flat": 1_500_000, "nested": 1_500_000, "wide": 20_000} {
		b.Run(shape, func(b *testing.B) {
			file, pubsub, gcs := writeRows(b, shape, rows), embedded.NewPubSub(b), embedded.NewGCS(b, "state")
			data, err := os.ReadFile(file.path)
			check(b, err)
			table := file.table("gs://warehouse/sales/orders")
			first, second, third := file.entry(table, "a"), file.entry(table, "b"), file.entry(table, "c")
			table.Files[first.Path], table.Files[second.Path], table.Files[third.Path] = data, data, data
			var events []embedded.Message
			for _, c := range []fixture.Change{{Add: []fixture.Entry{first, second}}, {Add: []fixture.Entry{third}, Remove: []string{first.Path}, Operation: "replace"}} {
				table.Commit(c)
				gcs.PutAll(table.Files)
				events = append(events, embedded.Notification(table.Metadata, gcs.Put(table.Metadata, table.Files[table.Metadata]), len(table.Files[table.Metadata])))
				clear(table.Files)
			}
			in := start(b, build(b, "deployed"))
			for b.Loop() {
				var group errgroup.Group
				for i := range concurrency {
					group.Go(func() error { return in.pushUntilTaken(b, events[i%2]) })
				}
				check(b, group.Wait())
			}
			for _, r := range pubsub.Results() {
				if r.Status != "pass" || r.Coverage.Bytes.Read < min(2*file.size, 60<<20) {
					b.Fatalf("%s", r.Message.Data)
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(2*file.size)/(1<<20), "MiB-each")
			b.ReportMetric(1000*in.cpuSeconds(b)/float64(b.N*concurrency), "cpu-ms-each")
			b.ReportMetric(in.peakMiB(b), "peak-MiB")
		})
	}
}
