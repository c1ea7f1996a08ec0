//go:build engines

package engines

import (
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/function"
	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
)

// deployment is the function on the embedded services, wired to the bucket warehouse as Terraform wires it.
type deployment struct {
	pubsub *embedded.PubSub
	gcs    *embedded.GCS
	slack  *embedded.Slack
}

func deploy(t *testing.T, settings ...string) deployment {
	d := deployment{embedded.NewPubSub(t), embedded.NewGCS(t, "warehouse", "state"), embedded.NewSlack(t)}
	f, err := function.New(t.Context(), append([]string{
		"ICEVET_RESULTS_TOPIC=" + embedded.ResultsTopic, "ICEVET_STATE_BUCKET=state", "ICEVET_SLACK_WEBHOOK_URL=" + d.slack.WebhookURL,
	}, settings...), io.Discard)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	d.gcs.Notify("warehouse")
	d.pubsub.Wire(embedded.Subscription{Endpoint: func() string { return server.URL }, Attempts: 20, Backoff: 50 * time.Millisecond})
	return d
}

// settle waits until the event of every object in the bucket has run its course, and returns all results.
func (d deployment) settle(t *testing.T) []embedded.Published {
	t.Helper()
	eventually(t, func() error {
		unreported := d.gcs.Files("warehouse")
		for _, m := range d.pubsub.Messages(embedded.EventsTopic) {
			delete(unreported, "gs://warehouse/"+m.Attributes["objectId"])
		}
		if len(unreported) > 0 {
			return fmt.Errorf("%d objects have had no event", len(unreported))
		}
		return nil
	})
	if dead, err := d.pubsub.Settle(t.Context(), 0); err != nil || len(dead) > 0 {
		t.Fatalf("%d dead letters, error %v", len(dead), err)
	}
	return d.pubsub.Results()
}

func (s spark) testWholePath(t *testing.T) {
	d := deploy(t)
	catalog := startCatalog(t, d.gcs)
	s.useCatalog(t, "rest", catalog, d.gcs)

	s.live(t, "rest.s.v2", 1, 15)
	s.live(t, "rest.s.v3", 6, 15)
	const table, location = "rest.s.orders", "gs://warehouse/s/orders"
	s.run(t, "CREATE TABLE %s USING iceberg TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS SELECT id FROM range(20)", table)
	s.run(t, "DELETE FROM %s WHERE id IN (12, 15)", table)

	sound, passed := d.settle(t), map[validate.Kind]int{}
	for _, r := range sound {
		if r.Status == validate.Pass {
			passed[r.Kind]++
		} else if r.Status == validate.Fail || r.Message.Attributes["alert"] == "true" {
			t.Errorf("a false alarm: %s", r.Message.Data)
		}
	}
	t.Logf("%d events gave %d results; these passed: %v", len(d.pubsub.Messages(embedded.EventsTopic)), len(sound), passed)
	if passed[validate.KindCommit] == 0 || passed[validate.KindPositionDelete] == 0 || passed[validate.KindDeletionVector] == 0 {
		t.Error("commits, position deletes and deletion vectors should all have passed")
	}
	if posts := d.slack.Posts(); len(posts) > 0 {
		t.Fatalf("sound lives gave alerts: %v", posts)
	}

	const path = location + "/data/delete_pos_1.zstd.parquet"
	doris := fixture.Doris(s.run(t, "SELECT file_path FROM %s.data_files", table)[0]).Bytes()
	d.gcs.Put(path, doris)
	s.call(t, "commit_deletes", arguments{"table": table, "path": path, "size": len(doris), "rows": 3}, nil)
	faulty := d.settle(t)
	for _, kind := range []validate.Kind{validate.KindPositionDelete, validate.KindCommit} {
		if !slices.ContainsFunc(faulty[len(sound):], func(r embedded.Published) bool { return r.Kind == kind && r.Status == validate.Fail }) {
			t.Errorf("no %s failed after Doris's delete", kind)
		}
	}
	if !slices.ContainsFunc(d.slack.Posts(), func(p embedded.Post) bool {
		return strings.Contains(p.String(), path) && strings.Contains(p.String(), "has no field id")
	}) {
		t.Errorf("no alert names the file and its fault: %v", d.slack.Posts())
	}
	s.wantIDs(t, table, "Missing required field: file_path")

	clitest.Run(t, "repair", "s.orders", "--catalog", catalog, "--apply").Want(0, "New snapshot")
	s.wantIDs(t, table, live)
	s.run(t, "CALL rest.system.rewrite_data_files(table => 's.orders', options => map('rewrite-all', 'true'))")
	s.wantIDs(t, table, live)
	for _, r := range d.settle(t)[len(faulty):] {
		if r.Status == validate.Fail {
			t.Errorf("a failure after the repair: %s", r.Message.Data)
		}
	}
	clitest.Run(t, "table", "--catalog", catalog).Want(0, "3 tables: 0 fail")
}
