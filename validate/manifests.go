package validate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
)

// listRead is a snapshot's manifest list, or why there is none.
type listRead struct {
	*iceberg.List
	err error
}

var errNoParent = &limit.Error{Cause: limit.Gone, Detail: "its parent has expired"}

// readList is safe for concurrent use. A nil snapshot is one that has expired.
func (c *check) readList(s *iceberg.Snapshot) listRead {
	if s == nil {
		return listRead{err: errNoParent}
	}
	list, err := c.List(c.ctx, s)
	return listRead{list, err}
}

// diff compares a snapshot's list with an earlier one, and reads the manifests that were dropped. If that
// fails, the error comes with the diff that the snapshot itself claims.
func (c *check) diff(s *iceberg.Snapshot, list *iceberg.List, from *iceberg.Snapshot, before listRead) (*iceberg.Diff, error) {
	if before.err != nil {
		return iceberg.GuessDiff(s, list), before.err
	}
	d := iceberg.NewDiff(s, list, from, before.List)
	for m, entries := range c.Entries(c.ctx, d.Dropped, iceberg.Former) {
		size := int64(0)
		for _, e := range entries {
			d.Drop(e)
			size += e.Bytes() + limit.PerHash
		}
		if err := cmp.Or(m.Err, c.reserve(size)); err != nil {
			return iceberg.GuessDiff(s, list), err
		}
	}
	return d, nil
}

var errSearch = limit.Sampledf("too many manifests would have to be read for one commit; `icevet table` reads them all")

// search gives visit the entries that keep returns, until it is satisfied. It reports whether no manifest was left
// out. The manifests belong to earlier commits, so damage in one is not held against this one.
func (c *check) search(t *tally, what string, manifests []iceberg.ManifestFile, keep func(*iceberg.Entry) *iceberg.Entry, visit func(*iceberg.Manifest, []*iceberg.Entry) (more bool)) (complete bool) {
	manifests = withLiveFiles(manifests)
	some := manifests
	if c.change.Step != Whole {
		some = first(manifests, limit.SearchManifests, limit.SearchBytes)
	}
	complete = true
	for m, entries := range c.Entries(c.ctx, some, keep) {
		switch {
		case m.Err == nil:
		case limit.Is(m.Err):
			t.missInPast(what+", in manifest "+m.Path, m.Err)
		default:
			t.leaveOut(what+", in manifest "+m.Path, limit.Unsupportedf("an earlier commit's file is damaged: %v", m.Err))
		}
		complete = complete && m.Err == nil
		if err := cmp.Or(c.reserve(iceberg.BytesOf(entries)), c.budget.Tick()); err != nil {
			t.miss(what, err)
			return false
		}
		if !visit(m, entries) {
			return complete
		}
	}
	if len(some) < len(manifests) {
		t.miss(what, errSearch)
		return false
	}
	return complete
}

// find is search for all the live entries that match.
func (c *check) find(t *tally, what string, manifests []iceberg.ManifestFile, match func(*iceberg.Entry) bool) (found []*iceberg.Entry, complete bool) {
	complete = c.search(t, what, manifests, iceberg.LiveWhere(match), func(_ *iceberg.Manifest, entries []*iceberg.Entry) bool {
		found = append(found, entries...)
		return true
	})
	return found, complete
}

// where returns the items that match, in a new slice.
func where[T any](items []T, match func(T) bool) (matching []T) {
	for _, item := range items {
		if match(item) {
			matching = append(matching, item)
		}
	}
	return matching
}

// setOf returns the keys of some items.
func setOf[T any, K comparable](items []T, key func(T) K) map[K]bool {
	set := make(map[K]bool, len(items))
	for _, item := range items {
		set[key(item)] = true
	}
	return set
}

func entryPath(e *iceberg.Entry) string          { return e.Path }
func manifestPath(m iceberg.ManifestFile) string { return m.Path }

func withLiveFiles(manifests []iceberg.ManifestFile) []iceberg.ManifestFile {
	return where(manifests, func(m iceberg.ManifestFile) bool { return iceberg.Live(m.Files) != 0 })
}

// first returns as many manifests from the start as fit the bounds.
func first(manifests []iceberg.ManifestFile, count int, bytes int64) []iceberg.ManifestFile {
	for i, m := range manifests {
		if i == count || m.Length > bytes {
			return manifests[:i]
		}
		bytes -= max(0, m.Length)
	}
	return manifests
}

// partitions is a set of partitions.
type partitions map[string]*iceberg.Partition

func partitionsOf(entries []*iceberg.Entry) partitions {
	set := partitions{}
	for _, e := range entries {
		set.add(e.Partition)
	}
	return set
}

func (set partitions) add(p *iceberg.Partition)      { set[p.String()] = p }
func (set partitions) has(p *iceberg.Partition) bool { return set[p.String()] != nil }

// sort tells the manifests that can have a file in one of the partitions, newest first, from the others.
func (set partitions) sort(manifests []iceberg.ManifestFile) (likely, others []iceberg.ManifestFile) {
	const mostComparisons = 1 << 20
	all := slices.Collect(maps.Values(set))
	for _, m := range manifests {
		if len(all)*len(manifests) > mostComparisons || slices.ContainsFunc(all, m.MayHold) {
			likely = append(likely, m)
		} else {
			others = append(others, m)
		}
	}
	slices.SortStableFunc(likely, func(a, b iceberg.ManifestFile) int { return cmp.Compare(b.Sequence, a.Sequence) })
	return likely, others
}

// among returns just the likely manifests.
func (set partitions) among(manifests []iceberg.ManifestFile) []iceberg.ManifestFile {
	likely, _ := set.sort(manifests)
	return likely
}
