package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

// plan checks the table, and stages the commit if there is one to make.
func (j *job) plan(ctx context.Context) (err error) {
	if j.base, err = j.load(ctx); err != nil {
		return err
	}
	if ref := j.opts.Check.Ref; j.base.Refs[ref].Type != "" && !slices.Contains(j.base.Branches(), ref) {
		return fmt.Errorf("%q is a tag, and only a branch takes commits", ref)
	}
	j.findFaults(ctx)
	j.After = j.Before
	if !j.base.IsTable() {
		return errors.New("it is not an Iceberg table's metadata")
	}
	j.findings, j.results = slices.Clone(j.Before.Findings), map[string]validate.Result{}
	for _, f := range j.Before.Files {
		if len(f.Findings) > 0 {
			j.results[f.Findings[0].File] = f
		}
	}
	// Each round that does not settle refuses a file, or uncovers a fault that another one hid.
	for settled := false; !settled && err == nil; {
		j.update, j.Rows, j.replay, j.back = catalog.Update{}, nil, nil, nil
		j.triage(ctx)
		if len(j.Fixes) == 0 {
			break
		}
		if settled, err = j.stage(ctx); settled && err == nil {
			settled, err = j.verify(ctx)
		}
		if settled && err == nil {
			settled, err = j.prove()
		}
	}
	if err == nil {
		err = j.findRollback(ctx)
	}
	return cmp.Or(ctx.Err(), err)
}

// findFaults checks the table. Where only delete files fail, it spares the rows that would merely confirm statistics.
func (j *job) findFaults(ctx context.Context) {
	j.opts.Check.RewritesOnly = true
	j.Before = j.base.check(ctx, j.base.Metadata)
	failing := failures(j.Before.Findings)
	onlyDeletes := len(failing) > 0 && !slices.ContainsFunc(failing, func(f validate.Finding) bool { return f.Fix != rules.FixCopy })
	if onlyDeletes || j.opts.Check.Scan == validate.NoBytes {
		return
	}
	j.opts.Check.RewritesOnly = false
	j.Before = j.base.check(ctx, j.base.Metadata)
}

// stage builds the commit in memory. If a Fix turns out to be in doubt, it notes that instead.
func (j *job) stage(ctx context.Context) (staged bool, err error) {
	doubted := len(j.doubts)
	head, err := j.base.view(ctx, j.base.Snapshot(j.base.headID()))
	if err == nil {
		err = j.prepare(ctx, head)
	}
	if err != nil || len(j.doubts) > doubted {
		return false, j.note(allFixes, err)
	}
	needed := map[string]bool{}
	for _, m := range j.Fixes {
		if c := j.copies[m.Path]; c != nil {
			needed[j.base.Locator.Locate(c.Path)] = true
		}
	}
	j.files.discard(ctx, func(location string) bool { return !needed[location] })
	if err := j.replayTo(ctx, head); err != nil {
		return false, j.note(rowFixes, err)
	}
	j.draft = j.newDraft(ctx, head)
	if err := j.draft.restore(); err != nil {
		return false, j.note(rowFixes, err)
	}
	for _, m := range j.Fixes {
		if err := j.note(m, j.draft.fix(m)); err != nil {
			return false, err
		}
	}
	if len(j.doubts) > doubted {
		return false, nil
	}
	j.update, err = j.draft.finish(j.Fixes)
	return err == nil, j.note(j.inDoubt(), err)
}

// replayTo derives the intended state. After a conflict it goes on from where it was.
func (j *job) replayTo(ctx context.Context, head *view) error {
	if j.replay == nil {
		faults := map[string][]validate.Finding{}
		for _, m := range j.Fixes {
			findings := reaching(m.Findings, j.opts.Threshold)
			for _, path := range j.changesRows(head, m.Path, findings) {
				faults[path] = append(faults[path], findings...)
			}
		}
		j.replay = newReplay(ctx, j.base, faults)
		if len(faults) > 0 {
			if err := j.replay.start(head); err != nil {
				return err
			}
		}
	}
	if len(j.replay.faults) == 0 {
		j.replay.table = j.base
		return nil
	}
	return j.replay.advance(j.base)
}

// inDoubt returns the fixes to give up on if the commit as a whole cannot be made or proved.
func (j *job) inDoubt() *Fix {
	if len(j.replay.faults) > 0 {
		return rowFixes
	}
	return allFixes
}

func (j *job) prove() (proved bool, err error) {
	err = j.draft.prove()
	return err == nil, j.note(j.inDoubt(), err)
}

// verify checks the staged commit by itself, and the table as it would be.
func (j *job) verify(ctx context.Context) (sound bool, err error) {
	metadata, commit, err := j.checkCommit(ctx)
	if err != nil {
		return false, err
	}
	j.staged = j.base.check(ctx, metadata)
	if !j.staged.Complete() && j.Before.Complete() {
		return false, fmt.Errorf("the repaired table could not be checked, so nothing was written: %s", j.staged.Reason)
	}
	fixes, refused, failing := map[string]*Fix{}, map[string]bool{}, map[string]bool{}
	for _, m := range j.Fixes {
		fixes[m.Path] = m
		if m.Copy != nil {
			fixes[m.Copy.Path] = m
		}
	}
	for _, r := range j.Refused {
		refused[r.Path] = true
	}
	var stray []validate.Finding
	sound = true
	for i, f := range slices.Concat(commit.Findings, j.staged.Findings) {
		m, fails := fixes[f.File], f.Severity == validate.Fail
		failing[f.File] = failing[f.File] || fails
		switch {
		case m == nil && fails && (!refused[f.File] || i < len(commit.Findings)):
			stray = append(stray, f)
		case m == nil || !fails && !slices.Contains(m.Rules, f.Rule):
		case f.File != m.Path:
			j.doubts[m.Path], sound = refusal(m.Path, "a corrected copy would still fail", f), false
		case slices.ContainsFunc(m.Findings, func(old validate.Finding) bool { return old.Rule == f.Rule }):
			j.doubts[m.Path], sound = refusal(m.Path, "it would still be faulty", append(m.Findings, f)...), false
		default:
			j.findings, sound = append(j.findings, f), false
		}
	}
	if !sound {
		return false, nil
	} else if len(stray) > 0 {
		j.doubts[j.inDoubt().Path] = refusal("", "the repair would bring a fault to "+stray[0].File, stray[0])
		return false, nil
	}
	for _, r := range j.Refused { // as a manifest that is written again can forget who added a file
		if failures(r.Findings) != nil && !failing[r.Path] {
			return false, j.note(j.inDoubt(), doubtf("the repair would hide the fault of %s without fixing it", r.Path))
		}
	}
	return true, nil
}

// checkCommit judges the staged commit as the function will, and returns the new metadata.
func (j *job) checkCommit(ctx context.Context) (*iceberg.Metadata, validate.Result, error) {
	metadata, err := j.base.with(j.update)
	if err != nil {
		return nil, validate.Result{}, err
	}
	change := validate.Change{Step: validate.Proposed, Before: j.base.Metadata, After: metadata, File: j.base.file()}
	result := validate.Check(ctx, j.files, change, j.opts.Check)
	if result.Status == validate.Unchecked || result.Status == validate.Skip {
		err = fmt.Errorf("the commit could not be checked, so it was not made: %s", result.Reason)
	}
	return metadata, result, err
}

// rebase stages the same fixes on top of the commits that came first.
func (j *job) rebase(ctx context.Context) (err error) {
	old := j.base
	if j.base, err = j.load(ctx); err != nil {
		return err
	}
	if j.Rollback.Chosen() || !j.base.descends(old.headID()) || j.base.FormatVersion != old.FormatVersion || j.base.SchemaID != old.SchemaID ||
		slices.ContainsFunc(j.base.since(old.headID()), isRepair) {
		return errStale
	}
	if staged, err := j.stage(ctx); err != nil || !staged {
		return cmp.Or(err, errStale)
	}
	if proved, err := j.prove(); err != nil || !proved {
		return cmp.Or(err, errStale)
	}
	_, commit, err := j.checkCommit(ctx)
	if err == nil && commit.Status == validate.Fail {
		return errStale
	}
	return err
}

func isRepair(s *iceberg.Snapshot) bool { return s.Summary()[iceberg.FixedKey] != "" }

func reaching(findings []validate.Finding, threshold validate.Status) (kept []validate.Finding) {
	for _, f := range findings {
		if f.Severity.Reaches(threshold) {
			kept = append(kept, f)
		}
	}
	return kept
}

func failures(findings []validate.Finding) []validate.Finding {
	return reaching(findings, validate.Fail)
}

// needs reports whether a finding calls for one of these kinds of fix.
func needs(findings []validate.Finding, fixes ...rules.Fix) bool {
	return slices.ContainsFunc(findings, func(f validate.Finding) bool { return slices.Contains(fixes, f.Fix) })
}
