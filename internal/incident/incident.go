// Package incident follows each faulty table from its first alert to its end, and decides what Slack is told.
//
// An Incident is a table's state, and its methods are the steps: they read no clock and call nothing. A
// Tracker keeps incidents in the state bucket, checks their tables again, and delivers what is due.
package incident

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

// Incident is what is known of one table. It is open from its first fault until it has an End, and has no
// faults again once that end has been told. Later releases must read its JSON.
type Incident struct {
	Table string `json:"table"` // its location, or gs://bucket for files outside any table
	Name  string `json:"table_name,omitempty"`
	UUID  string `json:"table_uuid,omitempty"`
	Owner string `json:"owner,omitempty"`

	Faults    []Fault   `json:"faults,omitempty"`
	More      bool      `json:"more_faults,omitempty"` // than are kept
	Writer    string    `json:"writer,omitempty"`
	Committer string    `json:"committer,omitempty"`
	Opened    time.Time `json:"opened_at,omitzero"`
	Written   time.Time `json:"written_at,omitzero"`    // of the last fault that was not yet committed
	OnMain    time.Time `json:"on_main_since,omitzero"` // zero while no fault is there
	End       *End      `json:"end,omitempty"`

	Readers []readers.Reading `json:"readers,omitempty"` // what the named engines do with the faults

	Turn        int                            `json:"turn,omitempty"`        // counts the results and reviews taken in
	Metadata    string                         `json:"metadata,omitempty"`    // the newest metadata file that the table is known to have had
	Reviewed    string                         `json:"reviewed,omitempty"`    // that of the last review, if it left nothing to do
	ReviewedAt  time.Time                      `json:"reviewed_at,omitzero"`  // when that review began
	Checkpoints map[string]validate.Checkpoint `json:"checkpoints,omitempty"` // by branch

	Told   Told `json:"told,omitzero"`
	Remind bool `json:"remind,omitempty"`
	Ack    Ack  `json:"ack,omitzero"`
	Claim

	Impact   Impact   `json:"impact,omitzero"`
	Timeline []Moment `json:"timeline,omitempty"`

	// These outlast the incident.
	Past      []string       `json:"past,omitempty"`      // keys of ended faults and of results taken in
	Accepted  []string       `json:"accepted,omitempty"`  // snapshots whose faults were closed by hand
	Dismissed []string       `json:"dismissed,omitempty"` // keys of those faults
	Unchecked validate.Cause `json:"unchecked,omitempty"` // why sweeps fall short, once that has been told
	Doubted   *Doubted       `json:"doubted,omitempty"`
	History   []Record       `json:"history,omitempty"`   // the last incidents that have ended, oldest first
	Successor string         `json:"successor,omitempty"` // the uuid of a newer table at the same location

	document, first string // its name in the Book, and that of the location's first table if that is another
}

// Ack quiets some rules of an incident for a time.
type Ack struct {
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	Rules  []string  `json:"rules"`
}

// Doubted is an end that the table's next commit may show to be false: a fix that no catalog has confirmed, or a drop.
type Doubted struct {
	Faults []Fault `json:"faults"`
	Fix    string  `json:"fix,omitempty"` // its metadata file
}

// Fault is a finding, whose File is always set, and where it is.
type Fault struct {
	validate.Finding
	Ref  string    `json:"ref,omitempty"`    // the branch that has it; none until it is committed
	Made time.Time `json:"made_at,omitzero"` // when it was committed, if that is known

	Commit      string `json:"commit,omitempty"`      // the metadata file that brought it, while that may have lost a race
	Unconfirmed bool   `json:"unconfirmed,omitempty"` // only that file says that it is committed
	Turn        int    `json:"turn,omitempty"`        // in which a result last had it
	Gone        bool   `json:"gone,omitempty"`        // it is kept only until Slack has heard of it
}

// UnmarshalJSON reads a fault that any release has stored.
func (f *Fault) UnmarshalJSON(data []byte) error {
	type fields Fault
	err := json.Unmarshal(data, (*fields)(f))
	f.Upgrade()
	return err
}

// End is how an incident ended.
type End struct {
	By        Ending    `json:"by"`
	At        time.Time `json:"at"`
	Metadata  string    `json:"metadata,omitempty"` // the file that was found sound
	Snapshot  string    `json:"snapshot_id,omitempty"`
	Operation string    `json:"operation,omitempty"`
	Committer string    `json:"committer,omitempty"`

	FixedAt   time.Time `json:"fixed_at,omitzero"`   // when the table was committed to, if that ended it
	Discarded []Commit  `json:"discarded,omitempty"` // by a rollback, oldest first
	More      int       `json:"more_discarded,omitempty"`
	Unsure    bool      `json:"unsure,omitempty"`   // no catalog has confirmed it
	Silenced  []Fault   `json:"silenced,omitempty"` // that stay, and start the next incident
}

// Ending is what ended an incident.
type Ending string

// The endings. All but the last three mean that a check found the faults gone.
const (
	ByRepair    Ending = "repair"
	ByRollback  Ending = "rollback"
	ByCommit    Ending = "commit"
	ByRestore   Ending = "restore"
	ByDrop      Ending = "drop" // of the branch
	ByTableDrop Ending = "dropped"
	ByHand      Ending = "hand"
	ByExpiry    Ending = "expiry" // nothing was committed
)

// Told is what Slack has taken.
type Told struct {
	At        time.Time `json:"at,omitzero"` // of the last message that called for attention
	Rules     []string  `json:"rules,omitempty"`
	Stage     Stage     `json:"stage,omitempty"`
	Facts     string    `json:"facts,omitempty"` // a hash of what else the message shows
	Reminders int       `json:"reminders,omitempty"`
	Route     string    `json:"route,omitempty"`   // the channel as the settings give it; none for the default
	Own       bool      `json:"own,omitempty"`     // it has had a message of its own
	Flooded   bool      `json:"flooded,omitempty"` // a summary stands for it
	Thread    Thread    `json:"thread,omitzero"`
}

// Thread is a message that a bot can edit and reply to.
type Thread struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// Stage is how far a fault has got.
type Stage string

// The stages.
const (
	Uncommitted Stage = "uncommitted"
	OnBranch    Stage = "branch"
	OnMain      Stage = "main"
)

func (f Fault) stage() Stage {
	switch f.Ref {
	case "":
		return Uncommitted
	case iceberg.Main:
		return OnMain
	}
	return OnBranch
}

// rank is the lower, the more a fault matters.
func (f Fault) rank() int {
	rank := 2 * slices.Index([]Stage{OnMain, OnBranch, Uncommitted}, f.stage())
	if f.Severity != validate.Fail {
		rank++
	}
	if f.Gone {
		rank += 10
	}
	return rank
}

// key is the same for a fault in a file's result and in its commit's, which may spell the scheme otherwise.
func (f Fault) key() string { return state.Hash(f.Rule, f.place(), f.Column) }

func (f Fault) place() string {
	l := store.Parse(f.File)
	return l.Host + l.Path
}

// ID finds the incident again.
func (in Incident) ID() ID { return ID{in.Table, in.UUID} }

// blank reports whether the table is not known to have had a fault.
func (in Incident) blank() bool { return in.Turn == 0 && len(in.Faults) == 0 }

// standing returns the faults that have not been seen to end.
func (in Incident) standing() []Fault {
	return slices.DeleteFunc(slices.Clone(in.Faults), func(f Fault) bool { return f.Gone || in.End != nil })
}

// Committed returns the findings that a commit could end.
func (in Incident) Committed() (findings []validate.Finding) {
	for _, f := range in.standing() {
		if f.Ref != "" {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}

// Awaits reports whether a commit may show what is not yet known: which metadata file has won a race.
func (in Incident) Awaits(commit *catalog.Head) bool {
	return in.Doubted != nil || slices.ContainsFunc(in.standing(), func(f Fault) bool {
		return f.Unconfirmed || f.Commit != "" && (f.Ref == "" || commit.PassedOver(f.Commit))
	})
}

// Open reports whether the table is known to have a fault.
func (in Incident) Open() bool { return len(in.Faults) > 0 && in.End == nil }

// Stage is that of the fault that has got furthest. The faults are kept in that order.
func (in Incident) Stage() Stage {
	if len(in.Faults) == 0 {
		return ""
	}
	return in.Faults[0].stage()
}

// Rules returns the broken rules, the one that matters most first.
func (in Incident) Rules() (ids []string) {
	for _, f := range in.Faults {
		if !slices.Contains(ids, f.Rule) {
			ids = append(ids, f.Rule)
		}
	}
	return ids
}

// Files counts the files at fault.
func (in Incident) Files() int {
	files := map[string]bool{}
	for _, f := range in.Faults {
		files[f.place()] = true
	}
	return len(files)
}

// State is the value of validate.Result.Incident.
func (in Incident) State() string {
	switch {
	case in.End == nil:
		return StateOpen
	case in.End.By == ByHand || in.End.By == ByExpiry || in.End.By == ByTableDrop:
		return "closed"
	}
	return StateResolved
}

// The State of an incident that has not ended, and of one whose faults are gone.
const (
	StateOpen     = "open"
	StateResolved = "resolved"
)

// Result states the incident for the audit trail.
func (in Incident) Result(now time.Time) validate.Result {
	r := validate.NewResult(validate.Object{URI: in.Table})
	r.Table, r.TableName, r.TableUUID, r.Kind, r.Writer = in.Table, in.Name, in.UUID, validate.KindCommit, in.Writer
	r.Incident = in.State()
	switch r.Incident {
	case StateOpen:
		r.Status, r.Ref, r.Committer = in.Faults[0].Severity, in.Faults[0].Ref, in.Committer
		r.Readers = in.Readers
		for _, f := range in.Faults {
			r.Findings = append(r.Findings, f.Finding)
		}
	case StateResolved:
		r.Status, r.SnapshotID, r.Writer = validate.Pass, in.End.Snapshot, ""
	default:
		r = r.CutShort("the table", limit.Sampledf("the incident ended without a check"))
	}
	return OfTable(r, now)
}

// OfTable marks a result as one about a whole table at one time, which no object's id stands for.
func OfTable(r validate.Result, now time.Time) validate.Result {
	r.Trigger, r.CheckedAt = triggerSweep, now.UTC().Truncate(time.Microsecond)
	r.ID = state.Hash(r.ID, r.Trigger, r.CheckedAt.String())
	return r
}
