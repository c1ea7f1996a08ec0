package function

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/health"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

// sweepAfter returns the files of the warehouse that it has read.
func (a *watch) sweepAfter(d time.Duration) (read []string) {
	a.t.Helper()
	a.elapsed.Add(int64(d))
	a.gcs.Reads()
	a.send(job("sweep"))
	for _, r := range a.gcs.Reads() {
		if !strings.HasPrefix(r.URI, "gs://state/") {
			read = append(read, r.URI)
		}
	}
	return read
}

func (a *watch) status() health.Status {
	a.t.Helper()
	s, err := health.Read(a.t.Context(), a.f.tracker.Book.Bucket, a.f.tracker.Now())
	if err != nil {
		a.t.Fatal(err)
	}
	return s
}

func TestSweepsGoOnUntilAllRowsHaveBeenRead(t *testing.T) {
	w, catalog := newLakeWorld(t)
	s := faults.NewScene(fixture.NewTable(table), "")
	a := w.watch(append(w.catalog(catalog), fmt.Sprint("ICEVET_SCAN=", 2*s.A.Size+s.A.Size/2))...)
	for range 4 {
		appendTo(s.Table)
	}
	catalog.Register(s.Table, "sales", "orders")
	for left := int64(2); left >= 0; left-- {
		a.sweepAfter(24 * time.Hour)
		if got := a.status(); got.SweepsLeft != left || got.Checked != 1 || !got.Healthy() {
			t.Fatalf("want %d sweeps left; got %+v", left, got)
		}
	}
	if read := a.sweepAfter(24 * time.Hour); len(read) > 0 || a.status().Percent() != 100 {
		t.Errorf("an unchanged table cost the reads %q", read)
	}

	damaged := s.DataFile("damaged.parquet", "", 100)
	copy(s.Files[damaged.Path][len("PAR1"):], "no page can be read")
	s.Add(damaged)
	catalog.Register(s.Table, "sales", "orders")
	if read := strings.Join(a.sweepAfter(24*time.Hour), " "); strings.Contains(read, s.A.Path) {
		t.Errorf("it read an old file again: %s", read)
	}
	catalog.Register(appendTo(s.Table), "sales", "orders")
	a.tickAfter(time.Minute)
	a.news("file-damaged")
}

func TestASweepFindsWhatIsMissingFromAStreamingTable(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a, s := w.watch(w.catalog(catalog)...), faults.Named("field-id-missing").Build(table)
	catalog.Register(s.Table, "sales", "orders")
	a.sweepAfter(0)
	a.news("field-id-missing")
	a.remove(s.B.Path)
	delete(s.Files, s.B.Path)
	var commits atomic.Int32
	w.gcs.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { // a faulty commit's result overtakes the sweep
		if strings.HasSuffix(embedded.ReadURI(r), "/b.parquet") && commits.Add(1) == 1 {
			s.Add(s.PositionFile("again.parquet", "", fixture.Doris(s.A.Path)))
			catalog.Register(s.Table, "sales", "orders")
			a.push(a.url, a.verdictOf(a.upload(s.Metadata, s.Files[s.Metadata])), http.StatusOK)
		}
		return false
	})
	a.sweepAfter(time.Minute)
	a.news("the data file is not there")
}

func (a *watch) verdictOf(event embedded.Message) embedded.Message {
	a.push(a.url, event, http.StatusOK)
	results := a.pubsub.Messages(embedded.ResultsTopic)
	return results[len(results)-1]
}

func TestSweepsLeaveRoomForEvents(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a := w.watch(w.catalog(catalog)...)
	for i := range 20 {
		catalog.Register(faults.NewScene(fixture.NewTable(fmt.Sprint(table, i)), "").Table, "sales", fmt.Sprint("t", i))
	}
	var waiting atomic.Int32
	held, release := make(chan struct{}, 20), make(chan struct{})
	catalog.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/tables/t") && r.URL.RawQuery == "" {
			waiting.Add(1)
			held <- struct{}{}
			<-release
		}
		return false
	})
	wake := sync.OnceFunc(func() { close(release) })
	defer wake()
	a.push(a.url, job("sweep"), http.StatusOK)
	for range jobsPerInstance {
		<-held
	}
	large := faults.NewScene(fixture.NewTable(table), "")
	large.Past = 2000
	large.Commit(fixture.Change{})
	a.push(a.url, a.land(appendTo(large.Table)), http.StatusOK)
	if n, jobs := waiting.Load(), len(a.pubsub.Messages(embedded.EventsTopic)); n != jobsPerInstance || jobs > parallelJobs {
		t.Errorf("%d jobs load %d tables at once", jobs, n)
	}
	wake()
	if a.settle(0); a.status().Checked != 20 {
		t.Errorf("got %+v", a.status())
	}
}

func TestASweepThatSeesFarFewerTablesAlerts(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a := w.watch(w.catalog(catalog)...)
	for _, namespace := range []string{"a", "b", "c"} {
		catalog.Register(faults.NewScene(fixture.NewTable("gs://warehouse/"+namespace+"/t"), "").Table, namespace, "t")
	}
	for range 14 {
		a.sweepAfter(24 * time.Hour)
	}
	a.news("icevet this week: the last sweep checked 3 of 3 tables, and sweeps have read 100% of their rows")
	catalog.Drop("a", "t")
	catalog.Drop("b", "t")
	a.sweepAfter(2 * time.Hour)
	a.news("the catalog lists 1 table, where the sweep before saw 3")
	catalog.Drop("c", "t")
	a.sweepAfter(2 * time.Hour)
	if a.news("the catalog lists 0 tables"); a.status().Healthy() {
		t.Errorf("got %+v", a.status())
	}
}
