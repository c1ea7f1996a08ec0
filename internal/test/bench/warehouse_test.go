//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

// filesInCommit makes ten objects with the commit's manifest, manifest list and metadata file.
const filesInCommit = 7

// deployment is an instance with a catalog, a state bucket and Slack, and one table.
type deployment struct {
	instance
	lake   *lake.Lake
	pubsub *embedded.PubSub
	meter  *meter

	table   *fixture.Table
	model   fixture.Entry // of its data files
	commits int
	listed  map[string]bool // those of its files that the bucket has
}

func deploy(b *testing.B, binary string, table *fixture.Table, model fixture.Entry) *deployment {
	d := &deployment{lake: lake.New(b), pubsub: embedded.NewPubSub(b), table: table, model: model, listed: map[string]bool{}}
	d.lake.GCS.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "state"})
	d.instance = start(b, binary, "ICEVET_EVENTS_TOPIC="+embedded.EventsTopic, "ICEVET_CATALOG_URL="+d.lake.URL,
		"ICEVET_SLACK_WEBHOOK_URL="+embedded.NewSlack(b).WebhookURL)
	d.meter = newMeter(d)
	return d
}

// appendFiles makes so many commits, and returns the event of the last. One in 50 merges the manifests.
func (d *deployment) appendFiles(commits int) embedded.Message {
	for left := commits; left > 0; left-- {
		d.commits++
		files := alike(d.table, d.model, fmt.Sprint(d.commits), filesInCommit)
		d.table.Commit(fixture.Change{Add: files, Merge: d.commits%50 == 25, Unsaved: left > 2})
	}
	return d.land()
}

// land makes the table's newest commit current, and returns its event.
func (d *deployment) land() embedded.Message {
	d.lake.Point(d.table, "sales", "orders")
	return d.eventOf(d.table.Metadata)
}

func (d *deployment) eventOf(uri string) embedded.Message {
	return embedded.Notification(uri, 1, len(d.table.Files[uri]))
}

// fill stores the table's files, which is slow. Only a sweep needs that for its listing, since the meter answers the reads.
func (d *deployment) fill() {
	for uri, content := range d.table.Files {
		if !d.listed[uri] {
			d.lake.GCS.Put(uri, content)
			d.listed[uri] = true
		}
	}
}

func (d *deployment) sweep() embedded.Message {
	d.fill()
	return job("table", "sales.orders")
}

// commitFault adds a delete file like those of Doris.
func (d *deployment) commitFault() embedded.Message {
	deletes := fixture.Doris(d.table.Live("main")[0].Path)
	d.table.Commit(fixture.Change{Add: []fixture.Entry{d.table.PositionFile(fmt.Sprint(d.table.SnapshotID, "-deletes.parquet"), "", deletes)}})
	return d.land()
}

// forget empties a folder of the state bucket.
func (d *deployment) forget(b *testing.B, folder string) {
	for uri := range d.lake.GCS.Files("state") {
		if name := strings.TrimPrefix(uri, "gs://state/"); strings.HasPrefix(name, folder) {
			check(b, d.lake.GCS.Backend().DeleteObject("state", name))
		}
	}
}

func job(kind, table string) embedded.Message {
	return embedded.Message{ID: "1", Data: []byte(table), Attributes: map[string]string{"icevet": kind}, PublishTime: time.Now()}
}

// A piece of work is measured by the message that next returns. It ends in a result with the status, if there is one.
type work struct {
	name, status string
	repeats      int
	first        func(b *testing.B, d *deployment)
	next         func(b *testing.B, d *deployment) embedded.Message
}

func swept(b *testing.B, d *deployment) { d.meter.deliver(b, d.sweep()) }

func inIncident(b *testing.B, d *deployment) {
	d.meter.deliver(b, d.commitFault())
	d.meter.deliver(b, tick(b, d))
}

func appended(_ *testing.B, d *deployment) embedded.Message { return d.appendFiles(1) }

// tick forgets the last one, since a tick that comes within a minute of another is not stored.
func tick(b *testing.B, d *deployment) embedded.Message {
	d.forget(b, "status/")
	return job("tick", "")
}

func firstSweep(b *testing.B, d *deployment) embedded.Message {
	d.forget(b, "coverage/")
	return d.sweep()
}

var dailyWork = []work{
	{name: "manifest", repeats: 200, next: func(_ *testing.B, d *deployment) embedded.Message { return d.eventOf(d.table.List) }},
	{name: "data-file", repeats: 50, next: func(_ *testing.B, d *deployment) embedded.Message { return d.eventOf(d.model.Path) }},
	{name: "delete-file", status: "pass", repeats: 50, next: func(_ *testing.B, d *deployment) embedded.Message {
		content := fixture.Healthy(dataFile).Bytes()
		return embedded.Notification(object, d.lake.GCS.Put(object, content), len(content))
	}},
	{name: "commit", status: "pass", repeats: 20, next: appended},
	{name: "first-sweep", status: "pass", repeats: 1, next: firstSweep},
	{name: "sweep-after-50-commits", status: "pass", repeats: 1, first: swept, next: func(_ *testing.B, d *deployment) embedded.Message {
		d.appendFiles(50)
		return d.sweep()
	}},
	{name: "sweep-of-unchanged", status: "pass", repeats: 5, first: swept, next: func(_ *testing.B, d *deployment) embedded.Message { return d.sweep() }},
	{name: "tick", repeats: 10, next: tick},
	{name: "fault", status: "fail", repeats: 1, next: func(b *testing.B, d *deployment) embedded.Message {
		d.forget(b, "")
		return d.commitFault()
	}},
	{name: "commit-in-incident", status: "pass", repeats: 20, first: inIncident, next: appended},
	{name: "tick-after-45-commits-in-incident", repeats: 1, first: inIncident, next: func(b *testing.B, d *deployment) embedded.Message {
		d.appendFiles(45)
		return tick(b, d)
	}},
}

// BenchmarkCost counts what a bill is made of. The table has 500 snapshots, and 3,500 data files of ten rows.
func BenchmarkCost(b *testing.B) {
	binary := build(b, "deployed")
	for _, w := range dailyWork {
		b.Run(w.name, func(b *testing.B) {
			table := fixture.NewTable("gs://warehouse/sales/orders")
			d := deploy(b, binary, table, table.DataFile("model.parquet", "", 0))
			d.meter.deliver(b, d.appendFiles(500))
			d.measure(b, w)
		})
	}
}

// BenchmarkCostOfRows does so for data files that fill the default budgets: 64 MiB in a commit, and 1 GiB in a sweep.
func BenchmarkCostOfRows(b *testing.B) {
	binary, file := build(b, "deployed"), writeRows(b, "flat", 460_000)
	data, err := os.ReadFile(file.path)
	check(b, err)
	for _, w := range []struct {
		work
		commits int // before it
	}{
		{work{name: "commit", status: "pass", repeats: 3, next: appended}, 8},
		{work{name: "sweep", status: "pass", repeats: 1, next: firstSweep}, 17},
	} {
		b.Run(w.name, func(b *testing.B) {
			table := file.table("gs://warehouse/sales/orders")
			model := file.entry(table, "model")
			table.Files[model.Path] = data
			d := deploy(b, binary, table, model)
			d.meter.deliver(b, d.appendFiles(w.commits))
			d.measure(b, w.work)
			results := d.pubsub.Results()
			b.ReportMetric(float64(results[len(results)-1].Coverage.Bytes.Read)/(1<<20), "rows-MiB")
		})
	}
}

func (d *deployment) measure(b *testing.B, w work) {
	if w.first != nil {
		w.first(b, d)
	}
	earlier, totals := len(d.pubsub.Results()), map[string]float64{}
	for b.Loop() {
		for range w.repeats {
			for unit, n := range d.meter.deliver(b, w.next(b, d)) {
				totals[unit] += n
			}
		}
	}
	results := d.pubsub.Results()[earlier:]
	other := func(r embedded.Published) bool { return string(r.Status) != w.status }
	if w.status != "" && (len(results) < b.N*w.repeats || slices.ContainsFunc(results, other)) {
		b.Fatalf("want %s, got %.2000v", w.status, results)
	}
	b.ReportMetric(0, "ns/op")
	for unit, n := range totals {
		b.ReportMetric(n/float64(b.N*w.repeats), unit)
	}
}

// BenchmarkSweepsTogether gives every request slot a sweep's job, for a table of which the catalog sends 32 MiB of metadata.
func BenchmarkSweepsTogether(b *testing.B) {
	table := fixture.NewTable("gs://warehouse/sales/orders")
	d := deploy(b, build(b, "deployed"), table, table.DataFile("model.parquet", "", 0))
	table.Past = 32_000
	d.appendFiles(1)
	d.fill()
	metadata := table.Files[table.Metadata]
	answer, err := json.Marshal(map[string]any{"metadata-location": table.Metadata, "metadata": json.RawMessage(metadata)})
	check(b, err)
	d.lake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		loads := strings.Contains(r.URL.Path, "/tables/")
		if loads {
			_, _ = w.Write(answer) // the instance notices if it is cut short
		}
		return loads
	})
	for b.Loop() {
		d.forget(b, "coverage/")
		sent := len(d.pubsub.Messages(embedded.EventsTopic))
		var group errgroup.Group
		for i := range concurrency {
			group.Go(func() error { return d.pushUntilTaken(b, job("table", fmt.Sprint("sales.orders", i))) })
		}
		check(b, group.Wait())
		for ; sent < len(d.pubsub.Messages(embedded.EventsTopic)); sent++ { // those that had no turn in time
			check(b, d.pushUntilTaken(b, d.pubsub.Messages(embedded.EventsTopic)[sent]))
		}
	}
	results := d.pubsub.Results()
	if len(results) != b.N*concurrency || slices.ContainsFunc(results, func(r embedded.Published) bool { return r.Status != "pass" }) {
		b.Fatalf("%d results: %.2000v", len(results), results)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(metadata))/(1<<20), "metadata-MiB")
	b.ReportMetric(d.peakMiB(b), "peak-MiB")
}
