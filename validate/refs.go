package validate

import (
	"maps"
	"slices"
	"sync"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/rules"
)

// judgeOtherRefs checks that the files of every other branch and tag are there. Their content was judged when it
// was committed, or is when the user names the ref.
func (c *check) judgeOtherRefs(main *content) {
	snapshots := map[int64]bool{c.Head(iceberg.Main): true}
	var mainManifests []iceberg.ManifestFile
	if main.diff != nil {
		mainManifests = main.diff.List.Manifests
	}
	manifests := setOf(mainManifests, manifestPath)
	seen := sync.OnceValue(func() map[uint64]bool { return c.pathsOf(mainManifests) })

	for _, name := range slices.Sorted(maps.Keys(c.Refs)) {
		s := c.Snapshot(c.Head(name))
		if s == nil || snapshots[s.ID] {
			continue
		}
		snapshots[s.ID] = true
		v := c.newContent(s, 1)
		v.ref, v.presence, v.listed = name, main.presence, true
		if list := c.readList(s); list.err != nil {
			v.unreadable("manifest list", s.ManifestList, list.err)
		} else if own := where(list.Manifests, func(m iceberg.ManifestFile) bool { return !manifests[m.Path] }); len(own) > 0 {
			v.askForFilesOf(own, seen())
			maps.Copy(manifests, setOf(own, manifestPath))
		}
		v.confirmMissing()
		for i := range v.findings {
			v.findings[i].NeededBy = rules.Clip(name)
		}
		c.total.include("", &v.tally)
	}
}

// pathsOf returns the hashes of the live files' paths.
func (c *check) pathsOf(manifests []iceberg.ManifestFile) map[uint64]bool {
	paths := map[uint64]bool{}
	for _, entries := range c.Entries(c.ctx, manifests, iceberg.LiveWhere(iceberg.Every)) {
		for _, e := range entries {
			paths[iceberg.Key{Path: e.Path}.Hash()] = true
		}
	}
	return paths
}

// askForFilesOf looks for the live files of manifests, except those that have been seen.
func (c *content) askForFilesOf(manifests []iceberg.ManifestFile, seen map[uint64]bool) {
	wanted := iceberg.LiveWhere(func(e *iceberg.Entry) bool { return e.Content != iceberg.Data || c.opts.DataFiles != None })
	for m, entries := range c.Entries(c.ctx, manifests, wanted) {
		if m.Err != nil {
			c.unreadable("manifest", m.Path, m.Err)
		}
		var unseen []*iceberg.Entry
		for _, e := range entries {
			hash := iceberg.Key{Path: e.Path}.Hash()
			if !seen[hash] && (c.presence == nil || c.unlisted(e)) {
				unseen = append(unseen, e)
			}
			seen[hash] = true
		}
		c.askFor(unseen)
		if err := c.reserve(int64(len(unseen)) * limit.PerHash); err != nil {
			c.unreadable("the manifests after", m.Path, err)
			return
		}
	}
}
