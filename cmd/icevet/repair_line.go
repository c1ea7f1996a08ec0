package main

import (
	"strconv"
	"time"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/validate"
)

// outcome is what a repair did with one table.
type outcome string

const (
	repaired   outcome = "repaired"
	rolledBack outcome = "rolled-back"
	planned    outcome = "planned"
	refused    outcome = "refused"
	untouched  outcome = "untouched"
	failed     outcome = "failed"
)

// repairLine is a line of `icevet repair --json`. docs/results.md describes each field.
type repairLine struct {
	Table         string           `json:"table"`
	Ref           string           `json:"ref,omitempty"`
	Outcome       outcome          `json:"outcome"`
	Status        validate.Status  `json:"status"`
	Reason        string           `json:"reason,omitempty"`
	Committed     bool             `json:"committed"`
	SnapshotID    string           `json:"snapshot_id,omitempty"`
	NewSnapshotID string           `json:"new_snapshot_id,omitempty"`
	Fixes         []*repair.Fix    `json:"fixes,omitempty"`
	Rows          *repair.Rows     `json:"rows,omitempty"`
	Refused       []repair.Refusal `json:"refused,omitempty"`
	Rollback      *rollbackLine    `json:"rollback,omitempty"`
}

type rollbackLine struct {
	To     commitLine   `json:"to"`
	Loses  []commitLine `json:"loses"`
	Unsafe string       `json:"unsafe,omitempty"`
}

// commitLine has what a snapshot's summary says.
type commitLine struct {
	SnapshotID   string    `json:"snapshot_id"`
	CommittedAt  time.Time `json:"committed_at,omitzero"`
	Operation    string    `json:"operation,omitempty"`
	Writer       string    `json:"writer,omitempty"`
	Committer    string    `json:"committer,omitempty"`
	AddedRows    int64     `json:"added_rows,omitempty"`
	RemovedRows  int64     `json:"removed_rows,omitempty"`
	AddedDeletes int64     `json:"added_deletes,omitempty"`
}

func newRepairLine(table string, r repair.Report, err error) repairLine {
	line := repairLine{
		Table: table, Ref: r.Before.Ref, Outcome: outcomeOf(r), Status: r.After.Status, Reason: r.After.Reason,
		Committed: r.Committed, SnapshotID: r.Before.SnapshotID, Fixes: r.Fixes, Rows: r.Rows, Refused: r.Refused,
	}
	if r.Committed {
		line.NewSnapshotID = strconv.FormatInt(r.New, 10)
	}
	if err != nil {
		line.Outcome, line.Status, line.Reason = failed, validate.Unchecked, err.Error()
	}
	if r.Rollback != nil {
		line.Rollback = &rollbackLine{To: newCommitLine(r.Rollback.To), Unsafe: r.Rollback.Unsafe}
		for _, s := range r.Rollback.Lost {
			line.Rollback.Loses = append(line.Rollback.Loses, newCommitLine(s))
		}
	}
	return line
}

func outcomeOf(r repair.Report) outcome {
	switch {
	case r.Committed && r.Rollback.Chosen():
		return rolledBack
	case r.Committed:
		return repaired
	case len(r.Fixes) > 0 || r.Rollback.Chosen():
		return planned
	case len(r.Refused) > 0:
		return refused
	}
	return untouched
}

func newCommitLine(s *iceberg.Snapshot) commitLine {
	summary := s.Summary()
	count := func(key string) int64 {
		n, _ := summary.Count(key)
		return n
	}
	c := commitLine{
		SnapshotID: strconv.FormatInt(s.ID, 10), Operation: summary.Operation(), Writer: s.Engine(nil), Committer: summary.Committer(),
		AddedRows: count("added-records"), RemovedRows: count("deleted-records"), AddedDeletes: count("added-position-deletes") + count("added-equality-deletes"),
	}
	if at := time.UnixMilli(s.Timestamp).UTC(); s.Timestamp > 0 && at.Year() <= 9999 { // as JSON can hold it
		c.CommittedAt = at
	}
	return c
}
