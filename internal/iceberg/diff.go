package iceberg

import (
	"cmp"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/limit"
)

// Diff is the way from one snapshot to another, with their manifests sorted by what became of them. The
// check of a whole table is the diff from nothing.
type Diff struct {
	Snapshot *Snapshot
	From     *Snapshot // nil for nothing, or if its manifests are not known
	List     *List
	Before   *List // From's

	New, Carried, Dropped []ManifestFile
	Repeated              []ManifestFile // named by the list once more than by From's

	// KeepAll has Added take every new file. Otherwise it leaves out the data files that the snapshot adds in the
	// ordinary way, of which a large append has many.
	KeepAll bool

	// These are filled in as the manifests are read. Without From, only Claimed is.
	Added     []*Entry
	NewData   int64        // data files that From lacks, whether or not Added has them
	Numbered  [][2]*Entry  // entries whose sequence number has changed, as they were and as they are
	NewRowIDs [][2]*Entry  // those whose first row id has
	Marked    map[Key]bool // the files that have a DELETED entry in a new manifest
	Claimed   [2]int64     // by content of the manifest: the live entries that are added, or say so

	former  map[Key]*former
	guessed bool
}

// former is a live file of a dropped manifest.
type former struct {
	*Entry
	copies int
	stays  bool
}

// Fate is what a Diff did with a file that a new manifest lists as live.
type Fate int

// The fates.
const (
	Added   Fate = iota
	Revised      // it was live before, under an entry that said something else of it
	Carried
)

// NewDiff compares two lists. A manifest that they describe differently counts as dropped and new.
func NewDiff(s *Snapshot, list *List, from *Snapshot, before *List) *Diff {
	d := &Diff{Snapshot: s, From: from, List: list, Before: before, Marked: map[Key]bool{}, former: map[Key]*former{}}
	type listing struct {
		old     *ManifestFile
		was, is int // how often each list names it
	}
	listings := make(map[string]listing, len(list.Manifests))
	if before != nil {
		for i, m := range before.Manifests {
			listings[m.Path] = listing{old: &before.Manifests[i], was: listings[m.Path].was + 1}
		}
	}
	for _, m := range list.Manifests {
		l := listings[m.Path]
		l.is++
		switch {
		case l.is > max(1, l.was):
			d.Repeated = append(d.Repeated, m)
		case l.is > 1:
		case l.old != nil && sameManifest(l.old, &m):
			d.Carried = append(d.Carried, m)
			l.old = nil
		default:
			d.New = append(d.New, m)
		}
		listings[m.Path] = l
	}
	for _, l := range listings {
		if l.old != nil {
			d.Dropped = append(d.Dropped, *l.old)
		}
	}
	d.KeepAll = len(d.Dropped) > 0 || s.Summary().Operation() != Append
	slices.SortFunc(d.Dropped, func(a, b ManifestFile) int { return strings.Compare(a.Path, b.Path) })
	return d
}

// sameManifest allows for the numbers that a list of format v1 leaves out, and for the row id that the first
// commit of format v3 assigns.
func sameManifest(was, is *ManifestFile) bool {
	sameLeast := was.MinSequence == is.MinSequence || was.MinSequence == Unknown && is.MinSequence <= 0
	sameSummaries := (was.Summaries == nil) == (is.Summaries == nil) && slices.EqualFunc(was.Summaries, is.Summaries, FieldSummary.equal)
	sameRowIDs := was.FirstRowID == is.FirstRowID || was.FirstRowID == Unknown || was.Content != DataManifest
	return sameLeast && sameSummaries && sameRowIDs && was.Length == is.Length && was.Content == is.Content && was.SpecID == is.SpecID &&
		was.SnapshotID == is.SnapshotID && was.Sequence == is.Sequence && was.HasKey == is.HasKey && was.Counts == is.Counts
}

// GuessDiff is the diff that a snapshot made, going by its own word, where its parent is out of reach.
func GuessDiff(s *Snapshot, list *List) *Diff {
	d := NewDiff(s, list, nil, nil)
	all := d.New
	d.New, d.guessed = nil, true
	for _, m := range all {
		if m.SnapshotID == s.ID || m.Sequence > 0 && m.Sequence == s.Sequence {
			d.New = append(d.New, m)
		} else {
			d.Carried = append(d.Carried, m)
		}
	}
	return d
}

// Former returns what a Diff keeps of a dropped manifest's entry. It is for Table.Entries.
func Former(e *Entry) *Entry {
	if e.Status == StatusDeleted {
		return nil
	}
	kept := e.Copy(e.Content != Data)
	kept.print = e.fingerprint()
	return kept
}

// Drop takes an entry that Former returned. All must come before the new manifests are read.
func (d *Diff) Drop(e *Entry) {
	if d.former[e.Key()] == nil {
		d.former[e.Key()] = &former{Entry: e}
	}
	d.former[e.Key()].copies++
}

// Keep returns what a Diff needs of a new manifest's entry, with its Fate. It is for Table.Entries. Only
// delete files that are added or revised keep their Metrics.
func (d *Diff) Keep(e *Entry) *Entry {
	switch {
	case e.Status != StatusDeleted:
		e.Fate = d.fate(e)
		return e.Copy(e.Fate != Carried && e.Content != Data)
	case d.From == nil:
		return nil
	}
	return e.Copy(false)
}

func (d *Diff) fate(e *Entry) Fate {
	switch was := d.former[e.Key()]; {
	case d.guessed && (e.Status != StatusAdded || e.SnapshotID != d.Snapshot.ID && e.SnapshotID != e.Manifest.SnapshotID):
		return Carried
	case was == nil:
		return Added
	case was.print != e.fingerprint() || e.Content != Data && was.Sequence != e.Sequence:
		return Revised
	}
	return Carried
}

// Was returns a file's entry in the dropped manifests, and how often they listed it as live.
func (d *Diff) Was(key Key) (*Entry, int) {
	if was := d.former[key]; was != nil {
		return was.Entry, was.copies
	}
	return nil, 0
}

// Note takes the entries of each new manifest, and returns how many bytes it keeps of them.
func (d *Diff) Note(entries []*Entry) (size int64) {
	for _, e := range entries {
		size += d.note(e)
	}
	return size
}

func (d *Diff) note(e *Entry) int64 {
	was := d.former[e.Key()]
	if e.Status != StatusDeleted && (was == nil || e.Status == StatusAdded) {
		d.Claimed[min(e.Content, DeleteManifest)]++
	}
	switch {
	case d.From == nil:
		return 0
	case e.Status == StatusDeleted && was != nil:
		d.Marked[was.Key()] = true
		return limit.PerHash
	case e.Status == StatusDeleted:
		d.Marked[e.Key()] = true
	case was == nil:
		return d.add(e)
	default:
		was.stays = true
		return d.compare(was, e)
	}
	return e.Bytes()
}

func (d *Diff) compare(was *former, e *Entry) (size int64) {
	if was.copies > 1 {
		return 0
	}
	if was.Sequence != e.Sequence {
		d.Numbered, size = append(d.Numbered, [2]*Entry{was.Entry, e}), e.Bytes()
	}
	if was.FirstRowID != e.FirstRowID && was.FirstRowID != Unknown && e.Content == Data {
		d.NewRowIDs, size = append(d.NewRowIDs, [2]*Entry{was.Entry, e}), e.Bytes()
	}
	return size
}

func (d *Diff) add(e *Entry) int64 {
	if e.Content == Data {
		d.NewData++
	}
	ordinary := e.Content == Data && e.SnapshotID == d.Snapshot.ID && e.Sequence == d.Snapshot.Sequence
	if ordinary && !d.KeepAll {
		return 0
	}
	d.Added = append(d.Added, e)
	return e.Bytes()
}

// Removed returns the files of the dropped manifests that no new one lists as live, in order of path.
func (d *Diff) Removed() []*Entry {
	return d.formerWhere(func(was *former) bool { return !was.stays })
}

// StayingDeletes returns the delete files that a dropped manifest and a new one both list as live.
func (d *Diff) StayingDeletes() []*Entry {
	return d.formerWhere(func(was *former) bool { return was.stays && was.Content != Data })
}

func (d *Diff) formerWhere(match func(*former) bool) (entries []*Entry) {
	for _, was := range d.former {
		if match(was) {
			entries = append(entries, was.Entry)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Offset, b.Offset)) })
	return entries
}
