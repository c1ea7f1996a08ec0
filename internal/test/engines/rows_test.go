//go:build engines

package engines

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store/local"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/life"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/scan"
)

// rowsTest compares what the scan makes of each commit with what Spark reads.
type rowsTest struct {
	spark
	seen                      map[int64]bool // snapshots
	compared, unread, mutants tally
}

func (s spark) testRows(t *testing.T, lives string) {
	r := &rowsTest{s, map[int64]bool{}, tally{}, tally{}, tally{}}
	recorded := listings[recordedLife](t, lives, "life.json")
	for _, folder := range slices.Sorted(maps.Keys(recorded)) {
		for _, c := range recorded[folder].Commits {
			writer := "Spark"
			if c.Step == "flink_upsert" {
				writer = "Flink"
			}
			inPlace(t, folder, c.Metadata, func(metadata string) { r.commit(t, writer, metadata) })
		}
	}
	o, rest, server := startOthers(t), startCatalog(t, nil), startTrino(t, seaweed{catalog: nowhere, s3: nowhere}, nowhere)
	for seed := range cases.Size(1, 8) {
		var duck written
		folder := filepath.Join(t.TempDir(), fmt.Sprint("rows_", seed))
		o.call(t, "record", arguments{"writer": "duckdb", "folder": folder, "seed": seed, "steps": 20, "catalog": rest}, &duck)
		for _, c := range duck.Commits {
			r.commit(t, "DuckDB", c.Metadata)
		}
		for _, metadata := range server.live(t, seed, 20) {
			r.commit(t, "Trino", metadata)
		}
	}
	t.Logf("%d snapshots were compared with their parents:%v\n%d were not:%v", r.compared.total(), r.compared, r.unread.total(), r.unread)
	t.Logf("%d mutants of compactions:%v", r.mutants.total(), r.mutants)
	if r.compared.total() < 2*r.unread.total() || r.mutants.total() == 0 {
		t.Error("that is too few")
	}
}

const nowhere = "http://127.0.0.1:9"

func (r *rowsTest) commit(t *testing.T, writer, metadata string) {
	file, err := local.Store{}.Open(t.Context(), metadata)
	check(t, err)
	m, err := catalog.Read(t.Context(), file)
	check(t, err)
	s := m.Snapshot(m.CurrentSnapshotID)
	if s == nil || r.seen[s.ID] || m.Snapshot(s.ParentID()) == nil {
		return
	}
	r.seen[s.ID] = true
	summary := s.Summary()
	kind := writer + " " + summary.Operation()
	commit := validate.CheckFile(t.Context(), local.Store{}, validate.Change{File: file}, validate.Options{InPlace: true})
	if summary.Operation() == iceberg.Replace && commit.Status == validate.Fail {
		t.Errorf("%s: %+v", metadata, commit.Findings)
	}

	table := &iceberg.Table{Metadata: m, Store: local.Store{}, Locator: m.Locate(metadata, true, nil)}
	got, equal, err := scanned(t, table, s)
	var want counts
	if limit.CauseOf(err) == limit.Unsupported && strings.Contains(err.Error(), "ORC") {
		r.unread.add(writer+": ORC data files", "")
		return
	} else if err != nil {
		t.Errorf("%s: %v", metadata, err)
	} else if err := r.try("difference", arguments{"metadata": metadata, "before": s.ParentID(), "after": s.ID}, &want); err != nil {
		r.unread.add(fmt.Sprintf("%s: Spark fails with %.70s", writer, err), "")
		return
	} else if got != want || equal != (want.Added+want.Removed == 0) {
		t.Errorf("%s, %s: the scan gives %+v and equal digests: %v; Spark gives %+v", kind, metadata, got, equal, want)
	}
	r.compared.add(fmt.Sprintf("%s, equal: %v", kind, equal), "")
	if summary.Operation() == iceberg.Replace && summary.Has("added-data-files") {
		r.mutate(t, metadata)
	}
}

type counts struct{ Before, After, Added, Removed int64 }

// scanned reads a snapshot and its parent whole, and then the files in which they differ.
func scanned(t *testing.T, table *iceberg.Table, s *iceberg.Snapshot) (c counts, equal bool, err error) {
	scanner := &scan.Scanner{Table: table, Schema: table.ReadBy(nil), AtOnce: 2, Reserve: func(int64) error { return nil }}
	parent := table.Snapshot(s.ParentID())
	var digests [2]scan.Digest
	for i, snapshot := range [...]*iceberg.Snapshot{parent, s} {
		_, all, err := scanner.Between(t.Context(), nil, snapshot)
		check(t, err)
		if digests[i], err = scanner.Digest(t.Context(), all); err != nil {
			return c, false, err
		}
	}
	before, after, err := scanner.Between(t.Context(), parent, s)
	check(t, err)
	d, err := scanner.Compare(t.Context(), before, after)
	return counts{digests[0].Rows, digests[1].Rows, d.Added, d.Removed}, digests[0].Equal(digests[1]), err
}

func (r *rowsTest) mutate(t *testing.T, metadata string) {
	for seed, how := range []string{"drop", "double", "change", "exchange"} {
		var mutant string
		folder := filepath.Join(filepath.Dir(filepath.Dir(metadata)), "mutant-rows")
		r.call(t, "mutate_rows", arguments{"metadata": metadata, "how": how, "folder": folder, "seed": seed}, &mutant)
		if mutant != "" {
			commit, _ := judge(t, mutant, validate.Options{InPlace: true})
			r.mutants.add(how+": "+why(commit), "")
			if !strings.Contains(why(commit), "compaction-rows") {
				t.Errorf("%s of %s: %s", how, metadata, why(commit))
			}
		}
		check(t, os.RemoveAll(folder))
	}
}

// live takes a new table through random statements, and returns its metadata files.
func (s trino) live(t *testing.T, seed, steps int) []string {
	const columns = `id, CAST(id % 3 AS varchar) word, nullif(id % 5, 0) n, if(id % 9 = 0, nan(), id / 7e0) d, CAST(id / 4e0 AS real) f,
		CAST(id * 1.25 - 20 AS decimal(9,2)) cents, CAST(id * 1.25 - 20 AS decimal(24,2)) wide, id % 2 = 0 flag,
		date_add('day', id % 4, DATE '1969-12-30') born, date_add('hour', id * 7, TIMESTAMP '2026-01-01 00:00:00.000001 UTC') seen,
		to_utf8(CAST(id AS varchar)) raw, CAST(md5(to_utf8(CAST(id AS varchar))) AS uuid) token, if(id % 4 > 0, ARRAY[id, null]) sizes,
		MAP(ARRAY['a', 'b'], ARRAY[id, null]) tags, CAST(ROW(id, 'x') AS ROW(a bigint, b varchar)) pair`
	random, dir, table, ids := rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir(), fmt.Sprint("disk.s.life_", seed), int64(0)
	rows := func(overlap int64) string {
		ids += 20
		return fmt.Sprintf("SELECT %s FROM UNNEST(sequence(%d, %d)) numbers(id)", columns, max(0, ids-20-overlap), ids-1)
	}
	partitioning := func() string { return life.Pick(random, "", "'word'", "'day(seen)'", "'bucket(token, 2)'", "'cents'") }
	s.run(t, "CREATE TABLE %s WITH (location = 'file://%s', partitioning = ARRAY[%s]) AS %s", table, dir, partitioning(), rows(0))
	for range steps {
		some := fmt.Sprint("id % 7 = ", random.IntN(7))
		switch random.IntN(9) {
		case 0, 1:
			s.run(t, "INSERT INTO %s %s", table, rows(0))
		case 2, 3:
			s.run(t, "DELETE FROM %s WHERE %s", table, some)
		case 4:
			s.run(t, "UPDATE %s SET n = n + %d WHERE %s", table, random.IntN(2), some)
		case 5:
			s.run(t, "MERGE INTO %s t USING (%s) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET word = 'merged'", table, rows(30))
		case 6, 7:
			s.run(t, "ALTER TABLE %s EXECUTE optimize", table)
		default:
			s.run(t, "ALTER TABLE %s SET PROPERTIES format = '%s', partitioning = ARRAY[%s]", table, life.Pick(random, "PARQUET", "AVRO"), partitioning())
		}
	}
	files, err := filepath.Glob(dir + "/metadata/*.metadata.json")
	check(t, err)
	return files
}
