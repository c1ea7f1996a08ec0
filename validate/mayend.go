package validate

import (
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/rules"
)

// A commit's own check finds out, from what it has read anyway, whether the commit may end a fault of Options.Known.
// Only then is the table worth a review.

// movesOrRedefines reports whether a commit does more than add snapshots to branches.
func (c *check) movesOrRedefines(succession *iceberg.Succession, moves []move) bool {
	for name := range succession.Heads {
		if !slices.Contains(c.Branches(), name) {
			return true
		}
	}
	return len(moves) > 0 || succession.Heads == nil || succession.Before != nil
}

// curesKnown reports whether the rule of a known fault objected to something before, and no longer does.
func (c *check) curesKnown(before, after []Finding) bool {
	return slices.ContainsFunc(c.opts.Known, func(f Finding) bool {
		sameRule := func(g Finding) bool { return g.Rule == f.Rule || g.Subject() == f.Subject() }
		return slices.ContainsFunc(before, sameRule) && !slices.ContainsFunc(after, sameRule)
	})
}

// touchesKnown reports whether a snapshot changes a known fault's entry, manifest or list, or may undo a known loss.
func (t *transition) touchesKnown() bool {
	if t.diff.From == nil {
		return true
	}
	isKnown := func(e *iceberg.Entry) bool { return t.knownFiles[e.Path] }
	if slices.ContainsFunc(slices.Concat(t.added, t.removed, t.diff.StayingDeletes()), isKnown) {
		return true
	}
	if slices.ContainsFunc(t.diff.Dropped, func(m iceberg.ManifestFile) bool { return t.knownFiles[m.Path] }) {
		return true
	}
	judgeList := func(s *iceberg.Snapshot, list *iceberg.List) []Finding {
		return rules.OnList.Judge(&rules.List{Diff: iceberg.NewDiff(s, list, nil, nil), Table: t.Metadata})
	}
	isRepair := t.commit.Summary[iceberg.FixedKey] != ""
	if isRepair || t.curesKnown(judgeList(t.diff.From, t.diff.Before), judgeList(t.diff.Snapshot, t.diff.List)) {
		return true
	}
	return slices.ContainsFunc(t.opts.Known, t.mayEnd)
}

func (t *transition) mayEnd(f Finding) bool {
	if was, _ := t.diff.Was(iceberg.Key{Path: f.File}); was != nil {
		return true
	}
	if f.Legal() { // deletes that an engine cannot read are harmless once their data files are gone
		return len(t.inputs) > 0
	}
	return f.Scope() == rules.HistoryScope && t.mayUndo(f)
}

func (t *transition) mayUndo(f Finding) bool {
	if whole := t.replaced(); whole.table || whole.has(f.Partition) || f.Partition == "" && len(whole.partitions) > 0 {
		return true
	}
	near := func(e *iceberg.Entry) bool { return f.Partition == "" || e.Partition.Label() == f.Partition }
	return t.commit.Summary.Operation() == iceberg.Delete && slices.ContainsFunc(slices.Concat(t.added, t.removed), near)
}
