package validate

import (
	"cmp"
	"slices"
	"sync"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/rules"
)

// content judges the manifests, entries and files that a snapshot adds.
type content struct {
	*check
	tally
	snapshot *iceberg.Snapshot
	diff     *iceberg.Diff
	ref      string // if it is another branch or tag than the checked one, of which only the files' presence counts

	// before is the table as it was, if the snapshot's files are judged again for a change of schema.
	before   *iceberg.Metadata
	earliest func() *iceberg.Tree // a schema that the files of expired snapshots have been live under

	resumed    *resumption // nil unless the check goes on from a checkpoint
	unreadRows *unreadRows // nil unless it is a sweep

	listed    bool // its list and all its new manifests were read, so it is known which files it has
	sample    *sample
	presence  *presence
	suspects  []*iceberg.Entry // that its listings lack
	missing   []missingFile
	withNulls map[string]fileWithNulls
	bytesBy   map[int64]int64 // of its new data files, by the snapshot that added them
	unread    map[string]bool // the known faults' data files that could not be opened

	oldestData   func() int64    // the least sequence number of a live data file
	equalityKeys map[int64]int64 // by field id, the greatest sequence number of the equality deletes that go by it
}

// newContent takes how many snapshots share what is left of the sample of data files.
func (c *check) newContent(s *iceberg.Snapshot, sharedBy int) *content {
	size := c.dataFiles
	if size > 0 {
		size = cmp.Or(size/Count(sharedBy), None)
	}
	return &content{
		check: c, tally: tally{uncapped: c.opts.AllFindings}, snapshot: s,
		earliest: sync.OnceValue(func() *iceberg.Tree { return c.oldestSchema(s) }),
		sample:   newSample(size, c.knownFiles), presence: c.newPresence(), unread: map[string]bool{}, bytesBy: map[int64]int64{}, withNulls: map[string]fileWithNulls{},
	}
}

// judge reads the delete manifests, then the delete files, then the data manifests, and last the data files.
// Of most data entries it keeps only a hash.
func (c *content) judge(diff *iceberg.Diff) {
	c.diff = diff
	if err := c.reserve(diff.List.Bytes); err != nil {
		c.miss("manifest list "+c.snapshot.ManifestList, err)
		return
	}
	c.listed = true
	c.oldestData = sync.OnceValue(func() int64 { return oldestData(diff.List) })
	c.equalityKeys = map[int64]int64{}
	findings := rules.OnList.Judge(&rules.List{Diff: diff, Table: c.Metadata})
	for i := range findings {
		findings[i].Blame(c.firstWith(findings[i]))
	}
	c.add(cmp.Or(c.snapshot.ManifestList, c.Location), findings)

	deletes := c.judgeDeleteFiles()
	targets, duplicates := newTargets(deletes), newDuplicates()
	var rowIDs rowIDs
	manifests, _ := iceberg.Split(diff.New)
	c.readNew(manifests, func(entries []*iceberg.Entry) (size int64) {
		var offered []*iceberg.Entry
		for _, e := range entries {
			size += duplicates.add(c, e)
			if e.Status == iceberg.StatusDeleted {
				continue
			}
			size += targets.add(e) + rowIDs.add(e)
			c.unreadRows.add(e)
			c.judgeDataEntryFeatures(e)
			if e.Fate == iceberg.Carried {
				continue
			}
			c.result.Coverage.DataFiles.Of++
			c.result.Coverage.Bytes.Of += max(0, e.Size)
			c.bytesBy[e.SnapshotID] += max(0, e.Size)
			if !c.knownFiles[e.Path] && c.unlisted(e) {
				c.suspects = append(c.suspects, e)
				size += e.Bytes()
			} else {
				offered = append(offered, e)
			}
		}
		c.sample.add(offered)
		return size
	})
	duplicates.search(c)
	c.judgeRowIDs(rowIDs)
	c.judgeTargets(targets)
	c.concludeDeleteFiles(deletes)
	c.askFor(c.suspects) // a listing does not follow every link and spelling
	c.suspects = nil
	if diff.From != nil && c.listed {
		c.planCommit(diff)
	}
	c.judgeDataFiles()
	c.confirmMissing()
}

// readNew judges new manifests, and gives visit the entries of each. Visit returns how many bytes it keeps.
func (c *content) readNew(manifests []iceberg.ManifestFile, visit func([]*iceberg.Entry) int64) {
	for m, entries := range c.Entries(c.ctx, manifests, c.keep) {
		if m.Err == nil {
			findings := rules.OnManifest.Judge(&rules.Manifest{Manifest: m, Table: c.Metadata, Snapshot: c.snapshot})
			c.add(m.Path, c.blame(findings, m.SnapshotID))
		} else {
			c.unreadable("manifest", m.Path, m.Err)
		}
		m.Partitions = nil
		for _, e := range entries {
			if c.settled(e) && c.unlisted(e) {
				c.suspects = append(c.suspects, e)
			}
		}
		if err := c.reserve(c.diff.Note(entries) + visit(entries)); err != nil {
			c.unreadable("the manifests after", m.Path, err)
			return
		}
	}
}

// keep counts a file that an earlier check has settled as carried.
func (c *content) keep(e *iceberg.Entry) *iceberg.Entry {
	kept := c.diff.Keep(e)
	if kept != nil && c.settled(kept) {
		kept.Fate = iceberg.Carried
		kept.DropMetrics()
	}
	return kept
}

// unreadable records why a manifest or a manifest list could not be read.
func (c *content) unreadable(what, path string, err error) {
	c.listed = false
	switch limit.CauseOf(err) {
	case limit.Gone:
		c.missing = append(c.missing, missingFile{what: what, path: path})
	case "":
		c.add(path, rules.OnDamaged.Judge(&rules.Damaged{What: what, Err: err}))
	default:
		c.miss(what+" "+path, err)
	}
}

// blame puts findings down to a snapshot, if the table still has it.
func (c *check) blame(findings []Finding, snapshotID int64) []Finding {
	for i := range findings {
		findings[i].Blame(c.Snapshot(snapshotID))
	}
	return findings
}

// about says of which file and partition findings are, and puts them down to the snapshot that added the file.
func (c *check) about(e *iceberg.Entry, findings []Finding) []Finding {
	for i := range findings {
		findings[i].File, findings[i].Partition = rules.Clip(e.Path), rules.Clip(e.Partition.Label())
	}
	return c.blame(findings, e.SnapshotID)
}

// firstWith returns the snapshot that brought a fault of the manifest list or the summary, or nil if that is not
// known. In a whole table, the head may only have carried it on.
func (c *content) firstWith(f Finding) *iceberg.Snapshot {
	if c.change.Step != Whole {
		return c.snapshot
	}
	same := func(other Finding) bool { return other.Rule == f.Rule }
	for _, s := range slices.Backward(c.chain(c.snapshot, limit.LookBack)) {
		parent := c.Snapshot(s.ParentID())
		list, before := c.readList(s), c.readList(parent)
		if list.err != nil || before.err != nil && s.ParentID() != iceberg.NoSnapshot {
			return nil
		}
		diff := iceberg.NewDiff(s, list.List, parent, before.List)
		if slices.ContainsFunc(rules.OnList.Judge(&rules.List{Diff: diff, Table: c.Metadata}), same) {
			return s
		}
	}
	return nil
}
