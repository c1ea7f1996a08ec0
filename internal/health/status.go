package health

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/state"
)

// After so long, something is stale. Ticks come every 15 minutes, and sweeps daily.
const (
	tickAge, sweepAge = time.Hour, 26 * time.Hour
	// sweepTime is how long a sweep may take to get to a table.
	sweepTime = 12 * time.Hour
	// eventDelay is how much later than the last event a table may have been committed to.
	eventDelay = 3 * EventPause
)

// Week is a little less, since sweeps do not start to the second.
const Week = 7*24*time.Hour - time.Hour

// Status is the output of `icevet status --json`.
type Status struct {
	Event   time.Time `json:"last_event,omitzero"`
	Tick    time.Time `json:"last_tick,omitzero"`
	Sweep   time.Time `json:"last_sweep,omitzero"`
	Catalog bool      `json:"catalog"`

	Tables    int         `json:"tables"`
	Checked   int         `json:"tables_checked"`
	Excluded  int         `json:"tables_excluded"`
	Uncovered []Uncovered `json:"uncovered,omitempty"`

	Bytes      int64 `json:"bytes"`
	BytesRead  int64 `json:"bytes_read"`
	SweepsLeft int64 `json:"sweeps_left"` // until all rows have been read, or -1 if none are

	Incidents int      `json:"open_incidents"`
	Problems  []string `json:"problems,omitempty"`

	FullWeek bool `json:"-"` // has passed since the first sweep
}

// Uncovered is a table that the last sweep has not checked.
type Uncovered struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// Healthy reports whether nothing is stale or uncovered.
func (s Status) Healthy() bool { return len(s.Problems)+len(s.Uncovered) == 0 }

// Percent returns the share of the rows that has been read, by their stored bytes.
func (s Status) Percent() int64 {
	if s.Bytes == 0 {
		return 100
	}
	return int64(100 * float64(s.BytesRead) / float64(s.Bytes))
}

// Read takes two reads and a listing.
func Read(ctx context.Context, b *state.Bucket, now time.Time) (Status, error) {
	pulse, err := state.Load[Pulse](ctx, b, pulseName)
	if err != nil {
		return Status{}, err
	}
	sweep, err := state.Load[Sweep](ctx, b, sweepName)
	if err != nil {
		return Status{}, err
	}
	markers, err := b.List(ctx, tablePrefix)
	if err != nil {
		return Status{}, err
	}
	labels := map[string]map[string]string{}
	for _, m := range markers {
		labels[m.Name] = m.Fields
	}
	s := Status{Event: pulse.Event, Tick: pulse.Tick, Sweep: sweep.At, Catalog: pulse.Catalog, Tables: len(sweep.Tables)}
	s.FullWeek = !sweep.First.IsZero() && now.Sub(sweep.First) > Week
	var lastCommit time.Time
	for _, name := range sweep.Tables {
		table := labels[documentOf(name)]
		s.add(name, table, sweep, now)
		if updated, _ := time.Parse(time.RFC3339, table["updated"]); updated.After(lastCommit) && updated.Before(now) {
			lastCommit = updated
		}
	}
	s.judge(pulse, sweep, lastCommit, now)
	return s, nil
}

func (s *Status) add(name string, table map[string]string, sweep Sweep, now time.Time) {
	at, _ := time.Parse(time.RFC3339, table["at"])
	overdue := at.Before(sweep.At) && (now.Sub(sweep.At) > sweepTime || now.Sub(at) > sweepAge+sweepTime)
	switch {
	case overdue:
		s.Uncovered = append(s.Uncovered, Uncovered{name, "the sweep has not got to it"})
	case table["excluded"] == "true":
		s.Excluded++
	case table["unchecked"] != "":
		s.Uncovered = append(s.Uncovered, Uncovered{name, table["unchecked"]})
	default:
		s.Checked++
	}
	bytes, _ := strconv.ParseInt(table["bytes"], 10, 64)
	unread, _ := strconv.ParseInt(table["unread"], 10, 64)
	s.Bytes, s.BytesRead = s.Bytes+bytes, s.BytesRead+bytes-unread
	if unread > 0 && sweep.Budget <= 0 {
		s.SweepsLeft = -1
	} else if unread > 0 {
		s.SweepsLeft = max(s.SweepsLeft, (unread-1)/sweep.Budget+1)
	}
}

func (s *Status) judge(pulse Pulse, sweep Sweep, lastCommit, now time.Time) {
	problem := func(format string, args ...any) { s.Problems = append(s.Problems, fmt.Sprintf(format, args...)) }
	if now.Sub(s.Tick) > tickAge {
		problem("no tick has come within an hour")
	}
	if lastCommit.After(pulse.First) && lastCommit.Sub(s.Event) > eventDelay {
		problem("a table was committed to at %s, and no event has come for that", lastCommit.Format(time.RFC3339))
	}
	switch {
	case !s.Catalog:
	case now.Sub(s.Sweep) > sweepAge:
		problem("no sweep has started within a day")
	case sweep.Unlisted != "":
		problem("the last sweep could not list every table: %s", sweep.Unlisted)
	case sweep.Shrunk():
		problem("%s", sweep.Shrinkage())
	}
}

// Shrinkage words what Shrunk has found.
func (s Sweep) Shrinkage() string {
	if s.Before == 0 {
		return "the catalog lists no table"
	}
	return fmt.Sprintf("the catalog lists %s, where the sweep before saw %d", plain.Count(len(s.Tables), "table"), s.Before)
}
