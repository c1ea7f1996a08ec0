package incident

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/gcs"
	"github.com/icevet/icevet/validate"
)

// The values of validate.Result.Trigger that matter here.
const (
	triggerSweep = "sweep"
	triggerGate  = "gate"
)

const (
	// mostPosting and mostReading are how many alerts of an instance may wait for Slack, and hold a table's metadata.
	// Each has one of its 16 request slots, and the checks need the rest.
	mostPosting, mostReading = 4, 2
	readingWait              = 10 * time.Second
)

// Config is what the user has set.
type Config struct {
	Buckets  []string // that a check may read besides the table's own
	Options  validate.Options
	Policy   Policy
	Silences settings.Silences
	Routes   settings.Routes
	Window   time.Duration
}

// Tracker follows the incidents of one deployment. It is safe for concurrent use, also by several instances
// that share a Book.
type Tracker struct {
	Config
	Book    Book
	Store   *gcs.Store
	Names   *catalog.Index                                 // nil without a catalog
	Say     func(context.Context, Message) (Thread, error) // nil without Slack
	Publish func(ctx context.Context, r validate.Result, alert bool) error
	Later   func(context.Context, ...ID) error // has jobs Revisit incidents; nil if there are no jobs
	Log     *slog.Logger
	Now     func() time.Time

	// On the way of an alert, the table's metadata and its review have so long. What needs more is left to a job.
	HeadWait, ReviewWait time.Duration

	posting, reading *semaphore.Weighted
	counted          sync.Map      // when this instance last counted each summary
	spare            *state.Bucket // for notices, while the Book cannot be used
}

// NewTracker makes no call. The caller must set Publish.
func NewTracker(c Config, b *state.Bucket, files *gcs.Store, log *slog.Logger) *Tracker {
	return &Tracker{
		Config: c, Book: Book{b}, Store: files, Log: log, Now: time.Now, HeadWait: 5 * time.Second, ReviewWait: 15 * time.Second,
		posting: semaphore.NewWeighted(mostPosting), reading: semaphore.NewWeighted(mostReading), spare: state.Open(nil, ""),
	}
}

// Peek returns a table's incident for the check of a commit. If the state bucket fails, the next tick looks at the table.
func (t *Tracker) Peek(ctx context.Context, id ID) Incident {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	in, err := t.Book.Get(ctx, id)
	if err != nil {
		t.Log.Warn("it is not known whether the table has an incident", "uri", id.Table, "error", err)
	}
	return in
}

// Alert takes a result that is marked for an alert. After an error it must be called again later.
func (t *Tracker) Alert(ctx context.Context, r validate.Result) error {
	switch {
	case r.Refused:
		return t.notice(ctx, r)
	case r.Trigger == triggerGate: // the commit went through, and has an event of its own
		return nil
	}
	// A sweep's result that names the incident has been taken in already.
	faulty := t.Policy.Objects(r) && (r.Trigger != triggerSweep || r.Incident == "")
	var err error
	if faulty || r.Incident != "" {
		err = t.follow(ctx, r, faulty)
	}
	if t.bucketFailed(err) {
		if store.Failure(err).Cause != limit.Time {
			err = nil // a redelivery would fare no better
		}
		if t.Policy.Objects(r) {
			err = cmp.Or(t.notice(ctx, r), err)
		}
	}
	switch {
	case Incomplete(r) && !t.Policy.Objects(r):
		return cmp.Or(t.unchecked(ctx, r), err)
	case !faulty && r.Incident == "":
		t.Log.Info("no alert was posted, as its rules have since been muted", "uri", r.URI)
	}
	return err
}

// follow stores a fault before it reviews the table, so that a commit which removes the fault either finds
// the incident or is seen here. It posts before the review too, which may be slow.
func (t *Tracker) follow(ctx context.Context, r validate.Result, faulty bool) error {
	in, err := t.Book.Get(ctx, ID{tableOf(r), r.TableUUID})
	if err != nil {
		return err
	}
	hint := lead{review: r.Incident != ""}
	if r.Kind == validate.KindCommit && r.Trigger != triggerSweep {
		hint.metadata = r.URI
	}
	if faulty {
		if in, err = t.see(ctx, in, r, &hint); err != nil {
			return err
		}
	}
	if in, err = t.deliver(ctx, in, r, false); err != nil || r.Kind != validate.KindCommit || !hint.review && in.End == nil {
		return err
	}
	release, err := t.admitReading(ctx)
	if err != nil {
		return err
	}
	in, known, err := t.recheck(ctx, in, hint, t.HeadWait, t.ReviewWait)
	release()
	if errors.Is(err, errLong) && t.Later != nil && r.Trigger != triggerSweep {
		return t.Later(ctx, in.ID())
	} else if err != nil && !errors.Is(err, errLong) {
		return err
	}
	// A table that takes longer than this was reviewed by the tick or sweep that sent the result.
	justReviewed := in.End != nil && r.Incident == in.State() && t.Now().Sub(r.CheckedAt) < lease && err != nil
	if _, err = t.deliver(ctx, in, r, known || justReviewed); err == nil && in.End != nil && !known && !justReviewed {
		t.Log.Info("the end of an incident waits for the next tick", "uri", in.Table)
	}
	return err
}

// lead is what a result gives a review to go by.
type lead struct {
	review   bool    // the incident may not be as the table is
	metadata string  // a file that the table may have had
	suspects []Fault // that had ended, and may be back
}

func (t *Tracker) admitReading(ctx context.Context) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, readingWait)
	defer cancel()
	if t.reading.Acquire(ctx, 1) != nil {
		return nil, state.ErrBusy
	}
	return func() { t.reading.Release(1) }, nil
}

// see takes in a faulty result.
func (t *Tracker) see(ctx context.Context, in Incident, r validate.Result, hint *lead) (_ Incident, err error) {
	s := t.Policy.sighting(r)
	var h *catalog.Head
	if s.Commit || !in.Open() && t.Names != nil {
		named := in
		named.UUID = cmp.Or(r.TableUUID, in.UUID)
		if release, err := t.admitReading(ctx); err == nil {
			h, _ = t.head(ctx, named, hint.metadata, t.HeadWait) // the alert does without
			release()
		}
	}
	if s.Commit {
		s.Superseded = h != nil && !h.Is(r.URI)
		hint.review = hint.review || h == nil || s.Superseded
		landed := h == nil || h.Took(r.URI) || !h.PassedOver(r.URI) && !h.Contested && snapshotOf(h, r.SnapshotID) != nil
		for i := range s.Faults {
			s.Faults[i].Commit, s.Faults[i].Unconfirmed = hint.metadata, h == nil && s.Faults[i].Ref != ""
			if !landed {
				s.Faults[i].Ref = ""
			}
		}
	}
	return t.updateWith(ctx, in, s, r.ID, func(in *Incident) {
		hint.suspects = nil
		if !in.See(s, t.Now()) && !slices.Contains(in.Past, s.ID) {
			hint.suspects = s.Faults
		}
		if len(in.Faults) > 0 {
			in.Name, in.UUID = cmp.Or(r.TableName, in.Name), cmp.Or(r.TableUUID, in.UUID)
			in.Metadata = cmp.Or(in.Metadata, hint.metadata)
		}
		in.describe(h)
	})
}

// silenced goes by the settings, and quiet by an acknowledgement too.
func (t *Tracker) silenced(in Incident) func(Fault) bool {
	table, now := validate.Result{Table: in.Table, TableName: in.Name}, t.Now()
	return func(f Fault) bool { return t.Silences.Covering(table, f.Rule, now) != nil }
}

func (t *Tracker) quiet(in Incident) func(Fault) bool {
	silenced, now := t.silenced(in), t.Now()
	return func(f Fault) bool { return silenced(f) || in.Ack.Quiets(f.Rule, now) }
}

// IsDue reports whether Slack has yet to be told something of an incident.
func (t *Tracker) IsDue(in Incident) bool {
	due, _ := in.Due(t.quiet(in))
	return due != Nothing
}
