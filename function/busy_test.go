package function

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

// streaming is a large table to which a job commits a few files at a time.
type streaming struct {
	*faults.Scene
	commits int
}

func newStreaming(files int) *streaming {
	s := &streaming{Scene: faults.NewScene(fixture.NewTable(table), "")}
	s.Gzip = true
	old := s.Unstored(files, "%d-%d.parquet") // whoever opens one of these finds it missing
	for i := range old {
		old[i].Region = ""
	}
	s.Add(old...)
	return s
}

func (s *streaming) next() *fixture.Table {
	s.commits++
	c := fixture.Change{Merge: s.commits%100 == 0}
	for i := range 2 {
		c.Add = append(c.Add, s.DataFile(fmt.Sprint("stream-", s.commits, "-", i, ".parquet"), "", 100))
	}
	s.Commit(c)
	return s.Table
}

// reads counts those that follow from one message.
func (a *watch) reads(m embedded.Message) int {
	a.t.Helper()
	a.gcs.Reads()
	a.send(m)
	return len(a.gcs.Reads())
}

func TestASoundCommitCostsLittleMoreDuringAnIncident_Slow(t *testing.T) {
	for name, c := range map[string]struct {
		fault, fix func(*streaming) fixture.Change
	}{
		"a faulty file": {
			func(s *streaming) fixture.Change {
				return fixture.Change{Add: []fixture.Entry{s.File(fixture.Doris(s.A.Path))}}
			},
			func(*streaming) fixture.Change {
				return fixture.Change{Remove: []string{table + "/data/c-deletes.parquet"}, Operation: "delete"}
			},
		},
		"a lost file": {
			func(s *streaming) fixture.Change {
				return fixture.Change{Drop: []string{s.B.Path}, Operation: "append"}
			},
			func(s *streaming) fixture.Change { return fixture.Change{Add: []fixture.Entry{s.B}} },
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, s := newWorld(t).watch(), newStreaming(cases.Size(2000, 30_000))
			for range 10 {
				s.next()
			}
			a.send(a.land(s.next()))
			usual := a.reads(a.land(s.next()))
			a.send(a.upload(table+"/data/stray-deletes.parquet", doris))
			a.news("Faulty delete file")
			if n := a.reads(a.land(s.next())); n > usual {
				t.Errorf("a stray file makes it %d reads, in place of %d", n, usual)
			}
			s.Commit(c.fault(s))
			a.send(a.land(s.Table))
			a.read = len(a.slack.Posts())

			since := s.commits
			for _, commits := range []int{10, cases.Size(60, 1000)} {
				tick := 0
				for s.commits < since+commits {
					const perTick = 45
					if s.next(); (s.commits-since)%perTick == 0 {
						a.land(s.Table)
						tick = a.reads(job("tick"))
					}
				}
				n := a.reads(a.land(s.next()))
				if t.Logf("after %d commits: %d reads, where %d are usual; a tick after 45 commits: %d", commits, n, usual, tick); n > 2*usual || tick > 45*usual {
					t.Error("those are too many")
				}
			}
			a.news()
			s.Commit(c.fix(s))
			fix := a.land(s.Table)
			a.send(fix)
			a.news("Resolved")
			a.send(fix)
			a.send(a.land(s.next()))
			a.tickAfter(time.Minute)
			a.news()
			a.wantOpen(0)
		})
	}
}

func TestAReviewThatIsCutShortChangesNothing(t *testing.T) {
	a, s := newWorld(t).watch(), newStreaming(10)
	a.f.tracker.ReviewWait = time.Nanosecond
	bad := s.File(fixture.Doris(s.A.Path))
	s.Add(bad)
	a.send(a.land(s.Table))
	a.news("Faulty commit")
	a.f.jobTimeLimit = jobTurn + 4
	s.Commit(fixture.Change{Remove: []string{bad.Path}, Operation: "delete"})
	a.send(a.land(s.Table))
	a.tickAfter(time.Minute)
	a.news()

	// With time for it, a job ends the incident although commits keep coming.
	a.f.jobTimeLimit = jobTimeLimit
	a.land(s.next())
	a.tickAfter(time.Minute)
	a.send(a.land(s.next()))
	a.tickAfter(time.Minute)
	a.news("Resolved")
}

func TestMoreFaultsThanAreKept_Slow(t *testing.T) {
	for _, commits := range []int{1, 4} { // one commit's result has fewer findings than an incident keeps
		a, s := newWorld(t).watch(), faults.NewScene(fixture.NewTable(table), "")
		var paths []string
		for range commits {
			var files []fixture.Entry
			for range 320 / commits {
				e := s.PositionFile(fmt.Sprintf("%03d-deletes.parquet", len(paths)), "", fixture.Doris(s.A.Path))
				files, paths = append(files, e), append(paths, e.Path)
			}
			s.Add(files...)
			a.send(a.land(s.Table))
		}
		a.tickAfter(time.Minute)
		a.news("files or more")
		s.Commit(fixture.Change{Remove: paths[:319], Operation: "delete"})
		a.send(a.land(s.Table))
		a.tickAfter(time.Minute)
		a.news()
		s.Commit(fixture.Change{Remove: paths[319:], Operation: "delete"})
		a.send(a.land(s.Table))
		a.news("Resolved")
	}
}

func TestNoEndIsToldBehindAFaultWhoseEventIsLate(t *testing.T) {
	a, s := newWorld(t).watch(), faults.Named("field-id-missing").Build(table)
	a.send(a.land(s.Table))
	a.news("Faulty commit")
	s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
	rollback := a.land(s.Table)
	s.Commit(fixture.Change{Drop: []string{s.B.Path}})
	a.land(s.Table)
	a.send(rollback)
	a.news("data-file-dropped")
}

func TestATickListsOnlyFromTheLastKnownVersionOn(t *testing.T) {
	for _, gzip := range []bool{false, true} {
		a, s := newWorld(t).watch(), newStreaming(1)
		s.Gzip = gzip
		for range 190 {
			s.Commit(fixture.Change{Unsaved: true})
		}
		s.Add(s.File(fixture.Doris(s.A.Path)))
		sound := s.SnapshotID - 1
		var prefixes []string
		a.gcs.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if prefix := r.URL.Query().Get("prefix"); strings.Contains(r.URL.Path, "/b/warehouse/") && prefix != "" {
				prefixes = append(prefixes, strings.TrimPrefix(prefix, "sales/orders/metadata/"))
			}
			return false
		})
		a.send(a.land(s.Table))
		for range 20 {
			s.next()
		}
		s.Commit(fixture.Change{MoveTo: sound})
		a.land(s.Table)
		a.tickAfter(time.Minute)
		a.news("Faulty commit", "Resolved")
		if prefixes = slices.Compact(slices.Sorted(slices.Values(prefixes))); !slices.Equal(prefixes, []string{"001", "002"}) && !slices.Equal(prefixes, []string{"v1", "v2"}) {
			t.Errorf("it listed %q", prefixes)
		}
	}
}

func TestABurstForOneTableWritesItsStateAFewTimes_Slow(t *testing.T) {
	w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
	f := w.function()
	url, pause := w.serve(f), time.Duration(cases.Size(100, 1000))*time.Millisecond
	f.tracker.Book.WritePause = pause
	var alerts []embedded.Message
	var files []fixture.Entry
	for i := range cases.Size(40, 200) {
		files = append(files, s.PositionFile(fmt.Sprint(i, "-deletes.parquet"), "", fixture.Doris(s.A.Path)))
		alerts = append(alerts, w.verdict(url, w.upload(files[i].Path, s.Files[files[i].Path])).Message)
	}
	s.Add(files...)
	alerts = append(alerts, w.verdict(url, w.land(s.Table)).Message)
	var writes, refused atomic.Int32
	w.gcs.Intercept(throttle(pause, &writes, &refused))
	var pushes errgroup.Group
	pushes.SetLimit(16)
	for _, alert := range alerts {
		pushes.Go(func() error {
			if status, err := embedded.Push(t.Context(), url, alert, 1); status != http.StatusOK {
				return fmt.Errorf("an alert got %d, %w", status, err)
			}
			return nil
		})
	}
	if err := pushes.Wait(); err != nil || writes.Load() > 12 || refused.Load() > 12 {
		t.Errorf("%d writes, and %d that came too soon: %v", writes.Load(), refused.Load(), err)
	}
	t.Logf("%d alerts: %d writes, and %d that came too soon", len(alerts), writes.Load(), refused.Load())
	wantText(t, fmt.Sprint(w.slack.Posts()), "live on main")
}

func TestAnOutageIsSummarised(t *testing.T) {
	w, tables := newWorld(t), cases.Size(15, 100)
	a := w.watch(w.bot()...)
	w.failReads(".avro", http.StatusTeapot)
	for i := range tables {
		a.send(aged(a.land(faults.NewScene(fixture.NewTable(fmt.Sprintf("gs://lake-%d/db/t%[1]d", i)), "").Table), time.Hour))
	}
	a.tickAfter(time.Minute)
	summary := a.wantPosts(11)[10]
	wantText(t, summary.String(), fmt.Sprintf("Many tables could not be checked: %d more tables", tables-10), "gs://lake-10/db/t10")
	a.tickAfter(2 * time.Hour)
	if a.wantPosts(11); summary.Edits > 2 {
		t.Errorf("the summary was edited %d times", summary.Edits)
	}
}

func TestAChannelThatIsGone(t *testing.T) {
	for _, answer := range []string{"not_in_channel", "channel_not_found", "is_archived"} {
		w := newWorld(t)
		a, s := w.watch(append(w.bot(), `ICEVET_ROUTES=[{"tables": "*", "channel": "C1"}]`)...), faults.Named("field-id-missing").Build(table)
		w.slack.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
			if r.FormValue("channel") == "C1" {
				fmt.Fprintf(rw, `{"ok":false,"error":%q}`, answer)
			}
			return r.FormValue("channel") == "C1"
		})
		a.send(a.land(s.Table))
		first := a.news("This was meant for the channel C1, for which Slack answers " + answer)[0]
		s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
		a.send(a.land(s.Table))
		if end := a.news("Resolved")[0]; first.Channel != "#alerts" || end.Thread != first.TS {
			t.Errorf("posted %+v and %+v", first, end)
		}
	}
}

func TestTheAuditTrailHasTheEndBeforeItIsRecorded(t *testing.T) {
	w, s := newWorld(t), faults.Named("field-id-missing").Build(table)
	url := w.start()
	w.push(url, w.verdict(url, w.land(s.Table)).Message, http.StatusOK)
	s.Commit(fixture.Change{MoveTo: s.SnapshotID - 1})
	fix := w.verdict(url, w.land(s.Table)).Message
	w.pubsub.Refuse(codes.PermissionDenied)
	w.push(url, fix, http.StatusServiceUnavailable)
	w.pubsub.Refuse(codes.OK)
	w.push(url, fix, http.StatusOK)
	wantText(t, w.wantPosts(2)[1].String(), "Resolved", "It discarded 1 commit", fmt.Sprint("snapshot ", s.SnapshotID))
	if !slices.ContainsFunc(w.pubsub.Results(), func(r embedded.Published) bool { return r.Incident == "resolved" }) {
		t.Error("no result says that it is resolved")
	}
}
