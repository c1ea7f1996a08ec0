package validate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/scan"
)

// whoseRows returns the test for the files whose rows are read with their footers: all if they fit the budget,
// and otherwise those of the commits that have had theirs set aside.
func (c *content) whoseRows() func(*iceberg.Entry) bool {
	reserved, others := maps.Clone(c.rows.reserved), int64(0)
	for snapshot, size := range c.bytesBy {
		if reserved[snapshot] == 0 {
			others += size
		}
	}
	all := c.before == nil && others <= c.rows.forFiles() && c.rows.take(others)
	return func(e *iceberg.Entry) bool { return all || c.before == nil && reserved[e.SnapshotID] > 0 }
}

func (c *content) wantsDigest(e *iceberg.Entry) bool { return c.rows.reserved[e.SnapshotID] > 0 }

// keepDigest spares the comparison of a commit's rows a second reading of its new files.
func (c *content) keepDigest(e *iceberg.Entry, rows *scan.Rows) {
	const mostSums = 2 << 20
	if c.wantsDigest(e) && !rows.Partial && (len(c.rows.digests)+1)*(len(rows.Columns)+16) < mostSums {
		c.rows.digests[e.Path] = scanned{rows.Digest, c.ReadBy(c.snapshot)}
	}
}

// rowSample chooses the files whose rows are read, where not all fit the budget. A writer's bug shows in all that it
// writes, so after the files whose footers prove little come one of each writer, and one of each commit.
type rowSample struct {
	budget     int64
	candidates []candidate
	writers    map[string]int
	commits    map[int64]int
}

type candidate struct {
	*iceberg.Entry
	rank [3]int
}

func newRowSample(budget int64) *rowSample {
	return &rowSample{budget: budget, writers: map[string]int{}, commits: map[int64]int{}}
}

const mostCandidates = 20_000

func (s *rowSample) add(e *iceberg.Entry, writer string, odd bool) {
	if strings.EqualFold(e.Format, "orc") {
		return
	}
	rank := [3]int{1, min(1, s.writers[writer]), s.commits[e.SnapshotID]}
	if odd {
		rank[0] = 0
	}
	s.writers[writer]++
	s.commits[e.SnapshotID]++
	s.candidates = append(s.candidates, candidate{e.Copy(false), rank})
	if len(s.candidates) >= 2*mostCandidates {
		s.sort()
	}
}

func (s *rowSample) sort() {
	slices.SortStableFunc(s.candidates, func(a, b candidate) int {
		return cmp.Or(slices.Compare(a.rank[:], b.rank[:]), cmp.Compare(b.FileSequence, a.FileSequence))
	})
	s.candidates = s.candidates[:min(len(s.candidates), mostCandidates)]
}

// judgeRowSample reads the rows of as many files as fit the budget. Only a part of the last may fit.
func (c *content) judgeRowSample(s *rowSample) {
	s.sort()
	chosen, bytes := newSample(All, nil), map[string]int64{}
	for _, e := range s.candidates {
		if s.budget > 0 {
			bytes[e.Path] = min(max(1, e.Size), s.budget)
			s.budget -= bytes[e.Path]
			chosen.choose(e.Entry)
		}
	}
	open := func(e *iceberg.Entry) opened { return c.judgeDataFile(e, true, bytes[e.Path]) }
	for e, o := range iceberg.InOrder(c.entriesOf(chosen), c.opts.AtOnce, open) {
		c.rows.take(bytes[e.Path])
		c.take(e, &o)
	}
}

func (c *check) scanner(schema *iceberg.Tree) *scan.Scanner {
	return &scan.Scanner{Table: c.Table, Schema: schema, AtOnce: c.opts.AtOnce, Reserve: c.reserve}
}
