package validate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/rules"
)

// missingFile is a file that a snapshot lists, and that the store did not have.
type missingFile struct {
	what, path string
	entry      *iceberg.Entry // nil for a manifest or a manifest list
}

// confirmMissing makes findings of the missing files that the table still needs. Expiry, and the cleanup after
// a commit that failed, remove files too.
func (c *content) confirmMissing() {
	for _, file := range c.stillNeeded() {
		findings := rules.OnMissing.Judge(&rules.Missing{What: file.what, NeededBy: c.ref})
		if file.entry != nil {
			c.about(file.entry, findings)
		}
		if file.entry != nil && file.entry.Content == iceberg.Data {
			findings[0].Rows = max(0, file.entry.Rows)
		}
		c.add(file.path, findings)
	}
	c.missing = nil
}

var errExpiredMeanwhile = &limit.Error{Cause: limit.Gone, Detail: "it expired during the check, and its files with it"}

func (c *content) stillNeeded() []missingFile {
	if len(c.missing) == 0 || c.change.Step == Proposed {
		return c.missing
	}
	current, expired, err := c.hasExpired()
	what := fmt.Sprintf("snapshot %d", c.snapshot.ID)
	switch {
	case err != nil:
		c.miss("whether "+what+", which lacks files, has expired", err)
	case !expired:
		return c.missing
	case c.ref == "" && (current == nil || !c.listed): // little or nothing of the table has been seen
		c.miss(what, errExpired)
	default:
		c.miss(what, errExpiredMeanwhile, limit.Gone)
		return c.neededBy(current)
	}
	return nil
}

// hasExpired also returns the table as it is now, if the Change can say.
func (c *content) hasExpired() (current *iceberg.Metadata, expired bool, err error) {
	lacksList := c.missing[0].path == c.snapshot.ManifestList
	if c.change.Reload != nil && (c.change.Step == Whole || lacksList) { // a new commit may not be current yet
		current, err = c.change.Reload(c.ctx)
		return current, err == nil && current.Snapshot(c.snapshot.ID) == nil, err
	}
	if c.snapshot.ManifestList == "" || lacksList {
		return nil, false, nil
	}
	_, err = c.Store.Open(c.ctx, c.Locator.Locate(c.snapshot.ManifestList))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, true, nil
	}
	return nil, false, err
}

// neededBy returns the missing files that are live where the branch or tag is by now.
func (c *content) neededBy(current *iceberg.Metadata) []missingFile {
	const what = "whether the missing files are still live"
	if current == nil {
		return nil
	}
	head := current.Snapshot(current.Head(cmp.Or(c.ref, c.opts.Ref, iceberg.Main)))
	if head == nil {
		return nil
	}
	list := c.readList(head)
	if list.err != nil {
		c.miss(what, list.err)
		return nil
	}
	missing := setOf(c.missing, func(file missingFile) string { return file.path })
	entries, _ := c.find(&c.tally, what, list.Manifests, func(e *iceberg.Entry) bool { return missing[e.Path] })
	live := setOf(entries, entryPath)
	return where(c.missing, func(file missingFile) bool { return live[file.path] })
}
