package validate

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/version"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// SchemaVersion is the version of the Result format. Fields may be added within a version.
const SchemaVersion = 1

type (
	// Status is a verdict. A Finding's severity is Warn or Fail.
	Status = rules.Status
	// Finding is one rule's objection.
	Finding = rules.Finding
	// Kind says what was checked.
	Kind = inspect.Kind
	// Format is a file format, as told by the file's magic bytes.
	Format = inspect.Format
	// Cause is why something was not checked: gone, denied, limit, time, unsupported, outside or sampled.
	Cause = limit.Cause
)

// The statuses.
const (
	Pass      = rules.Pass      // no rule objects
	Warn      = rules.Warn      // departs from the spec, yet mainstream engines read it correctly
	Fail      = rules.Fail      // an engine fails or returns wrong rows on it
	Skip      = rules.Skip      // there is nothing here to check
	Unchecked = rules.Unchecked // could not be examined; never means clean
)

// The kinds.
const (
	KindPositionDelete      = inspect.PositionDelete
	KindEqualityDelete      = inspect.EqualityDelete
	KindDeletionVector      = inspect.DeletionVector
	KindCommit         Kind = "commit"
	KindOther               = inspect.Other
)

// FormatJSON is that of a metadata file. Package inspect has the others.
const FormatJSON Format = "json"

// Depth says how far a check goes.
type Depth string

// The depths. Each includes those before it.
const (
	DepthFooter Depth = "footer" // a file's footer or header
	DepthRows   Depth = "rows"   // also its values
	DepthTable  Depth = "table"  // also the manifests that list it
)

// Gap is something that was not checked.
type Gap struct {
	What     string `json:"what"`
	Detail   string `json:"detail"`
	Cause    Cause  `json:"cause"`
	Blocking bool   `json:"blocking"` // it keeps the result from passing

	BadProperty bool `json:"-"` // a table property is malformed, which only the table's writers can correct
}

func (g Gap) String() string { return g.What + ": " + g.Detail }

// Result is the verdict on one file or commit: the Pub/Sub payload, a line of --json and a
// BigQuery row. docs/results.md describes each field.
type Result struct {
	SchemaVersion   int       `json:"schema_version"`
	ID              string    `json:"id"`
	URI             string    `json:"uri"`
	Generation      string    `json:"generation,omitempty"`
	Size            int64     `json:"size"`
	Table           string    `json:"table,omitempty"`
	TableName       string    `json:"table_name,omitempty"`
	TableUUID       string    `json:"table_uuid,omitempty"`
	Ref             string    `json:"ref,omitempty"`
	Operation       string    `json:"operation,omitempty"`
	CommittedAt     time.Time `json:"committed_at,omitzero"`
	Committer       string    `json:"committer,omitempty"`
	SnapshotID      string    `json:"snapshot_id,omitempty"`
	Kind            Kind      `json:"kind"`
	Format          Format    `json:"format,omitempty"`
	Writer          string    `json:"writer,omitempty"`
	Depth           Depth     `json:"depth,omitempty"`
	Status          Status    `json:"status"`
	Reason          string    `json:"reason,omitempty"`
	NotChecked      []string  `json:"not_checked,omitempty"`
	Gaps            []Gap     `json:"gaps,omitempty"`
	Coverage        Coverage  `json:"coverage,omitzero"`
	Findings        []Finding `json:"findings,omitempty"`
	FindingsOmitted int       `json:"findings_omitted,omitempty"`
	CheckedAt       time.Time `json:"checked_at"`
	Trigger         string    `json:"trigger,omitempty"`  // what asked for the check: event, sweep, gate or cli
	Refused         bool      `json:"refused,omitempty"`  // the gate kept the commit from the catalog, so the table is as it was
	Incident        string    `json:"incident,omitempty"` // what the table's incident is, where the result tells: open, resolved or closed
	IcevetVersion   string    `json:"icevet_version,omitempty"`

	Readers  []readers.Reading `json:"readers,omitempty"` // one for each engine, where they are named
	Subjects []string          `json:"-"`                 // the faults and features that were seen, as package readers names them

	OutOfTime        bool       `json:"-"` // it reached its time limit, so that a longer one may get further
	UnreadCompaction int64      `json:"-"` // the bytes of the smallest compaction whose rows did not fit the budget, if any
	MayEnd           bool       `json:"-"` // the commit may have ended a known fault
	Checkpoint       Checkpoint `json:"-"` // for the next check of the table to go on from
	Folders          []string   `json:"-"` // that a sweep has listed
	Files            []Result   `json:"-"` // of a whole table: one for each live delete file
}

// NewResult returns a result that has no verdict yet.
func NewResult(obj Object) Result {
	id := sha256.Sum256([]byte(obj.URI + "\x00" + obj.Generation))
	return Result{
		SchemaVersion: SchemaVersion,
		ID:            hex.EncodeToString(id[:16]),
		URI:           obj.URI,
		Generation:    obj.Generation,
		Size:          obj.Size,
		Table:         iceberg.TableOf(obj.URI),
		Kind:          KindOther,
		IcevetVersion: version.String(),
		CheckedAt:     time.Now().UTC().Truncate(time.Microsecond),
	}
}

func (r Result) skipped(reason string) Result {
	r.Status, r.Reason = Skip, reason
	return r
}

// NotExamined returns the result for something that could not even be opened.
func NotExamined(obj Object, kind Kind, what string, err error) Result {
	r := NewResult(obj)
	r.Kind = kind
	return r.CutShort(what, err)
}

// CutShort returns the result with one more blocking gap.
func (r Result) CutShort(what string, err error) Result {
	gap := newGap(what, err)
	gap.Blocking = true
	r.conclude(r.Findings, append(slices.Clone(r.Gaps), gap))
	r.Readers = readers.CutShort(r.Readers)
	return r
}

// StatusOf is the status of a check that ended with these findings and gaps. Once a check is cut short, only
// a failure can stand.
func StatusOf(findings []Finding, gaps []Gap) Status {
	status := rules.Worst(findings)
	if status != Fail && slices.ContainsFunc(gaps, func(g Gap) bool { return g.Blocking }) {
		return Unchecked
	}
	return status
}

// conclude gives the result its findings and gaps, and all that follows from them.
func (r *Result) conclude(findings []Finding, gaps []Gap) {
	slices.SortStableFunc(gaps, func(a, b Gap) int { return b.urgency() - a.urgency() })
	r.Findings, r.Gaps, r.Status = findings, gaps, StatusOf(findings, gaps)
	r.Reason, r.NotChecked = "", nil
	for _, g := range gaps {
		r.NotChecked = append(r.NotChecked, g.String())
	}
	if obstacle := r.Obstacle(); r.Kind == KindCommit && obstacle.Blocking {
		r.Reason = obstacle.String()
	} else {
		r.Reason = obstacle.Detail
	}
}

// urgency orders the gaps so that the first is the one that somebody should act on.
func (g Gap) urgency() int {
	switch {
	case !g.Blocking:
		return 0
	case g.Cause == limit.Gone:
		return 1
	case g.Cause == limit.Time:
		return 3
	case g.Cause == limit.Denied:
		return 4
	}
	return 2
}

// Obstacle returns the most urgent blocking gap, or the zero Gap.
func (r Result) Obstacle() Gap {
	if i := slices.IndexFunc(r.Gaps, func(g Gap) bool { return g.Blocking }); i >= 0 {
		return r.Gaps[i]
	}
	return Gap{}
}

// Complete reports whether the check finished. One that failed need not have.
func (r Result) Complete() bool { return !r.Obstacle().Blocking }

// MayPass reports whether what cut the check short may be gone at another try: the store failed or denied access.
func (r Result) MayPass() bool {
	cause := r.Obstacle().Cause
	return cause == limit.Time || cause == limit.Denied
}

// Decode reads a result of any release. Those from before gaps said whether they block have a reason if the first does.
func Decode(data []byte) (r Result, err error) {
	err = json.Unmarshal(data, &r)
	if r.Reason != "" && len(r.Gaps) > 0 {
		r.Gaps[0].Blocking = true
	}
	for i := range r.Findings {
		r.Findings[i].Upgrade()
	}
	return r, err
}
