package main

import (
	"fmt"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/internal/test/scan"
)

// incident is a catalog with the table sales.orders, which has a delete file without ids.
type incident struct {
	*lake.Lake
	*faults.Scene
	apply []string
}

func newIncident(t *testing.T) incident {
	in := incident{Lake: lake.New(t), Scene: faults.Named("field-id-missing-partitioned").Build("gs://warehouse/0197a1/0197b2")}
	in.Register(in.Table, "sales", "orders")
	in.apply = []string{"repair", "sales.orders", "--catalog", in.URL, "--apply"}
	return in
}

func (in incident) stored() scan.Files { return in.GCS.Files("warehouse") }

func (in incident) wantIDs(t *testing.T, want []int64) {
	t.Helper()
	in.stored().WantIDs(t, in.Current("sales", "orders").Location, want)
}

func TestRepairThroughACatalog(t *testing.T) {
	in := newIncident(t)
	in.Register(faults.NewScene(fixture.NewTable("gs://warehouse/0197a1/0197b"), "").Table, "sales", "a & b", "sound.1")
	before := in.stored()
	icevet(t, "table", "--catalog", in.URL).Want(1, "FAIL      sales.orders: ", "PASS      sales.a & b.sound.1: ", "icevet repair sales.orders --catalog")
	icevet(t, "table", "--catalog", in.URL+"/v1/", "sales.a & b.sound.1").Want(0, "1 table")
	icevet(t, "table", "--catalog", in.URL, "sales.absent", "gs://warehouse/0197a1").Want(2, "no such table", "2 unchecked")
	for _, target := range []string{in.Location + "/", in.Metadata, in.A.Path} {
		icevet(t, "repair", target, "--catalog", in.URL).Want(1, "TABLE     sales.orders", "Dry run")
	}
	in.stored().WantKept(t, before, 0)

	out := icevet(t, "repair", in.Location, "--catalog", in.URL, "--apply")
	now := in.Current("sales", "orders").Metadata
	out.Want(0, fmt.Sprintf("Old snapshot: %d. New snapshot: %d.", in.SnapshotID, now.CurrentSnapshot().SnapshotID))
	icevet(t, in.apply...).Want(0, "Nothing to do")
	icevet(t, "table", "--catalog", in.URL).Want(0, "2 pass")
	in.stored().WantKept(t, before, oneRepair)
	in.wantIDs(t, faults.Live)
	if !maps.Equal(now.Properties(), in.Properties) {
		t.Errorf("the properties are now %v", now.Properties())
	}
}

func TestCatalogCredentials(t *testing.T) {
	in := newIncident(t)
	t.Setenv("ICEVET_CATALOG_TOKEN", "")
	icevet(t, in.apply...).Want(2, "401", "ICEVET_CATALOG_TOKEN")
	t.Setenv("ICEVET_CATALOG_CREDENTIAL", "other:"+lake.Secret)
	if out := icevet(t, in.apply...).Want(2, "no token was given"); strings.Contains(out.Stderr, lake.Secret) {
		t.Error(out.Stderr)
	}
	t.Setenv("ICEVET_CATALOG_CREDENTIAL", "icevet:"+lake.Secret+"\n")
	icevet(t, "table", "--catalog", in.URL).Want(1, "sales.orders")
	icevet(t, "table", "--catalog", in.URL, "--warehouse", "other").Want(2, "no such warehouse")

	t.Setenv("ICEVET_CATALOG_CREDENTIAL", "")
	t.Setenv("ICEVET_CATALOG_WAREHOUSE", "")
	t.Setenv("GOICEBERG_HOME", folder(t, map[string][]byte{".iceberg-go.yaml": fmt.Appendf(nil,
		"default-catalog: prod\ncatalog:\n  prod:\n    uri: %s/\n    warehouse: my lake\n    credential: icevet:%s\n", in.URL, lake.Secret)}))
	icevet(t, "table", "--catalog", "prod").Want(1, "sales.orders")
	icevet(t, "table", "--catalog", in.URL).Want(1, "sales.orders")
	other := lake.New(t)
	t.Setenv("ICEVET_CATALOG_TOKEN", "")
	icevet(t, "table", "--catalog", other.URL).Want(2, "401") // the file's credential is not for it
}

func TestTheCatalogOfTheEnvironmentLeavesPathsAlone_Slow(t *testing.T) {
	in := newIncident(t)
	t.Setenv("ICEVET_CATALOG_URL", " "+in.URL+"/\n")
	for _, target := range []string{"sales.orders", "GS://warehouse/0197a1/0197b2"} {
		icevet(t, "table", target).Want(1, "FAIL      sales.orders: gs://")
		icevet(t, "repair", target, "--warehouse", lake.Warehouse).Want(1, "TABLE     sales.orders")
	}
	icevet(t, "table").Want(1, "sales.orders")
	icevet(t, "repair", in.Metadata).Want(1, "TABLE     sales.orders")

	dir := t.TempDir()
	metadata := in.WriteTo(dir)
	icevet(t, "table", dir, "sales.orders", metadata).Want(1, "3 tables: 3 fail")
	in.Intercept(nil)
	icevet(t, "table", dir, "file://"+dir, metadata, in.Metadata).Want(1, "4 tables: 4 fail")
	icevet(t, "table", ".", "./orders", "v1.metadata.json").Want(2, "not a table's folder", "3 unchecked")
	icevet(t, "repair", dir).Want(1, "Dry run")
	if n := in.Requests(""); n > 0 {
		t.Errorf("the catalog got %d requests", n)
	}

	t.Setenv("ICEVET_CATALOG_URL", "lakekeeper.example.com/catalog")
	icevet(t, "table", "sales.orders").Want(2, "ICEVET_CATALOG_URL: it is neither a URL")
	icevet(t, "table", "sales.orders", "--catalog", in.URL).Want(1, "sales.orders")
}

func TestARepeatedCatalogErrorIsPrintedOnce(t *testing.T) {
	in := newIncident(t)
	for i := range 5 {
		in.Register(faults.NewScene(fixture.NewTable(fmt.Sprint("gs://warehouse/t", i)), "").Table, "hr", fmt.Sprint("t", i))
	}
	in.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/hr/tables/") {
			return false
		}
		http.Error(w, fmt.Sprintf(`{"error": {"message": "no grant on %s"}}`, r.URL.Path), http.StatusForbidden)
		return true
	})
	out := icevet(t, "table", "--catalog", in.URL).Want(1, "hr.t0, hr.t1, hr.t2 and 2 more", "6 tables: 1 fail, 0 warn, 5 unchecked")
	if strings.Count(out.Stdout, "answered 403") != 1 {
		t.Error(out.Stdout)
	}
	results := icevet(t, "table", "--catalog", in.URL, "--json").Want(1).Results()
	if last := results[len(results)-1]; last.TableName != "hr.t4" || !strings.HasSuffix(last.Reason, "/t4") {
		t.Errorf("got %+v", last)
	}

	before := in.Requests("/sales/tables/orders")
	out = icevet(t, "table", "--catalog", in.URL, "gs://warehouse/t0", "gs://warehouse/t1", "gs://warehouse/t2").Want(2, "3 unchecked")
	if scans := in.Requests("/sales/tables/orders") - before; scans != 1 || strings.Count(out.Stdout, "answered 403") != 1 {
		t.Errorf("%d scans:\n%s", scans, out.Stdout)
	}
}

func TestRacingRepairsCommitOnce_Slow(t *testing.T) {
	in := newIncident(t)
	var arrived sync.WaitGroup
	arrived.Add(racers)
	in.OnCommit(func(apply func() int) int {
		arrived.Done()
		arrived.Wait()
		return apply()
	})
	race(t, in.apply...)
	in.stored().WantKept(t, in.Files, oneRepair)
	in.wantIDs(t, faults.Live)
}

func TestRacingAppendsAreKept_Slow(t *testing.T) {
	in := newIncident(t)
	branches := []string{"", "audit", ""}
	var commits atomic.Int64
	in.OnCommit(func(apply func() int) int {
		if n := commits.Add(1); int(n) <= len(branches) {
			in.Commit(fixture.Change{Branch: branches[n-1], Add: []fixture.Entry{in.DataFile(fmt.Sprint(n, ".parquet"), "eu", 10+10*n)}})
			in.Register(in.Table, "sales", "orders")
		}
		return apply()
	})
	icevet(t, in.apply...).Want(0, "Replaced 1 delete file")
	in.OnCommit(nil)
	in.stored().WantKept(t, in.Files, oneRepair)
	in.wantIDs(t, slices.Concat(faults.Live, []int64{20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49}))
}

func TestACommitThatFails(t *testing.T) {
	for name, c := range map[string]struct {
		applied       bool
		answer        int
		status, added int
		text          string
	}{
		"forbidden":           {false, http.StatusForbidden, 2, 0, "The table is as it was"},
		"never answered":      {false, http.StatusGatewayTimeout, 2, oneRepair - 1, "not known whether"},
		"its answer is lost":  {true, http.StatusBadGateway, 0, oneRepair, "Replaced 1"},
		"a proxy repeated it": {true, http.StatusConflict, 0, oneRepair, "Replaced 1"},
	} {
		t.Run(name, func(t *testing.T) {
			in := newIncident(t)
			in.OnCommit(func(apply func() int) int {
				if c.applied {
					apply()
				}
				return c.answer
			})
			icevet(t, in.apply...).Want(c.status, c.text)
			in.stored().WantKept(t, in.Files, c.added)
		})
	}
}

func TestRepairKilledAtAnyWriteLeavesATableThatARerunFixes_Slow(t *testing.T) {
	for step, killed := int64(1), true; killed; step++ {
		in := newIncident(t)
		cmd := exec.Command(clitest.Binary, in.apply...)
		var steps atomic.Int64
		started := make(chan struct{})
		reach := func() bool {
			<-started
			return steps.Add(1) == step && cmd.Process.Kill() == nil
		}
		in.GCS.Intercept(func(_ http.ResponseWriter, r *http.Request) bool { return r.Method != http.MethodGet && reach() })
		in.OnCommit(func(apply func() int) int {
			if reach() {
				return http.StatusBadRequest
			}
			defer reach()
			return apply()
		})
		check(cmd.Start())
		close(started)
		if killed = cmd.Wait() != nil; !killed && step <= 5 {
			t.Fatalf("there is no step %d", step)
		}
		in.GCS.Intercept(nil)
		in.OnCommit(nil)

		if in.Current("sales", "orders").Location != in.Metadata {
			in.wantIDs(t, faults.Live)
		}
		icevet(t, in.apply...).Want(0)
		in.stored().WantKept(t, in.Files, -1)
		in.wantIDs(t, faults.Live)
	}
}
