package repair

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/rules"
)

// restore gives the draft the entries that the replay has found to be intended.
func (d *draft) restore() error {
	d.changed = len(d.replay.entries)+len(d.replay.deleted) > 0
	inOrder := func(a, b iceberg.Key) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset))
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.replay.entries), inOrder) {
		if err := d.restoreFile(key, d.replay.entries[key]); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) restoreFile(key iceberg.Key, want *iceberg.Entry) error {
	kept := d.head.find(key)
	if kept == nil && want != nil && !isPositions(want) {
		return d.putBack(want)
	}
	for _, e := range d.head.all(key) {
		var err error
		switch {
		case want == nil:
			err = d.takeOut(e)
		case e != kept:
			err = d.unlist(e)
		case e.Identity() != want.Identity():
			err = d.renumber(e, want)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// putBack lists a file as an older snapshot does. Snapshot expiry will remove a file that was marked as
// deleted, so a copy stands in for such a one.
func (d *draft) putBack(was *iceberg.Entry) error {
	r, err := d.olderRecord(was)
	if err != nil {
		return err
	}
	obj, err := d.Store.Open(d.ctx, d.Locator.Locate(was.Path))
	if err != nil {
		return unreadable(was.Path, store.Failure(err))
	}
	d.added = append(d.added, r)
	if !d.replay.marked[was.Path] {
		return nil
	}
	if obj.Size > limit.RepairBytes || !isEquality(was) {
		return doubtf("%s is marked as deleted, and is not copied", was.Path)
	}
	content, err := readAll(d.ctx, d.Store, obj.URI)
	r.Path, r.Status = d.newPath(was.Path, was.Format), iceberg.StatusAdded
	d.put(r.Path, content)
	return err
}

// renumber gives one of the head's entries the numbers and the partition of another.
func (d *draft) renumber(e, want *iceberg.Entry) error {
	r, err := d.record(e)
	if err != nil {
		return err
	}
	old, err := d.olderRecord(want)
	if err != nil {
		return err
	}
	if isData(e) && !e.Partition.Equal(want.Partition) { // its deletes have to follow it
		for _, deletes := range applying(d.head.index(), e) {
			if err := d.takeOut(deletes); err != nil {
				return err
			}
		}
	}
	r.Unnumbered, r.Partition = false, old.Partition
	r.Sequence, r.FileSequence, r.SnapshotID = old.Sequence, old.FileSequence, old.SnapshotID
	if old.FirstRowID != iceberg.Unknown {
		r.FirstRowID = old.FirstRowID
	}
	return nil
}

// olderRecord returns the whole of an entry of any snapshot.
func (d *draft) olderRecord(e *iceberg.Entry) (_ *iceberg.Record, err error) {
	if e.Unnumbered {
		return nil, doubtf("the entry that %s had is faulty itself", e.Path)
	}
	if d.older[e.Manifest] == nil {
		if d.older[e.Manifest], err = d.Records(d.ctx, e.Manifest.ManifestFile); err != nil {
			return nil, unreadable("the entry that "+e.Path+" had", err)
		}
	}
	records := d.older[e.Manifest]
	i, found := slices.BinarySearchFunc(records, e.Index, func(r *iceberg.Record, index uint32) int { return cmp.Compare(r.Index, index) })
	if !found || records[i].Key() != e.Key() {
		return nil, doubtf("manifest %s has changed while it was read", e.Manifest.Path)
	}
	r := *records[i]
	r.Status, r.Partition = iceberg.StatusExisting, e.Partition
	return &r, nil
}

// sayRestored words what the replay does for a faulty file.
func (d *draft) sayRestored(m *Fix) error {
	want, differs := d.replay.entries[iceberg.Key{Path: m.Path}]
	live := d.head.live[m.Path]
	switch {
	case d.isList(m.Path):
		m.did("list each manifest once")
	case needs(m.Findings, rules.FixDeletes):
		m.did("delete the rows that came back")
	case len(live) > 0 && isPositions(live[0]):
		m.did("write its deletes again for the data files that they are meant for")
	case !differs:
		return errNotLive
	case want == nil:
		m.did("take out the data file")
	case len(live) == 0:
		m.did("put back the data file, with its " + plain.Count(want.Rows, "row"))
	case len(live) > 1:
		m.did("take out the later entry")
	case !want.Partition.Equal(live[0].Partition):
		m.did("list it under partition " + want.Partition.Label())
	default:
		m.did("put back its sequence number")
	}
	return nil
}

// raiseSequence gives position deletes the sequence number of the commit that added them.
func (d *draft) raiseSequence(m *Fix) error {
	m.did("give it the sequence number of its commit")
	return d.eachRecord(m.Path, func(e *iceberg.Entry, r *iceberg.Record) error {
		s := d.Snapshot(e.SnapshotID)
		if s == nil || s.Summary().Operation() == iceberg.Replace {
			return doubtf("snapshot %d may only have rewritten older deletes, so they may rightly not apply", e.SnapshotID)
		}
		r.Sequence = max(r.Sequence, s.Sequence)
		return nil
	})
}
