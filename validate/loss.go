package validate

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/rules"
)

// loss is a fault that lies in no file: a commit has dropped rows, or brought deleted ones back. It stands
// until a later commit's content undoes it, or replaces all that it concerns.
type loss struct {
	findings   []Finding
	partitions partitions        // where the rows are wrong; empty if that may be anywhere
	label      string            // of the one partition, if no more is known
	files      []iceberg.Key     // restoring any of these undoes it
	data       *iceberg.Entry    // so does taking out this data file, without writing its rows again,
	positions  *roaring64.Bitmap // or deleting these rows of it
	returned   bool              // the data file should not be there at all
	firstRowID *int64            // that the data file had, if it has been given another
}

// lose keeps a loss about a file, if the rules have objected.
func (t *transition) lose(file string, findings []Finding, l loss) {
	if len(findings) == 0 { // the rows of a known fault are not compared again
		findings = where(t.known[idOf(t.diff.Snapshot)], func(f Finding) bool { return f.File == file })
	}
	if len(findings) == 0 {
		return
	}
	for i := range findings {
		findings[i].File = rules.Clip(file)
	}
	l.findings = findings
	t.found = append(t.found, &l)
}

func keysOf(entries ...*iceberg.Entry) (keys []iceberg.Key) {
	for _, e := range entries {
		keys = append(keys, e.Key())
	}
	return keys
}

func partitionOf(e *iceberg.Entry) partitions {
	if e.Partition.Spec.Unpartitioned() {
		return nil
	}
	return partitions{e.Partition.String(): e.Partition}
}

func (t *transition) restores(l *loss) bool {
	return len(t.restored) > 0 && slices.ContainsFunc(l.files, func(key iceberg.Key) bool { return t.restored[key] })
}

// undoes reports whether the commit ends an earlier one's loss.
func (t *transition) undoes(l *loss) bool {
	switch {
	case t.restores(l):
		return true
	case !t.carriesOn(l) && t.replaces(l):
		return true
	case l.data == nil:
		return false
	case t.inputAt[l.data.Path] != nil: // a rewrite keeps the wrong rows
		return len(t.outputs) == 0 || l.returned && len(t.restored) > 0
	case l.positions == nil || !t.concerned[l.data.Path]:
		return false
	}
	deleted, _ := t.after.Deleted(l.data)
	was, _ := t.before.Deleted(l.data)
	if len(t.outputs) > 0 && len(t.restored) == 0 && roaring64.AndNot(deleted, was).Intersects(l.positions) {
		l.files, l.data, l.positions = nil, nil, nil // an update has copied rows that came back
		t.changesLoss = true
		return false
	}
	return roaring64.AndNot(l.positions, deleted).IsEmpty()
}

// replaces takes the partitions that the commit replaces or deletes whole out of a loss, and reports whether none is left.
func (t *transition) replaces(l *loss) bool {
	whole := t.replaced()
	if whole.table || len(l.partitions) == 0 || len(whole.partitions) == 0 {
		return whole.table || whole.has(l.label)
	}
	left := len(l.partitions)
	maps.DeleteFunc(l.partitions, func(_ string, p *iceberg.Partition) bool { return whole.partitions.has(p) })
	t.changesLoss = t.changesLoss || len(l.partitions) < left
	return len(l.partitions) == 0
}

// replacement is what a commit leaves none of the older data files in.
type replacement struct {
	table      bool
	partitions partitions
}

func (r replacement) covers(p *iceberg.Partition) bool { return r.table || r.partitions.has(p) }

// has takes a partition's label.
func (r replacement) has(label string) bool {
	for _, p := range r.partitions {
		if label != "" && p.Label() == label {
			return true
		}
	}
	return false
}

// findReplaced leaves out the commits that are known to carry rows on: a compaction, a copy-on-write delete,
// and a merge that writes deletes.
func (t *transition) findReplaced() (r replacement) {
	operation := t.commit.Summary.Operation()
	overwrites := operation == iceberg.Overwrite || operation == iceberg.Delete && len(t.outputs) == 0
	if !overwrites || t.adds[iceberg.PositionDeletes] || t.adds[iceberg.EqualityDeletes] || len(t.restored) > 0 {
		return r
	}
	r.partitions = partitionsOf(t.inputs)
	if t.commit.Summary["replace-partitions"] == "true" {
		maps.Copy(r.partitions, partitionsOf(t.outputs))
	}
	data, _ := iceberg.Split(t.diff.List.Manifests)
	if iceberg.LiveFiles(data) == int64(len(t.outputs)) {
		r.table = len(t.inputs)+len(t.outputs) > 0
		return r
	}

	// One older file in a partition is enough, so the search ends as soon as each has one.
	candidates := maps.Clone(r.partitions)
	older := iceberg.LiveWhere(func(e *iceberg.Entry) bool { return candidates.has(e.Partition) && t.outputAt[e.Path] == nil })
	complete := t.search(&t.tally, "whether the commit replaces whole partitions", candidates.among(data), older, func(_ *iceberg.Manifest, entries []*iceberg.Entry) bool {
		for _, e := range entries {
			delete(r.partitions, e.Partition.String())
		}
		t.budget.Shrink(t.budget.Used() - iceberg.BytesOf(entries))
		return len(r.partitions) > 0
	})
	if !complete {
		return replacement{}
	}
	return r
}
