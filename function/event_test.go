package function

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"
	"google.golang.org/grpc/codes"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
)

func post(f *Function, header http.Header, body string) int {
	r, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	r.Header = header
	f.ServeHTTP(answer, r)
	return answer.Code
}

func cloudEvent(eventType string) http.Header {
	return http.Header{
		"Content-Type": {"application/json"}, "Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Type": {eventType},
		"Ce-Source": {"//storage.googleapis.com/projects/_/buckets/warehouse"},
	}
}

const finalized = "google.cloud.storage.object.v1.finalized"

func TestEveryShapeOfEventGivesTheSameResult(t *testing.T) {
	w := newWorld(t)
	f := w.function()
	const name = "t/data/a%3Ab c.parquet"
	generation := w.gcs.Put("gs://warehouse/"+name, doris)
	object := fmt.Sprintf(`{"bucket":"warehouse","name":%q,"generation":"%d","size":"%d","future":{}}`, name, generation, len(doris))
	attributes := fmt.Sprintf(`"attributes":{"eventType":"OBJECT_FINALIZE","bucketId":"warehouse","objectId":%q,"objectGeneration":"%d"}`, name, generation)
	push := fmt.Sprintf(`{"message":{%s,"data":%q}}`, attributes, base64.StdEncoding.EncodeToString([]byte(object)))
	shapes := []struct {
		header http.Header
		body   string
	}{
		{cloudEvent(finalized), object},
		{cloudEvent(finalized), fmt.Sprintf(`{"bucket":"warehouse","name":%q,"generation":%d,"size":%d}`, name, generation, len(doris))},
		{cloudEvent(finalized), fmt.Sprintf(`{"bucket":"warehouse","name":%q}`, name)},
		{
			http.Header{"Content-Type": {"application/cloudevents+json; charset=utf-8"}},
			fmt.Sprintf(`{"specversion":"1.0","id":"1","source":"s","type":%q,"data":%s}`, finalized, object),
		},
		{cloudEvent("google.cloud.pubsub.topic.v1.messagePublished"), push},
		{http.Header{}, push},
		{http.Header{}, `{"message":{` + attributes + `}}`},
	}
	for i, shape := range shapes {
		status, results := post(f, shape.header, shape.body), w.pubsub.Results()
		if status != http.StatusOK || len(results) != i+1 {
			t.Fatalf("%s got %d and no result:\n%s", shape.body, status, w.logs.tail())
		}
		if r := results[i]; r.Status != "fail" || r.URI != "gs://warehouse/"+name || r.ID != results[0].ID || r.Size != int64(len(doris)) {
			t.Errorf("%s gave %s", shape.body, r.Message.Data)
		}
	}
}

func TestWhatIsNoEventIsLoggedAndAcknowledged(t *testing.T) {
	w := newWorld(t)
	f := w.function()
	w.gcs.Put("gs://warehouse/a.parquet", doris)
	for _, c := range []struct {
		header    http.Header
		body, log string
	}{
		{nil, "", "neither a CloudEvent nor"},
		{nil, "\xff{", "neither a CloudEvent nor"},
		{nil, `{"bucket":"warehouse","name":"a.parquet"}`, "payload unwrapping"},
		{nil, `{"message":{"data":"?"}}`, "base64"},
		{nil, `{"message":{"data":"e30="}}`, "neither a bucket notification nor a result"},
		{nil, `{"message":{"attributes":{"alert":"true"},"data":"e30="}}`, "no uri"},
		{nil, `{"message":{"attributes":{"eventType":"OBJECT_DELETE","bucketId":"warehouse","objectId":"a.parquet"}}}`, "OBJECT_DELETE"},
		{nil, `{"message":{"attributes":{"status":"fail"}}}`, "not marked for an alert"},
		{nil, strings.Repeat(" ", 5<<20), "over 4 MiB"},
		{cloudEvent("google.cloud.storage.object.v1.deleted"), `{"bucket":"warehouse","name":"a.parquet"}`, "v1.deleted"},
		{cloudEvent(finalized), `[]`, "cannot be read"},
		{cloudEvent(finalized), `{"name":"a.parquet"}`, "not those of an object"},
		{cloudEvent(finalized), `{"bucket":"warehouse/x","name":"a.parquet"}`, "not those of an object"},
		{cloudEvent(finalized), `{"bucket":"warehouse","name":"a.parquet","size":"-1"}`, "size is"},
		{cloudEvent(finalized), `{"bucket":"warehouse","name":"a.parquet","generation":1e99}`, "generation is"},
	} {
		before := len(w.logs.String())
		if status := post(f, c.header, c.body); status != http.StatusOK {
			t.Errorf("%.100s got %d", c.body, status)
		}
		wantText(t, w.logs.String()[before:], c.log)
	}
	if reads, results := w.gcs.Reads(), w.pubsub.Results(); len(reads)+len(results)+len(w.slack.Posts()) > 0 {
		t.Errorf("read %v and published %v", reads, results)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	w := newWorld(t)
	url, event := w.start(), w.upload(marked, doris)
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusForbidden} {
		w.failReads(marked, status)
		w.push(url, event, http.StatusServiceUnavailable)
	}
	w.gcs.Intercept(nil)
	w.pubsub.Refuse(codes.PermissionDenied)
	w.push(url, event, http.StatusServiceUnavailable)
	wantText(t, w.logs.String(), "answered 503", "answered 403", "publishing to "+embedded.ResultsTopic)

	w.pubsub.Refuse(codes.OK)
	if r := w.verdict(url, event); r.Status != "fail" || len(w.pubsub.Results()) != 1 {
		t.Errorf("published %v", w.pubsub.Results())
	}
}

func TestLastingDenialIsOneAlertForTheBucket(t *testing.T) {
	w := newWorld(t)
	url := w.start()
	w.failReads("", http.StatusForbidden)
	for _, uri := range []string{dataFile, "gs://warehouse/other/data/1.parquet", table + "/metadata/1.metadata.json", marked} {
		event := w.upload(uri, healthy)
		if uri == marked {
			event.Data = nil // so the size has to be asked for
		}
		event.Attributes["eventTime"] = time.Now().Add(-14 * time.Minute).Format(time.RFC3339)
		w.push(url, event, http.StatusServiceUnavailable)
		event.Attributes["eventTime"] = time.Now().Add(-16 * time.Minute).Format(time.RFC3339)
		r := w.verdict(url, event)
		if r.Status != "unchecked" || !alerted(r) {
			t.Fatalf("%s gave %s %v", uri, r.Message.Data, r.Message.Attributes)
		}
		w.push(url, r.Message, http.StatusOK)
	}
	wantText(t, w.wantPosts(1)[0].String(), "denied access in warehouse", "403", "roles/storage.objectViewer")
}

func TestWhatNoRetryFixesIsPublished(t *testing.T) {
	w := newWorld(t)
	url := w.start()
	want := func(event embedded.Message, status, reason string, alert bool) {
		t.Helper()
		if r := w.verdict(url, event); string(r.Status) != status || !strings.Contains(r.Reason, reason) || alerted(r) != alert {
			t.Errorf("got %s %v; want %s, %q and alert %v", r.Message.Data, r.Message.Attributes, status, reason, alert)
		}
	}
	want(embedded.Notification(marked, 1, 100), "unchecked", "gone", false)

	replaced := w.upload(marked, doris)
	want(w.upload(marked, healthy), "pass", "", false)
	want(replaced, "unchecked", "gone", false)

	want(w.upload(marked, doris[:len(doris)/2]), "fail", "", true)
	want(w.upload(dataFile, doris[:len(doris)/2]), "unchecked", "cannot be read", false)

	generation := w.gcs.Put(marked, healthy)
	for _, size := range []int{len(healthy) - 1, len(healthy) + 1, 1 << 30} {
		want(embedded.Notification(marked, generation, size), "unchecked", "Cloud Storage", true)
	}

	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	if _, err := z.Write(healthy); err != nil || z.Close() != nil {
		t.Fatal(err)
	}
	w.gcs.CreateObject(fakestorage.Object{Content: packed.Bytes(), ObjectAttrs: fakestorage.ObjectAttrs{
		BucketName: "warehouse", Name: "z-deletes.parquet", Generation: 1, ContentEncoding: "gzip",
	}})
	event := embedded.Notification("gs://warehouse/z-deletes.parquet", 1, packed.Len())
	want(event, "unchecked", "gzip", true)
	w.gcs.Reads()
	event.Data = bytes.Replace(event.Data, []byte("{"), []byte(`{"contentEncoding":"gzip",`), 1)
	if want(event, "unchecked", "gzip", true); len(w.gcs.Reads()) > 0 {
		t.Error("an object that the event calls gzip was read")
	}

	w.failReads(marked, http.StatusBadRequest) // as for a customer-supplied key
	want(w.upload(marked, healthy), "unchecked", "answered 400", true)
}

func TestSettingsChooseWhatIsAlerted(t *testing.T) {
	reversed := fixture.Healthy(dataFile)
	reversed.Columns[0], reversed.Columns[1] = reversed.Columns[1], reversed.Columns[0]
	unsorted := fixture.Deletes([]string{dataFile, dataFile}, []int64{7, 1}).Bytes()
	w := newWorld(t)
	for _, c := range []struct {
		setting string
		content []byte
		status  string
		alert   bool
	}{
		{"", reversed.Bytes(), "warn", false},
		{"ICEVET_ALERT_ON= Warn\n", reversed.Bytes(), "warn", true},
		{"ICEVET_ALERT_ON=warn", healthy, "pass", false},
		{"ICEVET_MUTE_RULES=file-damaged, Field-ID-Missing", doris, "fail", false},
		{"ICEVET_MUTE_RULES=file-damaged", doris, "fail", true},
		{"ICEVET_DEPTH=FOOTER", unsorted, "pass", false},
		{"", unsorted, "fail", true},
		{"ICEVET_INCLUDE=**/*-delete*.parquet", doris, "fail", true},
		{"ICEVET_INCLUDE=other/**, **/*.{orc,avro}", doris, "skip", false},
		{"ICEVET_EXCLUDE=sales/", doris, "skip", false},
	} {
		if r := w.verdict(w.start(c.setting), w.upload(marked, c.content)); string(r.Status) != c.status || alerted(r) != c.alert {
			t.Errorf("with %q: %s, alert %v; want %s, alert %v", c.setting, r.Status, alerted(r), c.status, c.alert)
		}
	}
}
