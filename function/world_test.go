package function

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/store"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

const (
	table    = "gs://warehouse/sales/orders"
	dataFile = table + "/data/0.parquet"
	marked   = table + "/data/1-deletes.parquet"
)

var (
	healthy = fixture.Healthy(dataFile).Bytes()
	doris   = fixture.Doris(dataFile).Bytes()
)

// world is the embedded services. Starting an instance in it gives that instance's URL.
type world struct {
	t      *testing.T
	gcs    *embedded.GCS
	pubsub *embedded.PubSub
	slack  *embedded.Slack
	logs   logBuffer

	stored  map[string]bool // the files that land has put
	elapsed atomic.Int64    // by which the incidents' clock is ahead
}

func newWorld(t *testing.T) *world {
	return &world{t: t, pubsub: embedded.NewPubSub(t), gcs: embedded.NewGCS(t, "warehouse", "state"), slack: embedded.NewSlack(t)}
}

func newLakeWorld(t *testing.T) (*world, *lake.Lake) {
	l := lake.New(t)
	l.GCS.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "state"})
	return &world{t: t, pubsub: embedded.NewPubSub(t), gcs: l.GCS, slack: embedded.NewSlack(t)}, l
}

func (w *world) catalog(l *lake.Lake) []string {
	return []string{"ICEVET_CATALOG_URL=" + l.URL, "ICEVET_CATALOG_WAREHOUSE=" + lake.Warehouse, "ICEVET_CATALOG_TOKEN=" + lake.Token}
}

func (w *world) bot() []string {
	return []string{
		"ICEVET_SLACK_WEBHOOK_URL=", "ICEVET_SLACK_BOT_TOKEN=" + embedded.BotToken + "\n",
		"ICEVET_SLACK_CHANNEL=#alerts", "ICEVET_SLACK_API_URL=" + w.slack.APIURL,
	}
}

func (w *world) environ(settings ...string) []string {
	return append([]string{
		"ICEVET_RESULTS_TOPIC=" + embedded.ResultsTopic, "ICEVET_STATE_BUCKET=state", "ICEVET_SLACK_WEBHOOK_URL=" + w.slack.WebhookURL,
	}, settings...)
}

func (w *world) function(settings ...string) *Function {
	w.t.Helper()
	f, err := New(w.t.Context(), w.environ(settings...), &w.logs)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { f.Close() })
	f.tracker.Now = func() time.Time { return time.Now().Add(time.Duration(w.elapsed.Load())) }
	return f
}

func (w *world) serve(f *Function) (url string) {
	server := httptest.NewServer(f)
	w.t.Cleanup(server.Close)
	return server.URL
}

func (w *world) start(settings ...string) (url string) {
	w.t.Helper()
	return w.serve(w.function(settings...))
}

// deploy wires an instance to the warehouse's notifications and to the alerts, as Terraform does.
func (w *world) deploy(settings ...string) {
	url := w.start(settings...)
	w.gcs.Notify("warehouse")
	w.pubsub.Wire(embedded.Subscription{Endpoint: func() string { return url }, Attempts: 20, Backoff: 10 * time.Millisecond})
}

// settle waits for the given number of events to run their course, and allows no dead letter.
func (w *world) settle(events int) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 5*time.Minute)
	defer cancel()
	if dead, err := w.pubsub.Settle(ctx, events); err != nil || len(dead) > 0 {
		w.t.Fatalf("%d dead letters, error %v; the log ends:\n%s", len(dead), err, w.logs.tail())
	}
}

// upload stores an object and returns its notification.
func (w *world) upload(uri string, content []byte) embedded.Message {
	return embedded.Notification(uri, w.gcs.Put(uri, content), len(content))
}

// land stores the files that a table has got since the last call, and returns the event of its newest commit.
func (w *world) land(t *fixture.Table) embedded.Message {
	if w.stored == nil {
		w.stored = map[string]bool{}
	}
	for uri, content := range t.Files {
		if !w.stored[uri] && uri != t.Metadata {
			w.gcs.Put(uri, content)
		}
		w.stored[uri] = true
	}
	return w.upload(t.Metadata, t.Files[t.Metadata])
}

// remove deletes stored files, or with a slash at the end a folder.
func (w *world) remove(location string) {
	l := store.Parse(location)
	for uri := range w.gcs.Files(l.Host) {
		if uri == location || strings.HasSuffix(location, "/") && strings.HasPrefix(uri, location) {
			if err := w.gcs.Backend().DeleteObject(l.Host, store.Parse(uri).Name()); err != nil {
				w.t.Fatal(err)
			}
		}
	}
}

// expiring keeps the last snapshots of a metadata file. As PyIceberg does, it clears the parent of the oldest.
func expiring(keep int) func(map[string]any) {
	return func(m map[string]any) {
		all := m["snapshots"].([]map[string]any)
		kept := all[max(0, len(all)-keep):]
		if len(kept) < len(all) {
			kept[0] = maps.Clone(kept[0])
			delete(kept[0], "parent-snapshot-id")
		}
		m["snapshots"] = kept
	}
}

// throttle answers as Cloud Storage does to a second write of a state object within some time, and counts both kinds.
func throttle(pause time.Duration, writes, refused *atomic.Int32) embedded.Fault {
	var mu sync.Mutex
	last := map[string]time.Time{}
	return func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPost || !strings.Contains(r.URL.Path, "/b/state/") {
			return false
		}
		mu.Lock()
		defer mu.Unlock()
		if name := r.URL.Query().Get("name"); time.Since(last[name]) >= pause {
			last[name] = time.Now()
			writes.Add(1)
			return false
		}
		refused.Add(1)
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	}
}

func (w *world) push(url string, m embedded.Message, want int) {
	w.t.Helper()
	if status, err := embedded.Push(w.t.Context(), url, m, 1); err != nil || status != want {
		w.t.Fatalf("the push got %d, %v; want %d. The log ends:\n%s", status, err, want, w.logs.tail())
	}
}

// verdict pushes an event that must be acknowledged, and returns its result. Skip stands for none.
func (w *world) verdict(url string, m embedded.Message) (r embedded.Published) {
	w.t.Helper()
	before := len(w.pubsub.Messages(embedded.ResultsTopic))
	w.push(url, m, http.StatusOK)
	switch after := w.pubsub.Messages(embedded.ResultsTopic); len(after) - before {
	case 0:
		r.Status = "skip"
	case 1:
		r.Message = after[before]
		if err := json.Unmarshal(r.Message.Data, &r.Result); err != nil || r.Status == "skip" {
			w.t.Fatalf("published %s: %v", r.Message.Data, err)
		}
	default:
		w.t.Fatalf("one event gave %d results", len(after)-before)
	}
	return r
}

func alerted(r embedded.Published) bool { return r.Message.Attributes["alert"] == "true" }

// failReads answers the reads of every object whose URI ends in suffix with a status.
func (w *world) failReads(suffix string, status int) {
	w.gcs.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		uri := embedded.ReadURI(r)
		if uri == "" || !strings.HasSuffix(uri, suffix) {
			return false
		}
		http.Error(rw, "by the test", status)
		return true
	})
}

func (w *world) wantPosts(n int) []embedded.Post {
	w.t.Helper()
	posts := w.slack.Posts()
	if len(posts) != n {
		w.t.Fatalf("Slack has %d posts, want %d: %v", len(posts), n, posts)
	}
	return posts
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *logBuffer) tail() string {
	lines := slices.Collect(strings.Lines(l.String()))
	return strings.Join(lines[max(0, len(lines)-10):], "")
}
