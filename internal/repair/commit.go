package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
)

// commit is what a snapshot did to its parent's files, whatever it says of that.
type commit struct {
	*iceberg.Snapshot
	summary        iceberg.Summary
	removed, added []*iceberg.Entry // a file whose entry changes is in both
	marked         map[string]bool  // the paths that it lists as DELETED
}

// readCommit reads only the manifests that the two lists do not share.
func (t *table) readCommit(ctx context.Context, s *iceberg.Snapshot, before, after *iceberg.List) (*commit, error) {
	was, is := iceberg.Without(before.Manifests, after.Manifests, iceberg.ManifestFile.Listing)
	if err := t.readManifests(ctx, slices.Concat(was, is)); err != nil {
		return nil, unreadable(fmt.Sprint("snapshot ", s.ID), err)
	}
	c := &commit{Snapshot: s, summary: s.Summary(), marked: t.markedBy(s, is)}
	for _, file := range is {
		c.added = append(c.added, t.manifests[file.Listing()].live...)
	}
	for _, file := range was {
		c.removed = append(c.removed, t.manifests[file.Listing()].live...)
	}
	for _, file := range was { // so that a long history does not fill the memory
		delete(t.manifests, file.Listing())
	}
	c.removed, c.added = iceberg.Without(c.removed, c.added, (*iceberg.Entry).Identity)
	return c, nil
}

// markedBy returns the paths that a snapshot lists as DELETED in some manifests that have been read.
func (t *table) markedBy(s *iceberg.Snapshot, manifests []iceberg.ManifestFile) map[string]bool {
	marked := map[string]bool{}
	for _, file := range manifests {
		if file.SnapshotID != s.ID {
			continue
		}
		for _, path := range t.manifests[file.Listing()].marked {
			marked[path] = true
		}
	}
	return marked
}

func (t *table) list(ctx context.Context, s *iceberg.Snapshot) (*iceberg.List, error) {
	list, err := t.List(ctx, s)
	if err != nil {
		return nil, unreadable("manifest list "+s.ManifestList, err)
	}
	return list, nil
}

// wereRemoved fails unless an ancestor of a commit has marked each file as deleted. A file that was lost in
// silence may have been brought back on purpose.
func (t *table) wereRemoved(ctx context.Context, c *commit, files []*iceberg.Entry) error {
	for s := range t.Ancestors(c.ParentID()) {
		if len(files) == 0 {
			break
		}
		list, err := t.list(ctx, s)
		if err != nil {
			return err
		}
		own := where(list.Manifests, func(m iceberg.ManifestFile) bool { return m.SnapshotID == s.ID && m.Files[iceberg.StatusDeleted] != 0 })
		if err := t.readManifests(ctx, own); err != nil {
			return unreadable(fmt.Sprint("snapshot ", s.ID), err)
		}
		marked := t.markedBy(s, own)
		files = where(files, func(e *iceberg.Entry) bool { return !marked[e.Path] })
	}
	if len(files) > 0 {
		return doubtf("snapshot %d brought back %s, and no snapshot that is left shows that it was removed on purpose", c.ID, files[0].Path)
	}
	return nil
}

// removesNothing reports whether the commit says that it takes no data file out, other than those that it marks.
func (c *commit) removesNothing(newFiles []*iceberg.Entry) bool {
	if c.summary.Has("deleted-data-files") {
		return false
	}
	operation := c.summary.Operation()
	return operation == iceberg.Append || operation == iceberg.Replace && !slices.ContainsFunc(newFiles, isData)
}
