package repair

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

const byHand = "Correct the table by hand, or roll it back and run the later writes again."

// A doubt can be about one of these in place of a single Fix.
var (
	allFixes = &Fix{Path: ""}
	rowFixes = &Fix{Path: "\x00rows"} // all that change rows, which are made together or not at all
)

// triage sorts the faulty files by their findings, and by the doubts that have come up so far.
func (j *job) triage(ctx context.Context) {
	j.Fixes, j.Refused, j.fixable = nil, nil, map[string]bool{}
	head, err := j.base.view(ctx, j.base.Snapshot(j.base.headID()))
	for _, file := range j.byFile(j.findings) {
		path := file.Findings[0].File
		faults, reason := reaching(file.Findings, j.opts.Threshold), j.uncopied(file)
		doubt, tried := j.doubts[path]
		missingData := err == nil && needs(faults, rules.FixRestore) && slices.ContainsFunc(head.live[path], isData)
		switch {
		case len(faults) == 0:
		case tried:
			j.Refused = append(j.Refused, doubt)
		case missingData && j.opts.DropMissing:
			j.Fixes = append(j.Fixes, &Fix{Path: path, Findings: file.Findings})
		case missingData:
			r := refusal(path, "", faults...)
			r.Remedies = append(r.Remedies, "If it is gone for good, --drop-missing takes it out of the table, and says which rows are lost.")
			j.Refused = append(j.Refused, r)
		case reason != "" && needs(faults, rules.FixCopy):
			j.Refused = append(j.Refused, refusal(path, reason, faults...))
		case !validate.Repairable(file.Findings, j.opts.Threshold):
			j.Refused = append(j.Refused, refusal(path, "", faults...))
		case !file.Complete():
			j.Refused = append(j.Refused, Refusal{Path: path, Reason: "it could not be checked in full: " + file.Reason, Remedies: []string{"Remove that cause, then run the repair again."}})
		default:
			j.Fixes, j.fixable[path] = append(j.Fixes, &Fix{Path: path, Findings: file.Findings}), true
		}
	}
	if all, stopped := j.doubts[allFixes.Path]; stopped {
		j.refuse(j.Fixes, all)
	} else if err != nil || j.refusesMetadata(head) {
		j.refuse(j.Fixes, Refusal{Reason: "the table's manifests are faulty or could not be read", Remedies: []string{"Fix those first, then run the repair again."}})
	}
	if err == nil {
		j.triageRows(head)
	}
}

// triageRows refuses all fixes that change rows if one is refused, or if wrong rows stay that they could spread.
func (j *job) triageRows(head *view) {
	changing := where(j.Fixes, func(m *Fix) bool { return j.changesRows(head, m.Path, reaching(m.Findings, j.opts.Threshold)) != nil })
	commits := map[string]bool{}
	for _, m := range changing {
		for _, f := range m.Findings {
			commits[f.SnapshotID] = true
		}
	}
	inHistory := func(f validate.Finding) bool { return f.Scope() == rules.HistoryScope }
	why, stopped := j.doubts[rowFixes.Path]
	for i, r := range j.Refused {
		j.Refused[i].Acceptable = len(r.Findings) > 0 && len(where(r.Findings, inHistory)) == len(r.Findings)
		sameCommit := slices.ContainsFunc(failures(r.Findings), func(f validate.Finding) bool { return commits[f.SnapshotID] && f.Effect == rules.WrongRows })
		if !stopped && (sameCommit || slices.ContainsFunc(failures(r.Findings), inHistory) || j.changesRows(head, r.Path, r.Findings) != nil) {
			why, stopped = refusal("", "the rows are put right whole or not at all, and "+r.Path+" is refused"), true
		}
	}
	if stopped {
		why.Acceptable = true
		j.refuse(changing, why)
		for _, m := range changing { // no later repair mends them, so a rollback has to
			delete(j.fixable, m.Path)
		}
	}
}

// refuse gives up on some fixes for one reason.
func (j *job) refuse(fixes []*Fix, why Refusal) {
	refused := map[*Fix]bool{}
	for _, m := range fixes {
		r := refusal(m.Path, why.Reason, reaching(m.Findings, j.opts.Threshold)...)
		r.Remedies, r.Acceptable = why.Remedies, why.Acceptable
		j.Refused, refused[m] = append(j.Refused, r), true
	}
	j.Fixes = where(j.Fixes, func(m *Fix) bool { return !refused[m] })
}

// byFile returns a result for each file that the findings name, in order of path.
func (j *job) byFile(findings []validate.Finding) (files []validate.Result) {
	grouped := map[string][]validate.Finding{}
	for _, f := range findings {
		grouped[f.File] = append(grouped[f.File], f)
	}
	for _, path := range slices.Sorted(maps.Keys(grouped)) {
		file, isDeletes := j.results[path]
		file.Findings = grouped[path]
		if !isDeletes {
			file.Kind = validate.KindCommit
		}
		files = append(files, file)
	}
	return files
}

// warned counts the files that are left with only warnings, which a lower threshold would fix.
func (j *job) warned() (n int) {
	for _, file := range j.byFile(j.After.Findings) {
		if reaching(file.Findings, j.opts.Threshold) == nil && validate.Repairable(file.Findings, validate.Warn) && (j.uncopied(file) == "" || !needs(file.Findings, rules.FixCopy)) {
			n++
		}
	}
	return n
}

// refusesMetadata reports whether a failure stays in what says which files the table has.
func (j *job) refusesMetadata(head *view) bool {
	return slices.ContainsFunc(j.Refused, func(r Refusal) bool {
		return failures(r.Findings) != nil && (r.Path == j.base.State.Location || r.Path == head.ManifestList || head.manifest(r.Path) != nil)
	})
}

// uncopied says in words why no corrected copy is made of such a file.
func (j *job) uncopied(file validate.Result) string {
	switch {
	case file.Kind == validate.KindEqualityDelete:
		return "equality deletes are not rewritten"
	case file.Kind != validate.KindPositionDelete:
		return "only position delete files are corrected in that way"
	case j.base.FormatVersion < 2:
		return "a table of format v1 takes no delete file"
	}
	return ""
}

// note refuses a Fix if that is what an error calls for. It returns any other error.
func (j *job) note(m *Fix, err error) error {
	_, inDoubt := errors.AsType[doubt](err)
	switch cause := limit.CauseOf(err); {
	case errors.Is(err, errFull):
		j.doubts[m.Path] = Refusal{Path: m.Path, Reason: errFull.Error(), Remedies: []string{"Run the repair again for the rest."}}
	case inDoubt || cause == limit.Exceeded || cause == limit.Gone || cause == limit.Unsupported:
		j.doubts[m.Path] = refusal(m.Path, err.Error(), reaching(m.Findings, j.opts.Threshold)...)
	case err != nil && m != allFixes && m != rowFixes:
		return fmt.Errorf("%s: %w", m.Path, err)
	default:
		return err
	}
	return nil
}

// refusal gives the reason, then the findings, with their rules' remedies unless those are this command.
func refusal(path, reason string, findings ...validate.Finding) Refusal {
	r := Refusal{Path: path, Findings: findings}
	var reasons []string
	if reason != "" {
		reasons = append(reasons, reason)
	}
	for _, f := range findings {
		if slices.Contains(r.Rules, f.Rule) {
			continue
		}
		r.Rules = append(r.Rules, f.Rule)
		reasons = append(reasons, fmt.Sprintf("%s [%s]", f.Message, f.Rule))
		if rule, _ := rules.Lookup(f.Rule); !rule.Fix.ByRepair() && !slices.Contains(r.Remedies, rule.Remedy) {
			r.Remedies = append(r.Remedies, rule.Remedy)
		}
	}
	r.Reason = strings.Join(reasons, "; ")
	if len(r.Remedies) == 0 {
		r.Remedies = []string{byHand}
	}
	return r
}
