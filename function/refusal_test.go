package function

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/icevet/icevet/internal/demo/embedded"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate"
)

// keptBack is the gate's result for a commit that it could not check, and did not forward.
func (a *watch) keptBack(name string, cause limit.Cause, findings ...validate.Finding) embedded.Message {
	r := validate.NewResult(validate.Object{URI: "gs://warehouse/" + name, Generation: fmt.Sprint(a.elapsed.Add(1))})
	r.Kind, r.Trigger, r.Refused = validate.KindCommit, "gate", true
	r.Table, r.TableName = r.URI, name
	r.CheckedAt = a.f.tracker.Now()
	r.Findings = findings
	data, _ := json.Marshal(r.CutShort("the commit", &limit.Error{Cause: cause, Detail: "the cause is " + string(cause)}))
	return embedded.Message{Data: data, Attributes: map[string]string{"alert": "true"}}
}

func TestTryAgainIsAnnouncedOnlyOnceItPersists(t *testing.T) {
	for name, setting := range map[string]string{"with a state bucket": "state", "with a broken one": "broken"} {
		t.Run(name, func(t *testing.T) {
			a := newWorld(t).watch("ICEVET_STATE_BUCKET="+setting, "ICEVET_ALERT_WINDOW=10m")
			a.gcs.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				broken := strings.Contains(r.URL.Path, "/b/broken")
				if broken {
					w.WriteHeader(http.StatusForbidden)
				}
				return broken
			})
			for range 2 {
				a.elapsed.Add(int64(61 * time.Minute))
				for i := range 4 {
					m := a.keptBack(fmt.Sprint("db.t", i), limit.Time)
					a.send(m)
					a.send(m) // it is delivered twice
					a.elapsed.Add(int64(5 * time.Minute))
				}
			}
			a.news()

			a.send(a.keptBack("sales.orders", limit.Time))
			a.send(a.keptBack("sales.items", limit.Time))
			text := a.news("The gate keeps telling writers to try again")[0].String()
			if wantText(t, text, "sales.orders", "the cause is time", "--time-limit"); strings.Contains(text, "refused") {
				t.Errorf("posted %s", text)
			}
			a.elapsed.Add(int64(11 * time.Minute))
			a.send(a.keptBack("sales.items", limit.Time))
			a.news("sales.items")
		})
	}
}

func TestTryAgainIsAnnouncedAfterAnOutageOfSlack(t *testing.T) {
	a := newWorld(t).watch()
	for range 4 {
		a.send(a.keptBack("sales.orders", limit.Time))
	}
	a.slack.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusInternalServerError)
		return true
	})
	fifth := a.keptBack("sales.orders", limit.Time)
	a.push(a.url, fifth, http.StatusServiceUnavailable)
	a.elapsed.Add(int64(3 * time.Hour))
	a.send(a.keptBack("sales.orders", limit.Time))
	a.slack.Intercept(nil)
	a.send(fifth)
	a.news("The gate keeps telling writers to try again")
}

func TestTryAgainHidesNoRefusal(t *testing.T) {
	a := newWorld(t).watch()
	for range 5 {
		a.send(a.keptBack("sales.orders", limit.Time))
	}
	a.send(a.keptBack("sales.orders", limit.Time, validate.Finding{Rule: "field-id-missing", Severity: validate.Fail, Message: "it is wrong"}))
	a.news("try again", "field-id-missing: it is wrong")
}

func TestAWarningIsNotGivenAsTheCauseOfARefusal(t *testing.T) {
	a := newWorld(t).watch()
	a.send(a.keptBack("sales.orders", limit.Outside, validate.Finding{Rule: "column-optional", Severity: validate.Warn, Message: "it is odd"}))
	a.news("It could not be checked: the commit: the cause is outside")
}
