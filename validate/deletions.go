package validate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/deletes"
)

// deletions says which rows are deleted on either side of a commit, in the data files that it concerns.
type deletions struct {
	before, after *deletes.Index
	complete      bool // all delete manifests that matter were read

	// The delete files that matter, by the sides on which they are live.
	leaving, staying, coming []*deletes.File

	concerned map[string]bool               // the data files whose deletes are known
	touched   map[string]*iceberg.Partition // those that stay, and whose deletes are removed or replaced
}

// unreadDeletes returns the delete files among some entries.
func unreadDeletes(entries []*iceberg.Entry) (files []*deletes.File) {
	for _, e := range entries {
		if e.Content != iceberg.Data {
			files = append(files, &deletes.File{Entry: e})
		}
	}
	return files
}

func isEquality(f *deletes.File) bool { return f.Content == iceberg.EqualityDeletes }

// readDeletions first reads the position deletes that the commit removes, as they say which data files
// it concerns. Then it finds and reads the other deletes of those files.
func (t *transition) readDeletions() {
	t.complete, t.touched = true, map[string]*iceberg.Partition{}
	withoutItsData := func(e *iceberg.Entry) bool { return t.inputAt[e.Scope()] == nil || t.rewrites() }
	t.leaving = unreadDeletes(where(t.removed, withoutItsData))
	t.readPositions(t.leaving, func(string) bool { return true })
	for _, f := range t.leaving {
		for path := range f.Positions {
			if t.inputAt[path] == nil {
				t.touched[path] = f.Partition
			}
		}
	}
	for _, e := range t.added {
		if e.Vector() {
			t.touched[e.Referenced] = e.Partition
		}
	}
	if t.compacts() && t.diff.From != nil && len(t.restored) == 0 {
		t.touchByNewDeletes()
	}
	if want := t.findConcerned(); len(want.paths) > 0 {
		t.readOthers(want)
	}
	t.before = deletes.NewIndex(slices.Concat(t.leaving, t.staying))
	t.after = deletes.NewIndex(slices.Concat(t.staying, t.coming))
}

// touchedWhere returns the touched data files that match, and their partitions. Their entries have not been read,
// so match is given only what their deletes say of them.
func (t *transition) touchedWhere(match func(*iceberg.Entry) bool) (names, partitions) {
	files, set := names{}, partitions{}
	for path, partition := range t.touched {
		if match(&iceberg.Entry{Path: path, Partition: partition, Rows: -1}) {
			files.add(path)
			set.add(partition)
		}
	}
	return files, set
}

// concern is the data files whose deletes must be known.
type concern struct {
	paths      []string // sorted
	exact      map[string]bool
	names      names
	partitions partitions
	equalities bool // those are needed too
	meant      bool // so are the deletes that are meant for them, and misspelt or filed elsewhere
}

func (t *transition) findConcerned() concern {
	c := concern{exact: map[string]bool{}, names: names{}, partitions: partitions{}, meant: t.rewrites() || len(t.coming) > 0}
	c.equalities = t.rewrites() || len(t.kept)+len(t.renumbered) > 0
	add := func(path string, p *iceberg.Partition) {
		c.exact[path] = true
		c.names.add(path)
		c.partitions.add(p)
	}
	for path, p := range t.touched {
		add(path, p)
	}
	if t.rewrites() {
		for _, e := range slices.Concat(t.inputs, t.outputs) {
			add(e.Path, e.Partition)
		}
	}
	for _, n := range t.renumbered {
		if isData(n.File) {
			add(n.File.Path, n.File.Partition)
		}
	}
	if len(t.losses) > 0 && t.adds[iceberg.PositionDeletes] {
		deleting := partitionsOf(where(t.added, func(e *iceberg.Entry) bool { return e.Content == iceberg.PositionDeletes }))
		for _, l := range t.losses {
			if l.positions != nil && deleting.has(l.data.Partition) {
				add(l.data.Path, l.data.Partition)
			}
		}
	}
	c.paths, t.concerned = slices.Sorted(maps.Keys(c.exact)), c.exact
	return c
}

// matters reports whether a delete file can be about one of the data files, going by its entry.
func (c concern) matters(e *iceberg.Entry) bool {
	near := c.partitions.has(e.Partition)
	switch scope := e.Scope(); {
	case e.Content == iceberg.Data:
		return false
	case e.Content == iceberg.EqualityDeletes:
		return c.equalities && (near || e.Partition.Spec.Unpartitioned())
	case scope != "":
		return c.exact[scope] || near && c.names.has(scope)
	case near && c.meant:
		return true
	}
	next, _ := slices.BinarySearch(c.paths, e.LowerPath)
	inBounds := next < len(c.paths) && (e.UpperPath == "" || c.paths[next] <= e.UpperPath)
	return inBounds && (near || c.meant)
}

func (t *transition) readOthers(want concern) {
	_, manifests := iceberg.Split(t.diff.Carried)
	if !want.meant {
		likely, others := want.partitions.sort(manifests)
		global := where(others, func(m iceberg.ManifestFile) bool { return t.Spec(m.SpecID) != nil && t.Spec(m.SpecID).Unpartitioned() })
		manifests = slices.Concat(likely, global)
	}
	var carried []*iceberg.Entry
	carried, t.complete = t.findAbout("the older deletes of the data files that the commit concerns", manifests, want.names, want.matters)
	staying := slices.Concat(where(t.diff.StayingDeletes(), want.matters), carried)
	t.staying = unreadDeletes(t.withinReach(staying, want))
	onlyFirstVectors := len(t.leaving)+len(t.staying)+len(t.coming)+len(t.losses)+len(t.renumbered) == 0 && !t.rewrites()
	if onlyFirstVectors { // there is nothing to compare them with
		return
	}
	unread := t.staying
	if len(t.coming) == 0 {
		t.coming = unreadDeletes(where(t.added, want.matters))
		unread = slices.Concat(t.staying, t.coming)
	}
	t.readPositions(unread, want.names.has)
}

var errFarDeletes = limit.Sampledf("a commit's check reads at most %d delete files of other partitions; `icevet table` reads them all", limit.FarDeletes)

// withinReach leaves out the delete files that are known to name other data files, and in a commit's check most
// of those that lie in other partitions. Deletes are misfiled when the spec changes, so those come first.
func (t *transition) withinReach(entries []*iceberg.Entry, want concern) []*iceberg.Entry {
	entries = where(entries, func(e *iceberg.Entry) bool { return !t.outlines.rulesOut(e, want.names) })
	isFar := func(e *iceberg.Entry) bool {
		return e.Content == iceberg.PositionDeletes && e.Scope() == "" && !want.partitions.has(e.Partition)
	}
	far := where(entries, isFar)
	if t.change.Step == Whole || len(far) <= limit.FarDeletes {
		return entries
	}
	slices.SortStableFunc(far, func(a, b *iceberg.Entry) int {
		return cmp.Or(cmp.Compare(b.Partition.Spec.ID, a.Partition.Spec.ID), cmp.Compare(b.Sequence, a.Sequence))
	})
	t.miss("whether deletes of other partitions were meant for the rewritten files", errFarDeletes)
	return append(slices.DeleteFunc(entries, isFar), far[:limit.FarDeletes]...)
}

// readPositions reads the position deletes among the files.
func (t *transition) readPositions(files []*deletes.File, wanted func(dataFile string) bool) {
	t.read(where(files, func(f *deletes.File) bool { return f.Content == iceberg.PositionDeletes }), wanted)
}

// read reads delete files, and judges those that the commit marks as deleted.
func (t *transition) read(files []*deletes.File, wanted func(dataFile string) bool) {
	reader := t.deletesReader()
	reader.Wanted, reader.Judged = wanted, func(f *deletes.File) bool { return t.diff.Marked[f.Key()] }
	for group, size := range reader.Read(t.ctx, files) {
		full := t.reserve(size)
		for _, f := range group {
			if full != nil {
				f.Positions, f.Unread = nil, full
			}
			switch cause := limit.CauseOf(f.Unread); cause {
			case limit.Time, limit.Denied, limit.Exceeded:
				t.miss("the deletes of "+f.Path, f.Unread)
			}
			t.outlines.noteFile(f)
		}
	}
}

// misdirected returns the deletes among the files that are meant for the data files and do not apply to them,
// without the rows that the index deletes anyway.
func (t *transition) misdirected(files []*deletes.File, data []*iceberg.Entry, index *deletes.Index) []deletes.Misdirected {
	found := deletes.FindMisdirected(t.Metadata, files, data)
	misspelt, subjects := map[string]bool{}, names{}
	for _, m := range found {
		deleted, _ := index.Deleted(m.Data)
		m.Positions.AndNot(deleted)
		if m.Path != m.Data.Path {
			misspelt[m.Path] = true
			subjects.add(m.Path)
		}
	}
	if len(misspelt) > 0 { // unless another data file has that very path
		manifests, _ := iceberg.Split(t.diff.Before.Manifests)
		others, complete := t.findAbout("the data files that the deletes name", manifests, subjects, func(e *iceberg.Entry) bool { return misspelt[e.Path] })
		for _, e := range others {
			delete(misspelt, e.Path)
		}
		if !complete {
			clear(misspelt)
		}
	}
	return where(found, func(m deletes.Misdirected) bool {
		return !m.Positions.IsEmpty() && (m.Path == m.Data.Path || misspelt[m.Path])
	})
}
