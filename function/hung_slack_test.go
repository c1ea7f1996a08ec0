package function

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
)

func TestChecksGoOnWhileSlackHangs(t *testing.T) {
	const slots, mayWait = 16, 4
	w := newWorld(t)
	f, taken := w.function(append(w.bot(), `ICEVET_ROUTES=[{"tables": "`+table+`_0_*", "channel": "C1"}]`)...), make(chan struct{}, slots)
	// Like the platform, this turns a request away while all of the instance's slots are taken.
	instance := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		select {
		case taken <- struct{}{}:
			defer func() { <-taken }()
			f.ServeHTTP(rw, r)
		default:
			rw.WriteHeader(http.StatusTooManyRequests)
		}
	}))
	t.Cleanup(instance.Close)
	var alerts []embedded.Message
	for i := range slots { // in two channels, so that neither is flooded
		alerts = append(alerts, w.verdict(instance.URL, w.upload(fmt.Sprintf("%s_%d_%d/data/a.parquet", table, i%2, i), doris)).Message)
	}

	// Each alert ends up either hanging in Slack, which is noted as 0, or answered.
	outcomes, awake := make(chan int, 2*slots), make(chan struct{})
	wake := sync.OnceFunc(func() { close(awake) })
	defer wake()
	w.slack.Intercept(func(http.ResponseWriter, *http.Request) bool {
		outcomes <- 0
		<-awake
		return false
	})
	statuses := make([]int, slots)
	var pushes sync.WaitGroup
	for i, alert := range alerts {
		pushes.Go(func() {
			statuses[i], _ = embedded.Push(t.Context(), instance.URL, alert, 1)
			outcomes <- statuses[i]
		})
	}
	counts := map[int]int{}
	for range slots {
		counts[<-outcomes]++
	}
	if counts[0] != mayWait || counts[http.StatusServiceUnavailable] != slots-mayWait {
		t.Errorf("the alerts by their status, with 0 for those that hang: %v", counts)
	}
	if r := w.verdict(instance.URL, w.upload(marked, doris)); r.Status != "fail" {
		t.Errorf("a check meanwhile gave %s", r.Status)
	}

	w.slack.Intercept(nil)
	wake()
	pushes.Wait()
	for i, alert := range alerts {
		if statuses[i] != http.StatusOK {
			w.push(instance.URL, alert, http.StatusOK)
		}
	}
	w.wantPosts(slots)
	wantText(t, w.logs.String(), "4 other alerts are waiting for Slack")
}
