//go:build engines

package engines

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/fixture"
)

// gate refuses what it cannot check too, so a commit that it lets through has been judged.
type gate struct {
	url     string
	retries *atomic.Int64 // its storage is down until it has told writers so many times to try again
}

func startGate(t *testing.T, catalog string, args ...string) gate {
	url, _ := clitest.StartGate(t, catalog, append(args, "--time-limit", "2m")...)
	return gate{url, new(atomic.Int64)}
}

// outcomes returns how many commits have had each.
func (g gate) outcomes(t *testing.T) map[string]int {
	text, err := request(http.MethodGet, g.url+"/metrics", "")
	if err != nil {
		t.Error(err)
	}
	counts := map[string]int{}
	for _, m := range regexp.MustCompile(`outcome="(\w+)"} (\d+)`).FindAllStringSubmatch(string(text), -1) {
		counts[m[1]], _ = strconv.Atoi(m[2])
	}
	return counts
}

// during returns the outcomes of some writes.
func (g gate) during(t *testing.T, write func()) map[string]int {
	before := g.outcomes(t)
	write()
	counts := g.outcomes(t)
	for outcome, n := range before {
		counts[outcome] -= n
	}
	t.Log(counts)
	return counts
}

// want runs some writes, and fails the test unless at least so many commits passed, and just so many were refused.
func (g gate) want(t *testing.T, passed, refused int, write func()) {
	t.Helper()
	if counts := g.during(t, write); counts["passed"] < passed || counts["refused"] != refused || counts["unchecked"] > 0 {
		t.Errorf("want %d commits or more passed, and %d refused", passed, refused)
	}
}

// wantRetry has the storage fail the gate's check of the first commit, and fails the test unless the writer tries again.
func (g gate) wantRetry(t *testing.T, write func()) {
	t.Helper()
	g.retries.Store(int64(g.outcomes(t)["retry"] + 1))
	defer g.retries.Store(0)
	if counts := g.during(t, write); counts["retry"] != 1 || counts["passed"] == 0 || counts["unchecked"] > 0 {
		t.Error("want one commit that was to be tried again, and then passed")
	}
}

// outage is the fault of the storage that wantRetry needs. It spares the engines, which use other clients.
func (g gate) outage(t *testing.T) embedded.Fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		retries := g.retries.Load()
		if retries == 0 || !strings.Contains(r.Header.Get("X-Goog-Api-Client"), "gl-go/") || int64(g.outcomes(t)["retry"]) >= retries {
			return false
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	}
}

func wantRefusal(t *testing.T, err error, file string) {
	t.Helper()
	for _, text := range []string{"icevet refused", "field-id-missing", file, "run the statement again"} {
		if !strings.Contains(fmt.Sprint(err), text) {
			t.Errorf("the engine's error lacks %q", text)
		}
	}
	t.Log(err)
}

// trinosGate stands before SeaweedFS's catalog, and reads its bucket through the embedded Cloud Storage.
type trinosGate struct {
	gate
	likeDoris *atomic.Bool // each position delete file loses its field ids just before the gate first reads it
}

func startTrinosGate(t *testing.T, weed seaweed) trinosGate {
	gcs, likeDoris := embedded.NewGCS(t, "warehouse"), new(atomic.Bool)
	g := startGate(t, weed.catalog, "--scheme-aliases", "s3=gs")
	gcs.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if g.outage(t)(w, r) {
			return true
		}
		name := strings.TrimPrefix(embedded.ReadURI(r), "gs://warehouse/")
		if _, err := gcs.GetObject("warehouse", name); err == nil {
			return false
		}
		content, err := request(http.MethodGet, weed.url(name), "")
		if likeDoris.Load() && strings.HasSuffix(name, ".parquet") && bytes.Contains(content, binary.AppendVarint(nil, fixture.PosID)) {
			content = stripIDs(t, content)
			weed.put(t, name, content)
		}
		if err == nil {
			gcs.Put("gs://warehouse/"+name, content)
		}
		return false
	})
	return trinosGate{g, likeDoris}
}

func (e engines) testGate(t *testing.T, g trinosGate) {
	const table, deleteSome = "gated.s.guarded", "DELETE FROM %s WHERE id IN (1, 3, 7, 12, 15)"
	g.want(t, 2, 0, func() {
		e.create(t, table, "location = 's3://warehouse/s/guarded', format = 'parquet', "+partitioning)
	})
	g.want(t, 0, 1, func() {
		all := e.ids(table)
		g.likeDoris.Store(true)
		_, err := e.query(fmt.Sprintf(deleteSome, table))
		g.likeDoris.Store(false)
		wantRefusal(t, err, "s3://warehouse/s/guarded/data/")
		e.wantIDs(t, table, all)
		e.wantIDs(t, table, "[0 1 2 3 ")
	})
	g.want(t, 6, 0, func() {
		for _, statement := range []string{
			deleteSome,
			"UPDATE %s SET region = 'us' WHERE id IN (2, 13)",
			"ALTER TABLE %s ADD COLUMN note varchar",
			"ALTER TABLE %s SET PROPERTIES partitioning = ARRAY['region']",
			"MERGE INTO %s t USING (VALUES 4, 99) s(id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET note = 'x' WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
			"DELETE FROM %s WHERE id = 99",
			"ALTER TABLE %s EXECUTE optimize",
			"CREATE TABLE %s_copy WITH (location = 's3://warehouse/s/guarded_copy') AS SELECT id FROM %[1]s",
		} {
			e.run(t, statement, table)
		}
	})
	e.wantIDs(t, table, live)
	e.wantIDs(t, table+"_copy", live)
	g.wantRetry(t, func() { e.run(t, "INSERT INTO %s (id) VALUES (20)", table) })
	e.wantIDs(t, table, strings.Replace(live, "]", " 20]", 1))
}

func (s spark) testGate(t *testing.T) {
	gcs := embedded.NewGCS(t, "warehouse")
	catalog, err := url.Parse(startCatalog(t, gcs))
	check(t, err)
	// mishap, if set, takes the next commit on its way from the gate to the catalog.
	var mishap atomic.Pointer[http.HandlerFunc]
	proxy := httputil.NewSingleHostReverseProxy(catalog)
	unreliable := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && !strings.HasSuffix(r.URL.Path, "/metrics") && mishap.Load() != nil {
			(*mishap.Swap(nil))(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(unreliable.Close)
	g := startGate(t, unreliable.URL)
	gcs.Intercept(g.outage(t))
	s.useCatalog(t, "gated", g.url, gcs)

	t.Run("random lives", func(t *testing.T) {
		g.want(t, 30, 0, func() {
			for _, seed := range []int{0, 2, 7} { // of format versions 1, 3 and 2
				s.live(t, fmt.Sprint("gated.s.life_", seed), seed, 15)
			}
		})
	})

	const table = "gated.s.orders"
	t.Run("create, replace and register", func(t *testing.T) {
		g.want(t, 4, 0, func() {
			s.run(t, "CREATE TABLE %s USING iceberg PARTITIONED BY (bucket(2, id)) AS SELECT string(id) AS id FROM range(5)", table)
			s.run(t, "REPLACE TABLE %s USING iceberg TBLPROPERTIES ('write.delete.mode' = 'merge-on-read') AS SELECT id FROM range(20)", table)
			s.run(t, "DELETE FROM %s WHERE id IN (1, 3, 7, 12, 15)", table)
			file := s.run(t, "SELECT file FROM %s.metadata_log_entries ORDER BY timestamp DESC", table)[0]
			s.run(t, "CALL gated.system.register_table('s.twin', '%s')", file)
		})
		s.wantIDs(t, "gated.s.twin", live)
	})

	t.Run("a refusal", func(t *testing.T) {
		const path = "gs://warehouse/s/orders/data/delete_pos_1.zstd.parquet"
		doris := fixture.Doris(s.run(t, "SELECT file_path FROM %s.data_files", table)[0]).Bytes()
		gcs.Put(path, doris)
		files := len(gcs.Files("warehouse"))
		g.want(t, 0, 1, func() {
			wantRefusal(t, s.try("commit_deletes", arguments{"table": table, "path": path, "size": len(doris), "rows": 3}, nil), path)
		})
		if left := len(gcs.Files("warehouse")) - files; left != 0 {
			t.Errorf("Spark left %d files behind", left)
		}
		s.wantIDs(t, table, live)
	})

	t.Run("a conflict, and an answer that is lost", func(t *testing.T) {
		mishap.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error":{"message":"another commit came first","type":"CommitFailedException","code":409}}`, http.StatusConflict)
		})))
		s.run(t, "INSERT INTO %s VALUES (20)", table)
		mishap.Store(new(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		})))
		// Spark may look at the table, and find that its commit has landed.
		if _, err := s.query("INSERT INTO " + table + " VALUES (21)"); mishap.Load() != nil || err != nil && !strings.Contains(err.Error(), "may have landed") {
			t.Errorf("Spark says %v", err)
		}
		s.wantIDs(t, table, strings.Replace(live, "]", " 20 21]", 1))
	})

	t.Run("a commit that could not be checked at first", func(t *testing.T) {
		g.wantRetry(t, func() { s.run(t, "INSERT INTO %s VALUES (22)", table) })
		s.wantIDs(t, table, strings.Replace(live, "]", " 20 21 22]", 1))
		g.wantRetry(t, func() { s.run(t, "CREATE TABLE gated.s.late USING iceberg AS SELECT id FROM range(3)") })
		s.wantIDs(t, "gated.s.late", "[0 1 2]")
	})

	t.Run("PyIceberg", func(t *testing.T) {
		script, err := filepath.Abs("others/pyiceberg_writes.py")
		check(t, err)
		run := func(step string) clitest.Outcome {
			return clitest.Exec(t, installed(t, otherPython[0]), "-B", script, step, g.url, "http://"+gcs.Addr)
		}
		ids := strings.ReplaceAll(live, " ", ", ")
		g.want(t, 6, 0, func() { run("life").Want(0, ids) })
		g.wantRetry(t, func() { run("insert").Want(0, strings.Replace(ids, "]", ", 50]", 1)) })
	})
	clitest.Run(t, "table", "--catalog", g.url).Want(0, "7 tables: 0 fail")
}
