package incident

import (
	"context"
	"errors"

	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
)

// deliver tells Slack all that is due, on behalf of a result. Only a caller that has just seen the table
// as it is may tell the end.
func (t *Tracker) deliver(ctx context.Context, in Incident, r validate.Result, mayEnd bool) (_ Incident, err error) {
	flooded, route := in.Told.Flooded, in.Told.Route
	for turn := in.Turn; ; {
		o, shown := in.Due(t.quiet(in))
		// One more file is not worth an edit: its commit follows.
		if o == Nothing || o == Ended && (!mayEnd || in.Turn != turn) || o == Changed && r.Kind != validate.KindCommit {
			break
		}
		if shown.Told.At.IsZero() || shown.Told.Thread.TS == "" && !shown.Told.Flooded {
			shown.Told.Route = t.Routes.Channel(in.Name, in.Table)
		}
		way, err := t.choose(ctx, o, shown)
		switch {
		case err != nil || way == later:
			return in, err
		case way == aloud:
			in, err = t.postIncident(ctx, o, shown, r)
		default:
			shown.Told.Flooded = shown.Told.Flooded || way == inSummary
			in, err = t.record(ctx, o, shown, r)
		}
		switch {
		case errors.Is(err, errClaimed) && mayEnd && in.End != nil: // the other may not tell the end
			return in, state.ErrBusy
		case errors.Is(err, errClaimed): // it goes on to whatever else is due
			return in, nil
		case err != nil:
			return in, err
		}
		if shown.Told.Flooded {
			flooded, route = true, shown.Told.Route
		}
	}
	if flooded && (!mayEnd || len(in.Faults) == 0) { // once for each result
		err = t.summarise(ctx, route, "", r.ID)
	}
	return in, err
}

// way is how something that is due gets told.
type way int

const (
	aloud     way = iota
	quietly       // there is nothing to post
	inSummary     // the channel is flooded
	later         // when the flood is over
)

func (t *Tracker) choose(ctx context.Context, o Occasion, in Incident) (way, error) {
	threaded, expired := in.Told.Thread.TS != "", o == Ended && in.End.By == ByExpiry
	switch {
	case t.Say == nil:
		return aloud, nil
	case o == Opened || o == Reminder || o == Ended && !expired && in.Told.Flooded && !in.Told.Own:
		if admitted, err := t.admit(ctx, in.Told.Route, "", in.Table, (*flood).admit); !admitted || err != nil {
			return inSummary, err
		}
	case threaded:
	case !in.Told.Own || expired || o == Moved:
		return quietly, nil
	case o != Ended:
		if admitted, err := t.admit(ctx, in.Told.Route, "", in.Table, (*flood).admitNews); !admitted || err != nil {
			return later, err
		}
	}
	return aloud, nil
}

// postIncident posts nothing if the incident has moved on.
func (t *Tracker) postIncident(ctx context.Context, o Occasion, shown Incident, r validate.Result) (Incident, error) {
	return post(ctx, t, posting[Incident]{
		update: func(ctx context.Context, step func(*Incident)) (Incident, error) {
			return t.Book.Update(ctx, shown, step)
		},
		by: r.ID,
		due: func(in *Incident) (Message, bool) {
			due, latest := in.Due(t.quiet(*in))
			latest.Told.Route = shown.Told.Route
			m := Message{Occasion: o, Incident: latest, Result: r, Route: latest.Told.Route, Thread: latest.Told.Thread}
			return m, due == o && in.Told.At.Equal(shown.Told.At) && (o != Ended || in.Turn == shown.Turn)
		},
		before: func(m Message) error { return t.beforeEnd(ctx, o, m.Incident, r) },
		done: func(in *Incident, m Message, thread Thread) {
			m.Incident.Told.Own, m.Incident.Told.Thread = true, thread
			in.Delivered(o, m.Incident, t.Now())
		},
	})
}

// record notes what needs no message of its own, if the incident is still as it was.
func (t *Tracker) record(ctx context.Context, o Occasion, shown Incident, r validate.Result) (Incident, error) {
	if err := t.beforeEnd(ctx, o, shown, r); err != nil {
		return shown, err
	}
	return t.Book.Update(ctx, shown, func(in *Incident) {
		if in.Turn == shown.Turn && in.Told.At.Equal(shown.Told.At) && in.Claimed.Equal(shown.Claimed) {
			in.Delivered(o, shown, t.Now())
		}
	})
}

// beforeEnd gives the audit trail its row before the end is recorded, so that a kill can repeat it and cannot lose it.
func (t *Tracker) beforeEnd(ctx context.Context, o Occasion, shown Incident, r validate.Result) error {
	if o != Ended {
		return nil
	}
	if shown.Told.Flooded && shown.State() != StateResolved {
		if _, err := state.Update(ctx, t.Book.Bucket, floodOf(shown.Told.Route, ""), func(f *flood) { f.Unresolved = true }); err != nil {
			return err
		}
	}
	if r.Incident == shown.State() {
		return nil
	}
	return t.Publish(ctx, shown.Result(shown.End.At), false)
}
