package main

import (
	"path"
	"slices"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// mostPassing is the most tables among which those that pass still get a line.
const mostPassing = 10

// tableReport prints tables as they come, and keeps their digests for the totals and the page.
type tableReport struct {
	report
	expected int

	tables   []audit.Table
	unloaded catalog.Failures
	last     []validate.Result // of those, where each is printed
	sampled  int               // tables whose gaps were not all printed
}

// add counts only the table. In text its findings stand for those of its files.
func (r *tableReport) add(o checked) {
	t := r.record(o)
	brief := r.expected > 1
	switch {
	case o.unloaded != nil && (r.json || r.verbose):
		r.last = append(r.last, o.result)
	case r.json || r.verbose:
		for _, file := range o.result.Files {
			r.print(file)
		}
		r.print(o.result)
		return
	case o.unloaded != nil && len(t.Silences) == 0: // printed last, and once for all that met the same error
		r.unloaded.Add(t.Name, o.unloaded)
	case t.Status != validate.Pass || r.expected <= mostPassing:
		printTable(r.out, t, brief, r.showValues)
		r.flush()
	}
	if brief && slices.ContainsFunc(t.Gaps, func(g validate.Gap) bool { return !g.Blocking }) {
		r.sampled++
	}
}

func (r *tableReport) record(o checked) audit.Table {
	t := o.digest
	t.Silenced, t.Silences = r.count(o.result)
	r.reach.Aliases = o.aliases
	repair := r.reach.On("repair", o.result.TableName, whereRead(o.result))
	repairable := validate.Repairable(o.result.Findings, r.threshold)
	if !repairable {
		repair = repair.With("--rollback")
	}
	if repairable || validate.Revertible(o.result.Findings) {
		t.Repair = repair.String()
	}
	if t.Repair != "" && !t.Silenced { // one command for all must not take in what the user has chosen to leave alone
		r.repairs.Add(repair)
	}
	r.tables = append(r.tables, t)
	return t
}

// finish takes the targets that stand for no table, and counts each as one that is unchecked.
func (r *tableReport) finish(unfound catalog.Failures) error {
	for _, failure := range unfound {
		for i, target := range failure.Names {
			result := unopened(target, validate.KindCommit, failure.Errs[i])
			r.record(checked{result: result, digest: audit.Table{Result: result, Name: target}})
			if r.json || r.verbose {
				r.print(result)
			}
		}
	}
	for _, result := range r.last {
		r.print(result)
	}
	if !r.json && !r.verbose {
		for _, failure := range slices.Concat(unfound, r.unloaded) {
			r.print(unopened(failure.Subject(), validate.KindCommit, failure.Errs[0]))
		}
	}
	totals := audit.Sum(r.tables)
	end := ending{noun: "table", remark: "; " + plain.Count(totals.DeleteFiles, "live delete file"), next: r.advise}
	if len(r.tables) > 1 {
		end.totals = totals
	}
	if r.sampled > 0 {
		end.remark += "; " + plain.Count(r.sampled, "table") + " with parts left out, as -v shows"
	}
	return r.report.finish(end)
}

// whereRead returns a table's location, or for one on this machine its folder, whatever location it records.
func whereRead(table validate.Result) string {
	if l := store.Parse(table.URI); table.TableName == "" && l.Local() {
		return path.Join(l.Path, "../..")
	}
	return table.Table
}
