package function

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/test/cases"
	"github.com/icevet/icevet/internal/test/lake"
)

// simulation plays Pub/Sub itself. It delivers up to three messages at once, and changes tables only between
// deliveries, so that it knows what was true when Slack was told.
type simulation struct {
	*world
	random    *rand.Rand
	lake      *lake.Lake // nil without a catalog
	settings  []string
	instances [3]*Function
	tables    []*simulatedTable
	queue     []embedded.Message
	taken     map[string]int // by topic, the messages that have been queued
	read      int            // posts

	mu     sync.Mutex
	down   map[string]bool // by service
	fuse   int             // calls to the state bucket and Slack until the instances die; negative for never
	counts map[string]int
}

// writePause stands for Cloud Storage's second between two writes of an object.
const writePause = 3 * time.Millisecond

const floodOver = 11 * time.Minute

// fails stands between the instances and a service. Once the fuse is burnt, nothing more of a request gets out,
// which is all that others see of a kill.
func (s *simulation) fails(service string, w http.ResponseWriter) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fuse > 0 && (service == "state" || service == "slack") {
		s.fuse--
	}
	if s.fuse != 0 && !s.down[service] {
		return false
	}
	s.counts[service+" failed"]++
	w.WriteHeader(http.StatusTeapot) // on which no client spends time with retries
	return true
}

func (s *simulation) start(i int) {
	if s.instances[i] != nil {
		s.instances[i].Close()
	}
	s.instances[i] = s.function(s.settings...)
	s.instances[i].tracker.Book.WritePause = writePause
}

// deliver takes messages in any order. One stays in the queue unless it was acknowledged, and sometimes even then.
func (s *simulation) deliver(calm bool) {
	s.random.Shuffle(len(s.queue), func(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] })
	batch := slices.Clone(s.queue[:min(len(s.queue), 1+s.random.IntN(3))])
	s.queue = s.queue[len(batch):]
	statuses, first := make([]int, len(batch)), s.random.IntN(3)
	var requests sync.WaitGroup
	for i, m := range batch {
		requests.Go(func() {
			body, _ := json.Marshal(map[string]any{"message": m})
			answer := httptest.NewRecorder()
			s.instances[(first+i)%3].ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
			statuses[i] = answer.Code
		})
	}
	requests.Wait()
	s.mu.Lock()
	killed := s.fuse == 0
	s.fuse = -1
	s.mu.Unlock()
	for i, m := range batch {
		if killed {
			s.start((first + i) % 3)
			s.counts["kills"]++
		}
		if killed || statuses[i] != http.StatusOK || !calm && s.random.IntN(6) == 0 {
			s.queue = append(s.queue, m)
			s.counts["repeats"]++
		}
	}
	for _, topic := range []string{embedded.EventsTopic, embedded.ResultsTopic} {
		for _, m := range s.pubsub.Messages(topic)[s.taken[topic]:] {
			if s.taken[topic]++; topic == embedded.EventsTopic || m.Attributes["alert"] == "true" {
				s.queue = append(s.queue, m)
			}
		}
	}
	s.elapsed.Add(int64(time.Minute)) // which outlasts a claim
	s.readSlack()
}

var tableNumber = regexp.MustCompile(`table_(\d+)`)

func (s *simulation) readSlack() {
	for _, p := range s.slack.Posts()[s.read:] {
		s.read++
		number := tableNumber.FindStringSubmatch(p.Text)
		if number == nil || strings.HasPrefix(p.Text, "Many tables") || strings.Contains(p.Text, "could not") {
			continue
		}
		n, _ := strconv.Atoi(number[1])
		switch t := s.tables[n]; {
		case strings.HasPrefix(p.Text, "Closed"):
			if s.counts["said dropped"]++; t.drops == 0 {
				s.t.Errorf("%s has not been dropped, and Slack got: %s", t, p)
			}
		case !strings.Contains(p.Text, "Resolved"):
			t.open = true
		case t.faulty() && t.failedFix:
			t.open = false
			s.counts["resolved by a fix that failed"]++
		case t.faulty():
			s.t.Errorf("%s is faulty, and Slack got: %s", t, p)
		default:
			t.open = false
			s.counts["resolved"]++
		}
	}
}

// day has trouble and commits, and then a calm tick.
func (s *simulation) day(steps int) {
	for range steps {
		s.mu.Lock()
		if service := []string{"slack", "catalog", "state", "storage", "slow"}[s.random.IntN(5)]; s.random.IntN(12) == 0 || s.down[service] {
			s.down[service] = !s.down[service]
		}
		if s.random.IntN(12) == 0 {
			s.fuse = 1 + s.random.IntN(10)
		}
		s.mu.Unlock()
		switch n := s.random.IntN(40); {
		case n < 10: // a few tables are written all the time
			s.change(s.tables[s.random.IntN(1+len(s.tables)/20)])
		case n < 24:
			s.change(s.tables[s.random.IntN(len(s.tables))])
		case n == 24:
			s.queue = append(s.queue, job("tick"))
		}
		s.deliver(false)
	}
	s.mu.Lock()
	clear(s.down)
	s.mu.Unlock()
	s.drain()
	s.elapsed.Add(int64(floodOver))
	s.queue = append(s.queue, job("tick"))
	s.drain()
}

func (s *simulation) drain() {
	for n := 0; len(s.queue) > 0; n++ {
		if s.deliver(true); n > 10_000 {
			s.t.Fatalf("the queue does not drain; the log ends:\n%s", s.logs.tail())
		}
	}
}

// compare holds the incidents against the model.
func (s *simulation) compare() {
	open, err := s.instances[0].tracker.Book.List(s.t.Context())
	if err != nil {
		s.t.Fatal(err)
	}
	live := map[incident.ID]incident.Incident{}
	for _, in := range open {
		if in.Stage() != incident.Uncommitted {
			live[in.ID()] = in
		}
	}
	for _, t := range s.tables {
		id := incident.ID{Table: t.Location, UUID: t.UUID}
		in, isOpen := live[id]
		delete(live, id)
		t.yesterday = t.SnapshotID%firstID - 1
		if announced := t.open || in.Told.Flooded; !t.contested && (isOpen != t.faulty() || isOpen && !announced) {
			s.t.Fatalf("%s is faulty: %t; open in Slack: %t; its incident: %+v", t, t.faulty(), t.open, in)
		}
	}
	if len(live) > 0 {
		s.t.Fatalf("dropped tables have the incidents %+v", live)
	}
}

func simulate(t *testing.T, seed uint64, withCatalog bool, counts map[string]int) {
	w, catalog := newLakeWorld(t)
	s := &simulation{world: w, random: rand.New(rand.NewPCG(seed, 15)), fuse: -1, down: map[string]bool{}, taken: map[string]int{}, counts: counts}
	s.settings = []string{"ICEVET_EVENTS_TOPIC=" + embedded.EventsTopic, "ICEVET_ALERT_WINDOW=168h"}
	if seed%2 == 1 {
		s.settings = append(s.settings, w.bot()...)
	}
	if withCatalog {
		s.lake, s.settings = catalog, append(s.settings, w.catalog(catalog)...)
	}
	var writes, refused atomic.Int32
	tooSoon := throttle(writePause, &writes, &refused)
	w.gcs.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, "/b/state") {
			return s.fails("state", rw) || tooSoon(rw, r)
		}
		if s.fails("slow", httptest.NewRecorder()) {
			time.Sleep(2 * time.Millisecond)
		}
		return s.fails("storage", rw)
	})
	w.slack.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool { return s.fails("slack", rw) })
	catalog.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost { // the embedded search finds every table
			rw.WriteHeader(http.StatusNotFound)
		}
		return r.Method == http.MethodPost || s.fails("catalog", rw)
	})
	for i := range s.instances {
		s.start(i)
	}
	for i := range cases.Size(4, 200) {
		s.tables = append(s.tables, &simulatedTable{number: i})
		s.create(s.tables[i])
	}
	for day := range cases.Size(4, 30) {
		if withCatalog && day%10 == 3 {
			s.queue = append(s.queue, job("sweep"))
		}
		s.day(cases.Size(30, 50))
		s.compare()
		s.elapsed.Store(int64(time.Duration(day+1) * 24 * time.Hour))
	}
	counts["writes that came too soon"] += int(refused.Load())
}

var months = flag.Int("months", 1, "how many seeds are simulated")

func TestASimulatedMonth(t *testing.T) {
	counts := map[string]int{}
	for seed := range uint64(*months) {
		t.Run(fmt.Sprint("with a catalog, seed ", seed), func(t *testing.T) { simulate(t, seed, true, counts) })
		t.Run(fmt.Sprint("without one, seed ", seed+1), func(t *testing.T) { simulate(t, seed+1, false, counts) })
	}
	for _, what := range []string{"faults", "resolved", "kills", "repeats", "slack failed", "state failed", "storage failed", "drops", "expiries", "lost races"} {
		if counts[what] == 0 {
			t.Errorf("the simulation had no case of %q", what)
		}
	}
	t.Log(counts)
}
