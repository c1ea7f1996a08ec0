package validate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/deletes"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/rules"
)

// ignored returns, for each data file that the commit replaces, the rows that faulty deletes were meant to remove.
func (t *transition) ignored() map[*iceberg.Entry]deletes.Misdirected {
	byData := map[*iceberg.Entry]deletes.Misdirected{}
	for _, m := range t.misdirected(slices.Concat(t.leaving, t.staying), slices.Concat(t.inputs, t.kept), t.before) {
		if earlier, ok := byData[m.Data]; ok {
			m.Positions.Or(earlier.Positions)
		}
		byData[m.Data] = m
	}
	return byData
}

// rewriteLoss returns the loss of a rewrite that has given its outputs wrong rows.
func (t *transition) rewriteLoss(inputs []*iceberg.Entry) loss {
	l := loss{files: keysOf(inputs...), partitions: partitionsOf(t.outputs)}
	specs := setOf(t.outputs, func(e *iceberg.Entry) int64 { return e.Partition.Spec.ID })
	for _, e := range inputs { // the rows of an older spec's partition now belong to the outputs'
		if len(specs) == 0 || specs[e.Partition.Spec.ID] {
			l.partitions.add(e.Partition)
		}
	}
	if len(t.outputs) == 1 {
		l.data = t.outputs[0]
	}
	return l
}

// judgeCopyOnWrite finds the wrong rows that a commit writes into its new files.
func (t *transition) judgeCopyOnWrite() {
	ignored, facts := t.ignored(), &rules.CopyOnWrite{Commit: t.commit}
	var rewritten []*rules.Rewritten
	for _, e := range t.inputs {
		_, copies := t.diff.Was(e.Key())
		if m, ok := ignored[e]; ok {
			rewritten = append(rewritten, &rules.Rewritten{Commit: t.commit, File: e, Copies: copies, Ignored: m.Deletes.Entry, Rows: int64(m.Positions.GetCardinality())})
		} else if copies > 1 {
			rewritten = append(rewritten, &rules.Rewritten{Commit: t.commit, File: e, Copies: copies})
		}
	}
	before, _ := t.liveRows(t.inputs, t.before)
	after, _ := t.liveRows(t.outputs, t.after)
	facts.New = max(0, after.Least-before.Most)
	hadDeletes := before.Least < rules.Sum(t.inputs).Rows || len(rewritten) > 0
	if rows := t.compareRows(ignored, mayKeepRows(t.commit.Summary, hadDeletes), t.subtractRows); rows != nil {
		facts.Read, facts.Back, facts.New = true, rows.back, rows.new
	}
	for _, w := range rewritten {
		// A row that a fault kept may have been changed as well as copied.
		onlyRightRows := facts.Read && facts.Back == 0 && facts.New == 0
		reloads := t.replaced().covers(w.File.Partition) && facts.Back == 0 && !t.onlyChangesRows()
		if !onlyRightRows && !reloads {
			t.lose(w.File.Path, rules.OnRewritten.Judge(w), t.rewriteLoss([]*iceberg.Entry{w.File}))
		}
	}
	if len(rewritten) == 0 {
		t.lose(t.outputs[0].Path, rules.OnCopyOnWrite.Judge(facts), t.rewriteLoss(t.inputs))
	}
}

// judgeCompaction compares the live rows of the files that a commit replaces with those of the new ones.
func (t *transition) judgeCompaction() {
	inputs, outputs, ignored := slices.Concat(t.inputs, t.kept), slices.Concat(t.outputs, t.kept), t.ignored()
	c := &rules.Compaction{Commit: t.commit, Inputs: rules.Sum(inputs), Outputs: rules.Sum(outputs)}
	for _, m := range ignored {
		c.Ignored += int64(m.Positions.GetCardinality())
	}
	if rows := t.compareRows(ignored, true, t.digestRows); rows != nil {
		c.Before, c.After = rules.Range{Least: rows.before, Most: rows.before}, rules.Range{Least: rows.after, Most: rows.after}
		c.Changed, c.Partitions, c.Columns = rows.changed, rows.partitions, rows.columns
	} else {
		t.countCompaction(c, inputs, outputs)
	}
	t.lose(slices.Concat(outputs, inputs)[0].Path, rules.OnCompaction.Judge(c), t.rewriteLoss(inputs))
}

// countCompaction finds what the metadata proves.
func (t *transition) countCompaction(c *rules.Compaction, inputs, outputs []*iceberg.Entry) {
	var unsureBefore, unsureAfter error
	countInputs := func() {
		c.Inputs = rules.Sum(inputs)
		c.Before, unsureBefore = t.liveRows(inputs, t.before)
		c.Before = rules.Range{Least: max(0, c.Before.Least-c.Ignored), Most: c.Before.Most - c.Ignored}
	}
	countInputs()
	c.After, unsureAfter = t.liveRows(outputs, t.after)
	if c.Differs() && t.recount() { // the compaction is right to go by the files
		countInputs()
	}
	if !c.Differs() && c.After.Least == c.Outputs.Rows && len(t.kept) == 0 {
		c.Columns = t.columnsFromElsewhere(c.Before.Least == c.Inputs.Rows)
		c.Changed = len(c.Columns) > 0
	}
	if unsure := cmp.Or(unsureBefore, unsureAfter); unsure != nil {
		t.leaveOut(fmt.Sprintf("the exact rows that snapshot %d should have kept", t.diff.Snapshot.ID), unsure)
	}
}

var errEqualities = limit.Sampledf("only the data shows how many rows equality deletes remove")

// liveRows counts the rows of data files that are not deleted. The error says why that is not one number.
func (t *transition) liveRows(files []*iceberg.Entry, index *deletes.Index) (live rules.Range, unsure error) {
	for _, e := range files {
		positions, unread := index.Deleted(e)
		n := int64(positions.GetCardinality())
		deleted := rules.Range{Least: n, Most: n}
		for _, f := range unread {
			deleted.Most, unsure = e.Rows, f.Unread
			if f.Names(e.Path) && !f.Faulty {
				deleted.Least = max(deleted.Least, 1)
			}
		}
		if index.CountEqualities(e, e.Sequence) > 0 {
			deleted.Most, unsure = e.Rows, errEqualities
		}
		if !t.complete {
			deleted.Most = e.Rows
		}
		live.Least += e.Rows - deleted.Most
		live.Most += e.Rows - min(deleted.Least, e.Rows)
	}
	return live, unsure
}

// recount corrects the inputs' row counts from their footers, and reports whether one was wrong.
func (t *transition) recount() (corrected bool) {
	type footer struct {
		inspect.DataFile
		err error
	}
	read := func(e *iceberg.Entry) (f footer) {
		_, f.err = t.Read(t.ctx, e.Path, 0, f.Read)
		return f
	}
	some := t.inputs[:t.opts.DataFiles.Of(len(t.inputs))]
	for e, f := range iceberg.InOrder(slices.Values(some), t.opts.AtOnce, read) {
		if cause := limit.CauseOf(f.err); cause == limit.Time || cause == limit.Denied {
			t.miss("the rows of "+e.Path, f.err)
		} else if f.err == nil && f.Rows >= 0 && f.Rows != e.Rows {
			e.Rows, corrected = f.Rows, true
		}
	}
	return corrected
}
