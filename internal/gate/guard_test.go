package gate

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/validate"
)

func TestAStrangerGetsTheCatalogsAnswerAndCausesNothing(t *testing.T) {
	const token = "a-strangers-token"
	for _, option := range []func(*Config){refuseUnchecked, func(*Config) {}, func(c *Config) { c.Observe = true }} {
		w := newWorld(t, option)
		s := w.scene("orders")
		request := w.stage(s, doris(s))
		request.Identifier = lake.Object{"namespace": []string{"sales"}, "name": "orders"}
		for path, body := range map[string]string{
			orders: string(request.Bytes()), orders + "2": string(lake.Between(nil, metadataOf(s)).Bytes()),
			prefix + "/transactions/commit": `{"table-changes":[` + string(request.Bytes()) + `]}`,
			registerPath:                    `{"name":"t","metadata-location":"` + s.Metadata + `"}`,
		} {
			w.send("POST", path+"?access_token="+token, []byte(body), "Authorization", "Bearer "+token).want(http.StatusUnauthorized).without("icevet")
		}
		w.post("/v1/no-such-prefix/namespaces/sales/tables/orders", request).want(http.StatusNotFound)
		if w.wantPublished(); len(w.GCS.Reads()) > 0 {
			t.Error("the storage was read")
		}
		w.post(orders, request)
		if w.published(); strings.Contains(w.log.String(), token) || strings.Contains(w.log.String(), lake.Token) || w.log.Len() == 0 {
			t.Errorf("the log is %s", &w.log)
		}
	}
}

func TestTheLoadIsTheCallersButAsksForNothingMore(t *testing.T) {
	w := newWorld(t)
	s := w.scene("orders")
	w.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		commits := r.Method == http.MethodPost
		for name, want := range map[string]bool{"X-Project-Id": true, "Idempotency-Key": commits, "X-Iceberg-Access-Delegation": true, "If-None-Match": commits} {
			if (r.Header.Get(name) == "x") != want {
				t.Errorf("the %s has the headers %v", r.Method, r.Header)
			}
		}
		return false
	})
	w.send("POST", orders, w.stage(s, sound(s)).Bytes(), "X-Project-Id", "x", "Idempotency-Key", "x", "X-Iceberg-Access-Delegation", "x", "If-None-Match", "x").want(ok)
	w.Intercept(nil)
	w.post(orders, lake.Request{Updates: []lake.Object{{"action": "set-properties", "updates": lake.Object{"a": "b"}}}}).want(ok)
	if w.wantPublished(validate.Pass); w.Requests("GET") != 0 {
		t.Errorf("a change of properties cost %d loads", w.Requests("GET"))
	}
}

func TestFilesOutsideTheTable(t *testing.T) {
	for folder, rule := range map[string]string{
		"gs://warehouse/hr/pay": "field-id-missing", location + "2": "field-id-missing", "gs://private/pay": "--buckets", "file:///no-such-folder": "",
	} {
		w := newWorld(t, refuseUnchecked)
		s := w.scene("orders")
		change := doris(s)
		e := &change.Add[0]
		content := s.Files[e.Path]
		if e.Path = folder + "/secret.parquet"; strings.HasPrefix(folder, "gs:") {
			w.GCS.Put(e.Path, content)
		}
		request := w.stage(s, change)
		if rule != "" { // the table's location is the catalog's word, and not the caller's
			request.Updates = append(request.Updates, lake.Object{"action": "set-location", "location": folder})
			w.post(orders, request).want(bad, rule).without("secret", "Doris", "has no field id;")
		} else {
			w.post(orders, request).want(bad)
		}
		for _, read := range w.GCS.Reads() {
			if !strings.HasPrefix(read.URI, "gs://warehouse/") {
				t.Errorf("%s was read", read.URI)
			}
		}
	}
}

func TestNamesStayText(t *testing.T) {
	w := newWorld(t)
	s := w.scene("orders")
	w.post(orders, w.stage(s, adding(s.PositionFile("\x1b[2J\u202e.parquet", "", fixture.Doris(s.A.Path))))).want(bad, `\x1b[2J\u202e`).without("\x1b", "\u202e")
}

func TestEverySpellingOfACommitIsJudged(t *testing.T) {
	w := newWorld(t)
	s := w.scene("orders")
	body := w.stage(s, doris(s)).Bytes()
	for _, path := range []string{"/catalog" + orders, orders + "/", orders + "?x=1", strings.Replace(orders, "/tables", "//%74ables", 1)} {
		w.send("POST", path, body).want(bad, "field-id-missing")
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	must(z.Write(body))
	must(0, z.Close())
	w.send("POST", orders, packed.Bytes(), "Content-Encoding", "gzip").want(bad, "field-id-missing")
	w.send("POST", orders, bytes.ReplaceAll(body, []byte("add-snapshot"), []byte("ADD-SNAPSHOT"))).want(bad, "field-id-missing")
}

func TestBodiesAreLimited(t *testing.T) {
	body := make([]byte, bodyBytes+1)
	// A large body that has to wait too long for its turn, and one of too many items, are unchecked.
	w := newWorld(t, func(c *Config) { c.RefuseUnchecked, c.TimeLimit = true, 10*time.Millisecond })
	for range largeBodies + 1 {
		w.send("POST", orders, bytes.Repeat([]byte(","), 2*smallBody)).want(bad, "limits")
	}
	for range largeBodies {
		w.gate.large <- struct{}{}
	}
	w.send("POST", orders, body[:smallBody+1]).want(http.StatusTooManyRequests, "busy")

	w = newWorld(t, func(c *Config) { c.Observe = true })
	received := w.pretend(nil)
	if w.send("POST", orders, body).want(ok); len(received()) != len(body) {
		t.Errorf("the catalog got %d bytes", len(received()))
	}
}

func TestWhatCannotBeChecked(t *testing.T) {
	reads := func(suffix string, answer func(http.ResponseWriter, *http.Request)) func(*world) {
		return func(w *world) {
			w.GCS.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				if strings.HasSuffix(embedded.ReadURI(r), suffix) {
					answer(rw, r)
					return true
				}
				return false
			})
		}
	}
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	loads := func(status int) func(*world) {
		return func(w *world) {
			w.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				if r.Method == http.MethodGet {
					rw.WriteHeader(status)
				}
				return r.Method == http.MethodGet
			})
		}
	}
	for name, c := range map[string]struct {
		hinder func(*world)
		cause  validate.Cause
	}{
		"a hung manifest":  {reads(".avro", hang), "time"},
		"a hung data file": {reads(".parquet", hang), "time"},
		"no grant":         {reads("", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }), "denied"},
		"a failed load":    {loads(http.StatusServiceUnavailable), "time"},
		"an empty load":    {loads(ok), "unsupported"},
	} {
		t.Run(name, func(t *testing.T) {
			refusal := bad
			if c.cause == "time" {
				refusal = http.StatusConflict
			}
			for _, status := range []int{refusal, ok} {
				w := newWorld(t, func(config *Config) {
					if config.RefuseUnchecked = status == refusal; strings.HasPrefix(name, "a hung") {
						config.TimeLimit = 100 * time.Millisecond
					}
				})
				s := w.scene("orders")
				c.hinder(w)
				w.post(orders, w.stage(s, adding(s.DataFile("c.parquet", "", 20)))).want(status)
				if r := w.wantPublished(validate.Unchecked)[0]; r.Gaps[0].Cause != c.cause || r.Refused != (w.Requests("POST") == 0) || r.Reason == "" {
					t.Errorf("%+v", r)
				}
			}
		})
	}
}

func TestWhatTheGateCannotReadIsReportedOnlyIfItLands(t *testing.T) {
	w := newWorld(t)
	s := w.scene("orders")
	for _, body := range []string{`{"updates":[`, `{"updates":[{"action":"set-snapshot-ref","ref-name":"main","type":"branch","snapshot-id":5}]}`} {
		w.Intercept(nil)
		w.send("POST", orders, []byte(body)).want(bad).without("icevet")
		w.wantPublished()
		w.pretend(metadataOf(s))
		w.send("POST", orders, []byte(body)).want(ok)
		w.wantPublished(validate.Unchecked)
	}
}

// A fix restores what an ancestor had, which only that ancestor's list can show.
func TestAFixIsNotRefusedForWantOfTime(t *testing.T) {
	w := newWorld(t)
	s := w.scene("orders")
	deletes := s.File(s.Deletes())
	s.Add(deletes)
	first, files := s.List, s.Live("main")
	wrong := s.RowsFile("d.parquet", "", 0, 1, 2)
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{wrong}, Remove: []string{s.A.Path, s.B.Path, deletes.Path}})
	before := metadataOf(s)
	body := w.stage(s, fixture.Change{Operation: "replace", Add: files, Remove: []string{wrong.Path}}).Bytes()
	if r, _ := w.try("the fix", orders, before, body); r.Status == validate.Fail {
		t.Fatalf("%+v", r)
	}
	w.gate.TimeLimit = 300 * time.Millisecond
	w.GCS.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if embedded.ReadURI(r) == first {
			<-r.Context().Done()
		}
		return false
	})
	if r, _ := w.try("the fix, in a hurry", orders, before, body); r.Status != validate.Unchecked {
		t.Errorf("%+v", r)
	}
}
