package main

import (
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate"
)

// checked is what came of one subject.
type checked struct {
	result   validate.Result
	digest   audit.Table
	aliases  map[string]string // that opened it
	unloaded error             // the catalog's
}

type tableChecker struct {
	opener
	requireDeletes, keepFiles bool
}

// checkAll checks a few tables at a time. They share one budget of memory, so a large table waits for another,
// and that counts against its time limit. One that runs out of time is therefore tried again by itself.
func (c tableChecker) checkAll(ctx context.Context, subjects []subject) iter.Seq2[subject, checked] {
	const atOnce = 4
	var alone sync.RWMutex
	return iceberg.InOrder(slices.Values(subjects), atOnce, func(s subject) checked {
		alone.RLock()
		o := c.check(ctx, s)
		alone.RUnlock()
		if !o.result.OutOfTime || len(subjects) == 1 {
			return o
		}
		alone.Lock()
		defer alone.Unlock()
		return c.check(ctx, s)
	})
}

func (c tableChecker) check(ctx context.Context, s subject) checked {
	t, err := c.open(ctx, s)
	o := checked{aliases: t.opts.SchemeAliases}
	if t.unloaded {
		o.unloaded = err
	}
	if err != nil {
		o.result = unopened(t.target, validate.KindCommit, err)
	} else {
		o.result = c.demandDeletes(t.check(ctx))
	}
	var namespace string
	if s.table != nil {
		o.result.TableName, namespace = s.name, strings.Join(s.table.Namespace, ".")
	}
	for i := range o.result.Files {
		o.result.Files[i].TableName = o.result.TableName
	}
	o.digest = audit.Digest(o.result)
	o.digest.Name, o.digest.Namespace = s.name, namespace
	if !c.keepFiles {
		o.result.Files = nil
	}
	return o
}

// check never skips, so that a scheduler does not take a wrong file for a sound table.
func (t openTable) check(ctx context.Context) validate.Result {
	result := validate.CheckFile(ctx, t.backend, t.change, t.opts)
	if t.doubt != nil {
		result = result.CutShort("which metadata file is current", limit.Unsupportedf("%v", t.doubt))
	}
	if result.Status == validate.Skip {
		return lacking(result, result.Reason)
	}
	return result
}

// demandDeletes keeps a test that wrote nothing from passing.
func (c tableChecker) demandDeletes(table validate.Result) validate.Result {
	switch {
	case !c.requireDeletes || len(table.Files) > 0 || table.Status == validate.Fail || !table.Complete():
		return table
	case table.SnapshotID == "":
		return lacking(table, "it has no commit, so there is nothing to judge (--require-deletes)")
	}
	return lacking(table, "it has no live delete file, so nothing shows how its writer deletes rows (--require-deletes)")
}

func lacking(table validate.Result, detail string) validate.Result {
	return table.CutShort("the table", &limit.Error{Cause: limit.Gone, Detail: detail})
}
