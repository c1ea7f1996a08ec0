package validate

import (
	"cmp"
	"math"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/rules"
)

// rowIDs are the ranges of some data files.
type rowIDs []rowRange

type rowRange struct {
	first, end int64
	file       uint64 // the hash of its key
	added      bool
}

// add returns how many bytes it keeps.
func (ids *rowIDs) add(e *iceberg.Entry) int64 {
	if e.FirstRowID == iceberg.Unknown || e.Rows <= 0 || e.Content != iceberg.Data {
		return 0
	}
	*ids = append(*ids, rowRange{e.FirstRowID, e.FirstRowID + e.Rows, e.Key().Hash(), e.Fate == iceberg.Added})
	return limit.PerHash
}

// overlaps returns some pairs of files that share ids, of which at least one is new.
func (ids rowIDs) overlaps() (pairs [][2]uint64) {
	slices.SortStableFunc(ids, func(a, b rowRange) int { return cmp.Compare(a.first, b.first) })
	var furthest, furthestAdded rowRange
	for _, r := range ids {
		other := furthestAdded
		if r.added {
			other = furthest
		}
		if r.first < other.end && r.file != other.file && len(pairs) < limit.Findings {
			pairs = append(pairs, [2]uint64{other.file, r.file})
		}
		if r.end > furthest.end {
			furthest = r
		}
		if r.added && r.end > furthestAdded.end {
			furthestAdded = r
		}
	}
	return pairs
}

// judgeRowIDs takes the ranges of the new manifests. The carried ones are read only if a new file's ids are not
// past all that were given out before.
func (c *content) judgeRowIDs(ids rowIDs) {
	const what = "whether row ids are given out twice"
	facts, first := &rules.RowIDs{Table: c.Metadata, Snapshot: c.snapshot}, int64(math.MaxInt64)
	for _, r := range ids {
		facts.End = max(facts.End, r.end)
		if r.added {
			first = min(first, r.first)
		}
	}
	manifests, _ := iceberg.Split(c.diff.New)
	carried, _ := iceberg.Split(c.diff.Carried)
	given := c.diff.From.NextRowID()
	for _, m := range carried {
		if m.FirstRowID != iceberg.Unknown {
			given = max(given, m.FirstRowID+m.Rows[iceberg.StatusAdded])
		}
	}
	if first < given {
		older, _ := c.find(&c.tally, what, carried, iceberg.Every)
		for _, e := range older {
			e.Fate = iceberg.Carried
			ids.add(e)
		}
		manifests = append(manifests, carried...)
	}
	if pairs := ids.overlaps(); len(pairs) > 0 && c.listed {
		facts.Shared = c.pairsOf(what, manifests, pairs)
	}
	c.add(c.snapshot.ManifestList, rules.OnRowIDs.Judge(facts))
}

// pairsOf returns the files of each pair of hashes, the older first.
func (c *content) pairsOf(what string, manifests []iceberg.ManifestFile, pairs [][2]uint64) (files [][2]*iceberg.Entry) {
	byHash := map[uint64]*iceberg.Entry{}
	for _, pair := range pairs {
		byHash[pair[0]], byHash[pair[1]] = nil, nil
	}
	entries, _ := c.find(&c.tally, what, manifests, func(e *iceberg.Entry) bool {
		_, wanted := byHash[e.Key().Hash()]
		return wanted
	})
	for _, e := range entries {
		byHash[e.Key().Hash()] = e
	}
	for _, pair := range pairs {
		a, b := byHash[pair[0]], byHash[pair[1]]
		if a != nil && b != nil && a.FileSequence > b.FileSequence {
			files = append(files, [2]*iceberg.Entry{b, a})
		} else if a != nil && b != nil {
			files = append(files, [2]*iceberg.Entry{a, b})
		}
	}
	return files
}
