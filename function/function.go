// Package function is the Cloud Function. It checks the object of each event and publishes the result,
// and follows in Slack each fault whose result comes back marked for an alert.
// docs/function.md lists its settings.
package function

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/cloudlog"
	"github.com/icevet/icevet/internal/event"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/notify"
)

// The time limit of a check, for an event and for a job. Pub/Sub waits at most 600 s for a push, and Terraform
// gives the function 540 s.
const (
	eventTimeLimit = 30 * time.Second
	jobTimeLimit   = 8 * time.Minute
)

// What may follow a time limit: a last read, and then the publish.
const (
	lastRead = 10 * time.Second
	overrun  = lastRead + 5*time.Second
)

// Function is one instance. It is safe for concurrent use.
type Function struct {
	config  config
	log     *slog.Logger
	store   *gcs.Store
	results *notify.Publisher
	events  *event.Topic // nil without a topic to fan out on
	tracker *incident.Tracker

	jobs      *semaphore.Weighted // for those of ticks and sweeps
	lastEvent atomic.Int64        // when one was last noted, in Unix seconds

	eventTimeLimit, jobTimeLimit time.Duration
}

// New takes its settings from environ, in the form of os.Environ, and writes JSON lines for Cloud Logging
// to logs. An error names each wrong setting. Google's clients read their own variables from the process.
func New(ctx context.Context, environ []string, logs io.Writer) (*Function, error) {
	c, err := parseConfig(environ)
	f := &Function{config: c, log: cloudlog.New(logs), jobs: semaphore.NewWeighted(jobsPerInstance), eventTimeLimit: eventTimeLimit, jobTimeLimit: jobTimeLimit}
	for _, name := range c.unknown {
		f.log.Warn("the function has no such setting", "variable", name)
	}
	if err != nil {
		return nil, err
	}
	if f.store, err = gcs.New(ctx); err != nil {
		return nil, err
	}
	if f.results, err = notify.NewPublisher(ctx, c.topic); err != nil {
		return nil, errors.Join(err, f.store.Close())
	}
	f.tracker = incident.NewTracker(c.Config, state.Open(f.store, c.stateBucket), f.store, f.log)
	f.tracker.Publish = f.results.Publish
	if c.catalog != nil {
		f.tracker.Names = catalog.NewIndex(*c.catalog, c.Options.SchemeAliases)
	}
	if c.events != "" {
		if f.events, err = event.OpenTopic(ctx, c.events); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		f.tracker.Later = f.revisitLater
	}
	if c.slack.WebhookURL != "" || c.slack.BotToken != "" {
		f.tracker.Say = c.slack.Say
	}
	return f, nil
}

// Close releases the clients.
func (f *Function) Close() error {
	err := errors.Join(f.store.Close(), f.results.Close())
	if f.events != nil {
		err = errors.Join(err, f.events.Close())
	}
	return err
}

// ServeHTTP takes a CloudEvent or a Pub/Sub push. It answers 200 once nothing is left that a redelivery
// could do, and 503 to ask for one. Pub/Sub slows a whole subscription that sees errors, so a fault
// that would only repeat is reported and acknowledged.
func (f *Function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "icevet takes a CloudEvent or a Pub/Sub push, by POST", http.StatusMethodNotAllowed)
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), eventTimeLimit+overrun)
	defer cancel()

	var uri string
	d, err := event.Decode(r)
	switch {
	case errors.Is(err, event.ErrMalformed):
		f.log.Error("dropped a request", "error", err)
		return
	case err != nil:
	case d.Object != nil:
		uri, err = d.Object.URI(), f.handleObject(r.Context(), d.Object)
	case d.Alert != nil:
		uri, err = d.Alert.URI, f.tracker.Alert(ctx, *d.Alert)
	case d.Job != nil:
		uri, err = d.Job.Tables[0], f.handleJob(r.Context(), *d.Job)
	default:
		f.log.Info("ignored " + d.Ignored)
	}
	if err != nil {
		level := slog.LevelError
		if errors.Is(err, state.ErrBusy) {
			level = slog.LevelInfo
		}
		f.log.Log(ctx, level, "to be retried", "uri", uri, "attempt", d.Attempt, "error", err)
		http.Error(w, "to be retried; the log says why", http.StatusServiceUnavailable)
	}
}
