package gate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// judge loads the table, and gives Skip if the change has nothing to judge.
func (g *Gate) judge(ctx context.Context, caller *http.Request, c *change) *verdict {
	memory := g.newClaim(c)
	defer memory.release()
	g.loadFresh(ctx, caller, c, memory)
	defer func() { c.loaded = loaded{} }() // the other tables of a transaction need the room

	var v *verdict
	files := &view{fence: store.Fence{Store: g.store, Buckets: g.Buckets, Setting: "--buckets"}}
	if c.current != nil {
		files.table = store.Parse(c.current.Location)
	}
	opts := g.Options
	opts.InPlace, opts.AtOnce = true, c.filesAtOnce()
	switch {
	case c.err != nil:
		v = notChecked("the commit", c.err)
		v.denial, v.doubtful = c.denial, c.denial != nil
	case c.stale():
		v = notChecked("the commit", errStale)
		v.stale, v.doubtful = true, true
	case c.kind == register && c.current != nil && c.wasCurrent(): // a rollback
		v = &verdict{Result: validate.Result{Status: validate.Skip}}
	case c.kind == register:
		v = judgeRegistration(ctx, c, files, opts)
	default:
		v = judgeUpdates(ctx, c, files, opts)
	}
	v.guarded = c.current == nil || c.kind == register || files.strayed.Load()
	return v.about(c)
}

// judgeRegistration checks the whole table, since all of it becomes live.
func judgeRegistration(ctx context.Context, c *change, files *view, opts validate.Options) *verdict {
	file, err := files.Open(ctx, store.Unalias(c.File, opts.SchemeAliases))
	if err != nil {
		v := notChecked("the metadata file", err)
		v.doubtful = errors.Is(err, fs.ErrNotExist)
		return v
	}
	r := validate.Table(ctx, files, file, opts)
	r.Files = nil
	return &verdict{Result: r, registers: true}
}

// wasCurrent reports whether the file to be registered is the table's metadata, or has been.
func (c *change) wasCurrent() bool {
	return c.File == c.file || slices.ContainsFunc(c.current.MetadataLog, func(e iceberg.LogEntry) bool { return e.File == c.File })
}

func judgeUpdates(ctx context.Context, c *change, files *view, opts validate.Options) *verdict {
	current := cmp.Or(c.current, new(iceberg.Metadata))
	before, _ := current.Apply(nil) // a copy
	after, err := current.Apply(slices.DeleteFunc(slices.Clone(c.Updates), c.landed))
	if err != nil {
		v := notChecked("the commit", limit.Unsupportedf("its updates do not fit the table: %v", err))
		v.doubtful = true
		return v
	}
	added := slices.IndexFunc(after.Snapshots, func(s iceberg.Snapshot) bool { return before.Snapshot(s.ID) == nil })
	takeRollbacks(before, after)
	if after.Location == "" && added >= 0 { // the catalog has yet to choose it
		list := after.Snapshots[added].ManifestList
		after.Location = cmp.Or(iceberg.TableOf(list), list)
	}
	proposal := validate.Change{Step: validate.Proposed, Before: before, After: after}
	proposal.File.URI = store.Unalias(after.Location, opts.SchemeAliases)
	r := validate.Check(ctx, files, proposal, opts)
	r.URI = ""
	return &verdict{Result: r}
}
