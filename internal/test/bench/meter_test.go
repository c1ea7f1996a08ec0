//go:build bench

package bench

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
)

// latency is what a call to Cloud Storage or the catalog is taken to last.
const latency = 30 * time.Millisecond

// meter counts what a deployment's instance uses, and delays each of its calls.
type meter struct {
	*deployment
	seen map[string]int // messages, by topic

	mu       sync.Mutex
	used     map[string]float64 // by unit
	answered time.Time          // when the newest call is due its answer
}

func newMeter(d *deployment) *meter {
	m := &meter{deployment: d, seen: map[string]int{}, used: map[string]float64{}}
	d.lake.Intercept(func(http.ResponseWriter, *http.Request) bool {
		m.call("catalog-calls")
		return false
	})
	d.lake.GCS.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.Method != http.MethodGet:
			m.call("writes")
		case strings.HasSuffix(r.URL.Path, "/o"):
			m.call("listings")
		default:
			m.call("reads")
			return serving(d.table.Files, 0)(w, r)
		}
		return false
	})
	return m
}

// call counts the time in which calls overlap only once.
func (m *meter) call(unit string) {
	m.mu.Lock()
	due := time.Now().Add(latency)
	m.used[unit]++
	m.used["waiting-ms"] += min(latency, due.Sub(m.answered)).Seconds() * 1000
	m.answered = due
	m.mu.Unlock()
	time.Sleep(latency)
}

func (m *meter) add(unit string, n float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used[unit] += n
}

// deliver pushes a message, and then the jobs and alerts that come of it. It returns what all of that used.
func (m *meter) deliver(b *testing.B, first embedded.Message) map[string]float64 {
	cpu := m.cpuSeconds(b)
	for queue := []embedded.Message{first}; len(queue) > 0; queue = queue[1:] {
		check(b, m.pushUntilTaken(b, queue[0]))
		m.add("requests", 1)
		for _, topic := range []string{embedded.EventsTopic, embedded.ResultsTopic} {
			for _, message := range m.pubsub.Messages(topic)[m.seen[topic]:] {
				m.seen[topic]++
				m.add("publishes", 1)
				m.add("published-bytes", float64(sizeOf(message)))
				if topic == embedded.EventsTopic || message.Attributes["alert"] == "true" {
					queue = append(queue, message)
				}
			}
		}
	}
	m.add("cpu-ms", 1000*(m.cpuSeconds(b)-cpu))

	m.mu.Lock()
	defer m.mu.Unlock()
	used := m.used
	m.used = map[string]float64{}
	return used
}

func sizeOf(m embedded.Message) int {
	size := len(m.Data)
	for key, value := range m.Attributes {
		size += len(key) + len(value)
	}
	return size
}
