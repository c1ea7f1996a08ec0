package function

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

func aged(event embedded.Message, age time.Duration) embedded.Message {
	event.Attributes["eventTime"] = time.Now().Add(-age).Format(time.RFC3339)
	return event
}

func TestWhatStaysUncheckedIsOneAlertForTheTable_Slow(t *testing.T) {
	for name, c := range map[string]struct {
		cause, detail string
		retried       bool
		spoil         func(w *world, f *Function, s *faults.Scene) embedded.Message
	}{
		"format v4": {"unsupported", "format version 4", false, func(w *world, _ *Function, s *faults.Scene) embedded.Message {
			return w.upload(s.Metadata, bytes.Replace(s.Files[s.Metadata], []byte(`"format-version":2`), []byte(`"format-version":4`), 1))
		}},
		"large metadata": {"limit", "64 MiB", false, func(_ *world, _ *Function, s *faults.Scene) embedded.Message {
			return embedded.Notification(s.Metadata, 1, limit.MetadataBytes+1)
		}},
		"a 400": {"unsupported", "answered 400", false, func(w *world, _ *Function, s *faults.Scene) embedded.Message {
			w.failReads("-m0.avro", http.StatusBadRequest)
			return w.commit(s.Table)
		}},
		"another bucket": {"outside", "ICEVET_BUCKETS", false, func(w *world, _ *Function, s *faults.Scene) embedded.Message {
			s.Add(fixture.Entry{Content: 1, Path: "gs://other/" + fmt.Sprint(s.SnapshotID), Format: "PARQUET", Rows: 3, Size: 9})
			return w.commit(s.Table)
		}},
		"no time, and no topic for jobs": {"time", "time limit", true, func(w *world, f *Function, s *faults.Scene) embedded.Message {
			f.eventTimeLimit = time.Nanosecond
			return w.commit(s.Table)
		}},
		"an outage": {"time", "answered 501", true, func(w *world, _ *Function, s *faults.Scene) embedded.Message {
			w.gcs.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
				failed := strings.HasSuffix(embedded.ReadURI(r), "-m0.avro")
				if failed {
					rw.WriteHeader(http.StatusNotImplemented)
				}
				return failed
			})
			return w.commit(s.Table)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
			f := w.function()
			url := w.serve(f)
			for i := range 2 {
				s.Add(s.PositionFile(fmt.Sprint(i, ".parquet"), "", s.Deletes()))
				event := c.spoil(w, f, s)
				if c.retried && i == 0 {
					w.push(url, aged(event, 14*time.Minute), http.StatusServiceUnavailable)
				}
				r := w.verdict(url, aged(event, map[bool]time.Duration{true: 16 * time.Minute}[c.retried]))
				if r.Status != "unchecked" || !alerted(r) || string(r.Gaps[0].Cause) != c.cause {
					t.Fatalf("got %s", r.Message.Data)
				}
				w.push(url, r.Message, http.StatusOK)
			}
			wantText(t, w.wantPosts(1)[0].String(), "A commit could not be checked in sales/orders", "("+c.cause+")", c.detail, "icevet table "+table+"/metadata/v")
		})
	}
}

func TestDataFilesThatAreDeniedAreRetriedAndThenAnnounced(t *testing.T) {
	w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
	w.failReads(".parquet", http.StatusForbidden)
	url, event := w.start(), w.commit(s.Table)
	w.push(url, aged(event, time.Minute), http.StatusServiceUnavailable)
	if r := w.verdict(url, aged(event, time.Hour)); r.Status != "unchecked" || !alerted(r) || r.Obstacle().Cause != "denied" {
		t.Errorf("got %s", r.Message.Data)
	}
	if r := w.verdict(w.start("ICEVET_DATA_FILES=0"), event); r.Status != "pass" || alerted(r) {
		t.Errorf("with no data files: %s", r.Message.Data)
	}
}

func TestACheckThatOutlastsItsEventIsHandedToAJob(t *testing.T) {
	w, s := newWorld(t), faults.Named("file-missing-data").Build(table)
	f := w.function("ICEVET_EVENTS_TOPIC=" + embedded.EventsTopic)
	f.eventTimeLimit = time.Nanosecond
	url := w.serve(f)
	if r := w.verdict(url, w.commit(s.Table)); r.Status != "skip" {
		t.Fatalf("the event gave %s", r.Message.Data)
	}
	jobs := w.pubsub.Messages(embedded.EventsTopic)
	if len(jobs) != 1 {
		t.Fatalf("%d jobs", len(jobs))
	}
	if r := w.verdict(url, jobs[0]); r.Status != "fail" || !alerted(r) || r.URI != s.Metadata || !r.Complete() {
		t.Errorf("the job gave %s", r.Message.Data)
	}
}

func TestNoValueReachesPubSubSlackOrTheLog(t *testing.T) {
	w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
	e := s.DataFile("people.parquet", "ann@example.com", 20)
	e.Region, e.Lower[2], e.Upper[2] = "", []byte("a@example.com"), []byte("aa@example.com")
	s.Add(e)
	url := w.start()
	r := w.verdict(url, w.commit(s.Table))
	w.push(url, r.Message, http.StatusOK)
	said := w.wantPosts(1)[0].String()
	wantText(t, said, "upper bound of region is too low")
	if all := fmt.Sprint(said, string(r.Message.Data), w.logs.String(), fmt.Sprintf("%s", w.gcs.Files("state"))); strings.Contains(all, "example.com") {
		t.Error(all)
	}
}

func TestAFaultIsAnnouncedThoughTheRestOfItsCheckFails(t *testing.T) {
	w, s := newWorld(t), faults.Named("field-id-missing").Build(table)
	w.failReads("00000001-0000-4000-8000-000000000000-m0.avro", http.StatusForbidden)
	if r := w.verdict(w.start(), w.commit(s.Table)); r.Status != "fail" || !alerted(r) || r.Gaps[0].Cause != "denied" {
		t.Errorf("got %s", r.Message.Data)
	}
}

func TestAPathCannotPassForADenial(t *testing.T) {
	w, s := newWorld(t), faults.NewScene(fixture.NewTable("gs://warehouse/access denied: t"), "")
	s.Add(s.Put("encrypted.parquet", []byte("PARE\x00\x00\x00\x00\x00\x00\x00\x00PARE"), 1, 1))
	url := w.start()
	w.push(url, w.verdict(url, w.commit(s.Table)).Message, http.StatusOK)
	wantText(t, w.wantPosts(1)[0].String(), "A commit could not be checked in", "(unsupported)")
}

func TestATableOnS3HasOneName(t *testing.T) {
	w, s := newWorld(t), faults.Named("field-id-missing").Build(faults.OnS3(table))
	url := w.start()
	var events []embedded.Message
	for _, uri := range slices.Sorted(maps.Keys(s.Files)) {
		if event := w.upload("gs"+uri[len("s3"):], s.Files[uri]); uri == s.Metadata || strings.HasSuffix(uri, "deletes.parquet") {
			events = append(events, event)
		}
	}
	for _, event := range events {
		if r := w.verdict(url, event); r.Table != table || r.Message.Attributes["rules"] != "field-id-missing" {
			t.Errorf("got %s", r.Message.Data)
		}
	}
}
