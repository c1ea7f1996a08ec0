package function

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/test/cases"
)

const instanceVariable = "FUNCTION_TEST_INSTANCE"

// TestMain lets the test binary be an instance, so that a test has a real process to kill.
func TestMain(m *testing.M) {
	if os.Getenv(instanceVariable) == "" {
		os.Exit(m.Run())
	}
	f, err := New(context.Background(), os.Environ(), os.Stderr)
	if err != nil {
		panic(err)
	}
	fmt.Println(httptest.NewServer(f).URL)
	_, _ = io.Copy(io.Discard, os.Stdin) // until the test is gone
}

type process struct {
	url  string
	kill func()
}

func (w *world) spawn() process {
	w.t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = []string{instanceVariable + "=1", "GORACE=halt_on_error=1"}
	for _, name := range []string{"STORAGE_EMULATOR_HOST", "PUBSUB_EMULATOR_HOST", "GCE_METADATA_HOST"} {
		cmd.Env = append(cmd.Env, name+"="+os.Getenv(name))
	}
	cmd.Env, cmd.Stderr = append(cmd.Env, w.environ()...), &w.logs
	_, _ = cmd.StdinPipe() // fails only after Start
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.t.Fatal(err)
	}
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	w.t.Cleanup(kill)
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		w.t.Fatalf("the instance did not start: %s", w.logs.tail())
	}
	return process{strings.TrimSpace(url), kill}
}

func TestABadDay_Slow(t *testing.T) {
	const tables = 4
	files := cases.Size(150, 2000)
	killAfter := cases.Size(2, files/2)      // calls to Cloud Storage
	slackOutage := int32(cases.Size(15, 60)) // calls to Slack
	w := newWorld(t)
	var events []embedded.Message
	for i := range files {
		// A bucket for each table, as the embedded store searches a bucket from end to end.
		events = append(events, w.upload(fmt.Sprintf("gs://lake-%d/table/data/delete_pos_%d.parquet", i%tables, i), doris))
	}

	var (
		mu           sync.Mutex
		random       = rand.New(rand.NewPCG(4, 11))
		live         = []process{w.spawn(), w.spawn(), w.spawn()}
		calls, fails int
		slackCalls   atomic.Int32
	)
	w.gcs.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		mu.Lock()
		defer mu.Unlock()
		if calls++; calls == killAfter {
			live[0].kill()
			live = live[1:]
		}
		if random.IntN(50) > 0 {
			return false
		}
		fails++
		rw.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	w.slack.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		switch n := slackCalls.Add(1); {
		case n > slackOutage:
			return false
		case n%20 == 0:
			rw.Header().Set("Retry-After", "1")
			rw.WriteHeader(http.StatusTooManyRequests)
		case n%3 == 0:
			panic(http.ErrAbortHandler)
		default:
			rw.WriteHeader(http.StatusBadGateway)
		}
		return true
	})
	route := embedded.Subscription{Attempts: 500, Backoff: 200 * time.Millisecond, Endpoint: func() string {
		mu.Lock()
		defer mu.Unlock()
		return live[random.IntN(len(live))].url
	}}
	route.Topic, route.AlertsOnly = embedded.ResultsTopic, true
	w.pubsub.Subscribe(route)
	route.Topic, route.AlertsOnly, route.Copies = embedded.EventsTopic, false, 2
	w.pubsub.Subscribe(route)

	publisher, err := event.OpenTopic(t.Context(), embedded.EventsTopic)
	if err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()
	for _, m := range events {
		publisher.Publish(t.Context(), &pubsub.Message{Data: m.Data, Attributes: m.Attributes})
	}
	w.settle(files)

	results, ids, uris := w.pubsub.Results(), map[string]string{}, map[string]string{}
	for _, r := range results {
		if id, seen := ids[r.URI]; seen && id != r.ID || r.Status != "fail" {
			t.Errorf("%s is %s, with the ids %s and %s", r.URI, r.Status, id, r.ID)
		}
		ids[r.URI], uris[r.ID] = r.ID, r.URI
	}
	if len(ids) != files || len(uris) != files {
		t.Errorf("%d files have a result, with %d ids; want %d", len(ids), len(uris), files)
	}
	posts := w.slack.Posts()
	for i := range tables {
		wantText(t, fmt.Sprint(posts), fmt.Sprintf(" gs://lake-%d/table/data/", i))
	}
	mu.Lock()
	defer mu.Unlock()
	if len(posts) > 2*tables || len(live) != 2 || fails == 0 || strings.Contains(w.logs.String(), "DATA RACE") {
		t.Errorf("%d posts, %d instances alive, %d failed calls; the log ends:\n%s", len(posts), len(live), fails, w.logs.tail())
	}
	t.Logf("%d results, %d posts; %d of %d calls to Cloud Storage failed", len(results), len(posts), fails, calls)
}

func TestTheClaimantIsKilledBeforeItPosts_Slow(t *testing.T) {
	w := newWorld(t)
	claimant, survivor := w.spawn(), w.start()
	first, second := w.verdict(survivor, w.upload(marked, doris)), w.verdict(survivor, w.upload(dataFile, doris))

	w.slack.Intercept(func(http.ResponseWriter, *http.Request) bool {
		claimant.kill()
		return true
	})
	if status, err := embedded.Push(t.Context(), claimant.url, first.Message, 1); err == nil {
		t.Fatalf("the claimant lived to answer %d", status)
	}
	w.slack.Intercept(nil)
	w.wantPosts(0)

	// The claimant's own result has not been acknowledged, and comes again.
	w.push(survivor, second.Message, http.StatusOK)
	w.wantPosts(0)
	w.push(survivor, first.Message, http.StatusOK)
	w.wantPosts(1)
	w.push(w.start(), second.Message, http.StatusOK)
	wantText(t, w.wantPosts(1)[0].String(), marked)
}
