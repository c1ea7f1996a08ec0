package validate

import (
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/rules"
)

// duplicates finds the data files that a snapshot makes live twice, or fails to remove.
type duplicates struct {
	copies     map[uint64]copyCount
	removed    map[string]bool // by a DELETED entry, though no dropped manifest had them
	partitions partitions
	moved      bool // some entry has come from a manifest that was not dropped
}

type copyCount struct {
	live  uint8
	added bool
}

func newDuplicates() *duplicates {
	return &duplicates{copies: map[uint64]copyCount{}, removed: map[string]bool{}, partitions: partitions{}}
}

// add takes an entry of a new manifest, and returns how many bytes it keeps.
func (t *duplicates) add(c *content, e *iceberg.Entry) (size int64) {
	_, formerCopies := c.diff.Was(e.Key())
	if e.Status == iceberg.StatusDeleted {
		if e.SnapshotID != c.snapshot.ID || formerCopies > 0 || c.diff.From == nil {
			return 0
		}
		t.removed[e.Path], t.moved = true, true
		size = int64(len(e.Path))
	} else {
		hash := e.Key().Hash()
		count := t.copies[hash]
		count = copyCount{min(count.live, 254) + 1, count.added || e.Fate == iceberg.Added}
		t.copies[hash] = count
		if count.live > 1 && int(count.live) > formerCopies {
			findings := rules.OnDuplicate.Judge(&rules.Duplicate{Entry: e})
			if c.change.Step != Whole { // in a whole table, either of the two entries may be met first
				c.blame(findings, c.snapshot.ID)
			}
			c.add(e.Path, findings)
		}
		if e.Fate != iceberg.Added {
			return limit.PerHash
		}
		t.moved = t.moved || e.Status == iceberg.StatusExisting
	}
	if len(c.diff.Carried) > 0 {
		t.partitions.add(e.Partition)
	}
	return size + limit.PerHash
}

// search looks in the carried manifests. An append is worth only a few reads, since that is most commits.
func (t *duplicates) search(c *content) {
	const what = "whether the new data files were live already"
	if len(t.partitions) == 0 {
		return
	}
	carried, _ := iceberg.Split(c.diff.Carried)
	likely, others := t.partitions.sort(withLiveFiles(carried))
	some := slices.Concat(likely, others)
	if !t.moved {
		some = first(some, limit.DuplicateManifests, limit.DuplicateBytes)
	}
	// A file that is listed again under the same partition can be nowhere else, so no more is claimed than that.
	if len(some) < len(likely) {
		c.miss(what, errSearch)
	}
	older, _ := c.find(&c.tally, what, some, func(e *iceberg.Entry) bool { return t.copies[e.Key().Hash()].added || t.removed[e.Path] })
	for _, e := range older {
		c.add(e.Path, c.blame(rules.OnDuplicate.Judge(&rules.Duplicate{Entry: e, Removed: t.removed[e.Path]}), c.snapshot.ID))
	}
}
