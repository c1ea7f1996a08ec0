package function

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/icevet/icevet/internal/demo/embedded"
)

func TestOneMessageForEachTable(t *testing.T) {
	for name, bucket := range map[string]string{"with a state bucket": "state", "without one": ""} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.deploy("ICEVET_STATE_BUCKET=" + bucket)
			const each = 10
			for i := range each {
				w.gcs.Put(fmt.Sprintf("%s/data/day=%d/a.parquet", table, i), doris)
				w.gcs.Put(fmt.Sprintf("%s/data/%d-deletes.parquet", table, i), nil)
				w.gcs.Put(fmt.Sprintf("%s_2/data/%d.parquet", table, i), doris)
				w.gcs.Put(fmt.Sprintf("gs://warehouse/no-table-%d/a.parquet", i), doris)
			}
			w.settle(4 * each)
			if got := len(w.pubsub.Results()); got != 4*each {
				t.Errorf("%d results, want %d", got, 4*each)
			}
			posts := fmt.Sprint(w.slack.Posts()) // the second fault is news, unless it was in time for the first message
			if strings.Count(posts, "Faulty delete file") != 3 || len(w.slack.Posts()) > 4 {
				t.Errorf("Slack has %s", posts)
			}
			wantText(t, posts, "file-damaged", "field-id-missing", "icevet check "+table+"_2/", "delete file in warehouse")
		})
	}
}

func TestEachFailureOfSlackEndsInAnAlert(t *testing.T) {
	answer := func(status int, body string, header ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if header != nil {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, strings.ReplaceAll(body, "$URL", r.URL.String()))
		}
	}
	for name, c := range map[string]struct {
		fault http.HandlerFunc
		log   string
	}{
		"429":                {answer(429, "rate_limited", "Retry-After", "0"), "rate limited"},
		"500":                {answer(500, "<html>cannot serve $URL</html>"), "was 500"},
		"dropped connection": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "posting to Slack"},
		"redirect":           {answer(302, "", "Location", "/login"), "was 302"},
		"a login page":       {answer(200, "<html>Sign in</html>"), "without Slack's"},
		"refusal":            {answer(410, "channel_is_archived"), "410 channel_is_archived"},
		"refusal in a 200":   {answer(200, `{"ok":false,"error":"not_in_channel"}`), "not_in_channel"},
	} {
		for _, by := range []string{"webhook", "bot"} {
			t.Run(name+" by "+by, func(t *testing.T) {
				w := newWorld(t)
				var settings []string
				if by == "bot" {
					settings = w.bot()
				}
				first, second := w.start(settings...), w.start(settings...)
				w.slack.Intercept(func(rw http.ResponseWriter, r *http.Request) bool {
					if r.URL.Path != "/login" { // which answers an empty 200
						c.fault(rw, r)
					}
					return true
				})
				// The check goes on, and no result of the group is acknowledged.
				a, b := w.verdict(first, w.upload(marked, doris)), w.verdict(first, w.upload(dataFile, doris))
				w.push(first, a.Message, http.StatusServiceUnavailable)
				w.push(second, b.Message, http.StatusServiceUnavailable)
				logs := w.logs.String()
				if wantText(t, logs, c.log); strings.Contains(logs, embedded.WebhookSecret) || strings.Contains(logs, embedded.BotToken) {
					t.Errorf("the log holds a secret:\n%s", logs)
				}

				w.slack.Intercept(nil)
				w.push(first, a.Message, http.StatusOK)
				w.push(second, b.Message, http.StatusOK)
				if post := w.wantPosts(1)[0]; (post.Channel == "#alerts") != (by == "bot") {
					t.Errorf("posted to the channel %q", post.Channel)
				}
			})
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	w := newWorld(t)
	url := w.start()
	var calls atomic.Int32
	limitOnce := func(seconds string) {
		calls.Store(0)
		w.slack.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
			if calls.Add(1) > 1 {
				return false
			}
			rw.Header().Set("Retry-After", seconds)
			rw.WriteHeader(http.StatusTooManyRequests)
			return true
		})
	}
	limitOnce("1")
	w.push(url, w.verdict(url, w.upload(marked, doris)).Message, http.StatusOK)
	w.wantPosts(1)

	limitOnce("600")
	other := w.verdict(url, w.upload(marked, nil)).Message
	w.push(url, other, http.StatusServiceUnavailable)
	w.push(url, other, http.StatusServiceUnavailable)
	if calls.Load() != 1 {
		t.Errorf("Slack was called %d times within its Retry-After", calls.Load())
	}
}

func TestAlertsThatAreNotPosted(t *testing.T) {
	w := newWorld(t)
	url := w.start()
	alert := w.verdict(url, w.upload(marked, doris)).Message
	w.push(w.start("ICEVET_SLACK_WEBHOOK_URL="), alert, http.StatusOK)
	w.push(w.start("ICEVET_MUTE_RULES=field-id-missing"), alert, http.StatusOK)
	alert.Data = bytes.Replace(alert.Data, []byte(`"schema_version":1`), []byte(`"schema_version":2`), 1)
	w.push(url, alert, http.StatusServiceUnavailable)
	w.wantPosts(0)
	wantText(t, w.logs.String(), "Slack is not set up", "muted", "schema_version 2")
}

func TestABrokenStateBucketSilencesNothing(t *testing.T) {
	w := newWorld(t)
	url := w.start()
	a, b := w.verdict(url, w.upload(marked, doris)), w.verdict(url, w.upload(dataFile, doris))
	w.gcs.Intercept(func(rw http.ResponseWriter, _ *http.Request) bool {
		rw.WriteHeader(http.StatusForbidden)
		return true
	})
	w.push(url, a.Message, http.StatusOK)
	w.push(url, b.Message, http.StatusOK)
	w.wantPosts(1)
	wantText(t, w.logs.String(), "the state bucket cannot be used")
}
