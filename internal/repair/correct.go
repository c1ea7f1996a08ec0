package repair

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/rules"
)

// correct takes a commit by its own ADDED and DELETED entries, and notes how its snapshot differs from that.
func (r *replay) correct(c *commit) error {
	before, err := r.view(r.ctx, r.at)
	if err != nil {
		return unreadable("the snapshot before the fault", err)
	}
	after, err := r.view(r.ctx, c.Snapshot)
	if err != nil {
		return unreadable("the faulty snapshot", err)
	}
	newFiles, returned := r.sortAdded(c, before)
	var gone []*iceberg.Entry // as the commit says
	for _, path := range slices.Sorted(maps.Keys(c.marked)) {
		gone = append(gone, before.live[path]...)
	}
	if err := cmp.Or(r.replayable(c, gone, newFiles), r.wereRemoved(r.ctx, c, returned)); err != nil {
		return err
	}
	if err := r.track(before, slices.Concat(c.removed, c.added)); err != nil {
		return err
	}

	removesNothing := c.removesNothing(newFiles)
	for _, e := range slices.Concat(c.removed, c.added) {
		_, corrected := r.entries[e.Key()]
		switch is := after.find(e.Key()); {
		case isData(e) && is == nil && !c.marked[e.Path] && !removesNothing:
			return doubtf("snapshot %d is no plain append, so it may have meant to remove %s", c.ID, e.Path)
		case is != nil && is.SnapshotID == c.ID && c.marked[e.Path] && !isPositions(e):
			return doubtf("snapshot %d marks %s as deleted and adds it again, which may be meant", c.ID, e.Path)
		case !corrected && !c.marked[e.Path] && len(before.all(e.Key())) > 1:
			return doubtf("%s was listed twice even before snapshot %d", e.Path, c.ID)
		}
		r.entries[e.Key()] = r.intended(before, e.Key()) // which is none, if it came back
	}
	for _, e := range where(gone, isData) {
		r.entries[e.Key()] = nil
	}
	for _, e := range where(gone, isEquality) {
		if r.faults[e.Path] == nil && !r.stillNeeded(e) {
			r.entries[e.Key()] = nil
		}
	}
	if err := r.addAsMeant(after, newFiles); err != nil {
		return err
	}
	return r.compare(after)
}

// sortAdded returns the files that a commit says it adds, and those that only came back with it.
func (r *replay) sortAdded(c *commit, before *view) (newFiles, returned []*iceberg.Entry) {
	added := where(c.added, func(e *iceberg.Entry) bool { return before.find(e.Key()) == nil })
	claimed, _ := c.summary.Count("added-data-files")
	claimsAll := claimed >= int64(len(where(added, isData))) // a retry can leave the id of its first attempt in an entry
	for _, e := range added {
		older := e.SnapshotID != c.ID && (e.FileSequence < c.Sequence || r.Snapshot(e.SnapshotID) != nil)
		if older && r.blamed[c.ID] && (!isData(e) || !claimsAll) {
			returned = append(returned, e)
		} else {
			newFiles = append(newFiles, e)
		}
	}
	return newFiles, returned
}

// seed takes the faulty entries of the snapshot that the replay starts at.
func (r *replay) seed(accepted bool) error {
	v, err := r.view(r.ctx, r.at)
	if err != nil {
		return unreadable("the oldest snapshot", err)
	}
	var faulty []*iceberg.Entry
	faultAt := v.Sequence
	for _, path := range slices.Sorted(maps.Keys(v.live)) {
		for _, e := range v.live[path] {
			twice := len(v.all(e.Key())) > 1
			if e == v.find(e.Key()) && (twice || r.faults[path] != nil) {
				faulty = append(faulty, e)
			}
			if r.faults[path] != nil && (!twice || e != v.find(e.Key())) {
				faultAt = min(faultAt, e.FileSequence)
			}
		}
	}
	if err := r.track(v, faulty); err != nil {
		return err
	}
	if err := r.addAsMeant(v, faulty); err != nil {
		return err
	}
	if err := r.compare(v); err != nil || accepted || r.wrongSince == nil {
		return err
	}
	for _, m := range v.manifests {
		for _, e := range m.live {
			appended := e.SnapshotID == v.ID && v.Snapshot.Summary().Operation() == iceberg.Append
			if e.FileSequence > faultAt && !appended {
				return doubtf("snapshot %d came after the fault, and with the snapshots that have expired it is not known what it read", e.SnapshotID)
			}
		}
	}
	return nil
}

// track notes what is deleted, before a commit, in the data files that some of its entries are or name.
func (r *replay) track(before *view, files []*iceberg.Entry) error {
	named, err := r.positionsOf(r.ctx, where(files, isPositions)...)
	if err != nil {
		return err
	}
	paths := slices.Collect(maps.Keys(named))
	for _, e := range where(files, isData) {
		paths = append(paths, e.Path)
	}
	return r.keepDeleted(r.ctx, r.deleted, before, paths...)
}

// addAsMeant takes new files as their writer meant them.
func (r *replay) addAsMeant(v *view, files []*iceberg.Entry) (err error) {
	for _, e := range files {
		misfiled := needs(r.faults[e.Path], rules.FixPartition)
		switch {
		case r.entries[e.Key()] != nil: // it was lost, and keeps the deletes that it had
		case misfiled && isPositions(e):
			r.entries[e.Key()] = nil // its positions are written again
		case misfiled:
			r.entries[e.Key()], err = r.refile(r.ctx, e)
		default:
			r.entries[e.Key()] = e
		}
		if err != nil {
			return err
		}
	}
	for _, e := range where(files, isPositions) {
		if err := r.deleteAsMeant(v, e); err != nil {
			return err
		}
	}
	return nil
}

// deleteAsMeant takes position deletes, however they are filed and numbered, and however they spell their paths.
func (r *replay) deleteAsMeant(v *view, e *iceberg.Entry) error {
	named, err := r.positionsOf(r.ctx, e)
	if err != nil {
		return err
	}
	for path, rows := range named {
		written := e.Sequence
		if r.faults[e.Path] != nil {
			written = max(written, r.WrittenAt(e))
			if path, err = respell(v.dataFiles(), path, written, false); err != nil {
				return err
			}
		}
		data := r.intended(v, iceberg.Key{Path: path})
		if data == nil || data.Sequence > written {
			continue
		}
		if err := r.keepDeleted(r.ctx, r.deleted, v, path); err != nil {
			return err
		}
		r.deleted[path] = roaring64.Or(r.deleted[path], rows)
	}
	return nil
}

// stillNeeded reports whether equality deletes apply to a data file that is to be put back or given another entry.
func (r *replay) stillNeeded(equality *iceberg.Entry) bool {
	for _, e := range r.entries {
		if e != nil && isData(e) && deletes.Applies(equality, e) {
			return true
		}
	}
	return false
}

// compare forgets what is as intended in a view, and notes what the rest may do to its rows.
func (r *replay) compare(v *view) error {
	wrong := false
	for key, want := range r.entries {
		live := v.all(key)
		once := len(live) == 1 && !v.repeated[key.Path]
		if len(live) == 0 && (want == nil || isPositions(want)) || once && want != nil && live[0].Identity() == want.Identity() {
			delete(r.entries, key)
			continue
		}
		extra, lost := v.effect(want, live)
		wrong, r.lost = wrong || extra || lost, r.lost || lost
	}
	for path, want := range r.deleted {
		key := iceberg.Key{Path: path}
		if r.intended(v, key) == nil {
			delete(r.deleted, path)
			continue
		}
		is, err := r.deletedIn(r.ctx, v.index(), v.find(key))
		if err != nil {
			return err
		}
		if _, differs := r.entries[key]; !differs && is.Equals(want) {
			delete(r.deleted, path)
		}
		wrong = wrong || !is.Equals(want)
	}
	if len(r.entries)+len(r.deleted) > 0 {
		r.first = cmp.Or(r.first, v.Snapshot)
	}
	if wrong {
		r.wrongSince = cmp.Or(r.wrongSince, v.Snapshot)
	}
	return r.retriedWhole(v)
}

// effect says whether a view may have too many rows, or too few, because a file has other entries than it should.
func (v *view) effect(want *iceberg.Entry, live []*iceberg.Entry) (extra, lost bool) {
	switch file := cmp.Or(append(slices.Clone(live), want)...); {
	case isPositions(file): // the positions show it
		return false, false
	case want == nil:
		return isData(file), isEquality(file)
	case len(live) == 0:
		return isEquality(file), isData(file)
	}
	extra = isData(want) && (len(live) > 1 || v.repeated[want.Path])
	for _, e := range live {
		switch {
		case !e.Partition.Equal(want.Partition):
			return true, true
		case isEquality(e):
			extra, lost = extra || e.Sequence < want.Sequence, lost || e.Sequence > want.Sequence
		default:
			is, should := v.index().CountEqualities(e, e.Sequence), v.index().CountEqualities(e, want.Sequence)
			extra, lost = extra || is < should, lost || is > should
		}
	}
	return extra, lost
}

// retriedWhole fails unless each file that is listed twice comes of one commit that was made twice.
func (r *replay) retriedWhole(v *view) error {
	for key, want := range r.entries {
		live := v.all(key)
		if want == nil || len(live) < 2 || !isData(want) {
			continue
		}
		for _, e := range live {
			if e.Rows != want.Rows || e.Size != want.Size || !e.Partition.Equal(want.Partition) {
				return doubtf("the entries of %s describe it differently, so it may have been overwritten", e.Path)
			}
			for _, f := range v.index().EqualitiesOfAny([]*iceberg.Entry{want}) {
				if _, twice := r.entries[f.Key()]; !twice && f.Sequence == e.Sequence {
					return doubtf("the commit that added %s again has new equality deletes for its first entry", e.Path)
				}
			}
		}
	}
	return nil
}
