package incident

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/icevet/icevet/internal/health"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
)

const noticePrefix = "notices/v1/"

// notice is what Slack has been told of a group of results that open no incident.
type notice struct {
	Claim
	At      time.Time `json:"at,omitzero"`
	Summary string    `json:"summary,omitempty"` // the flood that stands for it, if any
	Table   string    `json:"table,omitempty"`

	Retries  map[string]time.Time `json:"retries,omitempty"`  // when the gate has answered "try again", by the result's id
	Decisive string               `json:"decisive,omitempty"` // the one that made them enough, however late it is delivered again
}

func noticeOf(key string) string { return noticePrefix + key + ".json" }

func (n notice) Labels() (map[string]string, bool) {
	return map[string]string{"summary": n.Summary, "name": n.Table, "at": n.At.UTC().Format(time.RFC3339)}, true
}

// within is false for a time as far in the future, which comes from a wrong clock and must not silence anything.
func within(at, now time.Time, window time.Duration) bool { return now.Sub(at).Abs() < window }

// notice posts a result by itself, once for its group in each window.
func (t *Tracker) notice(ctx context.Context, r validate.Result) error {
	if t.Names != nil && r.TableName == "" && r.Table != "" && r.Table != t.Names.Config.URL {
		r.TableName = t.Names.Soon(ctx, r.Table, r.TableUUID)
	}
	had := len(r.Findings)
	r.Findings = t.Silences.Unsilenced(r, t.Now())
	retry := toldToRetry(r)
	r = t.Policy.Unmuted(r)
	if t.Silences.Covering(r, "", t.Now()) != nil || had > 0 && len(r.Findings) == 0 && !Incomplete(r) {
		t.Log.Info("no alert was posted, as it is muted or silenced", "uri", r.URI)
		return nil
	}
	m := Message{Occasion: Notice, Result: r, Route: t.Routes.Channel(r.TableName, r.Table)}
	if retry {
		if err := t.countRetry(ctx, t.Book.Bucket, m); !t.bucketFailed(err) {
			return err
		}
		return t.countRetry(ctx, t.spare, m)
	}
	if err := t.noticeOrSummary(ctx, m); !t.bucketFailed(err) {
		return err
	}
	return t.once(ctx, t.spare, Key(r), r.ID, t.Window, m)
}

// bucketFailed reports whether an error is the state bucket's, and logs it if so.
func (t *Tracker) bucketFailed(err error) bool {
	failed, ok := errors.AsType[state.Error](err)
	if ok {
		t.Log.Warn("the state bucket cannot be used, so this instance groups alerts on its own", "error", failed.Err)
	}
	return ok
}

func (t *Tracker) noticeOrSummary(ctx context.Context, m Message) error {
	r, key, subject := m.Result, Key(m.Result), AboutUnchecked
	if r.Refused {
		subject = AboutRefusal
	}
	n, err := state.Load[notice](ctx, t.Book.Bucket, noticeOf(key))
	if err != nil {
		return err
	}
	if n.At.IsZero() {
		n.At, _ = t.lastSent(ctx, key)
	}
	grouped := within(n.At, t.Now(), t.Window)
	if grouped && n.Summary == "" {
		t.Log.Info("grouped under an earlier alert", "uri", r.URI)
		return nil
	}
	if !grouped {
		admitted, err := t.admit(ctx, m.Route, subject, key, (*flood).admit)
		if err != nil {
			return err
		}
		if admitted || t.Say == nil {
			return t.once(ctx, t.Book.Bucket, key, r.ID, t.Window, m)
		}
		if _, err := state.Update(ctx, t.Book.Bucket, noticeOf(key), func(n *notice) {
			n.At, n.Summary, n.Table = t.Now(), floodOf(m.Route, subject), plain.Clip(cmp.Or(r.TableName, r.Table), 500)
		}); err != nil {
			return err
		}
	}
	return t.summarise(ctx, m.Route, subject, r.ID)
}

// once posts a message unless one of its key has gone out within the window.
func (t *Tracker) once(ctx context.Context, b *state.Bucket, key, by string, window time.Duration, m Message) error {
	_, err := post(ctx, t, posting[notice]{
		update: updateOf[notice](b, noticeOf(key)),
		by:     by,
		due:    func(n *notice) (Message, bool) { return m, !within(n.At, t.Now(), window) },
		done:   func(n *notice, _ Message, _ Thread) { n.At, n.Summary = t.Now(), "" },
	})
	if errors.Is(err, errClaimed) {
		return nil
	}
	return err
}

// Digest posts the week's status, unless that has been done within it.
func (t *Tracker) Digest(ctx context.Context, status health.Status) error {
	return t.once(ctx, t.Book.Bucket, "digest", "digest", health.Week, Message{Occasion: Digest, Status: status})
}

// unchecked announces what could not be checked. That a sweep cannot finish a table is said only once.
func (t *Tracker) unchecked(ctx context.Context, r validate.Result) error {
	if err := t.notice(ctx, r); err != nil {
		return err
	}
	sweptTable := r.Trigger == triggerSweep && r.Kind == validate.KindCommit
	if !sweptTable || r.Obstacle().Cause == limit.Denied {
		return nil
	}
	in, err := t.Book.Get(ctx, ID{r.Table, r.TableUUID})
	if err == nil {
		_, err = t.Book.Update(ctx, in, func(in *Incident) { in.Unchecked, in.UUID = r.Obstacle().Cause, r.TableUUID })
	}
	if err != nil {
		t.Log.Warn("the next sweep may report this table again", "uri", r.Table, "error", err)
	}
	return nil
}
