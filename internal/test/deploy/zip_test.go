//go:build terraform

package deploy

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	icevet "github.com/icevet/icevet/function"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

// buildAsTheBuildpack moves the source into a folder of its own, and builds a main module around it.
func buildAsTheBuildpack(t *testing.T, archive string) (binary string) {
	const module, source = "github.com/icevet/icevet", "serverless_function_source_code"
	app := t.TempDir()
	files := must(zip.OpenReader(archive))(t)
	defer files.Close()
	check(t, os.CopyFS(filepath.Join(app, source), files))
	check(t, os.WriteFile(filepath.Join(app, "main.go"), read(t, "internal/test/bench/deployed/main.go"), 0o644))
	for _, args := range []string{
		"mod init functions.local/app",
		"mod edit -require " + module + "@v0.0.0 -replace " + module + "@v0.0.0=./" + source,
		"mod tidy",
		"build -buildvcs=false -ldflags=-s -o main .",
	} {
		must(output(app, nil, "go", strings.Fields(args)...))(t)
	}
	return filepath.Join(app, "main")
}

// deployment is a planned release, its zip built, and the services that stand in for the cloud.
type deployment struct {
	plan
	binary  string
	version string
	lake    *lake.Lake
}

// planRelease tags the copy, and plans a configuration that pins the module to that tag.
func (w workspace) planRelease(t *testing.T, tag string, given inputs) plan {
	origin := filepath.Join(t.TempDir(), "icevet.git")
	for _, args := range []string{"init", "add .", "commit -m release", "tag -a -m release " + tag, "commit --allow-empty -m later", "tag v99.0.0"} {
		must(output(w.root, w.env, "git", strings.Fields("-c user.name=test -c user.email=test@example.com "+args)...))(t)
	}
	must(output(w.root, w.env, "git", "clone", "--bare", ".", origin))(t)

	given["source"] = "git::file://" + origin + "//terraform?ref=" + tag
	w.write(t, "pinned/main.tf.json", must(json.Marshal(inputs{
		"module": inputs{"icevet": given},
		"output": inputs{"version": inputs{"value": "${module.icevet.icevet_version}"}},
	}))(t))
	return w.planIn(t, "pinned", "terraform")
}

func TestAPinnedReleaseBuildsAndServes(t *testing.T) {
	w, l := newWorkspace(t), lake.New(t)
	w.copy(t, ".")
	p := w.planRelease(t, "v9.8.7", inputs{
		"project_id": "embedded", "warehouse_buckets": []string{"warehouse"},
		"slack_secret": "https://hooks.example/x", "slack_secret_version": 1,
		"catalog":        inputs{"url": l.URL, "warehouse": lake.Warehouse, "secret_type": "token"},
		"catalog_secret": lake.Token, "catalog_secret_version": 1, "gate": inputs{},
		"engines": []string{"Trino = 481", "bigquery"},
		"depth":   "table", "alert_on": "warn", "alert_window": "30m", "mute_rules": []string{"unsorted-pos"},
		"include": []string{"/sales"}, "exclude": []string{"tmp"}, "scheme_aliases": inputs{"s3": "gs"},
		"silences": []inputs{{"tables": "hr.*", "until": "2027-01-31", "reason": "known"}},
	})
	version, _ := p.Outputs["version"].After.(string)
	if !regexp.MustCompile(`^9\.8\.7\+src\.[0-9a-f]{8}$`).MatchString(version) {
		t.Errorf("the version of v9.8.7 is %q", version)
	}
	archive := planned[struct{ Source string }](t, p, "module.icevet.google_storage_bucket_object.source").Source
	d := deployment{p, buildAsTheBuildpack(t, filepath.Join(w.root, "pinned", archive)), version, l}
	t.Run("function", d.testFunction)
	t.Run("gate", d.testGate)
}

// start runs the binary with a function's planned entry point and settings, and returns its URL.
func (d deployment) start(t *testing.T, function cloudFunction, gcs *embedded.GCS, pubsub *embedded.PubSub, secrets ...string) string {
	cmd, port := exec.Command(d.binary), clitest.FreePort(t)
	cmd.Env = []string{
		"PORT=" + port, "FUNCTION_TARGET=" + function.Build[0].EntryPoint,
		"STORAGE_EMULATOR_HOST=" + gcs.Addr, "GCE_METADATA_HOST=" + gcs.Addr, "PUBSUB_EMULATOR_HOST=" + pubsub.Addr,
	}
	for name, value := range function.Service[0].Env {
		// The embedded topic has a shorter name.
		cmd.Env = append(cmd.Env, name+"="+strings.Replace(value, "topics/icevet-results", "topics/results", 1))
	}
	cmd.Env = append(cmd.Env, secrets...)
	clitest.Start(t, cmd, port)
	return "http://127.0.0.1:" + port
}

func (d deployment) wantResults(t *testing.T, pubsub *embedded.PubSub, n int) {
	t.Helper()
	results := pubsub.Results()
	if len(results) != n {
		t.Fatalf("%d results, want %d: %+v", len(results), n, results)
	}
	for _, r := range results {
		if r.IcevetVersion != d.version {
			t.Errorf("a result has the version %q, want %q", r.IcevetVersion, d.version)
		}
	}
}

func (d deployment) testFunction(t *testing.T) {
	function := planned[cloudFunction](t, d.plan, "module.icevet.google_cloudfunctions2_function.this")
	service := function.Service[0]
	var environ []string
	for name, value := range service.Env {
		environ = append(environ, name+"="+value)
	}
	var log strings.Builder
	if _, _ = icevet.New(t.Context(), append(environ, "ICEVET_RESULTS_TOPIC="), &log); log.Len() > 0 { // it stops at the missing topic
		t.Errorf("the function objects to Terraform's settings: %s", &log)
	}

	state := service.Env["ICEVET_STATE_BUCKET"]
	pubsub, gcs, slack := embedded.NewPubSub(t), embedded.NewGCS(t, "warehouse", state), embedded.NewSlack(t)
	url := d.start(t, function, gcs, pubsub, service.Secrets[0].Key+"="+slack.WebhookURL, service.Secrets[1].Key+"="+lake.Token)
	pubsub.Subscribe(embedded.Subscription{Topic: embedded.ResultsTopic, AlertsOnly: true, Endpoint: func() string { return url }})

	s := faults.Named("entry-scheme").Build("gs://warehouse/sales/orders")
	gcs.PutAll(s.Files)
	d.lake.Register(s.Table, "sales", "orders")
	// docs/start.md gets its first named alert by copying the sample into a new table.
	scratch := fixture.NewTable("gs://warehouse/sales/scratch")
	scratch.Commit(fixture.Change{})
	gcs.PutAll(scratch.Files)
	d.lake.Register(scratch, "sandbox", "icevet_trial")

	sample := read(t, samplePath)
	for uri, content := range map[string][]byte{
		"gs://warehouse/sales/scratch/data/sample-delete.parquet": sample, s.Metadata: s.Files[s.Metadata],
		"gs://warehouse/sales/tmp/excluded.parquet": sample, "gs://warehouse/not-included.parquet": sample,
	} {
		if status, err := embedded.Push(t.Context(), url, embedded.Notification(uri, gcs.Put(uri, content), len(content)), 1); status != http.StatusOK {
			t.Fatalf("%s got %d, %v", uri, status, err)
		}
	}
	must(pubsub.Settle(t.Context(), 0))(t)
	posts := fmt.Sprint(slack.Posts())
	for _, text := range []string{"Faulty delete file in sandbox.icevet_trial", "field-id-missing", "Trino 481", "entry-scheme-alias"} {
		if !strings.Contains(posts, text) {
			t.Errorf("Slack lacks %q: %s", text, posts)
		}
	}
	d.wantResults(t, pubsub, 2)
	if len(gcs.Files(state)) == 0 {
		t.Error("the state bucket is empty")
	}
}

func (d deployment) testGate(t *testing.T) {
	pubsub := embedded.NewPubSub(t)
	url := d.start(t, planned[cloudFunction](t, d.plan, "module.icevet.google_cloudfunctions2_function.gate[0]"), d.lake.GCS, pubsub)

	s := faults.NewScene(fixture.NewTable("gs://warehouse/shop/carts"), "")
	d.lake.Register(s.Table, "shop", "carts")
	first := s.SnapshotID
	// commit sends the table's last snapshot to the bare URL, which is what the output gate_uri gives.
	commit := func(token string, wantStatus int, wantText string) {
		t.Helper()
		d.lake.GCS.PutAll(s.Files)
		after := lake.Parse(s.Files[s.Metadata])
		body := bytes.NewReader(lake.Between(lake.Rewind(after), after).Bytes())
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/"+lake.Prefix+"/namespaces/shop/tables/carts", body))(t)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		text := string(must(io.ReadAll(response.Body))(t))
		if response.StatusCode != wantStatus || !strings.Contains(text, wantText) {
			t.Fatalf("got %d, want %d with %q: %s", response.StatusCode, wantStatus, wantText, text)
		}
	}

	// Each result is counted without waiting, since Cloud Run takes the CPU away after the answer.
	s.Add(s.PositionFile("delete_pos_1.parquet", "", fixture.Doris(s.A.Path)))
	commit("a-stranger", http.StatusUnauthorized, "")
	commit(lake.Token, http.StatusBadRequest, "field-id-missing")
	d.wantResults(t, pubsub, 1)
	if n := d.lake.Requests("POST /catalog/v1/" + lake.Prefix + "/namespaces/shop"); n != 0 {
		t.Errorf("the catalog saw %d commits that it should not have", n)
	}

	s.Commit(fixture.Change{MoveTo: first, Add: []fixture.Entry{s.File(s.Deletes())}})
	commit(lake.Token, http.StatusOK, fmt.Sprint(s.SnapshotID))
	d.wantResults(t, pubsub, 2)
}
