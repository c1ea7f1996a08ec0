package validate

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/validate/inspect"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/rules"
	"github.com/icevet/icevet/validate/scan"
)

// A rewrite takes faulty entries out of the table. This file finds the wrong rows that stay behind although the
// rewrite itself keeps just the rows that readers found.

// judgeUpdated finds the rows that faulty deletes left in a rewritten file, and that an update has since copied.
func (t *transition) judgeUpdated() {
	for _, m := range t.misdirected(slices.Concat(t.leaving, t.staying), t.inputs, deletes.NewIndex(nil)) {
		for _, later := range t.before.Positions(m.Data) {
			if later.Unread != nil || !later.Names(m.Data.Path) || !t.mayUpdate(later.Entry, m.Deletes.Entry) {
				continue
			}
			rows := int64(m.Positions.AndCardinality(later.Positions[m.Data.Path]))
			facts := &rules.Rewritten{Commit: t.commit, File: m.Data, Ignored: m.Deletes.Entry, Updated: rows}
			t.lose(m.Data.Path, rules.OnRewritten.Judge(facts), loss{files: keysOf(m.Data), partitions: partitionOf(m.Data)})
		}
	}
}

// mayUpdate reports whether deletes come from an update that followed the faulty ones, or may have been merged from one.
func (t *transition) mayUpdate(later, faulty *iceberg.Entry) bool {
	for s := range t.Ancestors(later.SnapshotID) {
		summary := s.Summary()
		switch {
		case s.Sequence <= t.WrittenAt(faulty):
			return false
		case summary.Operation() == iceberg.Overwrite && summary.Has("added-data-files"):
			return true
		case s.ID == later.SnapshotID && summary.Operation() != iceberg.Replace && !later.Vector():
			return false
		}
	}
	return false
}

// judgeMisfiled finds the rewritten files that were under the wrong partition, and so escaped equality deletes.
func (t *transition) judgeMisfiled() {
	written := partitionsOf(t.outputs)
	equalities := where(slices.Concat(t.leaving, t.staying), isEquality)
	index := deletes.NewIndex(equalities)
	for _, e := range t.inputs {
		if len(equalities) == 0 || written.has(e.Partition) {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(written)) {
			refiled := *e
			refiled.Partition = written[name]
			if refiled.Partition.Spec.ID != e.Partition.Spec.ID || index.CountEqualities(&refiled, e.Sequence) == 0 || !t.belongs(&refiled) {
				continue
			}
			deleted, _ := t.before.Deleted(e)
			read := t.hashes(scan.Side{Files: []*iceberg.Entry{e}, Deletes: t.before})
			meant := t.hashes(scan.Side{Files: []*iceberg.Entry{&refiled}, Deletes: index, Meant: map[string]*roaring64.Bitmap{e.Path: deleted}})
			if read != nil && meant != nil {
				facts := &rules.Rewritten{Commit: t.commit, File: e, Escaped: int64(len(scan.Minus(read, meant)))}
				t.lose(e.Path, rules.OnRewritten.Judge(facts), loss{files: keysOf(e), partitions: partitionOf(&refiled)})
			}
		}
	}
}

// belongs reports whether a data file's footer shows that its rows are of its entry's partition.
func (t *transition) belongs(e *iceberg.Entry) bool {
	var file inspect.DataFile
	if _, err := t.Read(t.ctx, e.Path, 0, file.Read); err != nil {
		t.missRows("the partition of "+e.Path, err)
		return false
	}
	columns := t.Bind(file.Schema)
	for i, field := range e.Partition.Spec.Fields {
		at, found := columns.ByID[field.SourceID]
		if !found {
			return false
		}
		source := t.TypeOf(field.SourceID)
		value, single := field.Transform.OneValue(source, source.Extent(columns.Columns[at], file.Extents[at]))
		if !single || value == nil || fact.Compare(value, e.Partition.Values[i]) != 0 {
			return false
		}
	}
	return true
}
