package main

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/icevet/icevet/function"
	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

// onCall is a deployment with a catalog and one table, as the engineer on call sees it.
type onCall struct {
	*faults.Scene
	t      *testing.T
	lake   *lake.Lake
	pubsub *embedded.PubSub
	slack  *embedded.Slack
	url    string
	landed map[string]bool
	read   int // posts
}

func newOnCall(t *testing.T, bot bool) *onCall {
	o := &onCall{t: t, lake: lake.New(t), pubsub: embedded.NewPubSub(t), slack: embedded.NewSlack(t), landed: map[string]bool{}}
	o.lake.GCS.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "state"})
	environ := []string{
		"ICEVET_RESULTS_TOPIC=" + embedded.ResultsTopic, "ICEVET_EVENTS_TOPIC=" + embedded.EventsTopic, "ICEVET_STATE_BUCKET=state",
		"ICEVET_CATALOG_URL=" + o.lake.URL, "ICEVET_CATALOG_WAREHOUSE=" + lake.Warehouse, "ICEVET_CATALOG_TOKEN=" + lake.Token,
		"ICEVET_SLACK_WEBHOOK_URL=" + o.slack.WebhookURL,
	}
	if bot {
		environ = append(environ, "ICEVET_SLACK_WEBHOOK_URL=", "ICEVET_SLACK_BOT_TOKEN="+embedded.BotToken, "ICEVET_SLACK_CHANNEL=#data", "ICEVET_SLACK_API_URL="+o.slack.APIURL)
	}
	f := must(function.New(t.Context(), environ, io.Discard))
	t.Cleanup(func() { f.Close() })
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	o.url = server.URL
	o.pubsub.Wire(embedded.Subscription{Endpoint: func() string { return o.url }, Attempts: 20, Backoff: 10 * time.Millisecond})

	// A printed command gets nothing but the token from its environment.
	t.Setenv("ICEVET_CATALOG_WAREHOUSE", "")
	table := fixture.NewTable("gs://warehouse/0197a1c4-0000-7000-8000-00000000000a/0f5c1a52-6f0e-4b7a-9d3c-1c1e7e7a0001")
	table.Properties["owner"] = "sales-eng"
	o.Scene = faults.NewScene(table, "")
	o.land()
	return o
}

func (o *onCall) push(m embedded.Message) {
	o.t.Helper()
	if status, err := embedded.Push(o.t.Context(), o.url, m, 1); status != http.StatusOK || len(must(o.pubsub.Settle(o.t.Context(), 0))) > 0 {
		o.t.Fatalf("the push got %d, %v, or led to a dead letter", status, err)
	}
}

func (o *onCall) job(kind string) {
	o.t.Helper()
	o.push(embedded.Message{Attributes: map[string]string{"icevet": kind}, PublishTime: time.Now()})
}

// land makes the scene's newest metadata current, and announces the new objects.
func (o *onCall) land() {
	o.lake.Register(o.Table, "sales", "orders")
	o.announce()
}

func (o *onCall) announce() {
	files := o.lake.GCS.Files("warehouse")
	for _, last := range []bool{false, true} {
		for _, uri := range slices.Sorted(maps.Keys(files)) {
			if !o.landed[uri] && iceberg.NamedAsMetadata(uri) == last {
				o.landed[uri] = true
				o.push(embedded.Notification(uri, o.lake.GCS.Put(uri, files[uri]), len(files[uri])))
			}
		}
	}
}

// news asserts all that has been posted since the last call. Each post has the texts that one string separates by |.
func (o *onCall) news(posts ...string) []embedded.Post {
	o.t.Helper()
	got := o.slack.Posts()[o.read:]
	if o.read += len(got); len(got) != len(posts) {
		o.t.Fatalf("want %q, got %q", posts, got)
	}
	for i, p := range got {
		o.shows(p, posts[i])
	}
	return got
}

func (o *onCall) shows(p embedded.Post, texts string) {
	o.t.Helper()
	for text := range strings.SplitSeq(texts, "|") {
		if !strings.Contains(p.String(), text) || strings.Contains(p.String()+p.Text, "Resolved") != strings.HasPrefix(texts, "Resolved") {
			o.t.Errorf("want %q, and Resolved only at an end; got:\n%s", text, p)
		}
	}
}

// run gives a printed command to a shell, in which gcloud copies its arguments to the output.
func (o *onCall) run(command string) clitest.Outcome {
	bin := folder(o.t, map[string][]byte{"gcloud": []byte("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")})
	check(os.Chmod(filepath.Join(bin, "gcloud"), 0o755))
	return clitest.Exec(o.t, "env", "PATH="+bin+":"+filepath.Dir(clitest.Binary)+":"+os.Getenv("PATH"), "sh", "-c", command)
}

func (o *onCall) listed(texts ...string) {
	o.t.Helper()
	if out := icevet(o.t, "incidents", "--state-bucket", "state").Want(0, texts...).Stdout; strings.Count(out, "\n") != min(1, len(texts)) {
		o.t.Errorf("listed:\n%s", out)
	}
}

func TestTheLifeOfATable_Slow(t *testing.T) {
	for name, bot := range map[string]bool{"with a bot token": true, "with a webhook": false} {
		t.Run(name, func(t *testing.T) { playLife(newOnCall(t, bot), bot) })
	}
}

func playLife(o *onCall, bot bool) {
	t := o.t
	id := func(back int64) string { return strconv.FormatInt(o.SnapshotID-back, 10) }
	const opening = `Faulty delete file in sales.orders|column "pos" has no field id; Iceberg requires 2147483545|State: written but not yet committed|` +
		"Owner: sales-eng|Writer: Doris 4.1.1|Trino|position is null"
	var first embedded.Post
	current := func() embedded.Post {
		return o.slack.Posts()[slices.IndexFunc(o.slack.Posts(), func(p embedded.Post) bool { return p.TS == first.TS })]
	}
	// follows asserts the one post that follows the first, and returns the post that has the next command.
	follows := func(news, edited string) embedded.Post {
		t.Helper()
		p := o.news(news)[0]
		if !bot {
			return p
		} else if p.Thread != first.TS {
			t.Errorf("this is not in the thread of %s: %+v", first.TS, p)
		}
		o.shows(current(), edited)
		return current()
	}
	fault := func(name, branch string) fixture.Entry {
		t.Helper()
		e := o.PositionFile(name, "", fixture.Doris(o.A.Path))
		o.land()
		if first = o.news(opening)[0]; first.Thread != "" || strings.Count(first.String(), "\n") > 24 {
			t.Errorf("this is no message of its own that fits a screen: %+v", first)
		}
		o.run(first.Commands()[0]).Want(1, "field-id-missing")
		o.Commit(fixture.Change{Add: []fixture.Entry{e}, Branch: branch, Summary: func(s map[string]string) { s["doris.query-id"] = "q-17" }})
		o.land()
		return e
	}
	const onMain, over = "The fault in sales.orders is now live on main since", "Over: |State: ended"
	o.news()
	o.listed()

	bad := fault("delete_pos_1 `a` & 'b'.parquet", "")
	repair := follows(onMain+"|q-17|Last sound snapshot: "+id(1), "Faulty commit to sales.orders|State: live on main since|Committed by: doris.query-id=q-17").Commands()[0]
	o.listed("sales.orders  on main", "field-id-missing  1 file  Doris 4.1.1")

	o.Add(o.DataFile("c.parquet", "", 20))
	o.land()
	o.job("sweep")
	o.news()

	o.run(repair).Want(1, "--apply")
	o.run(repair+" --apply").Want(0, "New snapshot")
	o.announce()
	follows("Resolved: sales.orders, after |by icevet repair, in snapshot", over)
	o.listed()
	o.Commit(fixture.Change{Remove: []string{bad.Path}}) // the scene catches up with the repair
	o.land()
	o.news()

	fault("delete_pos_2.parquet", "")
	follows(onMain, "State: live on main")
	o.Commit(fixture.Change{MoveTo: o.SnapshotID - 1})
	o.land()
	follows("Resolved: sales.orders|by a rollback to snapshot "+id(1), over)

	bad = fault("delete_pos_3.parquet", "audit")
	if bot {
		o.run(follows("is now on branch audit", "State: on branch audit").Commands()[0]).Want(1, "field-id-missing")
	}
	o.news()
	o.listed("on audit")
	o.Commit(fixture.Change{MoveTo: o.SnapshotID})
	o.land()
	o.run(follows(onMain, "State: live on main").Commands()[0]).Want(1, "--apply")
	o.Commit(fixture.Change{Remove: []string{bad.Path}, Operation: "delete", Add: []fixture.Entry{o.PositionFile("d-deletes.parquet", "", fixture.Healthy(o.A.Path))}})
	o.land()
	follows("Resolved: sales.orders|by a commit: snapshot "+id(0)+", delete", over)

	lost := o.Files[o.B.Path]
	check(o.lake.GCS.Backend().DeleteObject("warehouse", strings.TrimPrefix(o.B.Path, "gs://warehouse/")))
	o.job("tick")
	o.news()
	o.job("sweep")
	first = o.news("A file is missing from sales.orders|the data file is not there|File: " + o.B.Path + "|lifecycle rule")[0]
	o.run(first.Commands()[0]).Want(0, "storage\nrestore\n"+o.B.Path+"\n")
	o.run(first.Commands()[1]).Want(1, "file-missing")
	o.job("sweep")
	o.news()
	o.lake.GCS.Put(o.B.Path, lost)
	o.job("tick")
	follows("Resolved: sales.orders|by the return of the missing file", over)
	o.listed()

	var states []string
	for _, r := range o.pubsub.Results()[2:] { // the first ones do not wait long for the name
		if r.TableName != "sales.orders" {
			t.Errorf("this has no name: %s", r.Message.Data)
		} else if r.Incident == "resolved" {
			states = append(states, string(r.Status))
		}
	}
	if !slices.Equal(states, []string{"pass", "pass", "pass", "pass"}) {
		t.Errorf("the audit trail has these ends: %q", states)
	}
}

func TestClosingAnIncidentAcceptsALoss(t *testing.T) {
	o := newOnCall(t, false)
	t.Setenv("ICEVET_STATE_BUCKET", "gs://state/")
	o.Commit(fixture.Change{Drop: []string{o.B.Path}})
	o.land()
	o.run(o.news("Faulty commit to sales.orders|data-file-dropped")[0].Commands()[0]).Want(1, "data-file-dropped")
	icevet(t, "incidents", "--json").Want(0, `"table_name":"sales.orders","state":"main"`, `"rules":["data-file-dropped"]`)
	icevet(t, "incidents", "close", "orders").Want(2, `"orders" has no open incident`)
	icevet(t, "incidents", "close", "sales.orders").Want(0, "Closed")
	o.listed()
	o.job("tick")
	o.news("Closed: sales.orders|by hand")
	o.job("sweep")
	o.news()

	o.Commit(fixture.Change{Drop: []string{o.A.Path}})
	o.land()
	o.news("Faulty commit to sales.orders|" + o.A.Path)
	icevet(t, "incidents", "close", o.Location+"/").Want(0, "Closed")
	icevet(t, "incidents", "--state-bucket", "absent").Want(2, "does not exist")
	icevet(t, "incidents", "--state-bucket=").Want(2, "ICEVET_STATE_BUCKET")
}

func TestTheAnswersOnCall(t *testing.T) {
	o := newOnCall(t, false)
	t.Setenv("ICEVET_STATE_BUCKET", "state")
	guard := func(flags ...string) clitest.Outcome {
		return icevet(t, append([]string{"guard", "sales.orders", "--catalog", o.lake.URL, "--warehouse", lake.Warehouse}, flags...)...)
	}
	icevet(t, "status").Want(1, "TICK      none yet", "no sweep has started")
	o.job("sweep")
	icevet(t, "status").Want(0, "1 of 1 table checked", "ROWS      100% of", "0 open")
	guard().Want(0, "It is safe")

	sound := o.SnapshotID
	o.Commit(fixture.Change{Drop: []string{o.B.Path}})
	o.land()
	faulty := strconv.FormatInt(o.SnapshotID, 10)
	o.Add(o.DataFile("c.parquet", "", 20))
	o.land()
	o.news("Faulty commit to sales.orders")
	icevet(t, "incidents", "ack", "sales.*", "--until", "2020-01-01", "--reason", "r").Want(2, "has passed")
	icevet(t, "incidents", "ack", "sales.*", "hr.*", "--until", "2999-01-01", "--reason", "r").Want(2, `"hr.*" has no open incident`)
	icevet(t, "incidents", "ack", "sales.*", "--until", "2999-01-01", "--reason", "a reload is planned").Want(0, "Quieted the incident of sales.orders")
	o.listed("quiet until 2999-01-02T00:00:00Z: a reload is planned")
	t.Setenv("ICEVET_SILENCES", `[{"tables": "*", "until": "2999-01-01", "reason": "known"}]`)
	guard().Want(1, "INCIDENT  one is open, for data-file-dropped", "Do not compact")
	guard("--since", faulty).Want(0)
	icevet(t, "incidents", "show", "sales.orders").Want(0, "WRONG     since 2025-", "SNAPSHOTS "+faulty, "10 rows", "acknowledged until")

	o.Commit(fixture.Change{MoveTo: sound})
	o.land()
	o.news("Resolved: sales.orders|It discarded 2 commits")
	icevet(t, "incidents", "show", "sales.orders").Want(0, "WRONG     from 2025-", "ended by a rollback", "DISCARDED 2 commits", faulty+", 2025-")
	icevet(t, "incidents", "show", o.Location, "--json").Want(0, `"discarded":[{"snapshot_id":"`+faulty)
	icevet(t, "incidents", "show", "sales.other").Want(2, "no incident")

	o.Commit(fixture.Change{Drop: []string{o.B.Path}})
	o.land()
	icevet(t, "incidents", "close", "sales.*").Want(0)
	guard().Want(0)
	guard("--state-bucket=").Want(1, "data-file-dropped")

	o.lake.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		hidden := strings.HasSuffix(r.URL.Path, "/tables/orders")
		if hidden {
			w.WriteHeader(http.StatusForbidden)
		}
		return hidden
	})
	o.push(embedded.Message{Data: []byte("sales.orders"), Attributes: map[string]string{"icevet": "table"}, PublishTime: time.Now().Add(-time.Hour)})
	icevet(t, "status").Want(1, "0 of 1 table checked", "UNCOVERED sales.orders: the catalog did not give it")
	icevet(t, "status", "--json").Want(1, `"tables":1,"tables_checked":0`)
}

func TestAFileThatIsClosedByHandIsNotAnnouncedAgain(t *testing.T) {
	o := newOnCall(t, false)
	o.Add(o.File(fixture.Doris(o.A.Path)))
	o.land()
	o.news("Faulty delete file", "live on main")
	icevet(t, "incidents", "close", "sales.orders", "--state-bucket", "state").Want(0)
	o.job("sweep")
	o.job("sweep")
	o.news("Closed: sales.orders")
	o.listed()
}
