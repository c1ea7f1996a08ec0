package function

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/incident"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// watch is one instance on a clock that the test moves. Its methods return when all that follows has happened.
type watch struct {
	*world
	f    *Function
	url  string
	read int
}

func (w *world) watch(settings ...string) *watch {
	f := w.function(append([]string{"ICEVET_EVENTS_TOPIC=" + embedded.EventsTopic}, settings...)...)
	a := &watch{world: w, f: f, url: w.serve(f)}
	w.pubsub.Wire(embedded.Subscription{Endpoint: func() string { return a.url }, Attempts: 500, Backoff: 10 * time.Millisecond})
	return a
}

func (a *watch) send(m embedded.Message) {
	a.t.Helper()
	a.push(a.url, m, http.StatusOK)
	a.settle(0)
}

func job(kind string) embedded.Message {
	return embedded.Message{Attributes: map[string]string{"icevet": kind}, PublishTime: time.Now()}
}

func (a *watch) tickAfter(d time.Duration) {
	a.t.Helper()
	a.elapsed.Add(int64(d))
	a.send(job("tick"))
}

// news asserts the posts since the last call, by one text of each.
func (a *watch) news(texts ...string) []embedded.Post {
	a.t.Helper()
	posts := a.wantPosts(a.read + len(texts))[a.read:]
	for i, text := range texts {
		wantText(a.t, posts[i].String(), text)
	}
	a.read += len(texts)
	return posts
}

func (a *watch) wantOpen(n int) {
	a.t.Helper()
	if open, err := a.f.tracker.Book.List(a.t.Context()); err != nil || len(open) != n {
		a.t.Fatalf("%d incidents are open, want %d: %v", len(open), n, err)
	}
}

func TestRemindersComeEverMoreRarely(t *testing.T) {
	a := newWorld(t).watch()
	a.send(a.commit(faults.Named("field-id-missing").Build(table).Table))
	a.news("Faulty commit to sales/orders")
	for _, hours := range []time.Duration{1, 2, 4, 8, 16, 24, 24} {
		a.tickAfter(hours*time.Hour - time.Minute)
		a.news()
		a.tickAfter(time.Minute)
		a.news("sales/orders is still faulty after")
	}
}

func TestAFileThatIsNeverCommittedEndsQuietly(t *testing.T) {
	w := newWorld(t)
	a := w.watch(w.bot()...)
	event := a.upload(marked, doris)
	a.send(event)
	a.news("written but not yet committed")
	a.tickAfter(23 * time.Hour)
	a.wantOpen(1)
	a.tickAfter(time.Hour)
	a.send(event)
	a.wantOpen(0)
	wantText(t, a.wantPosts(1)[0].String(), "Over: Faulty delete file")
	a.send(a.upload(dataFile, doris))
	a.news("Faulty delete file")
}

func TestAFaultThatAgesOutOfSightIsNotResolved(t *testing.T) {
	for _, name := range []string{"data-file-dropped", "data-count"} {
		a, s := newWorld(t).watch("ICEVET_DATA_FILES=3"), faults.Named(name).Build(table)
		a.send(a.commit(s.Table))
		a.news(name)
		sound := s.SnapshotID - 1
		for i := range 12 {
			s.Add(s.DataFile(fmt.Sprint(i, ".parquet"), "", 100))
		}
		a.send(a.commit(s.Table))
		s.Commit(fixture.Change{Metadata: func(m map[string]any) { m["snapshots"] = m["snapshots"].([]map[string]any)[8:] }})
		a.send(a.commit(s.Table))
		a.tickAfter(time.Minute)
		a.news()
		s.Commit(fixture.Change{MoveTo: sound})
		a.send(a.commit(s.Table))
		a.tickAfter(time.Minute)
		a.news("Resolved")
	}
}

func TestANewRuleIsNews(t *testing.T) {
	a, s := newWorld(t).watch(), faults.Named("field-id-missing").Build(table)
	a.send(a.commit(s.Table))
	s.Add(s.PositionFile("again.parquet", "", fixture.Doris(s.A.Path)))
	a.send(a.commit(s.Table))
	s.Add(s.PositionFile("unsorted.parquet", "", fixture.Deletes([]string{s.A.Path, s.A.Path}, []int64{7, 1})))
	a.send(a.commit(s.Table))
	wantText(t, a.news("field-id-missing", "has another fault")[1].String(), "unsorted-pos", "unsorted.parquet")
}

func TestRoutesAndSilences(t *testing.T) {
	w := newWorld(t)
	until := time.Now().Add(time.Hour).Format(time.RFC3339)
	a := w.watch(append(w.bot(),
		`ICEVET_ROUTES=[{"tables": "gs://warehouse/sales/*", "channel": "C1"}, {"tables": "gs://warehouse/sales/orders", "channel": "C2"}]`,
		`ICEVET_SILENCES=[{"tables": "gs://warehouse/hr", "rules": ["field-id-missing"], "until": "`+until+`", "reason": "known"}]`)...)
	for _, location := range []string{table, "gs://warehouse/ops/jobs", "gs://warehouse/hr/staff"} {
		a.send(a.commit(faults.Named("field-id-missing").Build(location).Table))
	}
	if posts := a.news("sales/orders", "ops/jobs"); posts[0].Channel != "C1" || posts[1].Channel != "#alerts" || len(a.pubsub.Results()) != 3 {
		t.Errorf("posted %+v", posts)
	}
	a.wantOpen(3)
	a.tickAfter(time.Hour)
	wantText(t, fmt.Sprint(a.wantPosts(5)), "Faulty commit to hr/staff")
}

func TestADeletedMessageIsPostedAfresh(t *testing.T) {
	w := newWorld(t)
	a, s := w.watch(w.bot()...), faults.Named("field-id-missing").Build(table)
	a.send(a.upload(table+"/data/c-deletes.parquet", doris))
	w.slack.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.FormValue("ts") == "1.0" {
			fmt.Fprint(rw, `{"ok":false,"error":"message_not_found"}`)
		}
		return r.FormValue("ts") == "1.0"
	})
	a.send(a.commit(s.Table))
	s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
	a.send(a.commit(s.Table))
	if posts := a.news("not yet committed", "Over: Faulty commit", "Resolved"); posts[2].Thread != posts[1].TS {
		t.Errorf("posted %+v", posts)
	}
}

func TestAWebhookTakesOverTheIncidentsOfABot(t *testing.T) {
	w, s := newWorld(t), faults.Named("field-id-missing").Build(table)
	a := w.watch(w.bot()...)
	a.send(a.commit(s.Table))
	a.news("Faulty commit")

	a.url = w.start("ICEVET_SLACK_API_URL=" + w.slack.APIURL)
	sound := s.SnapshotID - 1
	for i := range 3 {
		s.Add(s.PositionFile(fmt.Sprint(i, ".parquet"), "", fixture.Doris(s.A.Path)))
		a.send(a.commit(s.Table))
	}
	s.Commit(fixture.Change{MoveTo: sound})
	a.send(a.commit(s.Table))
	a.news("live on main", "Resolved")
}

func TestARefusalIsNoIncident(t *testing.T) {
	w := newWorld(t)
	a := w.watch(append(w.bot(), `ICEVET_ROUTES=[{"tables": "sales.*", "channel": "C1"}]`,
		`ICEVET_SILENCES=[{"tables": "hr.*", "until": "2999-01-01", "reason": "known"}]`)...)
	for i, name := range []string{"sales.orders", "sales.orders", "hr.staff", "observed.table"} {
		r := validate.NewResult(validate.Object{URI: fmt.Sprint("gs://warehouse/", name, "/metadata/", i)})
		r.Kind, r.Status, r.TableName, r.Trigger, r.Refused = validate.KindCommit, validate.Fail, name, "gate", i < 3
		r.Findings = []validate.Finding{{Rule: []string{"field-id-missing", "unsorted-pos"}[i%2], Severity: validate.Fail, Message: "it is wrong"}}
		data, _ := json.Marshal(r)
		a.send(embedded.Message{Data: data, Attributes: map[string]string{"alert": "true"}})
	}
	post := a.news("The gate refused a commit to sales.orders")[0]
	if wantText(t, post.String(), "it is wrong", "the table is as it was"); post.Channel != "C1" || strings.Contains(post.String(), "Faulty") {
		t.Errorf("posted %+v", post)
	}
	a.wantOpen(0)
}

func TestWhatTheLastReleaseAnnouncedIsNotAnnouncedAgain(t *testing.T) {
	a, s := newWorld(t).watch(), faults.Named("field-id-missing").Build(table)
	// printf 'commit\ngs://warehouse/sales/orders\nfail\nfield-id-missing' | sha256sum | cut -c-32
	a.gcs.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{
		BucketName: "state", Name: "alerts/v1/5130e7a4bc7b7db3363d79718a265854/9999999997",
		Metadata: map[string]string{"state": "sent", "at": time.Now().Add(-10 * time.Minute).Format(time.RFC3339), "result": "r"},
	}})
	a.send(a.commit(s.Table))
	a.tickAfter(time.Minute)
	a.news()
	a.wantOpen(1)
	s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
	a.send(a.commit(s.Table))
	s.Add(s.PositionFile("again.parquet", "", fixture.Doris(s.A.Path)))
	a.send(a.commit(s.Table))
	a.news("Resolved", "Faulty commit")
}

func TestACommitThatLostItsRaceIsNotLive(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a, s := w.watch(w.catalog(catalog)...), faults.NewScene(fixture.NewTable(table), "")
	catalog.Register(s.Table, "sales", "orders")
	s.Add(s.File(fixture.Doris(s.A.Path)))
	a.send(a.commit(s.Table))
	a.news("State: written but not yet committed")
	catalog.Register(s.Table, "sales", "renamed")
	catalog.Register(faults.NewScene(fixture.NewTable(table+"2"), "").Table, "sales", "orders")
	a.tickAfter(time.Minute)
	a.news("The fault in sales.renamed is now live on main")
}

func TestACatalogThatHangsLosesNoAlertAndResolvesNothing_Slow(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a, s := w.watch(w.catalog(catalog)...), faults.Named("field-id-missing").Build(table)
	a.f.tracker.HeadWait = 50 * time.Millisecond
	hung, wake := context.WithCancel(t.Context())
	defer wake()
	catalog.Intercept(func(http.ResponseWriter, *http.Request) bool {
		<-hung.Done()
		return false
	})
	a.send(a.commit(s.Table))
	s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
	catalog.Register(s.Table, "sales", "orders")
	a.send(a.commit(s.Table))
	a.news("Faulty commit to sales/orders")
	wake()
	a.f.tracker.HeadWait = time.Minute
	a.tickAfter(time.Minute)
	a.news("Resolved: sales.orders")
}

func TestASweepSaysOnceWhatItCannotFinish(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a, s := w.watch(w.catalog(catalog)...), faults.NewScene(fixture.NewTable(table), "")
	catalog.Register(s.Table, "sales", "orders")
	for range 2 {
		if err := a.f.sweepTable(t.Context(), "sales.orders", time.Nanosecond, true); err != nil {
			t.Fatal(err)
		}
		a.settle(0)
		a.elapsed.Add(int64(24 * time.Hour))
	}
	if got, want := a.news("The sweep could not finish sales.orders")[0].Commands(), "icevet table sales.orders --catalog "+catalog.URL+" --warehouse 'my lake'"; !slices.Equal(got, []string{want}) {
		t.Errorf("the commands are %q", got)
	}

	catalog.Revoke()
	sweep := job("sweep")
	a.push(a.url, sweep, http.StatusServiceUnavailable)
	sweep.PublishTime = sweep.PublishTime.Add(-time.Hour)
	a.send(sweep)
	a.news("The sweep could not read the catalog")
}

func TestWhatIncidentsCostASoundWrite(t *testing.T) {
	w, catalog := newLakeWorld(t)
	a, s := w.watch(w.catalog(catalog)...), faults.NewScene(fixture.NewTable(table), "")
	catalog.Register(s.Table, "sales", "orders")
	var state atomic.Int32
	w.gcs.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/b/state") {
			state.Add(1)
		}
		return false
	})
	a.send(a.upload(marked, healthy))
	if reads := len(w.gcs.Reads()); reads != 1 || state.Load() != 0 || catalog.Requests("") != 0 {
		t.Errorf("a sound file cost %d reads, %d calls to the state bucket and %d to the catalog", reads, state.Load(), catalog.Requests(""))
	}
	a.send(a.commit(s.Table)) // the first commit of an instance looks up the name, and leaves a sign of life
	state.Store(0)
	catalog.Intercept(nil)
	a.send(a.commit(s.Table))
	if r := a.pubsub.Results()[2]; state.Load() != 1 || catalog.Requests("") != 0 || alerted(r) || r.TableName != "sales.orders" {
		t.Errorf("a sound commit cost %d calls to the state bucket and %d to the catalog: %s", state.Load(), catalog.Requests(""), r.Message.Data)
	}
	if in, _ := a.f.tracker.Book.Get(t.Context(), incident.ID{Table: table}); in.Open() || len(w.gcs.Files("state")) > 1 {
		t.Errorf("the state bucket has %+v", in)
	}
}
