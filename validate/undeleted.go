package validate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/rules"
)

var errOtherKind = limit.Sampledf("deletes were replaced by deletes that cannot be compared with them")

// judgeUndeleted finds the data files that stay, and of which fewer rows are deleted than before.
func (t *transition) judgeUndeleted() {
	itself := func(f *deletes.File) *deletes.File { return f }
	leaving, coming := setOf(t.leaving, itself), setOf(t.coming, itself)
	suspects, set := t.touchedWhere(func(data *iceberg.Entry) bool { return t.undeleted(data, leaving, coming) != nil })
	if len(suspects) == 0 {
		return
	}

	// Deletes that are dropped without a word, or merged into others, count even if they were misspelt or misfiled.
	merges := t.compacts() && t.adds[iceberg.PositionDeletes]
	dropped := where(t.leaving, func(f *deletes.File) bool { return merges || !t.diff.Marked[f.Key()] })
	manifests, _ := iceberg.Split(t.diff.List.Manifests)
	if len(dropped) == 0 {
		manifests = set.among(manifests)
	}
	stays := func(e *iceberg.Entry) bool { return suspects.has(e.Path) && t.outputAt[e.Path] == nil }
	staying, _ := t.findAbout("the data files of the deletes that were removed", manifests, suspects, stays)
	for _, data := range staying {
		switch u := t.undeleted(data, leaving, coming); {
		case u == nil:
		case u.unsure != nil:
			t.leaveOut("the deletes of data file "+data.Path, u.unsure)
		default:
			t.loseDeletes(&u.Undeleted, u.positions)
		}
	}
	for _, m := range t.misdirected(dropped, staying, t.after) {
		rows := int64(m.Positions.GetCardinality())
		t.loseDeletes(&rules.Undeleted{Commit: t.commit, Data: m.Data, Deletes: m.Deletes.Entry, Rows: rows}, m.Positions)
	}
}

func (t *transition) loseDeletes(u *rules.Undeleted, positions *roaring64.Bitmap) {
	l := loss{files: keysOf(u.Deletes), data: u.Data, positions: positions, partitions: partitionOf(u.Data)}
	if u.Deletes.Content == iceberg.EqualityDeletes { // they may apply to other files too
		l.data, l.partitions = nil, partitionOf(u.Deletes)
	}
	t.lose(cmp.Or(u.Vector, u.Deletes).Path, rules.OnUndeleted.Judge(u), l)
}

type undeleted struct {
	rules.Undeleted
	positions *roaring64.Bitmap
	unsure    error // why it cannot be told
}

// undeleted compares a data file's deletes before and after. It returns nil if no row comes back.
func (t *transition) undeleted(data *iceberg.Entry, leaving, coming map[*deletes.File]bool) *undeleted {
	was, unreadBefore := t.before.Deleted(data)
	is, unreadAfter := t.after.Deleted(data)
	u := &undeleted{Undeleted: rules.Undeleted{Commit: t.commit, Data: data}, positions: roaring64.AndNot(was, is)}
	replaced := false
	for _, f := range t.after.Positions(data) {
		if t.restored[f.Key()] {
			return nil
		}
		replaced = replaced || coming[f]
		if coming[f] && f.Vector() {
			u.Vector = f.Entry
		}
	}
	for _, f := range t.before.Positions(data) {
		stillApplies := !leaving[f] && (u.Vector == nil || f.Vector())
		takenBack := f.Faulty && !replaced // marking a faulty file as deleted undoes its commit
		switch {
		case stillApplies || takenBack:
		case f.Unread == nil && f.Names(data.Path) && f.Positions[data.Path].Intersects(u.positions):
			u.Deletes, u.Rows = f.Entry, int64(u.positions.GetCardinality())
		case f.Unread != nil && u.Deletes == nil:
			u.Deletes, u.Rows = f.Entry, -1
		}
	}
	if u.Deletes == nil {
		return nil
	}
	u.Marked = t.diff.Marked[u.Deletes.Key()]
	knownToName := slices.ContainsFunc(unreadBefore, func(f *deletes.File) bool { return f.Names(data.Path) })
	switch {
	case len(unreadAfter) > 0 && (replaced || u.Rows >= 0):
		u.unsure = unreadAfter[0].Unread
	case u.Rows < 0 && (len(unreadAfter) > 0 || !is.IsEmpty() || !knownToName):
		u.unsure = unreadBefore[0].Unread
	case u.Marked && t.adds[iceberg.EqualityDeletes]:
		u.unsure = errOtherKind
	case u.Rows < 0:
		u.positions = nil
	}
	return u
}

// judgeRemovedEqualities finds the equality deletes that were removed while they apply to a live data file.
func (t *transition) judgeRemovedEqualities() {
	removed := where(t.leaving, func(f *deletes.File) bool { return f.Content == iceberg.EqualityDeletes && f.Rows != 0 })
	reached := t.reachedBy(removed)
	removed = where(removed, func(f *deletes.File) bool { return reached[f] != nil })
	t.read(where(removed, func(f *deletes.File) bool { return t.diff.Marked[f.Key()] }), nil)
	for _, f := range removed {
		switch marked := t.diff.Marked[f.Key()]; {
		case f.Faulty:
		case marked && len(t.kept) > 0: // the rows are compared
		case marked && (t.adds[iceberg.PositionDeletes] || t.adds[iceberg.EqualityDeletes]):
			t.leaveOut("the deletes of "+f.Path, errOtherKind)
		default:
			t.loseDeletes(&rules.Undeleted{Commit: t.commit, Data: reached[f], Deletes: f.Entry, Marked: marked, Rows: -1}, nil)
		}
	}
}

// reachedBy returns, for each equality delete file, a data file that stays and that it may remove rows from.
func (t *transition) reachedBy(files []*deletes.File) map[*deletes.File]*iceberg.Entry {
	const what = "the data files of the deletes that were removed"
	reached := map[*deletes.File]*iceberg.Entry{}
	if len(files) == 0 {
		return reached
	}
	index, newest := deletes.NewIndex(files), int64(0)
	byKeys := map[string][]*deletes.File{}
	for _, f := range files {
		keys := fmt.Sprint(f.Keys)
		byKeys[keys], newest = append(byKeys[keys], f), max(newest, f.Sequence)
	}
	manifests, _ := iceberg.Split(t.diff.List.Manifests)
	manifests = where(manifests, func(m iceberg.ManifestFile) bool { return m.MinSequence < newest })
	keep := func(e *iceberg.Entry) *iceberg.Entry {
		if e.Status == iceberg.StatusDeleted || t.outputAt[e.Path] != nil || index.CountEqualities(e, e.Sequence) == 0 {
			return nil
		}
		return e.Copy(true)
	}
	ranges := map[string]*deletes.KeyRanges{}
	for keys, files := range byKeys {
		ranges[keys] = deletes.NewKeyRanges(t.Metadata, files[0].Keys)
	}
	t.search(&t.tally, what, manifests, keep, func(_ *iceberg.Manifest, data []*iceberg.Entry) bool {
		used := t.budget.Used() - iceberg.BytesOf(data)
		for _, e := range data {
			for _, r := range ranges {
				r.Add(e)
			}
			e.DropMetrics()
		}
		t.budget.Shrink(used + iceberg.BytesOf(data) + int64(len(data)*len(ranges))*limit.PerPath)
		return true
	})
	for keys, files := range byKeys {
		ranges[keys].Sort()
		for _, f := range files {
			if err := t.budget.Tick(); err != nil {
				t.miss(what, err)
				return nil
			}
			reached[f] = ranges[keys].Reached(f.Entry)
		}
	}
	return reached
}
