package validate

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/scan"
)

// allowance is what is left of a check's budget for reading rows. The commits that rewrite data files have theirs
// set aside first, since nothing else shows what they did.
type allowance struct {
	off        bool
	rewrites   bool // only they have their rows read
	left       int64
	more       int64           // for compactions alone
	reserved   map[int64]int64 // by snapshot
	unmeasured bool            // some rewrite does not say how large it is

	// What was read of those commits' new files, so that it need not be read again.
	digests map[string]scanned
}

type scanned struct {
	scan.Digest
	schema *iceberg.Tree
}

func newAllowance(opts Options, step Step) allowance {
	usual := Bytes(limit.CommitScan)
	if step == Whole {
		usual = limit.TableScan
	}
	return allowance{
		off:      opts.Scan == NoBytes || opts.DataFiles == None || opts.Depth == DepthFooter,
		rewrites: opts.RewritesOnly || opts.From != nil,
		left:     int64(cmp.Or(opts.Scan, usual)), more: int64(opts.Compactions),
		reserved: map[int64]int64{}, digests: map[string]scanned{},
	}
}

// reserve reports whether a commit has so many bytes, and sets them aside if it has not had them yet.
func (a *allowance) reserve(s *iceberg.Snapshot, operation string, bytes int64) bool {
	need, fromMore := max(0, bytes-a.reserved[s.ID]), int64(0)
	if operation == iceberg.Replace {
		fromMore = min(need, a.more)
	}
	if a.off || need-fromMore > a.left {
		return false
	}
	a.more, a.left = a.more-fromMore, a.left-(need-fromMore)
	a.reserved[s.ID] += need
	return true
}

// take reports whether so many bytes are left, and uses them up.
func (a *allowance) take(bytes int64) bool {
	if a.off || bytes > a.left {
		return false
	}
	a.left -= max(0, bytes)
	return true
}

// forFiles returns how much may be spent on statistics.
func (a *allowance) forFiles() int64 {
	if a.rewrites {
		return 0
	}
	if a.unmeasured {
		return a.left / 2
	}
	return a.left
}

// planCommit sets aside what it takes to compare a snapshot's rows with its parent's.
func (c *check) planCommit(diff *iceberg.Diff) {
	summary := diff.Snapshot.Summary()
	_, deletes := iceberg.Split(diff.Dropped)
	_, carried := iceberg.Split(diff.Carried)
	inputs, outputs := where(diff.Removed(), isData), where(diff.Added, isData)
	if len(inputs) == 0 || len(outputs) == 0 || !mayKeepRows(summary, len(withLiveFiles(slices.Concat(deletes, carried))) > 0) {
		return
	}
	size := scan.Bytes(inputs, outputs)
	fits := c.rows.reserve(diff.Snapshot, summary.Operation(), size)
	if !fits && summary.Operation() == iceberg.Replace && size <= int64(c.opts.Later) {
		c.rows.rewrites = true
	}
}

func isData(e *iceberg.Entry) bool { return e.Content == iceberg.Data }

// mayKeepRows reports whether the rows that a commit writes again can show a fault.
func mayKeepRows(summary iceberg.Summary, hadDeletes bool) bool {
	operation := summary.Operation()
	return operation == iceberg.Replace || operation == iceberg.Delete || operation == iceberg.Overwrite && hadDeletes
}

// planHistory goes by the summaries of some commits. It starts with those beside equality deletes, where counts
// prove nothing, and with the newest.
func (c *check) planHistory(chain []*iceberg.Snapshot) {
	for _, besideEqualities := range [...]bool{true, false} {
		for _, s := range slices.Backward(chain) {
			if c.rows.off || !bytes.Contains(s.RawSummary, []byte("deleted-data-files")) {
				continue
			}
			summary := s.Summary()
			before := cmp.Or(c.Snapshot(s.ParentID()), &iceberg.Snapshot{}).Summary()
			if before == nil || !summary.Has("added-data-files") || !summary.Has("deleted-data-files") ||
				besideEqualities != before.Has("total-equality-deletes") || !mayKeepRows(summary, before.Has("total-delete-files")) {
				continue
			}
			added, _ := summary.Count("added-files-size")
			removed, measured := summary.Count("removed-files-size")
			c.rows.unmeasured = c.rows.unmeasured || !measured
			if measured {
				c.rows.reserve(s, summary.Operation(), min(max(0, added), int64(AllBytes))+min(max(0, removed), int64(AllBytes)))
			}
		}
	}
}
