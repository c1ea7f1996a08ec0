//go:build engines

package engines

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/validate"
)

// kindsOfRepair has a fault for each way in which a repair changes a table. The last two are rolled back.
var kindsOfRepair = []string{
	"field-id-missing-partitioned", "data-size", "data-count", "data-bounds", "data-split-offsets", "data-field-ids-none",
	"manifest-field-ids", "manifest-partitions", "summary-totals", "data-file-twice", "data-file-dropped",
	"deletes-removed", "deletes-removed-compaction", "deletes-removed-equality", "sequence-changed", "sequence-invalid", "deletes-too-old",
	"vector-forgets", "vector-forgets-upgrade", "vector-duplicate", "entry-vector", "field-id-missing-orc", "data-partition",
	"data-file-returned", "compaction-rows", "file-missing-data",
}

// repaired runs a test on a folder with each of those, once it is repaired.
func repaired(t *testing.T, test func(t *testing.T, dir string, s *faults.Scene, want []int64)) {
	for _, name := range kindsOfRepair {
		t.Run(name, func(t *testing.T) {
			dir, want := t.TempDir(), faults.Live
			if name == "file-missing-data" { // whose commit also has the deletes
				want = slices.Sorted(slices.Values(append([]int64{1, 3, 7, 12, 15}, want...)))
			}
			s := faults.Named(name).Build("file://" + dir)
			s.WriteTo(dir)
			clitest.Run(t, "repair", dir, "--apply", "--rollback", "--fail-on", "warn").Want(0, "New snapshot", "status is pass")
			test(t, dir, s, want)
			if _, err := os.Stat(strings.TrimPrefix(s.List, "file://")); err == nil {
				t.Error("the faulty snapshot has not expired")
			}
		})
	}
}

func current(t *testing.T, dir string) string {
	metadata, err := catalog.Current(t.Context(), local.Store{}, dir)
	check(t, err)
	return metadata.URI
}

func (s spark) testKindsOfRepair(t *testing.T) {
	repaired(t, func(t *testing.T, dir string, scene *faults.Scene, want []int64) {
		before, _ := reader(s.read).outcome(current(t, dir), want, questionOf(scene, want))
		s.call(t, "expire", arguments{"location": "file://" + dir}, nil)
		if after, detail := reader(s.read).outcome(current(t, dir), want, questionOf(scene, want)); before != reads || after != reads {
			t.Errorf("Spark %s, and after the expiry %s: %s", before, after, detail)
		}
		clitest.Run(t, "table", dir, "--fail-on", "warn").Want(0)
	})
}

// testRandomRepairs has Spark read the model's rows from each random history that a repair has mended.
func (s spark) testRandomRepairs(t *testing.T) {
	const repairs = 200
	mended := 0
	for seed := uint64(1 << 20); mended < repairs; seed++ {
		dir := t.TempDir()
		l, _ := life.Spoiled("file://"+dir, seed)
		l.WriteTo(dir)
		r, err := repair.Run(t.Context(), catalog.Folder(dir), local.Store{}, repair.Options{Threshold: validate.Fail, Apply: true})
		check(t, err)
		if !r.Committed || r.After.Status == validate.Fail {
			continue
		}
		mended++
		want := []string{}
		for _, row := range life.Sorted(l.Right) {
			want = append(want, fmt.Sprint(row.ID, " ", row.Region, " ", row.Value))
		}
		for _, when := range []string{"before", "after"} {
			if when == "after" {
				s.call(t, "expire", arguments{"location": "file://" + dir}, nil)
			}
			var got []string
			if s.call(t, "first_columns", arguments{"metadata": current(t, dir), "count": 3}, &got); !slices.Equal(got, want) {
				t.Errorf("seed %d, %s: %s expiry Spark gives\n%q, want\n%q", seed, strings.Join(l.Log, ", "), when, got, want)
			}
		}
	}
}

func (e engines) testKindsOfRepair(t *testing.T) {
	repaired(t, func(t *testing.T, dir string, s *faults.Scene, want []int64) {
		if s.Version == 3 {
			t.Skip("Trino 476 does not read deletion vectors")
		}
		e.wantRowsAcrossExpiry(t, e.register(t, "kind_"+filepath.Base(t.Name()), dir), want, fmt.Sprintf("WHERE region = '%s'", s.A.Region))
	})
}

// wantRowsAcrossExpiry reads a table under filters on id, by count(*), and under a filter that every row meets.
// Trino expires snapshots through Java's API, in a release that goes by the status of each entry.
func (e engines) wantRowsAcrossExpiry(t *testing.T, table string, want []int64, filter string) {
	t.Helper()
	for _, expired := range []bool{false, true} {
		if expired {
			e.run(t, "ALTER TABLE %s EXECUTE expire_snapshots(retention_threshold => '0s')", table)
		}
		e.wantIDs(t, table, fmt.Sprint(want))
		counts := e.run(t, "SELECT count(*) FROM %s UNION ALL SELECT count(id) FROM %[1]s %s", table, filter)
		if n := fmt.Sprint(len(want)); !slices.Equal(counts, []string{n, n}) {
			t.Errorf("Trino counts %v rows; want %s. Expired: %t", counts, n, expired)
		}
	}
}

// testKindsOfCommit has one command set a property, add a snapshot of format v3, and roll back.
func (s spark) testKindsOfCommit(t *testing.T) {
	gcs := embedded.NewGCS(t, "warehouse")
	url, names := startCatalog(t, gcs), []string{"data-field-ids-none", "vector-forgets", "compaction-rows"}
	s.useCatalog(t, "kinds", url, gcs)
	for i, name := range names {
		scene := faults.Named(name).Build("gs://warehouse/s/" + name)
		for uri, content := range scene.Files {
			gcs.Put(uri, content)
		}
		_, err := request(http.MethodPost, url+"/v1/namespaces/s/register", fmt.Sprintf(`{"name":"t%d","metadata-location":%q}`, i, scene.Metadata))
		check(t, err)
	}
	clitest.Run(t, "repair", "s", "--catalog", url, "--rollback", "--apply").Want(0, "3 tables: 2 repaired, 1 rolled-back")
	clitest.Run(t, "table", "--catalog", url).Want(0, "3 pass")
	for i := range names {
		s.wantIDs(t, fmt.Sprint("kinds.s.t", i), live)
	}
}

// testRepairLosesNothing has every manifest written again, with a partition of each type.
func (s spark) testRepairLosesNothing(t *testing.T) {
	warehouse := t.TempDir()
	s.call(t, "catalog", arguments{"name": "folders", "properties": map[string]string{"type": "hadoop", "warehouse": warehouse}}, nil)
	const columns = "id, CAST(id * -1.25 AS decimal(20, 2)) price, CAST(id - 1 AS float) f, IF(id = 2, double('NaN'), id) d, id = 1 flag, " +
		"IF(id = 0, NULL, concat('é ', id)) `a b`, CAST(CAST(id AS string) AS binary) bytes, date_add(DATE '1969-12-30', CAST(id AS int)) day, " +
		"timestamp_seconds(id * 90000) ts, CAST(timestamp_seconds(id) AS timestamp_ntz) ntz, timestamp_seconds(id * -90000) old"
	filters := []string{
		"price = -2.5", "f = -1", "f = 0", "isnan(d)", "d = 3", "flag", "`a b` IS NULL", "`a b` = 'é 3'", "bytes = X'32'", "day < DATE '1970-01-01'",
		"ts = timestamp_seconds(90000)", "ntz > TIMESTAMP_NTZ '1970-01-01 00:00:02'", "old < timestamp_seconds(-1)", "id = 3", "true",
	}
	for version := 1; version <= 3; version++ {
		name := fmt.Sprint("v", version)
		table, dir, lineage := "folders.s."+name, filepath.Join(warehouse, "s", name), map[bool]string{true: ", _row_id, _last_updated_sequence_number"}[version == 3]
		s.run(t, "CREATE TABLE %s USING iceberg PARTITIONED BY (price, f, d, flag, `a b`, bytes, day, ts, ntz, days(old), bucket(4, id)) "+
			"TBLPROPERTIES ('format-version' = '%d') AS SELECT %s FROM range(0, 3)", table, version, columns)
		s.run(t, "INSERT INTO %s SELECT %s FROM range(3, 4)", table, columns)
		read := func() []string {
			var parts []string
			for i, filter := range filters {
				parts = append(parts, fmt.Sprintf("SELECT to_json(struct(%d AS filter, * %s)) FROM %s WHERE %s", i, lineage, table, filter))
			}
			return s.run(t, "%s ORDER BY 1", strings.Join(parts, " UNION ALL "))
		}
		want := read()
		manifests, err := filepath.Glob(dir + "/metadata/[^.]*-m*.avro")
		check(t, err)
		for _, path := range manifests {
			content, err := os.ReadFile(path)
			check(t, err)
			check(t, os.WriteFile(path, fixture.LongerHeader(content), 0o644))
			check(t, os.Remove(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".crc")))
		}
		clitest.Run(t, "repair", dir, "--apply").Want(0, "Fixed the faults of 2 files", "status is pass")
		s.call(t, "expire", arguments{"location": dir}, nil)
		if got := read(); !slices.Equal(got, want) || len(want) < len(filters) {
			t.Errorf("in format v%d Spark gave\n%s\nand gives\n%s", version, strings.Join(want, "\n"), strings.Join(got, "\n"))
		}
		s.run(t, "INSERT INTO %s SELECT %s FROM range(4, 5)", table, columns)
		clitest.Run(t, "table", dir, "--fail-on", "warn").Want(0)
	}
}
