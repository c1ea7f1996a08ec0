package incident

import (
	"context"
	"time"

	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
)

// updateWith applies a step that takes in some faults, on behalf of a result if there is an id. It counts a table's
// first incident as told, if the faults have been announced.
func (t *Tracker) updateWith(ctx context.Context, in Incident, s Sighting, id string, step func(*Incident)) (Incident, error) {
	var announced time.Time
	if in.blank() {
		announced = t.announced(ctx, s, in.Table, id)
	}
	return t.Book.Update(ctx, in, func(in *Incident) {
		first := in.blank()
		step(in)
		if first && !announced.IsZero() && in.Open() {
			in.Told.Own = true
			in.Delivered(Opened, *in, announced)
		}
	})
}

// announced returns when a release without incidents posted these faults, or the zero Time. Its post counts
// if it is within the window, or was about this very result, or came after the faults were committed.
func (t *Tracker) announced(ctx context.Context, s Sighting, table, id string) time.Time {
	if len(s.Faults) == 0 {
		return time.Time{}
	}
	r := validate.Result{Table: table, Status: validate.Fail, Kind: validate.KindCommit}
	if id != "" && !s.Commit {
		r.Kind = validate.KindOther
	}
	older := true
	latest := time.Time{}
	for _, f := range s.Faults {
		r.Findings, older = append(r.Findings, f.Finding), older && !f.Made.IsZero()
		if f.Made.After(latest) {
			latest = f.Made
		}
	}
	at, result := t.lastSent(ctx, Key(r))
	if at.Sub(t.Now()) > t.Window {
		return time.Time{}
	}
	if within(at, t.Now(), t.Window) || id != "" && result == id || older && at.After(latest) {
		return at
	}
	return time.Time{}
}

// lastSent reads the journal that older releases kept of each group of alerts, as empty objects whose names count down:
//
//	alerts/v1/<key>/<9999999999 - n>    custom metadata: state, at, result
//
// It returns the zero Time unless the last entry says that a message was sent.
func (t *Tracker) lastSent(ctx context.Context, key string) (at time.Time, result string) {
	if t.Book.Name == "" {
		return at, ""
	}
	ctx, cancel := context.WithTimeout(ctx, state.Timeout)
	defer cancel()
	m, err := t.Store.First(ctx, t.Book.Name, "alerts/v1/"+key+"/")
	if err != nil || m.Fields["state"] != "sent" {
		return at, ""
	}
	at, _ = time.Parse(time.RFC3339, m.Fields["at"]) // an unreadable time is long past
	return at, m.Fields["result"]
}
