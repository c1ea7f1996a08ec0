package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/validate"
)

// repairPrinter writes the plan for each table, or what was done, and keeps the totals.
type repairPrinter struct {
	w, errW   io.Writer
	json      bool
	threshold validate.Status

	tables            int
	outcomes          map[outcome]int
	faulty, unchecked int
}

func (p *repairPrinter) add(table string, r repair.Report, err error) {
	line := newRepairLine(table, r, err)
	p.tables++
	p.outcomes[line.Outcome]++
	switch {
	case err != nil:
		p.fail(fmt.Errorf("%s: %w", table, err))
	case r.After.Status.Reaches(p.threshold):
		p.faulty++
	case r.After.Status == validate.Unchecked:
		p.unchecked++
	}
	if p.json {
		if err := printJSON(p.w, line); err != nil {
			p.fail(err)
		}
	} else if err == nil || r.Committed {
		if p.tables > 1 {
			fmt.Fprintln(p.w)
		}
		printRepair(p.w, line, r)
	}
}

func (p *repairPrinter) fail(err error) {
	p.unchecked++
	printError(p.errW, err)
}

// finish prints the totals, and returns the exit status.
func (p *repairPrinter) finish() error {
	if p.tables > 1 && !p.json {
		var counts []string
		for _, o := range []outcome{repaired, rolledBack, planned, refused, untouched, failed} {
			if p.outcomes[o] > 0 {
				counts = append(counts, fmt.Sprint(p.outcomes[o], " ", o))
			}
		}
		fmt.Fprintf(p.w, "\n%s: %s. Still faulty: %d.\n", plain.Count(p.tables, "table"), strings.Join(counts, ", "), p.faulty)
	}
	switch {
	case p.faulty > 0:
		return exitFaults
	case p.unchecked > 0:
		return exitUnchecked
	}
	return nil
}

func printRepair(w io.Writer, line repairLine, r repair.Report) {
	heading := line.Table
	if line.Ref != "" && line.Ref != "main" {
		heading += ", branch " + line.Ref
	}
	if line.SnapshotID != "" {
		heading += ", snapshot " + line.SnapshotID
	}
	printLine(w, "TABLE", heading)
	for _, m := range r.Fixes {
		printLine(w, "FIX", m.Path)
		printLine(w, "", fmt.Sprintf("%s; fixes %s", strings.Join(m.Actions, ", and "), strings.Join(m.Rules, ", ")))
		if m.Copy != nil && len(m.Copy.Dropped) > 0 {
			printLine(w, "", "the copy leaves out the columns that delete nothing: "+strings.Join(m.Copy.Dropped, ", "))
		}
		if m.ReplacedBy != "" {
			printLine(w, "", "replaced by "+m.ReplacedBy)
		}
	}
	if r.Rows != nil {
		printRows(w, r.Rows)
	}
	for _, refusal := range r.Refused {
		printLine(w, "REFUSE", refusal.Path)
		printLine(w, "", refusal.Reason)
		if !r.Rollback.Chosen() {
			for _, remedy := range refusal.Remedies {
				printLine(w, "", remedy)
			}
		}
	}
	if line.Rollback != nil {
		printRollback(w, line.Rollback)
	}
	if !r.After.Complete() {
		printLine(w, "UNCHECKED", r.After.Reason)
	}
	fmt.Fprintln(w)
	for _, sentence := range concludeRepair(r) {
		fmt.Fprintln(w, plain.Line(sentence))
	}
}

func printRollback(w io.Writer, r *rollbackLine) {
	const mostCommits = 20
	printLine(w, "ROLLBACK", fmt.Sprintf("The last sound snapshot is %s, of %s. Going back to it loses %s:",
		r.To.SnapshotID, r.To.CommittedAt.Format(time.RFC3339), plain.Count(len(r.Loses), "commit")))
	for _, c := range r.Loses[:min(len(r.Loses), mostCommits)] {
		parts := []string{c.SnapshotID, c.CommittedAt.Format(time.RFC3339), c.Operation, c.Writer, c.Committer}
		for _, count := range []struct {
			verb, noun string
			n          int64
		}{{"adds", "row", c.AddedRows}, {"removes", "row", c.RemovedRows}, {"adds", "delete", c.AddedDeletes}} {
			if count.n > 0 {
				parts = append(parts, count.verb+" "+plain.Count(count.n, count.noun))
			}
		}
		printLine(w, "", strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", "))
	}
	if len(r.Loses) > mostCommits {
		printLine(w, "", fmt.Sprintf("and %d older ones, which --json lists", len(r.Loses)-mostCommits))
	}
}

// describeFixes words the work after "to" and by itself.
func describeFixes(fixes []*repair.Fix) (toDo, done string) {
	if files := plain.Count(len(fixes), "delete file"); !slices.ContainsFunc(fixes, func(m *repair.Fix) bool { return m.Copy == nil }) {
		return "replace " + files, "Replaced " + files
	}
	files := "the faults of " + plain.Count(len(fixes), "file")
	return "fix " + files, "Fixed " + files
}

func concludeRepair(r repair.Report) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	toDo, done := describeFixes(r.Fixes)
	back := r.Rollback.Chosen()
	switch {
	case r.Committed && back:
		say("Rolled back. Old snapshot: %d. New snapshot: %d.", r.Old, r.New)
	case r.Committed:
		say("%s. Old snapshot: %d. New snapshot: %d.", done, r.Old, r.New)
	case back:
		say("Dry run: nothing was written. Add --apply to go back to snapshot %d.", r.Rollback.To.ID)
	case len(r.Fixes) > 0:
		say("Dry run: nothing was written. Add --apply to %s in one commit.", toDo)
	case len(r.Refused) > 0 || r.After.Status == validate.Unchecked:
		say("Nothing was written.")
	default:
		say("Nothing to do.")
	}
	switch {
	case len(r.Refused) > 0 && !back:
		say("The table is still faulty: %s refused.", plain.Count(len(r.Refused), "file"))
	case r.Committed && r.After.Status == validate.Fail && back:
		say("The table is still faulty: that snapshot has faults of its own. Run the repair again.")
	case r.Committed && r.After.Status == validate.Fail:
		say("The table is still faulty: another commit has added a fault meanwhile. Run the repair again.")
	case r.After.Status == validate.Unchecked:
		say("The table could not be checked in full, so it is not known to be sound.")
	case r.Committed || len(r.Fixes) == 0 && !back:
		say("The table's status is %s.", r.After.Status)
	}
	switch {
	case r.Unread != nil:
		say("icevet offers no rollback: %v. Run it again once the store answers.", r.Unread)
	case r.Rollback != nil && r.Rollback.Unsafe != "":
		say("icevet does not roll this table back: %s.", r.Rollback.Unsafe)
	case r.Rollback != nil && !back:
		say("To go back to snapshot %d, add --rollback.", r.Rollback.To.ID)
	case r.Rollback == nil && len(r.Refused) > 0 && r.After.Status == validate.Fail:
		say("No sound snapshot was found to go back to.")
	}
	if !back {
		sentences = append(sentences, howToAccept(r)...)
	}
	if r.Warned > 0 && !back {
		say("Add --fail-on warn to fix %s with only warnings too.", plain.Count(r.Warned, "file"))
	}
	return sentences
}
