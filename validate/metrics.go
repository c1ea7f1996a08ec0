package validate

import (
	"cmp"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
)

// columnMetrics sums up what the entries of some data files say of one column.
type columnMetrics struct {
	nulls, values int64 // values leaves out the nulls
	uncounted     bool  // some entry has no count
	unbounded     bool  // some file has values, and its entry no bounds
	lower, upper  fact.Extent
}

func (m *columnMetrics) add(f *iceberg.Field, rows int64, metrics iceberg.Metrics) {
	nulls, counted := metrics.Nulls[f.ID]
	m.nulls, m.values, m.uncounted = m.nulls+nulls, m.values+rows-nulls, m.uncounted || !counted || nulls < 0
	lower, _ := f.Type.Bound(metrics.Lower[f.ID])
	upper, _ := f.Type.Bound(metrics.Upper[f.ID])
	if lower == nil || upper == nil || fact.IsNaN(lower) || fact.IsNaN(upper) || !f.Type.Ordered() {
		m.unbounded = m.unbounded || !counted || nulls < rows
	} else if counted && nulls < rows {
		m.lower.Add(lower)
		m.upper.Add(upper)
	} else {
		m.unbounded = true
	}
}

// exceeds reports whether the files have nulls or values that cannot come from some others. A bound may be loose,
// so one proves that only if all of a file's values lie outside the others' bounds.
func (m *columnMetrics) exceeds(others *columnMetrics) bool {
	if !m.uncounted && !others.uncounted && (m.nulls > others.nulls || m.values > others.values) {
		return true
	}
	return !others.unbounded && (fact.Compare(m.upper.Low, others.lower.Low) < 0 || fact.Compare(m.lower.High, others.upper.High) > 0)
}

// columnsFromElsewhere returns the columns whose metrics prove that a compaction has changed them.
func (t *transition) columnsFromElsewhere(allLive bool) (names []string) {
	fields := cmp.Or(t.TreeAt(t.diff.Snapshot), t.ReadBy(nil)).Children(iceberg.TopLevel)
	before, readBefore := t.sumMetrics(fields, t.diff.Dropped, t.inputAt)
	after, readAfter := t.sumMetrics(fields, t.diff.New, t.outputAt)
	for i, f := range fields {
		if readBefore && readAfter && f.Type.Primitive() && (after[i].exceeds(&before[i]) || allLive && before[i].exceeds(&after[i])) {
			names = append(names, f.Name)
		}
	}
	if len(names) > 0 && t.entriesAreTrue(t.diff.From, t.inputs) && t.entriesAreTrue(t.diff.Snapshot, t.outputs) {
		return names
	}
	return nil
}

func (t *transition) sumMetrics(fields []*iceberg.Field, manifests []iceberg.ManifestFile, files map[string]*iceberg.Entry) (sums []columnMetrics, complete bool) {
	sums, manifests = make([]columnMetrics, len(fields)), where(manifests, func(m iceberg.ManifestFile) bool { return m.Content == iceberg.DataManifest })
	met := 0
	for _, m := range withLiveFiles(manifests) {
		err := t.Stream(t.ctx, m, &t.budget, func(e *iceberg.Entry) error {
			if e.Status != iceberg.StatusDeleted && files[e.Path] != nil {
				metrics := e.Metrics()
				for i, f := range fields {
					sums[i].add(f, e.Rows, metrics)
				}
				met++
			}
			return nil
		})
		if err != nil {
			t.missInPast("the metrics in manifest "+m.Path, err)
			return nil, false
		}
	}
	return sums, met == len(files)
}

// entriesAreTrue reports whether all of some files were opened, and agree with their entries.
func (t *transition) entriesAreTrue(s *iceberg.Snapshot, files []*iceberg.Entry) bool {
	if t.opts.DataFiles.Of(len(files)) < len(files) {
		return false
	}
	v, all := t.newContent(s, 1), newSample(All, nil)
	all.add(files)
	defer t.include("", &v.tally)
	open := func(e *iceberg.Entry) opened { return v.judgeDataFile(e, false, 0) }
	for _, o := range iceberg.InOrder(v.entriesOf(all), t.opts.AtOnce, open) {
		v.gaps = append(v.gaps, o.gaps...)
		if !o.read || o.odd || o.fails() {
			return false
		}
	}
	return !v.blocked()
}
