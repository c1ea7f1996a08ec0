package function

import (
	"encoding/json"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/google/go-cmp/cmp"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

func TestFromUploadToSlack(t *testing.T) {
	w := newWorld(t)
	w.deploy()
	client, err := storage.NewClient(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	const folder = "ventes d'été/注文/data/ts=2026-01-01 10%3A00+01/"
	generations := map[string]string{}
	for name, content := range map[string][]byte{
		"good é-deletes.parquet": healthy, "data.parquet": fixture.Data(3, 1).Bytes(), "delete_pos_#1?.parquet": doris,
	} {
		upload := client.Bucket("warehouse").Object(folder + name).NewWriter(t.Context())
		upload.ChunkSize = 0
		if _, err := upload.Write(content); err != nil || upload.Close() != nil {
			t.Fatalf("the upload of %s failed: %v", name, err)
		}
		generations["gs://warehouse/"+folder+name] = strconv.FormatInt(upload.Attrs().Generation, 10)
	}
	w.settle(3)

	const location = "gs://warehouse/ventes d'été/注文"
	got := map[string]map[string]string{}
	for _, r := range w.pubsub.Results() {
		got[r.URI] = r.Message.Attributes
		if r.Generation != generations[r.URI] || r.Table != location {
			t.Errorf("%s has generation %s and table %q", r.URI, r.Generation, r.Table)
		}
	}
	good, bad := "gs://warehouse/"+folder+"good é-deletes.parquet", "gs://warehouse/"+folder+"delete_pos_#1?.parquet"
	if diff := cmp.Diff(map[string]map[string]string{
		good: {"schema_version": "1", "status": "pass", "kind": "position-delete", "bucket": "warehouse", "table": location},
		bad:  {"schema_version": "1", "status": "fail", "kind": "position-delete", "bucket": "warehouse", "table": location, "rules": "field-id-missing", "alert": "true"},
	}, got); diff != "" {
		t.Errorf("published (-want +got):\n%s", diff)
	}
	post := w.wantPosts(1)[0]
	wantText(t, post.String(), bad, "Doris 4.1.1", `column "pos" has no field id; Iceberg requires 2147483545`, "position is null",
		"4.1.2", "copy-on-write", "Do not compact",
		`icevet check 'gs://warehouse/ventes d'"'"'été/注文/data/ts=2026-01-01 10%3A00+01/delete_pos_#1?.parquet'`)
	wantText(t, post.Text, bad, "position is null")

	var severities []string
	for line := range strings.Lines(w.logs.String()) {
		var entry struct{ Time, Severity, Message, URI string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time == "" || generations[entry.URI] == "" {
			t.Errorf("a log line that Cloud Logging cannot use: %s", line)
		}
		severities = append(severities, entry.Severity+" "+entry.Message)
	}
	slices.Sort(severities)
	if want := []string{"INFO posted an alert", "INFO published a result", "WARNING published a result"}; !slices.Equal(severities, want) {
		t.Errorf("logged %q, want %q", severities, want)
	}
}

func TestSharedFiles(t *testing.T) {
	files := cases.Some(cases.Files(t))
	w := newWorld(t)
	urls := map[string]string{"footer": w.start("ICEVET_DEPTH=footer"), "rows": w.start("ICEVET_DEPTH=rows")}
	alerts := 0
	for i, file := range files {
		content, err := os.ReadFile(file.Path)
		if err != nil {
			t.Fatal(err)
		}
		event := w.upload(path.Join("warehouse", strconv.Itoa(i), "data", filepath.Base(file.Path)), content)
		for depth, want := range map[string][]string{"footer": file.Footer, "rows": file.Rows} {
			r := w.verdict(urls[depth], event)
			if !slices.Contains(want, string(r.Status)) || r.Status != "skip" && !slices.Contains(file.Kinds, string(r.Kind)) {
				t.Errorf("%s at depth %s is a %s %s, want %s %s", file.Path, depth, r.Status, r.Kind, want, file.Kinds)
			}
			if alerted(r) != (r.Status == "fail") && r.Status != "unchecked" {
				t.Errorf("%s at depth %s is %s with the attributes %v", file.Path, depth, r.Status, r.Message.Attributes)
			}
			if alerted(r) && depth == "rows" {
				w.elapsed.Add(int64(floodOver))
				w.push(urls[depth], r.Message, 200)
				alerts++
			}
		}
	}
	w.wantPosts(alerts) // each file has a table of its own
	t.Logf("%d files at two depths; %d alerts", len(files), alerts)
}

func TestReadsForEachObject(t *testing.T) {
	positions := make([]int64, 5000)
	for i := range positions {
		positions[i] = int64(i)
	}
	large := fixture.Deletes(slices.Repeat([]string{dataFile}, len(positions)), positions).Bytes()
	wide := fixture.Data(300, 100).Bytes()
	if len(large) < 32<<10 || len(large) > 64<<10 || len(wide) < 4<<20 {
		t.Fatalf("the fixtures have %d and %d bytes", len(large), len(wide))
	}
	w := newWorld(t)
	url := w.start("ICEVET_EXCLUDE=**/tmp/**")
	for _, c := range []struct {
		name    string
		content []byte
		status  string
		reads   int
	}{
		{"data/.1-deletes.parquet.crc", healthy, "skip", 0},
		{"metadata/snap-1-1-a.avro", healthy, "skip", 0},
		{"metadata/a-m0.avro", healthy, "skip", 0},
		{"data/", nil, "skip", 0},
		{"data/tmp/1-deletes.parquet", doris, "skip", 0},
		{"data/empty-deletes.parquet", nil, "fail", 0},
		{"data/small.parquet", healthy, "pass", 1},
		{"data/large.parquet", large, "pass", 1},
		{"data/narrow.parquet", fixture.Data(50, 1).Bytes(), "skip", 1},
		{"data/wide.parquet", wide, "skip", 2},
	} {
		r := w.verdict(url, w.upload(table+"/"+c.name, c.content))
		reads := w.gcs.Reads()
		bytes := totalBytes(reads)
		if string(r.Status) != c.status || len(reads) != c.reads || bytes > 256<<10 {
			t.Errorf("%s is %s after %d reads of %d bytes; want %s after %d", c.name, r.Status, len(reads), bytes, c.status, c.reads)
		}
		t.Logf("%s, %d bytes: %d reads of %d bytes", c.name, len(c.content), len(reads), bytes)
	}
}

func totalBytes(reads []embedded.Read) (bytes int64) {
	for _, read := range reads {
		bytes += read.Bytes
	}
	return bytes
}

func TestTerraformsAlarmsWatchForLinesThatAreLogged(t *testing.T) {
	w, l := newLakeWorld(t)
	l.Register(faults.NewScene(fixture.NewTable(table), "").Table, "sales", "orders")
	url := w.start(append(w.catalog(l), "ICEVET_EVENTS_TOPIC="+embedded.EventsTopic)...)
	w.push(url, w.upload(marked, healthy), http.StatusOK)
	w.push(url, job("sweep"), http.StatusOK)
	monitoring, err := os.ReadFile("../terraform/monitoring.tf")
	watched := regexp.MustCompile(`(?m)^ +message += (".+")$`).FindAllSubmatch(monitoring, -1)
	if err != nil || len(watched) == 0 {
		t.Fatalf("no alarm was found: %v", err)
	}
	for _, message := range watched {
		wantText(t, w.logs.String(), `"message":`+string(message[1]))
	}
}
