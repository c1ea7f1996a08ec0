package validate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate/rules"
)

func (c *check) judgeTable() {
	ref := cmp.Or(c.opts.Ref, iceberg.Main)
	if _, known := c.Refs[ref]; !known && ref != iceberg.Main {
		c.total.miss(fmt.Sprintf("ref %q", ref), &limit.Error{Cause: limit.Gone, Detail: "the table has no such branch or tag"})
	}
	head := c.Snapshot(c.Head(ref))
	used := c.budget.Used()
	v := c.newContent(head, 1)
	if head != nil {
		c.describe(head, ref)
		c.plan(v)
		v.judgeHead()
		c.total.include("", &v.tally)
	}
	if ref == iceberg.Main && (head == nil || v.listed) && (c.opts.From == nil || c.opts.Sweep) {
		c.judgeOtherRefs(v)
	}
	if v.presence != nil {
		c.result.Folders = slices.Sorted(maps.Keys(v.presence.listed))
	}
	c.budget.Shrink(used + int64(len(c.result.Files))*limit.PerResult)
	v.presence = nil
	switch {
	case !v.listed:
	case v.resumed != nil:
		c.resume(v)
	default:
		c.judgeHistory(head)
	}
	c.repeatKnown(v)
}

// plan says which commits are compared, so that their rows have their share of the budget.
func (c *check) plan(v *content) {
	depth := c.opts.Commits.Of(len(c.Snapshots))
	if c.opts.From != nil {
		v.resumed = c.newResumption(v.snapshot)
		depth = len(v.resumed.recent)
	}
	if c.opts.Sweep {
		v.unreadRows = &unreadRows{RowsRead: RowsRead{Sequence: c.opts.From.Rows.Sequence, Path: c.opts.From.Rows.Path}}
	}
	c.planHistory(c.chain(v.snapshot, depth))
}

// resume judges the way from the checkpoint to the head, and makes that the next checkpoint.
func (c *check) resume(v *content) {
	head := v.snapshot
	next := Checkpoint{Snapshot: head.ID, Sequence: head.Sequence, Timestamp: head.Timestamp, Engines: c.opts.Engines.String()}
	if left := v.resumed.left; left != nil {
		moved := c.judgeMove(move{from: left, to: head})
		moved.findings = where(moved.findings, func(f Finding) bool { return !c.total.found(f) })
		c.total.include("", moved)
	}
	next.Steps = c.resumeHistory(head, v.resumed)
	c.result.Coverage.Commits = Share{Of: int64(len(v.resumed.recent))}
	if !c.total.blocked() {
		c.result.Coverage.Commits.Read = c.result.Coverage.Commits.Of
	}
	if v.unreadRows != nil {
		next.Rows = v.unreadRows.RowsRead
		c.result.Coverage.Bytes = Share{Read: next.Rows.Bytes - next.Rows.Unread, Of: next.Rows.Bytes}
	}
	c.result.Checkpoint = next
}

func (c *content) judgeHead() {
	path := c.snapshot.ManifestList
	switch list := c.readList(c.snapshot); {
	case list.err == nil:
		c.judge(iceberg.NewDiff(c.snapshot, list.List, nil, nil))
		c.add(c.metadataFile(), rules.OnSpecs.Judge(specsOf(c.Metadata, list.List)))
	case limit.CauseOf(list.err) == limit.Gone && c.Locator.Copy:
		detail := fmt.Sprintf("this is a copy of the table at %s, and nothing is at %s, where the copy would have the list", c.Location, c.Locator.Locate(path))
		c.miss("manifest list "+path, &limit.Error{Cause: limit.Gone, Detail: detail})
	default:
		c.unreadable("manifest list", path, list.err)
		c.confirmMissing()
	}
}

// judgeHistory reports what the head's ancestors did to the rows, unless a later commit has undone it.
func (c *check) judgeHistory(head *iceberg.Snapshot) {
	all := slices.Collect(c.Ancestors(head.ID))
	ancestors := len(c.unaccepted(all))
	if c.opts.Since != "" && ancestors == len(all) {
		// A snapshot that has expired came before all that are left.
		id, _ := strconv.ParseInt(c.opts.Since, 10, 64)
		if c.Snapshot(id) != nil || all[len(all)-1].ParentID() == iceberg.NoSnapshot {
			c.total.miss("the commits since snapshot "+c.opts.Since, &limit.Error{Cause: limit.Gone, Detail: "it is not an ancestor of the snapshot that was checked"})
		}
	}
	depth := c.opts.Commits.Of(ancestors)
	if depth < ancestors {
		c.total.miss(plain.Count(ancestors-depth, "older commit"), limit.Sampledf("only the last %d were compared with their parents; --commits says how many", depth))
	}
	c.result.Coverage.Commits.Of = int64(ancestors)
	h := c.newHistory()
	h.counts = true
	c.total.add("", h.standingLosses(&c.total, head, depth))
}

// unaccepted returns the ancestors, newest first, that came after Options.Since.
func (c *check) unaccepted(ancestors []*iceberg.Snapshot) []*iceberg.Snapshot {
	if i := slices.IndexFunc(ancestors, func(s *iceberg.Snapshot) bool { return idOf(s) == c.opts.Since }); i >= 0 {
		return ancestors[:i]
	}
	return ancestors
}
