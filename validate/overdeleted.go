package validate

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/deletes"
)

// touchByNewDeletes reads the deletes that a compaction adds, since they may remove only what was deleted before.
func (t *transition) touchByNewDeletes() {
	t.coming = unreadDeletes(t.added)
	t.readPositions(t.coming, func(string) bool { return true })
	for _, f := range t.coming {
		for path := range f.Positions {
			if t.inputAt[path] == nil && t.outputAt[path] == nil {
				t.touched[path] = f.Partition
			}
		}
	}

	// Only the rows show whether other deletes stand for equality deletes.
	equalities := where(slices.Concat(t.leaving, t.coming), isEquality)
	if len(t.coming) == 0 || len(equalities) == 0 {
		return
	}
	index := deletes.NewIndex(equalities)
	manifests, _ := iceberg.Split(t.diff.List.Manifests)
	t.kept, _ = t.find(&t.tally, "the data files whose equality deletes change", manifests, func(e *iceberg.Entry) bool {
		return t.outputAt[e.Path] == nil && index.AnyApply(e)
	})
	for _, e := range t.kept {
		t.touched[e.Path] = e.Partition
	}
}

// findOverdeleted adds the data files that stay, and of which more rows are deleted than before.
func (t *transition) findOverdeleted() {
	excused := setOf(t.kept, entryPath)
	for _, l := range t.losses { // deleting its rows again is the fix
		if l.data != nil {
			excused[l.data.Path] = true
		}
	}
	more := func(data *iceberg.Entry) bool {
		was, unread := t.before.Deleted(data)
		is, _ := t.after.Deleted(data)
		return len(unread) == 0 && !excused[data.Path] && t.outputAt[data.Path] == nil && !roaring64.AndNot(is, was).IsEmpty()
	}
	suspects, set := t.touchedWhere(func(data *iceberg.Entry) bool { return len(t.coming) > 0 && more(data) })
	if len(suspects) == 0 || !t.complete {
		return
	}
	manifests, _ := iceberg.Split(t.diff.List.Manifests)
	staying, _ := t.findAbout("the data files of the new deletes", set.among(manifests), suspects, func(e *iceberg.Entry) bool { return suspects.has(e.Path) })
	staying = where(staying, more)

	// A repair deletes what faulty deletes were meant to, which shows without any rows.
	meant := map[*iceberg.Entry]*roaring64.Bitmap{}
	for _, m := range t.misdirected(slices.Concat(t.leaving, t.staying), staying, t.before) {
		meant[m.Data] = roaring64.Or(m.Positions, cmp.Or(meant[m.Data], m.Positions))
	}
	for _, e := range staying {
		was, _ := t.before.Deleted(e)
		is, _ := t.after.Deleted(e)
		if meant[e] == nil || !roaring64.AndNot(is, roaring64.Or(was, meant[e])).IsEmpty() {
			t.kept = append(t.kept, e)
		}
	}
}
