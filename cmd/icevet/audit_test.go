package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

func soundTable(location string) *faults.Scene {
	return faults.NewScene(fixture.NewTable(location), "")
}

// dorisTable has that many delete files without field ids, which break the rule twice each.
func dorisTable(location string, n int) *faults.Scene {
	s := soundTable(location)
	content, entries := fixture.Doris(s.A.Path).Bytes(), make([]fixture.Entry, n)
	for i := range entries {
		entries[i] = s.Put(fmt.Sprintf("delete_pos_%d.parquet", i), content, 1, 3)
	}
	s.Add(entries...)
	return s
}

func by(engine, version string) func(map[string]string) {
	return func(summary map[string]string) { summary["engine-name"], summary["engine-version"] = engine, version }
}

// staleTable has lost a data file in a commit of one engine, and another engine has appended since.
func staleTable(location string) *faults.Scene {
	s := soundTable(location)
	s.Commit(fixture.Change{Drop: []string{s.B.Path}, Summary: by("loader", "0.9")})
	s.Commit(fixture.Change{Add: []fixture.Entry{s.DataFile("d.parquet", "", 20)}, Summary: by("spark", "3.5.8")})
	return s
}

func written(t *testing.T, s *faults.Scene) string {
	dir := t.TempDir()
	s.WriteTo(dir)
	return dir
}

// shell runs a script with icevet on the path.
func shell(t *testing.T, script string) clitest.Outcome {
	t.Helper()
	t.Setenv("PATH", filepath.Dir(clitest.Binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return clitest.Exec(t, "sh", "-c", script)
}

// hinted returns the first command of that verb which the output gives on a line of its own.
func hinted(t *testing.T, out clitest.Outcome, verb string) string {
	t.Helper()
	for line := range strings.Lines(out.Stdout) {
		if strings.HasPrefix(line, "  icevet "+verb+" ") {
			return strings.TrimSpace(line)
		}
	}
	t.Fatalf("no %s in:\n%s", verb, out.Stdout)
	return ""
}

func wantNone(t *testing.T, out clitest.Outcome, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(out.Stdout+out.Stderr, text) {
			t.Errorf("%q is in:\n%s%s", text, out.Stdout, out.Stderr)
		}
	}
}

func TestManyFaultyFilesTakeAFewLines(t *testing.T) {
	dir := written(t, dorisTable(location, 60)) // 120 findings, of which a result keeps 100
	out := icevet(t, "table", dir).Want(1, "fail [field-id-missing] in 60 files written by Doris 4.1.1: ", "first in "+location+"/data/delete_pos_0.parquet (added by")
	if lines := strings.Count(out.Stdout, "\n"); lines > 13 {
		t.Errorf("%d lines:\n%s", lines, out.Stdout)
	}
	icevet(t, "table", dir, "-v").Want(1, "delete_pos_59.parquet", "delete_pos_9.parquet")
}

func TestACountThatMayBeShortSaysSo(t *testing.T) {
	s := soundTable(location)
	s.Add(s.Unstored(130, "PARQUET")...)
	icevet(t, "table", written(t, s)).Want(1, "[file-missing] in at least 100 files: ")

	s = soundTable(location)
	s.Add(s.Unstored(3, "PARQUET")...)
	icevet(t, "table", written(t, s)).Want(1, "[file-missing] in 3 files: ")

	s = soundTable(location)
	entries := []fixture.Entry{s.DataFile("c.parquet", "", 20), s.DataFile("d.parquet", "", 30), s.DataFile("e.parquet", "", 40)}
	for i := range entries {
		entries[i].Rows++
	}
	s.Add(entries...)
	dir := written(t, s)
	icevet(t, "table", dir).Want(1, "[data-count] in 3 files written by ")
	icevet(t, "table", dir, "--data-files", "2").Want(1, "[data-count] in at least ")
}

func TestAFaultIsPutDownToTheWriterOfItsCommit(t *testing.T) {
	wantNone(t, icevet(t, "table", written(t, staleTable(location))).Want(1, "[data-file-dropped] in 1 file written by loader 0.9: "), "spark")
}

func TestAnAuditEndsWithTotals(t *testing.T) {
	l := lake.New(t)
	l.Register(dorisTable("gs://warehouse/1", 3).Table, "sales", "orders")
	l.Register(dorisTable("gs://warehouse/2", 2).Table, "sales", "eu", "returns")
	l.Register(staleTable("gs://warehouse/3").Table, "hr", "people")
	for i := range 8 {
		l.Register(soundTable(fmt.Sprint("gs://warehouse/sound", i)).Table, "salesforce", fmt.Sprint("t", i))
	}
	out := icevet(t, "table", "--catalog", l.URL, "--data-files", "1").Want(1, `
Faults by rule:
  2 tables  5 files  field-id-missing
  1 table   1 file   data-file-dropped

Faults by writer:
  2 tables  5 files  Doris 4.1.1
  1 table   1 file   loader 0.9

Tables by namespace:
  1 table   1 fail  0 warn  0 unchecked  0 pass  sales
  1 table   1 fail  0 warn  0 unchecked  0 pass  sales.eu
  1 table   1 fail  0 warn  0 unchecked  0 pass  hr
  8 tables  0 fail  0 warn  0 unchecked  8 pass  salesforce

In all, icevet compared 15 of 15 commits, opened 11 of 22 data files, read the rows of 50% of 15.2 KiB.
11 tables: 3 fail, 0 warn, 0 unchecked, 8 pass, 0 skip; 5 live delete files; 11 tables with parts left out`)
	wantNone(t, out, "PASS", "CATALOG_URL", "not checked")

	t.Setenv("ICEVET_CATALOG_URL", l.URL)
	for _, target := range []string{"sales", "sales.*"} {
		icevet(t, "table", target, "sales.orders").Want(1, "2 tables: 2 fail")
	}
	if results := icevet(t, "table", "sales", "--json").Want(1).Results(); len(results) != 7 || results[6].TableName != "sales.orders" {
		t.Errorf("got %+v", results)
	}
	icevet(t, "table", "sale").Want(2, "1 unchecked")
}

func TestANameWithoutACatalogSaysToAddOne(t *testing.T) {
	for _, target := range []string{"sales.orders", "sales", "sales.*"} {
		icevet(t, "table", target).Want(2, "add --catalog")
	}
}

func TestTheRepairRunsAsPrinted(t *testing.T) {
	for _, name := range []string{"sales", "it's $(false) a `b`", "-x", "a\x1b[2J\nb"} {
		l := lake.New(t)
		l.Register(dorisTable(location, 1).Table, name, "orders")
		out := icevet(t, "table", "--catalog", l.URL).Want(1)
		wantNone(t, out, "CATALOG_URL", "\x1b")
		t.Setenv("ICEVET_CATALOG_WAREHOUSE", "")
		shell(t, hinted(t, out, "repair")).Want(1, "Dry run")
	}
	for _, name := range []string{"-t", "sales.orders", "a b's", "a\x1b%s\\'\nb"} {
		dir := t.TempDir()
		dorisTable(location, 1).WriteTo(filepath.Join(dir, name))
		t.Setenv("DIR", dir)
		out := shell(t, `cd "$DIR" && icevet table ./*/metadata/v2.metadata.json`).Want(1)
		wantNone(t, out, "\x1b")
		shell(t, `cd "$DIR" && `+hinted(t, out, "repair")).Want(1, "Dry run")
	}
}

func TestTheRepairHasTheFlagsOfTheAudit(t *testing.T) {
	l, s := lake.New(t), dorisTable(location, 1)
	s.Commit(fixture.Change{Branch: "audit", MoveTo: s.SnapshotID})
	l.Register(s.Table, "sales", "orders")
	t.Setenv("ICEVET_CATALOG_URL", l.URL)
	icevet(t, "table", s.Metadata, "--ref", "audit", "--scheme-aliases", "s3=gs", "--fail-on", "warn").
		Want(1, "  icevet repair "+location+" --catalog "+l.URL+" --warehouse 'my lake' --scheme-aliases s3=gs --ref audit --fail-on warn\n")
	wantNone(t, icevet(t, "check", location).Want(1, "icevet repair "+location+" --catalog "+l.URL), "CATALOG_URL")

	t.Setenv("ICEVET_CATALOG_URL", strings.Replace(l.URL, "//", "//me:hunter2@", 1))
	wantNone(t, icevet(t, "table", s.Metadata).Want(1, "icevet repair"), "hunter2")
}

func TestTheRepairLeavesALossThatTheAuditAccepts(t *testing.T) {
	s := faults.Named("data-file-dropped").Build(location)
	accepted := fmt.Sprint(s.SnapshotID)
	s.Add(s.PositionFile("doris.parquet", "", fixture.Doris(s.A.Path)))
	dir := written(t, s)
	repair := hinted(t, icevet(t, "table", dir, "--since", accepted).Want(1, "field-id-missing"), "repair")
	wantNone(t, shell(t, repair+" --apply").Want(0, "field-id-missing"), "data-file-dropped")
	icevet(t, "table", dir, "--since", accepted).Want(0)
	icevet(t, "table", dir).Want(1, "data-file-dropped")
}

func TestCheckSendsTheUserToTheTable(t *testing.T) {
	dir := written(t, dorisTable(location, 1))
	icevet(t, "repair", dir, "--apply").Want(0)
	out := icevet(t, "check", dir).Want(1, "stored files, live or not", "has been repaired")
	shell(t, hinted(t, out, "table")).Want(0, "1 pass")
}

func TestTablesAreCheckedTogetherAndOneThatIsLateAgainAlone(t *testing.T) {
	gcs, a, b := embedded.NewGCS(t), soundTable(location), soundTable(location+"2")
	gcs.PutAll(a.Files)
	gcs.PutAll(b.Files)
	// The first table cannot be read until the second has been reached.
	second := make(chan struct{})
	reached := sync.OnceFunc(func() { close(second) })
	gcs.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch embedded.ReadURI(r) {
		case b.List:
			reached()
		case a.List:
			select {
			case <-second:
			case <-r.Context().Done():
			}
		}
		return false
	})
	icevet(t, "table", a.Metadata, b.Metadata, "--time-limit", "1m").Want(0, "2 pass")

	var reads atomic.Int64
	gcs.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if embedded.ReadURI(r) == a.Metadata {
			reads.Add(1)
		}
		return false
	})
	icevet(t, "table", a.Metadata, "--time-limit", "1ns").Want(2, "1 unchecked")
	once := reads.Swap(0)
	icevet(t, "table", a.Metadata, b.Metadata, "--time-limit", "1ns").Want(2, "2 unchecked")
	if twice := reads.Load(); once == 0 || twice != 2*once {
		t.Errorf("the metadata was read %d times alone, and %d times beside another table", once, twice)
	}
}

func TestValuesAreQuotedOnlyOnRequestAndOnlyOnTheTerminal(t *testing.T) {
	s := soundTable(location)
	e := s.DataFile("people.parquet", "ann@example.com", 20)
	e.Region, e.Lower[2], e.Upper[2] = "", []byte("a@example.com"), []byte("aa@example.com")
	s.Add(e)
	dir, page := written(t, s), filepath.Join(t.TempDir(), "page.html")
	wantNone(t, icevet(t, "table", dir, "-v").Want(1, "upper bound of region is too low"), "example.com")
	wantNone(t, icevet(t, "table", dir, "--json", "--show-values").Want(1), "example.com")
	icevet(t, "table", dir, "--show-values", "--report", page).Want(1, `the bound is "aa@example.com", and the file has "ann@example.com"`)
	if text, err := os.ReadFile(page); err != nil || bytes.Contains(text, []byte("example.com")) {
		t.Errorf("the report has a value: %v", err)
	}
}

func TestAStaleVersionHintIsNeverClean(t *testing.T) {
	for faulty, status := range map[bool]int{false: 2, true: 1} {
		s := soundTable(location)
		s.Add(s.DataFile("c.parquet", "", 20))
		last := fixture.Change{Add: []fixture.Entry{s.DataFile("d.parquet", "", 30)}}
		if faulty {
			last.Drop = []string{s.A.Path}
		}
		s.Commit(last)
		s.Files[location+"/metadata/version-hint.text"] = []byte("v1.metadata.json")
		icevet(t, "table", written(t, s)).Want(status, "v3.metadata.json (commit", "names v1.metadata.json, but there are newer files: v2.metadata.json, v3.metadata.json")
	}
}
