package validate

import (
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// targets matches the paths that deletes name with live data files. A path that matches none is left over
// from a compaction, which is legal.
type targets struct {
	files     []*deleteFile
	live      map[string][]*iceberg.Entry // by the path as deletes spell it
	unmatched int                         // paths with no data file of exactly their spelling
}

func newTargets(files []*deleteFile) *targets {
	t := &targets{files: files, live: map[string][]*iceberg.Entry{}}
	for _, f := range files {
		for _, target := range f.targets {
			t.live[target.Path] = nil
		}
	}
	t.unmatched = len(t.live)
	return t
}

// add takes a live data file, and returns how many bytes it keeps.
func (t *targets) add(e *iceberg.Entry) int64 {
	found, named := t.live[e.Path]
	if !named || len(found) > 0 && found[0].Path == e.Path {
		return 0
	}
	t.live[e.Path], t.unmatched = []*iceberg.Entry{e}, t.unmatched-1
	return e.Bytes()
}

// search looks for the paths that are left, in any spelling. The new manifests come last, as they have
// been through add.
func (t *targets) search(c *content) (complete bool) {
	var paths []string
	set := partitions{}
	for _, f := range t.files {
		for _, target := range f.targets {
			if t.live[target.Path] == nil {
				paths = append(paths, target.Path)
				set.add(target.Deletes.Partition)
			}
		}
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	spellings := iceberg.NewSpellings(paths)
	carried, _ := iceberg.Split(c.diff.Carried)
	likely, others := set.sort(carried)
	fresh, _ := iceberg.Split(c.diff.New)
	if !c.listed { // what is wrong with them has been said
		fresh = nil
	}
	spelled := iceberg.LiveWhere(func(e *iceberg.Entry) bool { return spellings.Of(e.Path) != nil })
	visit := func(_ *iceberg.Manifest, entries []*iceberg.Entry) bool {
		for _, e := range entries {
			t.add(e)
			for _, i := range spellings.Of(e.Path) {
				if paths[i] != e.Path {
					t.live[paths[i]] = append(t.live[paths[i]], e)
				}
			}
		}
		return t.unmatched > 0
	}
	return c.search(&c.tally, "the data files that the deletes name", slices.Concat(likely, others, fresh), spelled, visit) && c.listed
}

func (c *content) judgeTargets(t *targets) {
	complete := t.unmatched == 0 || t.search(c)
	for _, f := range t.files {
		matched := 0
		for _, target := range f.targets {
			// Another spelling counts only once it is known that no file has the very path.
			meant := iceberg.Meant(t.live[target.Path], target.Path, target.Deletes.Sequence)
			if len(meant) > 0 && (complete || meant[0].Path == target.Path) {
				target.Data = meant[0]
				f.add("", rules.OnTarget.Judge(&target))
				if target.Deletes.Fate == iceberg.Added {
					f.used.Add(readers.OfTarget(target.Deletes, target.Data)...)
				}
				matched++
			}
		}
		if matched > 0 {
			f.add("", f.ifLive)
		} else if complete {
			f.add("", f.ifDangling)
			f.dangling = f.dangling || len(f.targets) > 0
		}
		if !complete && matched < len(f.targets) && c.change.Step == Whole {
			f.miss("the paths that it names", &limit.Error{Cause: limit.Gone, Detail: "not all data manifests could be read"})
		}
		f.targets = nil
	}
}
