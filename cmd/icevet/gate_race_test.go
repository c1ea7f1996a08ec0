package main

import (
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

// Writers append through a gate while the catalog fails in every way and two gates are killed. They believe
// each status as an engine does, and look at the table only where the outcome is unknown.
func TestNoCommitThroughTheGateIsLostOrAppliedTwice_Slow(t *testing.T) {
	const writers, timeout = 4, 200 * time.Millisecond
	each, l := cases.Size(2, 15), lake.New(t)
	s := faults.NewScene(fixture.NewTable(location), "")
	l.Register(s.Table, "sales", "orders")
	var urls [3]string
	var gates [3]*exec.Cmd
	for i := range gates {
		urls[i], gates[i] = clitest.StartGate(t, l.URL, "--upstream-timeout", timeout.String())
	}

	var live, commits, sent atomic.Int32
	l.OnCommit(func(apply func() int) int {
		switch n := commits.Add(1); {
		case n == 2 || n == 5: // the commit lands after its gate has died
			check(gates[live.Add(1)-1].Process.Kill())
		case n%11 == 3:
			return http.StatusConflict
		case n%11 == 4:
			return http.StatusInternalServerError
		case n%11 == 6:
			apply()
			return http.StatusInternalServerError
		case n%11 == 7:
			time.Sleep(2 * timeout)
		}
		return apply()
	})

	var mu sync.Mutex // for s and statuses
	statuses, attempts := map[int]int{}, map[string][]int64{}
	attempt := func(name string, first int64, parent int64) (id int64, status int) {
		mu.Lock()
		s.Commit(fixture.Change{MoveTo: parent, Add: []fixture.Entry{s.DataFile(name, "", first)}})
		id, body := s.SnapshotID, lastCommit(l, s.Table)
		attempts[name] = append(attempts[name], id)
		for path := range s.Files {
			delete(s.Files, path) // it is stored
		}
		mu.Unlock()
		sent.Add(1)
		status, _ = callGate(urls[live.Load()]+ordersPath, body)
		mu.Lock()
		defer mu.Unlock()
		statuses[status]++
		return id, status
	}
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := range each {
				var unknown []int64
				for {
					m := l.Current("sales", "orders").Metadata
					if slices.ContainsFunc(unknown, func(id int64) bool { return m.SnapshotByID(id) != nil }) {
						break
					}
					id, status := attempt(fmt.Sprintf("%d-%d.parquet", w, i), int64(100*(w*each+i+1)), m.CurrentSnapshot().SnapshotID)
					if status == http.StatusOK {
						break
					} else if status == 0 || status >= http.StatusInternalServerError {
						unknown = append(unknown, id)
					} else if status != http.StatusConflict {
						t.Errorf("a sound commit got %d", status)
						return
					}
				}
			}
		})
	}
	group.Wait()

	m := l.Current("sales", "orders").Metadata
	for name, ids := range attempts {
		if landed := slices.DeleteFunc(ids, func(id int64) bool { return m.SnapshotByID(id) == nil }); len(landed) != 1 {
			t.Errorf("%s landed %d times", name, len(landed))
		}
	}
	files := m.CurrentSnapshot().Summary.Properties["total-data-files"]
	if files != strconv.Itoa(2+writers*each) || commits.Load() > sent.Load() || live.Load() != 2 {
		t.Errorf("the table has %s files; the catalog got %d of %d requests; %d gates were killed", files, commits.Load(), sent.Load(), live.Load())
	}
	icevet(t, "table", "sales.orders", "--catalog", urls[2], "--commits", "all", "--data-files", "all").Want(0, "1 pass")
	t.Logf("%d commits took %d requests, answered with %v", writers*each, sent.Load(), statuses)
}
