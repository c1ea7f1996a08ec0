package validate_test

import (
	"slices"
	"testing"

	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/memstore"
	"github.com/icevet/icevet/validate"
)

const (
	location = "gs://warehouse/sales/orders"
	dataFile = location + "/data/a.parquet"
	marked   = location + "/data/c-deletes.parquet"
)

var object = memstore.Object

func scene() *faults.Scene { return faults.NewScene(fixture.NewTable(location), "") }

func checkFile(t testing.TB, uri string, data []byte) validate.Result {
	t.Helper()
	return validate.File(t.Context(), object(uri, data), validate.Options{})
}

func checkTable(t testing.TB, table *fixture.Table, opts validate.Options) (validate.Result, []validate.Result) {
	t.Helper()
	r := validate.Table(t.Context(), &memstore.Store{Files: table.Files}, object(table.Metadata, table.Files[table.Metadata]), opts)
	return r, r.Files
}

func checkCommit(t testing.TB, table *fixture.Table) (r validate.Result, opened []string) {
	t.Helper()
	s := &memstore.Store{Files: table.Files}
	r = validate.CheckFile(t.Context(), s, validate.Change{File: object(table.Metadata, table.Files[table.Metadata])}, validate.Options{})
	return r, s.Opened
}

func rulesOf(r validate.Result) (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.Rule)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func want(t testing.TB, r validate.Result, status validate.Status, rules ...string) {
	t.Helper()
	if r.Status != status || !slices.Equal(rulesOf(r), rules) {
		t.Errorf("want %s %v, got %s with %+v and %+v", status, rules, r.Status, r.Findings, r.Gaps)
	}
}
