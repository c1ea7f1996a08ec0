package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const (
	location = "gs://warehouse/sales/orders"
	dataFile = location + "/data/a.parquet"
)

var (
	icevet  = clitest.Run
	healthy = fixture.Healthy(dataFile).Bytes()
	doris   = fixture.Doris(dataFile).Bytes()
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// folder writes files into a new folder.
func folder(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, content := range files {
		check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return dir
}

func TestDemo(t *testing.T) {
	icevet(t, "demo").Want(0, "PASS", "skip: not a delete file", "FAIL", "Doris 4.1.1", "position is null", "4.1.2",
		"written but not yet committed", "now live on main", "Slack: nothing new", "Resolved: sales/orders", "by icevet repair", "Alerts posted: 3.",
		"Trino 481: fails. Spark 3.5.8: fails. Doris 4.1.1: reads. StarRocks 4.1.1: reads.", "TABLE         Trino 481")

	slack := embedded.NewSlack(t)
	t.Setenv("ICEVET_SLACK_WEBHOOK_URL", slack.WebhookURL)
	file := folder(t, map[string][]byte{"mine é.parquet": doris}) + "/mine é.parquet"
	icevet(t, "demo", file).Want(0, "posted to your channel")
	if posts := slack.Posts(); len(posts) != 1 || !strings.Contains(posts[0].String(), "mine é.parquet") {
		t.Errorf("Slack has %v", posts)
	}
}

func TestExplain(t *testing.T) {
	for _, rule := range rules.All()[:3] {
		icevet(t, "explain").Want(0, rule.ID, rule.Summary)
		icevet(t, "explain", rule.ID).Want(0, rule.Spec, rule.Remedy, "Trino 476: ")
	}
	icevet(t, "explain", "deletion-vectors").Want(0, "StarRocks from 4.1.1: fails", "copy-on-write")
}

func TestAWrongCallSaysWhatIsWrong(t *testing.T) {
	icevet(t, "--version").Want(0, "icevet version")
	for call, text := range map[string]string{
		"chekc":                            "Did you mean",
		"explain nothing":                  `no rule "nothing"`,
		"check":                            "requires at least 1",
		"check --depth deep x":             "--depth",
		"check --fail-on pass x":           "--fail-on",
		"check --include [ x":              "malformed",
		"check absent":                     "no such file",
		"check s3://bucket/x":              "only local paths and gs://",
		"table":                            "or --catalog",
		"table .":                          "not a table's folder",
		"table --warehouse w .":            "needs --catalog",
		"repair gs://warehouse/t":          "give --catalog",
		"repair t --catalog CATALOG_URL":   "neither a URL",
		"repair t --catalog=":              "neither a URL",
		"backfill gs://warehouse/":         "--topic is required",
		"serve":                            "ICEVET_RESULTS_TOPIC",
		"serve --alert-window fortnightly": "ICEVET_ALERT_WINDOW",
	} {
		icevet(t, strings.Fields(call)...).Want(2, text)
	}
}

func TestBackfillThroughServe(t *testing.T) {
	pubsub, gcs, slack, port := embedded.NewPubSub(t), embedded.NewGCS(t, "warehouse"), embedded.NewSlack(t), clitest.FreePort(t)
	gcs.PutAll(map[string][]byte{
		location + "/data/good.parquet": healthy, location + "/data/bad %3A.parquet": doris, dataFile: fixture.Data(2, 1).Bytes(),
		location + "/metadata/v1.metadata.json": []byte("{}"), location + "/metadata/snap-1-1-a.avro": nil,
		"gs://warehouse/other/data/bad.parquet": doris,
	})
	t.Setenv("ICEVET_SLACK_WEBHOOK_URL", slack.WebhookURL)
	clitest.Start(t, exec.Command(clitest.Binary, "serve", "--port", port, "--results-topic", embedded.ResultsTopic), port)
	pubsub.Wire(embedded.Subscription{Endpoint: func() string { return "http://127.0.0.1:" + port }})

	icevet(t, "backfill", "gs://warehouse/sales/", "--dry-run").Want(0, dataFile, "v1.metadata.json", "4 of 5 objects would be sent")
	icevet(t, "backfill", "gs://warehouse/sales/", "--topic", embedded.EventsTopic).Want(0, "Sent 4 of 5 objects")
	dead := must(pubsub.Settle(t.Context(), 4))
	statuses := map[string]validate.Status{}
	for _, r := range pubsub.Results() {
		statuses[filepath.Base(r.URI)] = r.Status
	}
	if len(pubsub.Messages(embedded.EventsTopic)) != 4 || len(dead)+len(slack.Posts()) > 0 ||
		len(statuses) != 2 || statuses["good.parquet"] != validate.Pass || statuses["bad %3A.parquet"] != validate.Fail {
		t.Errorf("results %v, dead letters %v, posts %v", statuses, dead, slack.Posts())
	}

	icevet(t, "backfill", "gs://warehouse/", "--topic", "projects/embedded/topics/absent").Want(2, "publishing to")
	gcs.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	icevet(t, "backfill", "gs://warehouse/", "--dry-run").Want(2, "403")
}
