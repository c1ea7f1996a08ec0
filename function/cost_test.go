package function

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

func TestAnAppendCostsTheSameHoweverLargeTheTable(t *testing.T) {
	files := cases.Size(2000, 100_000)
	for _, manifests := range []int{20, cases.Size(100, 1000)} {
		w, lake := newWorld(t), fixture.NewTable(table)
		lake.ManifestEntries = files / manifests
		lake.Commit(fixture.Change{Add: lake.Unstored(files, "r%03d/%06d.parquet")})
		var added []fixture.Entry
		for i := range 10 {
			added = append(added, lake.DataFile(fmt.Sprint(i, ".parquet"), fmt.Sprintf("r%03d", i), 0))
		}
		lake.Commit(fixture.Change{Add: added})
		event := w.commit(lake)
		r := w.verdict(w.start(), event)
		if reads := len(w.gcs.Reads()); reads > 25 {
			t.Errorf("%d files in %d manifests: %d reads", files, manifests, reads)
		}
		if r.Status != "pass" || alerted(r) || len(r.Gaps) != 1 || r.Gaps[0].Cause != "sampled" {
			t.Errorf("got %s", r.Message.Data)
		}
	}
}

func TestADeleteOnTheOldestOfManyManifestsCostsOneReadForEach(t *testing.T) {
	manifests := cases.Size(300, 3000)
	w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
	s.ManifestEntries = 1
	others := s.Unstored(manifests, "%d-%d.parquet")
	for i := range others {
		others[i].Region = ""
	}
	s.Add(others...)
	s.Add(s.PositionFile("c-deletes.parquet", "us", s.Deletes()))
	r := w.verdict(w.start(), w.commit(s.Table))
	if reads := len(w.gcs.Reads()); r.Message.Attributes["rules"] != "partition-mismatch" || reads > manifests+10 {
		t.Errorf("%d reads gave %s", reads, r.Message.Data)
	}
}

func TestOneVectorBesideManyIsChecked(t *testing.T) {
	w, lake := newWorld(t), fixture.NewTable(table)
	lake.Version = 3
	s := faults.NewScene(lake, "")
	vectors := s.VectorFile("old.puffin", "", map[string][]uint64{s.A.Path: {1}})
	for i := range cases.Size(20_000, 200_000) {
		e := vectors[0]
		e.Path, e.Referenced = fmt.Sprintf("%s/data/%d.puffin", table, i), fmt.Sprintf("%s/data/%s-%d.parquet", table, strings.Repeat("long", 20), i)
		vectors = append(vectors, e)
	}
	slices.Reverse(vectors)
	s.Add(vectors...)
	for _, c := range []struct{ dataFile, status, rules string }{{s.B.Path, "pass", ""}, {s.A.Path, "fail", "vector-duplicate"}} {
		s.Add(s.VectorFile(c.status+".puffin", "", map[string][]uint64{c.dataFile: {1, 2}})...)
		if r := w.verdict(w.start(), w.commit(s.Table)); string(r.Status) != c.status || r.Message.Attributes["rules"] != c.rules || len(r.Gaps) > 0 {
			t.Errorf("got %s", r.Message.Data)
		}
	}
}

func TestLargeCommitsThatComeTogetherAreAllJudged_Slow(t *testing.T) {
	const commits = 16
	w, s := newWorld(t), faults.NewScene(fixture.NewTable(table), "")
	s.Past = cases.Size(2000, 20_000) // enough to need one of the few slots of memory, or the only one
	s.Commit(fixture.Change{})
	var events []embedded.Message
	for i := range commits {
		s.Add(s.PositionFile(fmt.Sprint(i, ".parquet"), "", fixture.Doris(s.A.Path)))
		events = append(events, w.upload(s.Metadata, s.Files[s.Metadata]))
		delete(s.Files, s.Metadata)
	}
	w.gcs.PutAll(s.Files)
	w.gcs.Intercept(func(http.ResponseWriter, *http.Request) bool {
		time.Sleep(30 * time.Millisecond)
		return false
	})
	url := w.start()
	var group sync.WaitGroup
	for _, event := range events {
		group.Go(func() {
			for range 2 * commits {
				if status, _ := embedded.Push(t.Context(), url, event, 1); status == http.StatusOK {
					return
				}
			}
		})
	}
	group.Wait()
	results := w.pubsub.Results()
	if len(results) != commits || slices.ContainsFunc(results, func(r embedded.Published) bool { return r.Status != "fail" || !alerted(r) }) {
		t.Errorf("%d results: %.2000v", len(results), results)
	}
}
