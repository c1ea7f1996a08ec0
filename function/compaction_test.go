package function

import (
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/fixture"
)

func TestALargeCompactionIsReadByAJob_Slow(t *testing.T) {
	w, lake, ids := newWorld(t), fixture.NewTable(table), make([]int64, limit.CommitScan/16+1000)
	file := fixture.Parquet{Columns: []fixture.Column{{Name: "id", ID: 1, Values: ids}}, Props: []parquet.WriterProperty{parquet.WithDictionaryDefault(false)}}
	input := lake.Put("input.parquet", file.Bytes(), 0, len(ids))
	lake.Commit(fixture.Change{Add: []fixture.Entry{input}})
	ids[7] = 1
	lake.Commit(fixture.Change{Operation: "replace", Add: []fixture.Entry{lake.Put("output.parquet", file.Bytes(), 0, len(ids))}, Remove: []string{input.Path}})
	event, url := w.commit(lake), w.start("ICEVET_EVENTS_TOPIC="+embedded.EventsTopic)
	if r := w.verdict(url, event); r.Status != "skip" {
		t.Fatalf("the event gave %s", r.Message.Data)
	}
	for _, read := range w.gcs.Reads() {
		if read.Bytes > 1<<20 {
			t.Errorf("the event read %d bytes of %s, which the job reads again", read.Bytes, read.URI)
		}
	}
	byJob, withoutTopic := w.verdict(url, w.pubsub.Messages(embedded.EventsTopic)[0]), w.verdict(w.start(), event)
	for _, r := range []embedded.Published{byJob, withoutTopic} {
		if r.Message.Attributes["rules"] != "compaction-rows" || !r.Coverage.Bytes.Whole() {
			t.Errorf("got %s", r.Message.Data)
		}
	}
	if r := w.verdict(w.start("ICEVET_SCAN=1MiB"), event); r.Status != "pass" || r.Coverage.Bytes.Read > 1<<20 || r.Gaps[0].Cause != "sampled" {
		t.Errorf("with a budget that the user has set: %s", r.Message.Data)
	}
}
