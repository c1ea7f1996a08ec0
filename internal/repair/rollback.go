package repair

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate"
)

// Rollback is the way back to the last snapshot that has none of the failures which cannot be fixed.
type Rollback struct {
	To     *iceberg.Snapshot
	Lost   []*iceberg.Snapshot // newest first
	Unsafe string              // why it is not made even if it is asked for
	chosen bool
}

// Chosen reports whether there is a rollback, and it takes the place of the fixes.
func (r *Rollback) Chosen() bool { return r != nil && r.chosen }

// findRollback names the last sound snapshot if a failure is refused, and stages the way there if that is wanted.
func (j *job) findRollback(ctx context.Context) error {
	var refused []validate.Finding
	for _, r := range j.Refused {
		refused = append(refused, failures(r.Findings)...)
	}
	if slices.ContainsFunc(refused, func(f validate.Finding) bool { return !j.fixable[f.File] }) {
		refused = slices.DeleteFunc(refused, func(f validate.Finding) bool { return j.fixable[f.File] })
	} else {
		clear(j.fixable) // they stop one another
	}
	if len(refused) == 0 || slices.ContainsFunc(refused, func(f validate.Finding) bool { return f.File == j.base.State.Location }) {
		return nil
	}
	chain := slices.Collect(j.base.Ancestors(j.base.headID()))
	i, verdict := j.lastSound(ctx, chain, refused)
	var r *Rollback
	if i >= 0 {
		r = &Rollback{To: chain[i], Lost: chain[:i]}
		r.Unsafe = j.base.expiryHazard(ctx, r)
	}
	if failure := j.reads.failure.Load(); failure != nil {
		j.Unread = fmt.Errorf("a read failed, so the way back is not known: %w", failure)
		if j.opts.Rollback {
			return j.Unread
		}
		return nil
	}
	j.Rollback = r
	if r == nil || !j.opts.Rollback || r.Unsafe != "" {
		return nil
	}
	j.files.discard(ctx, func(string) bool { return true })
	r.chosen, j.Fixes, j.update, j.staged = true, nil, catalog.Update{Branch: j.opts.Check.Ref, To: r.To}, verdict
	_, commit, err := j.checkCommit(ctx)
	if err == nil && commit.Status == validate.Fail {
		r.chosen, j.update, r.Unsafe = false, catalog.Update{}, "it would bring back a fault: "+commit.Findings[0].Message
	}
	return err
}

// lastSound returns the place in the chain of the newest snapshot that a repair could make sound, or -1.
// A finding blames the commit that added a file, but a later one may have spoiled its entry.
func (j *job) lastSound(ctx context.Context, chain []*iceberg.Snapshot, faults []validate.Finding) (int, validate.Result) {
	const mostChecks = 50
	verdicts := map[int]validate.Result{}
	sound := func(i int) bool {
		if _, checked := verdicts[i]; !checked {
			state, _ := j.base.with(catalog.Update{Branch: j.opts.Check.Ref, To: chain[i]}) // the table has that snapshot
			verdicts[i] = j.base.check(ctx, state)
		}
		faults = slices.DeleteFunc(failures(verdicts[i].Findings), func(f validate.Finding) bool { return j.fixable[f.File] })
		return len(faults) == 0 && verdicts[i].Complete()
	}
	for faulty := 0; len(verdicts) < mostChecks && ctx.Err() == nil; {
		oldest := faulty + j.base.oldestBlamed(ctx, chain[faulty:], faults)
		faulty += 1 + sort.Search(oldest-faulty, func(k int) bool { return sound(faulty + 1 + k) })
		if faulty == len(chain) {
			break
		} else if sound(faulty) {
			return faulty, verdicts[faulty]
		}
	}
	return -1, validate.Result{}
}

// oldestBlamed returns the place in the chain of the oldest snapshot that added a faulty file or manifest.
func (t *table) oldestBlamed(ctx context.Context, chain []*iceberg.Snapshot, faults []validate.Finding) (oldest int) {
	blamed, files := map[string]bool{}, map[string]bool{}
	for _, f := range faults {
		blamed[f.SnapshotID], files[f.File] = true, true
	}
	if list, err := t.List(ctx, chain[0]); err == nil {
		for _, m := range list.Manifests {
			blamed[text(m.SnapshotID)] = blamed[text(m.SnapshotID)] || files[m.Path]
		}
	}
	for i, s := range chain {
		if blamed[text(s.ID)] {
			oldest = i
		}
	}
	return oldest
}

// expiryHazard says why a rollback would put a file at risk. When older releases of iceberg-java expire a
// snapshot that was rolled back, they remove every file that it lists as added.
func (t *table) expiryHazard(ctx context.Context, r *Rollback) string {
	to, err := t.view(ctx, r.To)
	if err != nil {
		return err.Error()
	}
	again := iceberg.LiveWhere(func(e *iceberg.Entry) bool { return e.Status == iceberg.StatusAdded && to.live[e.Path] != nil })
	for _, s := range r.Lost {
		list, err := t.List(ctx, s)
		if err != nil { // expiry cannot read it either, unless the store has failed, which the caller sees
			continue
		}
		own := slices.DeleteFunc(list.Manifests, func(m iceberg.ManifestFile) bool { return m.SnapshotID != s.ID })
		for _, entries := range t.Entries(ctx, own, again) {
			if len(entries) > 0 {
				return fmt.Sprintf("snapshot %d lists %s as added, so the expiry of that snapshot could remove a file that the table needs", s.ID, entries[0].Path)
			}
		}
	}
	return ""
}
