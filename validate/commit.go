package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate/rules"
)

// judgeCommit reports whether the commit has anything to judge beyond its metadata.
func (c *check) judgeCommit() bool {
	succession := c.Succeeds(c.change.Before)
	c.change.Before = nil // it may be large
	c.total.add(c.metadataFile(), rules.OnSuccession.Judge(succession))

	failed := false
	record := func(s *iceberg.Snapshot, ref string, t *tally) {
		if !failed { // name the first snapshot that fails, or else the newest
			c.describe(s, ref)
		}
		t.findings = slices.DeleteFunc(t.findings, func(f Finding) bool { return slices.Contains(c.total.findings, f) })
		failed = failed || t.fails()
		c.total.include("", t)
	}
	branches, moves := c.sortBranches(succession)
	if len(c.opts.Known) > 0 && c.movesOrRedefines(succession, moves) {
		c.result.MayEnd = true
	}
	c.result.Coverage.Commits.Of = int64(len(succession.New) + len(moves))
	for i, s := range succession.New {
		record(s, branches[s], c.judgeSnapshot(s, succession, branches[s], len(succession.New)-i))
	}
	for _, m := range moves {
		record(m.to, m.branch, c.judgeMove(m))
	}
	if succession.Before != nil {
		c.judgeEvolution(succession)
	}
	return c.result.Coverage.Commits.Of > 0
}

// move is a branch that has gone somewhere else than just onward by new snapshots.
type move struct {
	branch   string
	from, to *iceberg.Snapshot
}

// sortBranches says which branch each new snapshot is on, if any, and which branches have moved.
func (c *check) sortBranches(succession *iceberg.Succession) (branches map[*iceberg.Snapshot]string, moves []move) {
	branches = map[*iceberg.Snapshot]string{}
	for _, s := range succession.New {
		branches[s] = ""
	}
	for _, name := range c.Branches() {
		head := c.Snapshot(c.Head(name))
		from, existed := succession.Heads[name]
		if !existed {
			from = succession.Heads[iceberg.Main]
		}
		for s := range c.Ancestors(c.Head(name)) {
			if on, isNew := branches[s]; isNew {
				branches[s] = cmp.Or(on, name)
				continue
			}
			elsewhere := from == nil || from.ID != s.ID
			created := !existed && s == head
			if succession.Heads != nil && (elsewhere || created) {
				moves = append(moves, move{name, from, head})
			}
			break
		}
	}
	return branches, moves
}

var errExpired = &limit.Error{Cause: limit.Gone, Detail: "its manifest list is gone: it has expired, or its commit lost a race and was cleaned up"}

// judgeFrom judges the content that a snapshot has and another had not. A nil from is an empty table,
// unless it has expired. The sample of data files is shared among so many snapshots. The error says why the
// two could not be compared.
func (c *check) judgeFrom(s, from *iceberg.Snapshot, expired bool, sharedBy int) (*content, error) {
	snapshots := []*iceberg.Snapshot{s, from}
	if from == nil && !expired {
		snapshots = snapshots[:1]
	}
	lists := maps.Collect(iceberg.InOrder(slices.Values(snapshots), len(snapshots), c.readList))
	if limit.CauseOf(lists[s].err) == limit.Gone && c.onlyMetadataIsCopied(s) {
		return c.judgeFrom(s, from, expired, sharedBy)
	}
	v := c.newContent(s, sharedBy)
	if err := lists[s].err; limit.CauseOf(err) == limit.Gone && c.change.Step == Stored && c.change.Reload == nil {
		v.miss(fmt.Sprintf("snapshot %d", s.ID), errExpired)
		return v, nil
	} else if err != nil {
		v.unreadable("manifest list", s.ManifestList, err)
		v.confirmMissing()
		return v, nil
	}
	diff, err := c.diff(s, lists[s].List, from, lists[from])
	diff.KeepAll = diff.KeepAll || len(c.opts.Known) > 0
	v.judge(diff)
	return v, err
}

// onlyMetadataIsCopied reports whether a table that was taken for a copy has its files where it records them. From
// then on they are read there.
func (c *check) onlyMetadataIsCopied(s *iceberg.Snapshot) bool {
	root := c.Locator.Root
	if root == "" || !c.Locator.Copy {
		return false
	}
	c.Locator.Root = ""
	if _, err := c.List(c.ctx, s); err != nil {
		c.Locator.Root = root
		return false
	}
	return true
}

func (c *check) judgeSnapshot(s *iceberg.Snapshot, succession *iceberg.Succession, branch string, sharedBy int) *tally {
	defer c.budget.Shrink(c.budget.Used())
	parent := c.Snapshot(s.ParentID())
	for _, head := range succession.Heads { // the same commit may have expired it
		if parent == nil && head != nil && head.ID == s.ParentID() {
			parent = head
		}
	}
	used := c.budget.Used()
	v, err := c.judgeFrom(s, parent, s.ParentID() != iceberg.NoSnapshot, sharedBy)
	if err != nil {
		v.missInPast(fmt.Sprintf("the comparison of snapshot %d with its parent", s.ID), err)
	}
	if err != nil || !v.listed {
		c.result.MayEnd = c.result.MayEnd || len(c.opts.Known) > 0
		return &v.tally
	}
	h := c.newHistory()
	h.single = true
	h.step(v.diff)
	c.budget.Shrink(used)
	v.include("", &h.tally)
	if !h.blocked() {
		c.result.Coverage.Commits.Read++
	}

	// A later snapshot of the same commit may undo what this one did.
	tip, depth := s, 1
	if branch != "" {
		tip = c.Snapshot(c.Head(branch))
		for newer := range c.Ancestors(tip.ID) {
			if newer == s {
				break
			}
			depth++
		}
	}
	v.add("", c.confirm(&v.tally, h.standing(), tip, depth))
	return &v.tally
}

// judgeMove finds the faults that are live where a branch is now, and were not where it was.
func (c *check) judgeMove(m move) *tally {
	defer c.budget.Shrink(c.budget.Used())
	if m.from != nil && m.from.ID == m.to.ID {
		c.result.Coverage.Commits.Read++
		return &tally{}
	}
	v, err := c.judgeFrom(m.to, m.from, false, 1)
	if limit.Is(err) { // a damaged snapshot is one more reason to move
		v.missInPast("the snapshot that the branch has left", err)
	}
	if !v.listed {
		return &v.tally
	}
	ahead, back := c.distances(m)
	if ahead > limit.LookBack {
		v.miss(plain.Count(ahead-limit.LookBack, "older commit")+" of the branch", limit.Sampledf("each was judged when it was made"))
	}
	ahead, back = min(ahead, limit.LookBack), min(back, limit.LookBack)
	if back > 0 { // what the branch leaves behind may have undone an older fault
		ahead += limit.LookBack
	}
	var walks tally
	losses := c.newHistory().standingLosses(&walks, m.to, ahead)
	if back > 0 && len(losses) > 0 {
		before := c.newHistory().standingLosses(&walks, m.from, back+limit.LookBack)
		losses = slices.DeleteFunc(losses, func(f Finding) bool { return slices.Contains(before, f) })
	}
	v.include("", &walks)
	if !walks.blocked() {
		v.add("", losses)
		c.result.Coverage.Commits.Read++
	}
	return &v.tally
}

// distances returns how many commits each end of a move is past the last one that they have in common.
func (c *check) distances(m move) (ahead, back int) {
	behind := map[int64]int{}
	if m.from != nil {
		for s := range c.Ancestors(m.from.ID) {
			behind[s.ID] = len(behind)
		}
	}
	for s := range c.Ancestors(m.to.ID) {
		if n, shared := behind[s.ID]; shared {
			return ahead, n
		}
		ahead++
	}
	return ahead, 0
}
