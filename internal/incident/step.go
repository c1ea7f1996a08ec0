package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

const (
	mostFaults = 300
	mostPast   = 900
	// uncommittedFor is how long a file may wait for its commit.
	uncommittedFor = 24 * time.Hour
	// burst is how long one faulty file stands for others that break the same rules.
	burst = time.Hour
	// longestQuiet is where the time between reminders stops doubling.
	longestQuiet = 24 * time.Hour
)

// Sighting is the faults of one result.
type Sighting struct {
	ID                string
	Faults            []Fault
	More              bool
	Writer, Committer string
	Readers           []readers.Reading
	Commit            bool
	Superseded        bool // the table is known to have another metadata file by now
}

// See takes in a result, and reports whether it has. It leaves one that comes twice, or late with faults that have ended.
func (in *Incident) See(s Sighting, now time.Time) bool {
	ended := !slices.ContainsFunc(s.Faults, func(f Fault) bool { return !slices.Contains(in.Past, f.key()) })
	if slices.Contains(in.Past, s.ID) || ended && (!s.Commit || s.Superseded) {
		return false
	}
	if !s.Commit && in.standsFor(s, now) {
		return true
	}
	if s.Commit {
		in.remember(s.ID)
		in.Reviewed = ""
	}
	in.Turn++
	for i, f := range s.Faults {
		s.Faults[i].Turn = in.Turn
		if s.Superseded && f.Scope() == rules.HistoryScope && !in.has(f) { // what undoes it may lie behind the checkpoint
			delete(in.Checkpoints, f.Ref)
		}
	}
	in.add(s, now)
	return true
}

// standsFor spares a burst of faulty files a write for each. Their commit names them all.
func (in *Incident) standsFor(s Sighting, now time.Time) bool {
	news := func(f Fault) bool { return !slices.Contains(in.Rules(), f.Rule) }
	if !in.Open() || slices.ContainsFunc(s.Faults, news) || now.Sub(in.Written) > burst {
		return false
	}
	in.More = in.More || !in.has(s.Faults[0])
	return true
}

func (in *Incident) has(f Fault) bool {
	return slices.ContainsFunc(in.standing(), func(g Fault) bool { return g.key() == f.key() })
}

func (in *Incident) add(s Sighting, now time.Time) {
	switch {
	case len(s.Faults) == 0:
		return
	case in.End != nil && in.State() != StateResolved:
		in.finish(now)
	case in.End != nil: // Slack may have been told of the end, so it must hear of every fault again
		for i := range in.Faults {
			in.Faults[i].Gone = true
		}
		s.Faults = slices.Concat(s.Faults, in.End.Silenced)
		in.End, in.Told.Rules = nil, nil
	}
	if len(in.Faults) == 0 {
		in.Opened = now
	}
	lead, committed, had := cmp.Or(in.Faults...), map[string]bool{}, in.Rules()
	for _, f := range in.standing() {
		committed[f.key()] = f.Ref != ""
	}
	in.Impact.add(slices.DeleteFunc(slices.Clone(s.Faults), func(f Fault) bool { return committed[f.key()] }), now)
	for _, rule := range (Incident{Faults: s.Faults}).Rules() {
		if !slices.Contains(had, rule) {
			in.log(now, "found "+rule)
		}
	}
	in.keep(slices.Concat(in.Faults, s.Faults), now)
	in.More = in.More || s.More
	in.Readers = readers.Worse(in.Readers, s.Readers)
	if s.Faults[0].Ref == "" {
		in.Written = now
	}
	if in.Faults[0].key() != lead.key() || in.Faults[0].Ref != lead.Ref {
		in.Writer, in.Committer = cmp.Or(s.Writer, in.Writer), s.Committer
	}
}

// keep makes these the faults, each once and as far as it has got. Past the limit it keeps only new rules.
func (in *Incident) keep(faults []Fault, now time.Time) {
	slices.SortStableFunc(faults, func(a, b Fault) int { return a.rank() - b.rank() })
	places, broken := map[string]int{}, map[string]bool{}
	in.Faults = nil
	for _, f := range faults {
		switch i, kept := places[f.key()]; {
		case kept:
			in.Faults[i].Turn = max(in.Faults[i].Turn, f.Turn)
		case len(in.Faults) >= mostFaults && broken[f.Rule]:
			in.More = true
		default:
			places[f.key()], broken[f.Rule] = len(in.Faults), true
			in.Faults = append(in.Faults, f)
		}
	}
	if in.Stage() != OnMain {
		in.OnMain = time.Time{}
	} else if in.OnMain.IsZero() {
		in.OnMain = cmp.Or(in.Faults[0].Made, now)
		if in.Told.Stage == OnBranch { // it was made before it got here
			in.OnMain = now
		}
		in.log(now, "seen on main")
	}
}

func (in *Incident) remember(keys ...string) {
	in.Past = append(slices.DeleteFunc(in.Past, func(key string) bool { return slices.Contains(keys, key) }), keys...)
	in.Past = in.Past[max(0, len(in.Past)-mostPast):]
}

// Review is a check of the table as it is now, on main and on each branch that has a fault. Its Faults are all
// that it has found, whether or not they were known.
type Review struct {
	Sighting
	Turn        int       // of the incident that it started from
	Began       time.Time // before the table was loaded
	Metadata    string
	Complete    bool // nothing cut it short, so a fault that it lacks is gone
	Checkpoints map[string]validate.Checkpoint
	PassedOver  func(metadata string) bool // whether a commit has lost its race
	End         End                        // what has removed the faults, if they are gone
}

// Review takes in a review, unless a later one has come first. One that is incomplete ends nothing, and repeats nothing.
func (in *Incident) Review(v Review, silenced func(Fault) bool, now time.Time) {
	if v.Began.Before(in.ReviewedAt) {
		return
	}
	v.Faults = slices.DeleteFunc(slices.Clone(v.Faults), func(f Fault) bool {
		return slices.Contains(in.Dismissed, f.key()) || !v.Complete && (in.has(f) || slices.Contains(in.Past, f.key()))
	})
	if len(in.Faults)+len(v.Faults) == 0 || !v.Complete && len(v.Faults) == 0 {
		return
	}
	overtaken := in.Turn != v.Turn
	in.Turn++
	if !v.Complete {
		in.add(v.Sighting, now)
		return
	}
	heard := func(f Fault) bool { return f.Ref != "" && !silenced(f) }
	hadHeard := slices.ContainsFunc(in.Faults, heard)
	if in.End == nil || slices.ContainsFunc(v.Faults, heard) || len(v.Faults) > 0 && !hadHeard {
		in.add(v.Sighting, now)
	}
	in.endAllBut(v)
	if in.End == nil && len(in.Faults) >= mostFaults { // those that have ended make room for the ones that did not fit
		in.keep(slices.Concat(in.Faults, v.Faults), now)
	}
	in.ReviewedAt, in.Metadata, in.Reviewed = v.Began, v.Metadata, ""
	if !overtaken { // a late result may need an older one
		in.Checkpoints, in.Reviewed = v.Checkpoints, v.Metadata
	}

	live := slices.DeleteFunc(in.standing(), func(f Fault) bool { return f.Ref == "" })
	ended := slices.ContainsFunc(in.Faults, func(f Fault) bool { return f.Gone })
	switch {
	case in.End != nil:
		in.End.Metadata = v.Metadata
	case ended && (len(live) == 0 || hadHeard && !slices.ContainsFunc(live, heard)):
		in.Faults = slices.DeleteFunc(in.Faults, func(f Fault) bool { return !f.Gone })
		in.End = &v.End
		in.End.At, in.End.Metadata, in.End.Silenced = now, v.Metadata, live
	default:
		in.More = v.More || in.More && len(live) == 0
		if len(live) == len(in.standing()) { // the review has seen all that stands
			in.Readers = v.Readers
		}
		in.keep(slices.DeleteFunc(in.Faults, func(f Fault) bool { return f.Gone && (silenced(f) || slices.Contains(in.Told.Rules, f.Rule)) }), now)
	}
}

// endAllBut ends the committed faults that a review has looked for and not found.
func (in *Incident) endAllBut(v Review) {
	found := map[[2]string]string{}
	for _, f := range slices.Backward(v.Faults) {
		found[[2]string{f.Rule, f.place()}] = f.Ref
	}
	for i := range in.Faults {
		f := &in.Faults[i]
		switch ref := found[[2]string{f.Rule, f.place()}]; {
		case f.Gone || in.End != nil:
		case ref != "":
			f.Ref, f.Unconfirmed = ref, false
		case f.Turn > v.Turn:
		case f.Commit != "" && v.PassedOver(f.Commit):
			f.Ref, f.Commit, f.Unconfirmed = "", "", false
			in.Written = v.Began
		case f.Ref != "":
			f.Gone = true
			in.remember(f.key())
		}
	}
}

// Drop ends the incident of a table that is no more.
func (in *Incident) Drop(now time.Time) {
	if in.Open() {
		in.End, in.Turn = &End{By: ByTableDrop, At: now}, in.Turn+1
	}
}

// Tick lets time pass. The first reminder is due after the window, and each later one after twice as long.
func (in *Incident) Tick(window time.Duration, now time.Time) {
	switch quiet := min(window<<min(in.Told.Reminders, 12), max(window, longestQuiet)); {
	case !in.Open():
	case in.Stage() == Uncommitted:
		if now.Sub(in.Written) >= uncommittedFor {
			in.End = &End{By: ByExpiry, At: now}
		}
	case !in.Told.At.IsZero() && now.Sub(in.Told.At) >= quiet:
		in.Remind = true
	}
}

// Close ends an open incident by hand, and accepts what its commits did to the rows.
func (in *Incident) Close(now time.Time) {
	if !in.Open() {
		return
	}
	in.End, in.Turn = &End{By: ByHand, At: now}, in.Turn+1
	for _, f := range in.Faults {
		in.remember(f.key())
		in.Dismissed = append(in.Dismissed, f.key())
		if f.SnapshotID != "" && !slices.Contains(in.Accepted, f.SnapshotID) {
			in.Accepted = append(in.Accepted, f.SnapshotID)
		}
	}
	in.Accepted = in.Accepted[max(0, len(in.Accepted)-mostFaults):]
	in.Dismissed = in.Dismissed[max(0, len(in.Dismissed)-mostPast):]
}

// Acknowledge quiets the rules that an open incident has so far.
func (in *Incident) Acknowledge(until time.Time, reason string, now time.Time) {
	if in.Open() {
		in.Ack = Ack{until, reason, in.Rules()}
		in.log(now, fmt.Sprintf("acknowledged until %s: %s", until.UTC().Format(time.RFC3339), reason))
	}
}

// Quiets reports whether the acknowledgement holds for a rule.
func (a Ack) Quiets(rule string, now time.Time) bool {
	return now.Before(a.Until) && slices.Contains(a.Rules, rule)
}

// finish leaves only what outlasts an incident.
func (in *Incident) finish(now time.Time) {
	for _, f := range in.Faults {
		in.remember(f.key())
	}
	end, history := in.End, in.Records()
	next := Incident{
		Table: in.Table, Name: in.Name, UUID: in.UUID, Owner: in.Owner, Turn: in.Turn + 1, Metadata: in.Metadata,
		Past: in.Past, Accepted: in.Accepted, Dismissed: in.Dismissed, Unchecked: in.Unchecked, Successor: in.Successor,
		History: history[max(0, len(history)-mostRecords):], document: in.document, first: in.first,
	}
	if end.Unsure || end.By == ByTableDrop {
		next.Doubted = &Doubted{Faults: in.Faults, Fix: end.Metadata}
	}
	if len(end.Silenced) > 0 {
		next.Checkpoints = in.Checkpoints
	}
	*in = next
	in.add(Sighting{Faults: end.Silenced}, now)
	end.Silenced = nil
}

// Occasion is why Slack is told something.
type Occasion int

// The occasions. Those from Opened to Ended are an incident's.
const (
	Nothing Occasion = iota
	Opened
	NewRule
	ReachedMain
	Moved // to any other stage
	Reminder
	Changed // in something else that the message shows
	Ended
	Digest  // of the week
	Notice  // a result that is no fault of the table: a refusal, or something unchecked
	Retries // the gate keeps answering "try again"
	Flooded // the summary is new
	Counted // the summary's count has changed
)

// Due returns what Slack has yet to be told, and the incident as it is to be shown: without silenced faults.
func (in Incident) Due(silenced func(Fault) bool) (Occasion, Incident) {
	heard := slices.DeleteFunc(slices.Clone(in.Faults), silenced)
	if len(heard) == 0 && in.End != nil || in.End != nil && (in.End.By == ByHand || in.End.By == ByTableDrop && !in.Told.At.IsZero()) {
		return Ended, in
	}
	in.Faults = heard
	switch {
	case len(heard) == 0:
		return Nothing, in
	case in.Told.At.IsZero():
		return Opened, in
	case slices.ContainsFunc(heard, func(f Fault) bool { return !slices.Contains(in.Told.Rules, f.Rule) }):
		return NewRule, in
	case in.End != nil:
		return Ended, in
	case in.Stage() != in.Told.Stage && in.Stage() == OnMain:
		return ReachedMain, in
	case in.Stage() != in.Told.Stage:
		return Moved, in
	case in.Remind:
		return Reminder, in
	case in.Told.Thread.TS != "" && in.facts() != in.Told.Facts:
		return Changed, in
	}
	return Nothing, in
}

func (in Incident) facts() string {
	facts := fmt.Sprint(in.Name, in.Owner, in.Files(), in.Rules(), in.Faults[0].File)
	if in.Faults[0].Unconfirmed {
		facts += "?"
	}
	return state.Hash(facts)
}

// Delivered records that Slack has taken what Due returned. The incident may have moved on meanwhile.
func (in *Incident) Delivered(o Occasion, shown Incident, now time.Time) {
	switch {
	case !in.Opened.Equal(shown.Opened):
		return
	case o == Ended && in.End != nil:
		in.finish(now)
		return
	case o == Ended: // a fault came while the end was on its way, and is an incident of its own
		in.Told, in.Opened, in.Remind = Told{}, now, false
		return
	}
	in.Told = shown.Told
	in.Told.Stage, in.Told.Facts = shown.Stage(), shown.facts()
	in.Told.Rules = slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.Told.Rules, shown.Rules()))))
	if o != Moved && o != Changed {
		in.Told.At, in.Remind = now, false
	}
	if o == Reminder {
		in.Told.Reminders++
	}
	if o == Opened {
		in.log(now, "announced")
	}
	if len(in.standing()) > 0 {
		in.keep(slices.DeleteFunc(in.Faults, func(f Fault) bool { return f.Gone && slices.Contains(in.Told.Rules, f.Rule) }), now)
	}
}
