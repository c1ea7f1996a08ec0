package incident

import (
	"cmp"
	"slices"
	"time"

	"github.com/icevet/icevet/validate"
)

const mostListed, mostRecords = 50, 5

// Impact is what the committed faults of an incident have done, those that have ended included.
type Impact struct {
	From       time.Time `json:"from,omitzero"` // when the first was committed, or else found
	Rules      []string  `json:"rules,omitempty"`
	Snapshots  []string  `json:"snapshots,omitempty"`
	Partitions []string  `json:"partitions,omitempty"`
	Rows       int64     `json:"rows,omitempty"` // as far as the findings say
	Partial    bool      `json:"partial,omitempty"`
}

// Moment is a line of an incident's timeline.
type Moment struct {
	At   time.Time `json:"at"`
	What string    `json:"what"`
}

// Commit is one that a rollback has discarded.
type Commit struct {
	Snapshot  string    `json:"snapshot_id"`
	At        time.Time `json:"committed_at"`
	Operation string    `json:"operation,omitempty"`
	Committer string    `json:"committer,omitempty"`
}

// Record is the story of one incident.
type Record struct {
	Opened   time.Time `json:"opened_at"`
	Writer   string    `json:"writer,omitempty"`
	Impact   Impact    `json:"impact"`
	Timeline []Moment  `json:"timeline,omitempty"`
	End      *End      `json:"end,omitempty"`
}

// Records returns the table's incidents, oldest first. Only the last can be open.
func (in Incident) Records() []Record {
	if len(in.Faults) == 0 {
		return in.History
	}
	now := Record{in.Opened, in.Writer, in.Impact, in.Timeline, in.End}
	if len(now.Impact.Rules) == 0 { // an older release opened it
		now.Impact.add(in.Faults, in.Opened)
	}
	return append(slices.Clone(in.History), now)
}

func (in *Incident) log(now time.Time, what string) {
	if len(in.Timeline) < mostListed {
		in.Timeline = append(in.Timeline, Moment{now, what})
	}
}

// add takes faults that it has not had. The rows of a file count once, however many rules it breaks.
func (i *Impact) add(faults []Fault, now time.Time) {
	rows := map[string]int64{}
	for _, f := range faults {
		if f.Ref == "" {
			continue
		}
		if made := cmp.Or(f.Made, now); i.From.IsZero() || made.Before(i.From) {
			i.From = made
		}
		i.note(&i.Rules, f.Rule)
		i.note(&i.Snapshots, f.SnapshotID)
		i.note(&i.Partitions, f.Partition)
		if f.Severity == validate.Fail {
			rows[f.File] = max(rows[f.File], f.Rows)
		}
	}
	for _, n := range rows {
		i.Rows += n
	}
}

func (i *Impact) note(list *[]string, item string) {
	if item != "" && !join(list, item, mostListed) {
		i.Partial = true
	}
}
