package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
	"github.com/icevet/icevet/validate"
)

func TestCheckSetsTheExitStatus(t *testing.T) {
	optional := fixture.Healthy(dataFile)
	optional.Columns[0].Optional = true
	dir := folder(t, map[string][]byte{
		"pass/1.parquet": healthy, "pass/data.parquet": fixture.Data(2, 1).Bytes(), "warn/1.parquet": optional.Bytes(),
		"fail/1.parquet": doris, "unchecked/1.parquet": doris[:100],
	})
	icevet(t, "check", dir+"/pass").Want(0, "2 files: 0 fail, 0 warn, 0 unchecked, 1 pass, 1 skip")
	icevet(t, "check", dir+"/warn").Want(0, "column-optional")
	icevet(t, "check", dir+"/warn", "--fail-on", "warn").Want(1)
	icevet(t, "check", dir+"/unchecked", dir+"/pass/1.parquet").Want(2, "UNCHECKED")
	icevet(t, "check", dir).Want(1, `column "pos" has no field id; Iceberg requires 2147483545`, "Upgrade Doris", "icevet explain column-optional field-id-missing")
	icevet(t, "check", dir, "--exclude", "fail/, unchecked/").Want(0, "2 left out by name")
	if results := icevet(t, "check", dir, "--json").Want(1).Results(); len(results) != 5 {
		t.Errorf("got %+v", results)
	}
}

func TestCheckReadsABucket(t *testing.T) {
	embedded.NewGCS(t).PutAll(map[string][]byte{location + "/data/a b%3A.parquet": doris, location + "2/data/good.parquet": healthy})
	icevet(t, "check", location).Want(1, "1 file: 1 fail", "a b%3A.parquet")
	icevet(t, "check", "gs://warehouse").Want(1, "2 files")
	icevet(t, "check", location+"2/data/good.parquet").Want(0, "1 pass")
	icevet(t, "check", "gs://warehouse/absent/").Want(2, "no files here")
}

func TestGlobsMeanTheSameInAFolderAndABucket_Slow(t *testing.T) {
	content := map[string][]byte{"data/day=1/a.parquet": doris, "data/b.parquet": healthy, "tmp/data/c.parquet": healthy, "metadata/v1.metadata.json": nil}
	dir, gcs := folder(t, content), embedded.NewGCS(t)
	for name, bytes := range content {
		gcs.Put(location+"/"+name, bytes)
	}
	for _, target := range []string{dir, "file://" + dir + "/", location, "GS://warehouse/sales/orders/"} {
		icevet(t, "check", target, "--include", "*.parquet").Want(1, "3 files", "1 left out")
		icevet(t, "check", target, "--include", "data/").Want(1, "2 files", "2 left out")
		icevet(t, "check", target, "--include", "./data", "--exclude", "day=1").Want(0, "1 file:", "3 left out")
		icevet(t, "check", target, "--include", "*.orc").Want(2, "left out every file")
	}
	icevet(t, "check", location, "--include", "sales/orders/data/").Want(1, "2 files")
	icevet(t, "check", dir, "--json", "--exclude", "**").Want(2, "left out every file")
	icevet(t, "check", dir+"/data/b.parquet", dir+"/data/day=1/a.parquet", "--exclude", "a.*").Want(0, "1 left out")
	icevet(t, "backfill", location+"/", "--dry-run", "--include", "data/").Want(0, "2 of 4 objects")
	icevet(t, "backfill", location+"/", "--dry-run", "--include", "*.orc").Want(2, "left out every file")
}

func TestTheSchemeMayBeInAnyCase(t *testing.T) {
	s := faults.Named("path-spelling").Build(location)
	embedded.NewGCS(t).PutAll(s.Files)
	const typed = "Gs://warehouse/sales/orders"
	for _, out := range []clitest.Outcome{
		icevet(t, "check", "-v", typed, typed+"-absent/").Want(2, location+"/data/", location+"-absent/"),
		icevet(t, "table", typed).Want(1, s.Metadata),
		icevet(t, "backfill", typed, "--dry-run").Want(0, s.Metadata),
		icevet(t, "backfill", typed+"-absent", "--dry-run").Want(2, location+"-absent"),
		icevet(t, "repair", typed).Want(2, location, "give --catalog"),
	} {
		if strings.Contains(out.Stdout+out.Stderr, "Gs:") {
			t.Error(out.Stdout, out.Stderr)
		}
	}
}

func TestNamesCannotDisturbATerminal(t *testing.T) {
	p := fixture.Doris(dataFile)
	p.CreatedBy = "\x1b]0;title\x07"
	out := icevet(t, "check", folder(t, map[string][]byte{"t\x1b[2J/data/a\nPASS.parquet": p.Bytes()})).Want(1, `t\x1b[2J/data/a\nPASS.parquet`)
	if strings.ContainsAny(out.Stdout, "\x1b\x07") {
		t.Errorf("%q", out.Stdout)
	}
}

func TestTableTakesAFolderACopyOrABucket(t *testing.T) {
	s := faults.Named("path-spelling").Build(location)
	dir := t.TempDir()
	metadata := s.WriteTo(dir)
	gcs := embedded.NewGCS(t)
	for _, target := range []string{dir, dir + "/", dir + "/metadata", metadata} {
		icevet(t, "table", target).Want(1, "path-spelling", "1 table: 1 fail")
	}
	icevet(t, "table", dir+"/metadata/v1.metadata.json").Want(0, "1 pass")
	if reads := gcs.Reads(); len(reads) > 0 {
		t.Errorf("a local copy read %v", reads)
	}

	gcs.PutAll(s.Files)
	results := icevet(t, "table", "--json", location).Want(1).Results()
	if len(results) != 2 || results[0].Kind != validate.KindPositionDelete || results[1].Kind != validate.KindCommit || results[1].URI != s.Metadata {
		t.Errorf("got %+v", results)
	}
	icevet(t, "table", folder(t, map[string][]byte{"a.json": []byte("{}")})+"/a.json").Want(2, "not an Iceberg table's metadata")
}

func TestATableOnS3IsReachedAsItsAlertSpellsIt(t *testing.T) {
	l, s := lake.New(t), faults.Named("field-id-missing").Build(faults.OnS3(location))
	l.Register(s.Table, "sales", "orders")
	for uri, content := range s.Files {
		l.GCS.Put("gs"+uri[len("s3"):], content)
	}
	icevet(t, "table", strings.Replace(location, "gs", "GS", 1)).Want(1, "icevet repair "+location+" --catalog")
	icevet(t, "table", location, "--catalog", l.URL).Want(1, "field-id-missing")
	icevet(t, "repair", location, "--catalog", l.URL).Want(1, "Dry run")
	icevet(t, "table", "sales.orders", "--catalog", l.URL).Want(2, "--scheme-aliases")
	t.Setenv("ICEVET_SCHEME_ALIASES", "s3=gs")
	icevet(t, "table", "sales.orders", "--catalog", l.URL).Want(1, "field-id-missing")
	icevet(t, "table", s.Metadata).Want(1, "field-id-missing")
}

func TestTableLooksBackOverCommits(t *testing.T) {
	s, dir := faults.Named("data-file-dropped").Build(location), t.TempDir()
	faulty := fmt.Sprint(s.SnapshotID)
	s.Commit(fixture.Change{Branch: "old", MoveTo: s.SnapshotID - 1})
	s.Add(s.DataFile("d.parquet", "", 20))
	s.WriteTo(dir)
	icevet(t, "table", dir).Want(1, "snapshot "+faulty+" drops the data file", "loses 10 rows", "the last sound snapshot is")
	icevet(t, "table", dir, "--since", faulty).Want(0)
	icevet(t, "table", dir, "--commits", "1", "--data-files", "0").Want(0, "3 older commits", "2 of 2 data files")
	icevet(t, "table", dir, "--commits", "ALL", "--ref", "old").Want(0, "on old")
	for _, flag := range []string{"--commits", "--since", "--data-files"} {
		icevet(t, "table", dir, flag, "yesterday").Want(2, flag, `"yesterday"`)
	}
}
