package incident

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
)

// The gate's answer "try again" is announced once it has come so often within so long. By default an engine sends
// a commit five times, so one that gives up is always announced, and one that gets through is not by itself.
const (
	RetriesToAlert = 5
	RetryPeriod    = time.Hour
)

// toldToRetry reports whether the gate kept a commit back only for a cause that may pass. It takes a result
// without its silenced findings, as the gate does.
func toldToRetry(r validate.Result) bool {
	return r.Refused && r.Obstacle().Cause == limit.Time && !slices.ContainsFunc(r.Findings, fails)
}

// countRetry counts all tables of a channel together, since the cause is usually the gate's or the catalog's.
func (t *Tracker) countRetry(ctx context.Context, b *state.Bucket, m Message) error {
	r, key := m.Result, state.Hash("retry", m.Route)
	n, err := state.Update(ctx, b, noticeOf(key), func(n *notice) {
		if n.Retries == nil {
			n.Retries = map[string]time.Time{}
		}
		maps.DeleteFunc(n.Retries, func(_ string, at time.Time) bool { return !within(at, r.CheckedAt, RetryPeriod) })
		if len(n.Retries) == RetriesToAlert-1 && n.Retries[r.ID].IsZero() {
			n.Decisive = r.ID
		}
		if len(n.Retries) < RetriesToAlert { // more would only cost writes
			n.Retries[r.ID] = r.CheckedAt
		}
	})
	if err != nil || len(n.Retries) < RetriesToAlert && n.Decisive != r.ID {
		return err
	}
	m.Occasion = Retries
	return t.once(ctx, b, key, r.ID, t.Window, m)
}
