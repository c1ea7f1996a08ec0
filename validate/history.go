package validate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
)

// history follows a branch from an older snapshot to a newer one.
type history struct {
	*check
	tally       // for the gaps
	counts bool // its commits are those of the result's coverage
	single bool // it is one new commit's, whose files are those of the result's coverage

	losses   []*loss
	walked   map[string]bool // the ids of the snapshots that were compared
	outlines *outlines       // nil for a single step

	// These are for a check that goes on from a checkpoint.
	recent map[int64]bool
	known  map[string][]Finding // the losses, by snapshot
	steps  []int64

	// What files were before, by the hashes of their keys. A commit that puts that back is no fault.
	gone  map[uint64]bool
	had   map[numbered]bool          // sequence numbers that they once had, or should have had
	alike map[likeness][]iceberg.Key // equality deletes that were removed while a loss stood
}

type numbered struct {
	key      iceberg.Key
	sequence int64
}

// likeness is what a delete file shares with its copy. A fix lists a copy in place of a file that was marked
// as deleted, since expiry removes that.
type likeness struct {
	content, sequence, size, rows int64
	partition, keys               string
}

func likenessOf(e *iceberg.Entry) likeness {
	return likeness{e.Content, e.Sequence, e.Size, e.Rows, e.Partition.String(), fmt.Sprint(e.Keys)}
}

func (c *check) newHistory() *history {
	return &history{check: c, walked: map[string]bool{}, gone: map[uint64]bool{}, had: map[numbered]bool{}, alike: map[likeness][]iceberg.Key{}}
}

// standing returns the losses that no commit has undone. There are none if something could not be read, since that
// may be the commit which undoes one, or the one that shows it to be a fix.
func (h *history) standing() (findings []Finding) {
	if h.blocked() {
		return nil
	}
	for _, l := range h.losses {
		findings = append(findings, l.findings...)
	}
	return findings
}

// lossID tells one loss from another.
type lossID struct{ rule, file, snapshot string }

func lossOf(f Finding) lossID { return lossID{f.Rule, f.File, f.SnapshotID} }

func (h *history) stands(f Finding) bool {
	return slices.ContainsFunc(h.losses, func(l *loss) bool {
		return slices.ContainsFunc(l.findings, func(g Finding) bool { return lossOf(g) == lossOf(f) })
	})
}

// standingLosses returns the losses of the head and its ancestors, depth in all, that still stand.
func (h *history) standingLosses(t *tally, head *iceberg.Snapshot, depth int) []Finding {
	h.follow(h.chain(head, depth))
	t.include("", &h.tally)
	return h.confirm(t, h.standing(), head, depth)
}

// confirm drops the findings that are really fixes. A commit that restores what an ancestor had can look
// like a fault, and only the commits before it show the difference. That is rare, so they are read only now.
func (c *check) confirm(t *tally, findings []Finding, head *iceberg.Snapshot, depth int) []Finding {
	if len(findings) == 0 || c.change.Step == Whole && len(c.chain(head, depth+1)) <= depth {
		return findings
	}
	h := c.newHistory()
	depth = max(depth+limit.LookBack, c.replayedDepth(head, depth))
	h.follow(c.chain(head, depth))
	if h.blocked() {
		t.include("", &h.tally)
		return nil
	}
	standing := setOf(h.standing(), lossOf)
	return where(findings, func(f Finding) bool { return !h.walked[f.SnapshotID] || standing[lossOf(f)] })
}

// replayedDepth returns how far back the fault lies that a repair among the last commits says it undoes, or 0.
func (c *check) replayedDepth(head *iceberg.Snapshot, depth int) (replayed int) {
	named := map[string]bool{}
	for i, s := range slices.Collect(c.Ancestors(head.ID)) {
		if named[idOf(s)] {
			replayed = i + 1
		}
		if i < depth {
			summary := s.Summary()
			named[summary[iceberg.ReplayedKey]] = true
		}
	}
	return replayed
}

// chain returns the head and its ancestors, at most depth in all, from the oldest on.
func (c *check) chain(head *iceberg.Snapshot, depth int) (chain []*iceberg.Snapshot) {
	for s := range c.Ancestors(head.ID) {
		if len(chain) == depth {
			break
		}
		chain = append(chain, s)
	}
	slices.Reverse(chain)
	return chain
}

// again reports whether a commit has been judged by an earlier check.
func (h *history) again(s *iceberg.Snapshot) bool { return h.recent != nil && !h.recent[s.ID] }

// follow compares some snapshots of one branch, from the oldest on, each with its parent.
func (h *history) follow(chain []*iceberg.Snapshot) {
	if len(chain) == 0 {
		return
	}
	h.outlines = &outlines{manifests: map[string]outline{}, files: map[string][]uint64{}}
	var parent *iceberg.Snapshot
	var before listRead
	for s, list := range iceberg.InOrder(slices.Values(chain), h.listsAtOnce(chain[len(chain)-1]), h.readAhead) {
		if id := s.ParentID(); id != iceberg.NoSnapshot && (parent == nil || parent.ID != id) {
			parent = h.Snapshot(id)
			before = h.readList(parent)
		}
		if err := h.compare(s, list, parent, before); err != nil {
			h.missInPast(fmt.Sprintf("the comparison of snapshot %d with its parent", s.ID), err)
		} else if h.counts && !h.blocked() {
			h.result.Coverage.Commits.Read++
			h.progress()
		}
		h.assume(where(h.known[idOf(s)], func(f Finding) bool { return !h.stands(f) }))
		if h.counts && parent != nil {
			h.Cache.Forget(h.Locator.Locate(parent.ManifestList))
		}
		parent, before = s, list
		if err := h.budget.Tick(); err != nil {
			h.miss("the newer commits", err)
			return
		}
	}
}

// listsAtOnce is the fewer, the larger the head's list is.
func (h *history) listsAtOnce(head *iceberg.Snapshot) int {
	const bytesAtOnce = 4 << 20
	list := h.readList(head)
	if list.err != nil {
		return 1
	}
	return int(min(int64(h.opts.AtOnce), 1+bytesAtOnce/(1+list.Bytes)))
}

// readAhead reads a snapshot's list, and brings the manifests that it wrote into the cache.
func (h *history) readAhead(s *iceberg.Snapshot) listRead {
	list := h.readList(s)
	if list.err != nil {
		return list
	}
	const mostManifests = 4 // more are read side by side anyway
	own := where(list.Manifests, func(m iceberg.ManifestFile) bool { return m.SnapshotID == s.ID })
	for _, m := range first(own, mostManifests, ranged.ReadAhead) {
		if !h.Cache.Full() {
			_, _, _ = h.Cache.OpenTail(h.ctx, h.Locator.Locate(m.Path), max(m.Length, ranged.TailBytes)) // the comparison meets any error again
		}
	}
	return list
}

func (h *history) compare(s *iceberg.Snapshot, list listRead, parent *iceberg.Snapshot, before listRead) error {
	defer h.budget.Shrink(h.budget.Used())
	remembered := h.outlines.bytes + int64(len(h.gone))*limit.PerHash + int64(len(h.losses))*limit.PerResult
	if err := cmp.Or(list.err, h.reserve(remembered)); err != nil {
		return err
	}
	diff, err := h.diff(s, list.List, parent, before)
	if err != nil {
		return err
	}
	for _, m := range diff.Dropped {
		h.outlines.forget(m.Path)
	}
	diff.KeepAll = diff.KeepAll || len(h.losses) > 0
	for m, entries := range h.Entries(h.ctx, diff.New, diff.Keep) {
		if err := cmp.Or(m.Err, h.reserve(diff.Note(entries))); err != nil {
			return err
		}
	}
	h.step(diff)
	if h.counts {
		h.forgetDropped(diff)
	}
	return nil
}

// forgetDropped makes room in the cache. A manifest that the list merely describes in another way is still needed.
func (h *history) forgetDropped(diff *iceberg.Diff) {
	listedAgain := setOf(diff.New, manifestPath)
	for _, m := range diff.Dropped {
		if !listedAgain[m.Path] {
			h.Cache.Forget(h.Locator.Locate(m.Path))
		}
	}
}

// step takes the next Diff, once its manifests have been noted.
func (h *history) step(diff *iceberg.Diff) {
	h.walked[idOf(diff.Snapshot)] = true
	t := newTransition(h, diff, diff.Removed(), diff.Added)
	t.judge()
	if len(t.found) > 0 {
		// A file that the parent lists twice neither goes with one of its entries, nor comes with one.
		if removed, added := t.notInCarried(); len(removed)+len(added) < len(t.removed)+len(t.added) {
			t = newTransition(h, diff, removed, added)
			t.judge()
		}
	}
	h.losses = append(slices.DeleteFunc(h.losses, t.undoes), t.found...)
	if t.changesLoss {
		h.steps = append(h.steps, diff.Snapshot.ID)
	}
	if h.single && len(h.opts.Known) > 0 && t.touchesKnown() {
		h.result.MayEnd = true
	}

	for _, n := range t.renumbered {
		h.had[numbered{n.File.Key(), n.Was}] = true
	}
	for _, e := range t.removed {
		h.gone[e.Key().Hash()] = true
		if len(t.found) > 0 {
			h.had[numbered{e.Key(), e.Sequence}] = true
		}
		if len(h.losses) > 0 && e.Content == iceberg.EqualityDeletes {
			h.alike[likenessOf(e)] = append(h.alike[likenessOf(e)], e.Key())
		}
	}
}
