package function

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
)

func TestAFlood(t *testing.T) {
	for name, c := range map[string]struct {
		bot            bool
		atOnce, tables int
	}{"by a bot": {true, 8, 500}, "by a webhook": {false, 8, 500}, "by a webhook, one table at a time": {false, 1, 60}} {
		t.Run(name, func(t *testing.T) {
			w, tables := newWorld(t), cases.Size(14, c.tables)
			a := w.watch(map[bool][]string{true: w.bot()}[c.bot]...)
			scenes := make([]*faults.Scene, tables)
			each := func(events func(i int) []embedded.Message) {
				for batch := 0; batch < tables; batch += c.atOnce {
					var pushes errgroup.Group
					for i := batch; i < min(tables, batch+c.atOnce); i++ {
						for _, m := range events(i) {
							pushes.Go(func() error {
								_, err := embedded.Push(t.Context(), a.url, m, 1)
								return err
							})
							if c.atOnce == 1 && pushes.Wait() == nil {
								a.settle(0)
							}
						}
					}
					if err := pushes.Wait(); err != nil {
						t.Fatal(err)
					}
				}
				a.settle(0)
			}
			inChannel := func() []embedded.Post {
				return slices.DeleteFunc(w.slack.Posts(), func(p embedded.Post) bool { return p.Thread != "" && !p.Broadcast })
			}
			each(func(i int) []embedded.Message {
				// A bucket for each table, as the embedded store searches a bucket from end to end.
				s := faults.NewScene(fixture.NewTable(fmt.Sprintf("gs://lake-%d/db/t%[1]d", i)), "")
				e := s.File(fixture.Doris(s.A.Path))
				s.Add(e)
				scenes[i] = s
				commit := a.commit(s.Table)
				return []embedded.Message{a.upload(e.Path, s.Files[e.Path]), commit}
			})
			a.tickAfter(time.Minute)
			a.wantOpen(tables)
			posts := inChannel()
			own := slices.DeleteFunc(slices.Clone(posts), func(p embedded.Post) bool { return p.Text[:6] != "Faulty" })
			if t.Logf("%d tables gave %d messages in the channel", tables, len(posts)); len(posts) > 15 || len(own) != 10 || c.bot && len(posts) != 11 {
				t.Errorf("%d of them are a table's own", len(own))
			}
			wantText(t, fmt.Sprint(posts), fmt.Sprintf("%d more tables so far\nRule, in all of them: field-id-missing\nWriter, in all of them: Doris 4.1.1", tables-10),
				"icevet incidents --state-bucket state")
			if tables > 100 { // their ends are slow to play, and show nothing that those of fewer do not
				return
			}

			a.elapsed.Add(int64(20 * time.Minute))
			each(func(i int) []embedded.Message {
				scenes[i].Commit(fixture.Change{MoveTo: scenes[i].SnapshotID - 1})
				return []embedded.Message{a.commit(scenes[i].Table)}
			})
			a.tickAfter(time.Minute)
			a.wantOpen(0)
			wantText(t, fmt.Sprint(w.slack.Posts()), "Resolved: none of the tables")
			if ends := len(inChannel()) - len(posts); ends > 30 {
				t.Errorf("their ends gave %d more messages", ends)
			}
		})
	}
}
