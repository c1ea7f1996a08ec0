// Package validate checks Iceberg delete files, commits and tables against the rules.
//
// A check always gives a Result, which says what it could not read. The rules are in package rules, in a
// file for each topic.
package validate

import (
	"time"

	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/readers"
)

// Object is one version of a stored file.
type Object = store.Object

// Options tune a check. The zero value opens every file, and takes the time that it needs.
type Options struct {
	Depth Depth
	// TimeLimit ends the check with what it has found so far. It is tested between reads, so leave
	// room for one more read before the context's deadline.
	TimeLimit time.Duration
	// SchemeAliases maps a scheme to one that opens the same files, such as "s3" to "gs".
	SchemeAliases map[string]string
	// Engines are those that read the table, unless its own property names others.
	Engines readers.Engines
	// NoEngines ignores that property.
	NoEngines bool
	// InPlace says that a table is no copy, wherever its metadata file lies, as when a catalog names it.
	InPlace bool
	// DataFiles is how many data files are opened.
	DataFiles Count
	// Scan is how many stored bytes of data files have their rows read. Compactions may have so many more.
	Scan, Compactions Bytes
	// Later is the Compactions of a second check, which the caller makes if the Result has an UnreadCompaction that
	// fits. The first check then leaves all rows to that one.
	Later Bytes
	// RewritesOnly spends those bytes only on commits that write rows again, and none on checking statistics.
	RewritesOnly bool
	// AllFindings lifts the cap on the findings, so that the Result may be too large for a message.
	AllFindings bool
	AtOnce      int            // how many files are read at a time, if not 64
	Memory      int64          // the most bytes that are kept about the table's files, if not the limit
	Progress    func(Coverage) // is called as the check goes on, on its goroutine

	// The rest is for a whole table.
	Ref     string // the branch or tag to check, if not main
	Commits Count  // how many commits are compared with their parents
	Since   string // the id of a snapshot. What it and its ancestors did to the rows is accepted
	// From has the check go on from an earlier one. The zero Checkpoint goes on from the commits of the Known faults.
	From *Checkpoint
	// Anchors are the ids of snapshots. With the zero Checkpoint, the check also takes in all that came after one of them.
	Anchors map[string]bool
	// Sweep has such a check also list the table's folders, and read the rows that no sweep has. With the zero
	// Checkpoint it judges everything.
	Sweep bool

	// Known are findings of earlier checks. A check From a checkpoint reports each again unless it is seen to be
	// gone. That of a commit says whether it MayEnd one.
	Known []Finding
}

// Count is All, None or the size of a sample.
type Count int

// The counts that are no sample.
const (
	All  Count = 0
	None Count = -1
)

// Bytes is a budget for reading rows. Zero is the default: 64 MiB for a commit, and 1 GiB for a table.
type Bytes int64

// The budgets that are no size.
const (
	NoBytes  Bytes = -1
	AllBytes Bytes = 1 << 61
)

// Of returns how many of n things the count takes.
func (c Count) Of(n int) int {
	if c == All {
		return n
	}
	return min(n, max(0, int(c)))
}

func (o Options) deadline() time.Time {
	if o.TimeLimit <= 0 {
		return time.Time{}
	}
	return time.Now().Add(o.TimeLimit)
}
