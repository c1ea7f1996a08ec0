package incident

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/icevet/icevet/internal/state"
)

// These keep a flood to 15 messages in a channel: ten of its own, three of news, and two summaries, or a
// third in place of some news.
const (
	ownMessages = 10
	newsPosts   = 3
	growth      = 25 // by which a count must grow to be posted again before the tick

	floodQuiet   = 10 * time.Minute // without a new table, after which a flood is over
	longestFlood = time.Hour
	countPause   = 30 * time.Second // between two counts of an instance, since Slack takes about 50 edits a minute

	floodPrefix = "floods/v1/"
)

// flood is what one channel has been told of late.
type flood struct {
	Started time.Time `json:"started_at"`
	Last    time.Time `json:"last_at"`
	Own     []string  `json:"own,omitempty"`  // tables that have had a message
	News    []string  `json:"news,omitempty"` // tables that have had another
	Over    bool      `json:"over,omitempty"` // a table has had none
	Posts   int       `json:"posts,omitempty"`
	Ticked  bool      `json:"ticked,omitempty"`

	// The summary outlasts the flood, until it stands for no table.
	Count      int    `json:"count,omitempty"`
	Thread     Thread `json:"thread,omitzero"`
	Unresolved bool   `json:"unresolved,omitempty"` // one of its incidents has ended without a check
	Claim
}

// floodOf names a channel's flood of incidents, or with a subject that of such notices.
func floodOf(route string, subject Subject) string {
	if subject == "" {
		return floodPrefix + state.Hash(route) + ".json"
	}
	return floodPrefix + state.Hash(route, string(subject)) + ".json"
}

func (f flood) Labels() (map[string]string, bool) { return nil, f.Count == 0 }

func (f *flood) renew(now time.Time) {
	if now.Sub(f.Last).Abs() > floodQuiet || now.Sub(f.Started) > longestFlood {
		*f = flood{Started: now, Last: now, Count: f.Count, Thread: f.Thread, Unresolved: f.Unresolved, Claim: f.Claim}
	}
}

// admit reports whether a table gets a message of its own. In a flood it changes little, so it is rarely written.
func (f *flood) admit(table string, now time.Time) bool {
	f.renew(now)
	if join(&f.Own, table, ownMessages) {
		return true
	}
	f.Over = true
	if now.Sub(f.Last) > time.Minute {
		f.Last = now
	}
	return false
}

// admitNews reports whether a table's news may be posted to the channel now.
func (f *flood) admitNews(table string, now time.Time) bool {
	f.renew(now)
	return join(&f.News, table, newsPosts-max(0, f.Posts-1))
}

// join adds an item to a set if that has room, and reports whether the set has it.
func join(set *[]string, item string, most int) bool {
	if !slices.Contains(*set, item) && len(*set) < most {
		*set = append(*set, item)
	}
	return slices.Contains(*set, item)
}

// due says what to tell of a summary that stands for so many tables.
func (f flood) due(count int, tick bool, now time.Time) Occasion {
	switch {
	case count > 0 && (f.Count == 0 || f.Over && f.Posts == 0), count == 0 && f.Count > 0:
		return Flooded
	case count > 0 && f.Thread.TS != "" && count != f.Count:
		return Counted
	case f.Thread.TS != "":
	case tick && count > f.Count && (!f.Ticked || now.Sub(f.Last) > floodQuiet), f.mayGrow() && count >= growth*f.Count && count > 0:
		return Flooded
	}
	return Nothing
}

func (f flood) mayGrow() bool { return f.Posts == 1 && len(f.News) < newsPosts }

// Summary stands for the tables of a flood. Its Rule and Writer are those that most of them have.
type Summary struct {
	Subject                Subject // none for incidents
	Count                  int
	Rule, Writer           string
	RuleCount, WriterCount int
	Tables, Owners         []string // all that are known, sorted
	Unresolved             bool     // some of its incidents have ended without a check
}

func (t *Tracker) admit(ctx context.Context, route string, subject Subject, table string, step func(*flood, string, time.Time) bool) (admitted bool, err error) {
	_, err = state.Update(ctx, t.Book.Bucket, floodOf(route, subject), func(f *flood) { admitted = step(f, table, t.Now()) })
	return admitted, err
}

// summarise brings a channel's summary up to date, on behalf of a result or else of a tick. It fails only if the
// flood has no summary yet, since the next tick corrects a count.
func (t *Tracker) summarise(ctx context.Context, route string, subject Subject, by string) error {
	name, tick := floodOf(route, subject), by == ""
	f, err := state.Load[flood](ctx, t.Book.Bucket, name)
	if err != nil || f.Count == 0 && !f.Over {
		return err
	}
	untold := f.Over && f.Posts == 0
	last, _ := t.counted.LoadOrStore(name, time.Time{})
	if !tick && !untold && (within(last.(time.Time), t.Now(), countPause) || !t.counted.CompareAndSwap(name, last, t.Now())) {
		return nil
	}
	s, err := t.count(ctx, name, subject)
	if err == nil {
		err = t.postSummary(ctx, route, s, by)
	}
	if err == nil || errors.Is(err, errClaimed) {
		return nil
	} else if untold {
		return err
	}
	t.Log.Info("the summary's count waits for the next tick", "error", err)
	return nil
}

func (t *Tracker) count(ctx context.Context, flood string, subject Subject) (s Summary, err error) {
	prefix := incidentPrefix
	if subject != "" {
		prefix = noticePrefix
	}
	markers, err := t.Book.Bucket.List(ctx, prefix)
	rules, writers := map[string]int{}, map[string]int{}
	for _, m := range markers {
		at, _ := time.Parse(time.RFC3339, m.Fields["at"])
		if m.Fields["summary"] != flood || subject != "" && !within(at, t.Now(), t.Window) {
			continue
		}
		rules[m.Fields["rule"]]++
		writers[m.Fields["writer"]]++
		s.Tables = append(s.Tables, cmp.Or(m.Fields["name"], m.Fields["table"]))
		if owner := m.Fields["owner"]; owner != "" && !slices.Contains(s.Owners, owner) {
			s.Owners = append(s.Owners, owner)
		}
	}
	slices.Sort(s.Tables)
	slices.Sort(s.Owners)
	s.Subject, s.Count = subject, len(s.Tables)
	s.Rule, s.RuleCount = commonest(rules)
	s.Writer, s.WriterCount = commonest(writers)
	return s, err
}

func (t *Tracker) postSummary(ctx context.Context, route string, s Summary, by string) error {
	tick, update := by == "", updateOf[flood](t.Book.Bucket, floodOf(route, s.Subject))
	if s.Subject != "" && s.Count == 0 { // notices have no end to tell
		_, err := update(ctx, func(f *flood) { f.Count, f.Thread = 0, Thread{} })
		return err
	}
	_, err := post(ctx, t, posting[flood]{
		update: update,
		by:     by,
		due: func(f *flood) (Message, bool) {
			m := Message{Occasion: f.due(s.Count, tick, t.Now()), Summary: s, Route: route, Thread: f.Thread}
			m.Summary.Unresolved = f.Unresolved
			if m.Occasion == Flooded && s.Count > 0 {
				m.Thread = Thread{}
			}
			return m, m.Occasion != Nothing
		},
		done: func(f *flood, m Message, thread Thread) {
			f.Count, f.Thread, f.Unresolved = s.Count, thread, f.Unresolved && s.Count > 0
			if m.Occasion == Flooded {
				f.Posts, f.Ticked = f.Posts+1, f.Ticked || tick
			}
		},
	})
	return err
}

func commonest(counts map[string]int) (value string, count int) {
	for _, v := range slices.Sorted(maps.Keys(counts)) {
		if counts[v] > count {
			value, count = v, counts[v]
		}
	}
	return value, count
}
