package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/clitest"
	"github.com/icevet/icevet/internal/test/faults"
	"github.com/icevet/icevet/internal/test/fixture"
	"github.com/icevet/icevet/internal/test/lake"
)

// crowd is a number of writers, which commit at the same moment. Each has a table of its own, unless they share one.
type crowd struct {
	writers   int
	faulty    bool
	shared    bool
	dataFiles int           // in each sound commit
	manifests int           // that each table has besides
	metadata  int           // bytes of old snapshots in each load
	chunked   bool          // the catalog does not say how long that is
	read      time.Duration // added to each read of the storage
}

// aftermath is what came of a crowd.
type aftermath struct {
	gate      *exec.Cmd
	tries     int // of all writers
	mostTries int // of one
	results   []embedded.Published
}

// commit fails the test unless every sound commit lands and no faulty one reaches the catalog. The gate has its defaults.
func (c crowd) commit(t testing.TB) (a aftermath) {
	l, pubsub := lake.New(t), embedded.NewPubSub(t)
	names, bodies := make([]string, c.writers), map[string][]byte{}
	for i := range names {
		names[i] = "shared"
		if !c.shared {
			names[i] = fmt.Sprint("t", i)
		}
		if bodies[names[i]] == nil {
			bodies[names[i]] = c.stage(l, names[i])
		}
	}
	c.slowDown(l)
	url, gate := clitest.StartGate(t, l.URL, "--results-topic", embedded.ResultsTopic)

	var mu sync.Mutex
	var group sync.WaitGroup
	for _, name := range names {
		group.Go(func() {
			tries, status, text := commitAsEnginesDo(url+path.Dir(ordersPath)+"/"+name, bodies[name])
			landed := l.Current("sales", name).Metadata.CurrentSnapshot().ParentSnapshotID != nil
			if c.faulty && (landed || !strings.Contains(text, "field-id-missing")) || !c.faulty && !landed {
				t.Errorf("try %d for %s got %d: %.500s", tries, name, status, text)
			}
			mu.Lock()
			defer mu.Unlock()
			a.tries, a.mostTries = a.tries+tries, max(a.mostTries, tries)
		})
	}
	group.Wait()
	if forwarded := l.Requests(http.MethodPost); c.faulty && forwarded > 0 || !c.faulty && forwarded != c.writers {
		t.Errorf("the catalog got %d commits", forwarded)
	}
	a.gate, a.results = gate, pubsub.Results()
	return a
}

// copyMark follows the name of a stored file in the name of a copy. The embedded storage is too slow to hold them all.
const copyMark = "-copy-"

// stage registers a table of one snapshot, and returns the request for its second.
func (c crowd) stage(l *lake.Lake, name string) []byte {
	table := fixture.NewTable("gs://warehouse/sales/" + name)
	s := &faults.Scene{Table: table, A: table.DataFile("a.parquet", "eu", 0)}
	s.ManifestEntries = 1
	s.Add(append(s.Unstored(c.manifests, "%d-%d.parquet"), s.A)...)
	s.ManifestEntries = 0
	l.Point(table, "sales", name)
	if c.faulty {
		s.Add(s.PositionFile("delete_pos_1.parquet", "eu", fixture.Doris(s.A.Path)))
		return lastCommit(l, table)
	}
	first := s.DataFile("0.parquet", "us", 20)
	added := []fixture.Entry{first}
	for i := 1; i < c.dataFiles; i++ {
		e := first
		e.Path = fmt.Sprintf("%s%s%d.parquet", first.Path, copyMark, i)
		added = append(added, e)
	}
	s.Add(added...)
	return lastCommit(l, table)
}

// slowDown delays each read, and gives each table that is loaded a long past, which the catalog need not keep.
func (c crowd) slowDown(l *lake.Lake) {
	l.GCS.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		time.Sleep(c.read)
		r.URL.Path, _, _ = strings.Cut(r.URL.Path, copyMark)
		r.URL.RawPath, _, _ = strings.Cut(r.URL.RawPath, copyMark)
		return false
	})
	old := fixture.NewTable(location)
	old.Past = 1 + c.metadata/1000
	var parts struct{ Snapshots json.RawMessage }
	check(json.Unmarshal(old.Files[old.Commit(fixture.Change{})], &parts))
	past := bytes.TrimSuffix(parts.Snapshots, []byte("]"))
	l.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet {
			return false
		}
		head, tail, _ := bytes.Cut(must(json.Marshal(l.Current("sales", path.Base(r.URL.Path)))), []byte(`"snapshots":[`))
		head, tail = append(head[:len(head):len(head)], `"snapshots":`...), append([]byte(","), tail...)
		if !c.chunked {
			w.Header().Set("Content-Length", strconv.Itoa(len(head)+len(past)+len(tail)))
		}
		for _, part := range [][]byte{head, past, tail} {
			_, _ = w.Write(part) // the gate hangs up if it has no room in time
		}
		return true
	})
}

// commitAsEnginesDo repeats a commit after a conflict, as Java and PyIceberg do by default.
func commitAsEnginesDo(url string, body []byte) (tries, status int, text string) {
	const retries, firstWait = 4, 100 * time.Millisecond
	for tries = 1; ; tries++ {
		status, text = callGate(url, body)
		if status != http.StatusConflict || tries > retries {
			return tries, status, text
		}
		time.Sleep(firstWait << (tries - 1))
	}
}

func TestGateLetsNoFaultyCommitOfACrowdLand(t *testing.T) {
	crowd{writers: cases.Size(8, 200), faulty: true, shared: true, metadata: 300 << 10, chunked: true, read: 20 * time.Millisecond}.commit(t)
}

func TestGateLetsEverySoundCommitOfACrowdLand(t *testing.T) {
	crowd{writers: cases.Size(8, 200), dataFiles: 1, metadata: 300 << 10, read: 20 * time.Millisecond}.commit(t)
}

func TestGateLeavesMostOfAHugeCommitToTheFunction(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes more data files than the gate opens")
	}
	results := crowd{writers: 1, dataFiles: 50_000}.commit(t).results
	if coverage := results[len(results)-1].Coverage.String(); !strings.Contains(coverage, "opened 2000 of 50000 data files") {
		t.Errorf("the coverage is %q", coverage)
	}
}

// BenchmarkGateInACrowd has each read of the storage take 500 ms. It reads the gate's peak memory as Linux gives it.
func BenchmarkGateInACrowd(b *testing.B) {
	crowds := map[string]crowd{
		"faulty-16MiB":          {writers: 200, faulty: true, metadata: 16 << 20},
		"faulty-16MiB-chunked":  {writers: 200, faulty: true, metadata: 16 << 20, chunked: true},
		"faulty-1500-manifests": {writers: 64, faulty: true, shared: true, metadata: 1500 << 10, manifests: 1500},
		"sound":                 {writers: 200, dataFiles: 10},
		"sound-16MiB":           {writers: 200, dataFiles: 10, metadata: 16 << 20},
		"sound-50000-files":     {writers: 1, dataFiles: 50_000},
	}
	for _, name := range slices.Sorted(maps.Keys(crowds)) {
		c := crowds[name]
		c.read = 500 * time.Millisecond
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				a := c.commit(b)
				status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", a.gate.Process.Pid)))
				peak := must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64))
				b.ReportMetric(peak/1024, "peak-MiB")
				b.ReportMetric(float64(a.tries), "tries")
				b.ReportMetric(float64(a.mostTries), "most-tries")
			}
		})
	}
}
