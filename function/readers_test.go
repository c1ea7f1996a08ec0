package function

import (
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/validate/readers"
)

const fourEngines = "ICEVET_ENGINES=trino=481,spark=3.5.8,doris=4.1.1,starrocks=4.1.1"

func compactAll(s *faults.Scene) *fixture.Table {
	var paths []string
	for _, e := range s.Live("main") {
		if e.Content == 0 {
			paths = append(paths, e.Path)
		}
	}
	s.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{s.RowsFile("compacted.parquet", "", faults.Live...)}, Remove: paths})
	return s.Table
}

func TestAnAlertLeadsWithTheReaders(t *testing.T) {
	a := newWorld(t).watch(fourEngines)
	a.send(a.upload(marked, doris))
	lines := strings.Split(a.news("Faulty delete file")[0].String(), "\n")
	wantText(t, strings.Join(lines[:3], "\n"), "Trino 481: fails. Spark 3.5.8: fails. Doris 4.1.1: reads. StarRocks 4.1.1: reads.")
	wantText(t, strings.Join(lines, "\n"), "position is null", "measured on 476")
}

func TestAVectorThatAnEngineCannotReadIsOneIncident(t *testing.T) {
	a, s := newWorld(t).watch(fourEngines), faults.Named("deletion-vectors").Build(table)
	a.send(a.upload(table+"/data/c.puffin", s.Files[table+"/data/c.puffin"]))
	a.news()
	a.send(a.commit(s.Table))
	alert := a.news("An engine cannot read sales/orders")[0]
	wantText(t, alert.String(), "Spark 3.5.8: reads.", "StarRocks 4.1.1: fails.", "copy-on-write", "icevet readers")
	if strings.Contains(alert.String(), "Do not compact") {
		t.Errorf("a compaction is the cure:\n%s", alert)
	}
	s.Commit(fixture.Change{Rewrite: true, Operation: "replace"})
	a.send(a.commit(s.Table))
	a.tickAfter(time.Minute)
	a.news()
	a.send(a.commit(compactAll(s)))
	a.news("Resolved")
}

func TestWithoutThatEngineNothingIsSaid(t *testing.T) {
	a := newWorld(t).watch("ICEVET_ENGINES=trino=481,spark=3.5.8,bigquery")
	a.send(a.commit(faults.Named("deletion-vectors").Build(table).Table))
	a.tickAfter(time.Minute)
	a.news()
}

func TestANewDefaultStandsUntilTheOlderFilesAreGone(t *testing.T) {
	a, s := newWorld(t).watch(fourEngines), faults.Named("initial-default").Build(table)
	a.send(a.commit(s.Table))
	a.news("Doris 4.1.1: wrong rows.")
	s.Commit(fixture.Change{Rewrite: true, Operation: "replace", Metadata: expiring(1)})
	a.send(a.commit(s.Table))
	a.tickAfter(time.Minute)
	a.news()
	s.Commit(fixture.Change{Operation: "delete", Remove: []string{table + "/data/d.parquet"}})
	a.send(a.commit(s.Table))
	a.news("Resolved")
}

func TestATablesOwnListEndsItsIncident(t *testing.T) {
	a, s := newWorld(t).watch(fourEngines), faults.Named("deletion-vectors").Build(table)
	a.send(a.commit(s.Table))
	a.news("StarRocks 4.1.1: fails.")
	s.Properties[readers.Property] = "spark=3.5.8"
	s.Commit(fixture.Change{})
	a.send(a.commit(s.Table))
	a.news("Resolved")
}

func TestTheFirstSweepForAnEngineJudgesOldFilesAgain(t *testing.T) {
	w, catalog := newLakeWorld(t)
	catalog.Register(faults.Named("brotli").Build(table).Table, "sales", "orders")
	a := w.watch(w.catalog(catalog)...)
	a.sweepAfter(24 * time.Hour)
	a.sweepAfter(24 * time.Hour)
	a.news()
	a.f.config.Options.Engines = readers.Engines{{Name: "spark", Version: "3.5.8"}}
	a.f.tracker.Options.Engines = a.f.config.Options.Engines
	a.sweepAfter(24 * time.Hour)
	a.news("Brotli")
}
