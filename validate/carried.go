package validate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/scan"
)

// In the metadata, a copy-on-write update or delete that meets every file of a table or a partition looks like
// a reload of it. But it carries the wrong rows on, and so does not end a loss. This file tells the two apart.

// rewrittenRows are the sorted hashes of the live rows in the files that an overwrite removes and adds.
type rewrittenRows struct{ inputs, outputs []uint64 }

// readRewritten returns nil unless the commit replaces whole partitions by files that keep some of their rows.
func (t *transition) readRewritten() *rewrittenRows {
	whole := t.replaced()
	dynamic := t.commit.Summary["replace-partitions"] == "true"
	if dynamic || len(t.inputs) == 0 || len(t.outputs) == 0 || !whole.table && len(whole.partitions) == 0 {
		return nil
	}
	inputs, outputs := t.hashes(scan.Side{Files: t.inputs, Deletes: t.before}), t.hashes(scan.Side{Files: t.outputs, Deletes: t.after})
	if len(scan.Minus(outputs, inputs)) == len(outputs) {
		return nil
	}
	return &rewrittenRows{inputs, outputs}
}

// hashes returns nil if the rows do not fit the budget or cannot be read.
func (t *transition) hashes(side scan.Side) []uint64 {
	if !t.complete || t.again(t.diff.Snapshot) || !t.rows.take(scan.Bytes(side.Files)) {
		return nil
	}
	scanner := t.scanner(t.ReadBy(nil))
	scanner.Keep = scan.All
	rows, err := scanner.Hashes(t.ctx, side)
	if err != nil {
		t.missRows(fmt.Sprintf("the rows that snapshot %d writes again", t.diff.Snapshot.ID), err)
		return nil
	}
	return append([]uint64{}, rows.Live...)
}

// onlyChangesRows reports whether the commit keeps some rows, and has as many as before, as an update does.
func (t *transition) onlyChangesRows() bool {
	rows := t.rewritten()
	return rows != nil && len(rows.outputs) == len(rows.inputs)
}

// carriesOn reports whether the commit was made from the wrong rows of a loss. A reload has more rows than it
// replaces, or else lacks all that the fault brought back.
func (t *transition) carriesOn(l *loss) bool {
	rows := t.rewritten()
	switch {
	case rows == nil || len(rows.outputs) > len(rows.inputs):
		return false
	case t.onlyChangesRows():
		return true
	}
	wrong, lost := t.rowsOfFault(l)
	return lost || len(wrong) == 0 || len(scan.Minus(wrong, scan.Minus(rows.inputs, rows.outputs))) > 0
}

// rowsOfFault returns the rows that the commit of a loss brought in without saying so, and whether it lost any.
func (t *transition) rowsOfFault(l *loss) (wrong []uint64, lost bool) {
	id, _ := strconv.ParseInt(l.findings[0].SnapshotID, 10, 64)
	fault := t.Snapshot(id)
	if fault == nil {
		return nil, false
	}
	before, after, err := t.scanner(t.ReadBy(nil)).Between(t.ctx, t.Snapshot(fault.ParentID()), fault)
	if err != nil {
		t.missRows(fmt.Sprintf("the rows that snapshot %d changed", id), err)
		return nil, false
	}
	summary := fault.Summary()
	compacts := summary.Operation() == iceberg.Replace
	elsewhere := func(e *iceberg.Entry) bool { return len(l.partitions) > 0 && !l.partitions.has(e.Partition) }
	before.Files = slices.DeleteFunc(before.Files, elsewhere)
	after.Files = slices.DeleteFunc(after.Files, func(e *iceberg.Entry) bool { return elsewhere(e) || e.SnapshotID == id && !compacts })
	was, is := t.hashes(before), t.hashes(after)
	removesNone := compacts || summary.Operation() == iceberg.Append
	return scan.Minus(is, was), removesNone && len(scan.Minus(was, is)) > 0
}
