package catalog

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/icevet/icevet/internal/test/lake"
)

func wantTable(t *testing.T, f *Finder, target, want string) {
	t.Helper()
	if table, err := f.Find(t.Context(), target); err != nil || table.String() != want {
		t.Errorf("%s is %v, %v; want %s", target, table, err, want)
	}
}

func indexOn(rest *REST) *Index {
	x := NewIndex(Config{}, nil)
	x.rest.Store(rest)
	return x
}

func TestUsualLocationsNeedNoScan(t *testing.T) {
	l := lake.New(t)
	for location, name := range map[string]string{
		"gs://warehouse/0197a1/0197b2c4-0000-7000-8000-000000000002":     "sales.lakekeeper",
		"gs://warehouse/w/sales/polaris":                                 "sales.polaris",
		"gs://warehouse/w/sales/eu/nested":                               "sales.eu.nested",
		"gs://warehouse/sales/biglake/x7Gh2":                             "sales.biglake",
		"gs://warehouse/sales.db/trino-0f5c1a526f0e4b7a9d3c1c1e7e7a0001": "sales.trino",
	} {
		id := add(l, location, name)
		rest := connect(t, l)
		for _, target := range []string{location, "GS" + location[2:] + "/", "s3" + location[2:], location + "/metadata/v1.metadata.json"} {
			wantTable(t, rest.Finder(), target, name)
		}
		if l.Requests("GET") > 4*3 || l.Requests("/namespaces") != l.Requests("/tables/") {
			t.Errorf("%s took %d calls", location, l.Requests(""))
		}

		l.Intercept(nil)
		if got := indexOn(rest).Soon(t.Context(), location, id); got != name {
			t.Errorf("%s is %q", location, got)
		}
		wantRequests(t, l, "", 2) // a search and a load
	}
}

func TestAWrongGuessLeadsToOneScan(t *testing.T) {
	l := lake.New(t)
	add(l, "gs://warehouse/elsewhere", "sales.t0") // it took the name of a table that was renamed
	add(l, "gs://warehouse/bystander", "hr.staff")
	var ids []string
	for i := range 5 {
		ids = append(ids, add(l, fmt.Sprint("gs://warehouse/sales/t", i), fmt.Sprint("sales.renamed", i)))
	}
	rest := connect(t, l)
	f, x := rest.Finder(), indexOn(rest)
	l.Intercept(answering("search", http.StatusForbidden, ""))
	for i := range ids {
		location, name := fmt.Sprint("gs://warehouse/sales/t", i), fmt.Sprint("sales.renamed", i)
		wantTable(t, f, location, name)
		wantTable(t, f, location+"/data/a.parquet", name)
	}
	wantRequests(t, l, "/hr/tables/staff", 1)

	l.Intercept(answering("search", http.StatusForbidden, ""))
	for i, id := range ids {
		location, name := fmt.Sprint("gs://warehouse/sales/t", i), fmt.Sprint("sales.renamed", i)
		if h, err := x.At(t.Context(), location, id, false); err != nil || h.Name != name {
			t.Errorf("%s is %v, %v", location, h, err)
		}
	}
	if _, err := x.At(t.Context(), "gs://warehouse/sales/dropped", lake.Prefix, false); !errors.Is(err, ErrNoTable) {
		t.Errorf("a dropped table gave %v", err)
	}
	wantRequests(t, l, "/hr/tables/staff", 1)
}

func TestTheTableAboveIsNeverTakenForTheOneBelow(t *testing.T) {
	const outer = "gs://warehouse/sales/orders"
	l := lake.New(t)
	add(l, outer, "sales.orders")
	add(l, outer+"/returns", "audit.returns")
	add(l, outer+"/data/copy", "audit.copy")
	rest := connect(t, l)
	f := rest.Finder()
	for path, name := range map[string]string{
		"/data": "sales.orders", "/data/day=1/a.parquet": "sales.orders", "/day=1/": "sales.orders", "/a.parquet": "sales.orders",
		"/metadata/snap-1.avro": "sales.orders", "/returns": "audit.returns", "/returns/data/a.orc": "audit.returns", "/data/copy/": "audit.copy",
	} {
		wantTable(t, f, outer+path, name)
	}
	for _, path := range []string{"/hidden", "/hidden/data/a.parquet", "/hidden/metadata/v1.metadata.json", "2", "/.."} {
		if table, err := f.Find(t.Context(), outer+path); !errors.Is(err, ErrNoTable) {
			t.Errorf("%s is %v, %v", path, table, err)
		}
	}

	for _, broken := range []string{"/audit/tables/", "/audit/tables"} { // its loads, then its listing too
		for _, status := range []int{http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError} {
			l.Intercept(answering(broken, status, ""))
			f := rest.Finder()
			for _, path := range []string{"/returns", "/returns/metadata/v1.metadata.json", "/data/copy"} {
				_, err := f.Find(t.Context(), outer+path)
				if wantError(t, err, "could not be read", fmt.Sprint(status)); errors.Is(err, ErrNoTable) {
					t.Errorf("%s gave %v", path, err)
				}
			}
			wantTable(t, f, outer, "sales.orders")
		}
	}
}

func TestTwoTablesAtOneLocationAreAmbiguous(t *testing.T) {
	l := lake.New(t)
	add(l, "gs://warehouse/a", "sales.one")
	add(l, "gs://warehouse/a", "sales.two")
	_, err := connect(t, l).Finder().Find(t.Context(), "gs://warehouse/a")
	wantError(t, err, "sales.one or sales.two")
}
