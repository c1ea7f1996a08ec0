package validate

import (
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// deleteFile is a delete file that a snapshot adds.
type deleteFile struct {
	tally
	entry   *iceberg.Entry
	result  Result
	gone    bool
	targets []rules.Target // as yet without their data files

	// The findings on its bounds depend on whether it names a live data file, which is known only later.
	ifLive, ifDangling []Finding
	dangling           bool        // it is known to apply to no data file, so that no engine opens it
	used               readers.Set // its features, which count unless it is dangling
}

func (c *content) judgeDeleteFiles() (files []*deleteFile) {
	byPath := map[string][]*iceberg.Entry{}
	vectors := map[string]int{} // by data file
	copies := map[iceberg.Key]int{}
	_, manifests := iceberg.Split(c.diff.New)
	c.readNew(manifests, func(entries []*iceberg.Entry) (size int64) {
		for _, e := range entries {
			if e.Status == iceberg.StatusDeleted {
				continue
			}
			c.noteKey(e)
			listedAgain := false
			if e.Vector() && e.Referenced != "" {
				vectors[e.Referenced]++
				copies[e.Key()]++
				_, formerCopies := c.diff.Was(e.Key())
				listedAgain = copies[e.Key()] > max(1, formerCopies)
				size += 2 * limit.PerPath
			}
			if e.Fate != iceberg.Carried || listedAgain {
				byPath[e.Path] = append(byPath[e.Path], e)
				size += e.Bytes()
			}
		}
		return size
	})
	c.countCarriedVectors(byPath, vectors)
	judge := func(path string) *deleteFile { return c.judgeDeleteFile(byPath[path], vectors) }
	for path, f := range iceberg.InOrder(slices.Values(slices.Sorted(maps.Keys(byPath))), c.opts.AtOnce, judge) {
		size := int64(limit.PerResult)
		for _, target := range f.targets {
			size += limit.PerPath + int64(len(target.Path))
		}
		if err := c.reserve(size); err != nil {
			f.targets = nil
			f.miss("the paths that it names", err)
		}
		if f.gone {
			c.missing = append(c.missing, missingFile{"delete file", path, f.entry})
		}
		files = append(files, f)
		c.progress()
	}
	return files
}

// countCarriedVectors looks for an older vector of a data file that gets a new one.
func (c *content) countCarriedVectors(added map[string][]*iceberg.Entry, vectors map[string]int) {
	_, carried := iceberg.Split(c.diff.Carried)
	wanted, set := map[string]bool{}, partitions{}
	for _, entries := range added {
		for _, e := range entries {
			if e.Vector() && len(carried) > 0 {
				wanted[e.Referenced] = true
				set.add(e.Partition)
			}
		}
	}
	isOlder := func(e *iceberg.Entry) bool { return e.Vector() && wanted[e.Referenced] }
	older, _ := c.find(&c.tally, "whether a data file has two vectors", set.among(carried), isOlder)
	for _, e := range older {
		vectors[e.Referenced]++
	}
}

// judgeDeleteFile takes the entries of one file. It is safe for concurrent use.
func (c *content) judgeDeleteFile(entries []*iceberg.Entry, vectors map[string]int) *deleteFile {
	file := inspect.ReadListed(c.ctx, c.Table, entries, inspect.Request{ReadRows: c.opts.Depth != DepthFooter})
	f := &deleteFile{entry: entries[0], result: describe(file), gone: file.Gone()}
	f.judgeFile(file)
	f.dangling = c.olderThanAllData(entries[0])
	for _, e := range entries {
		entry := rules.Entry{Entry: e, Table: c.Metadata, Aliases: c.opts.SchemeAliases, AddedUnderV3: c.addedUnderV3(e)}
		if e.Vector() {
			entry.LiveVectors = vectors[e.Referenced]
		}
		f.add("", rules.OnEntry.Judge(&entry))
		if e.Fate == iceberg.Added {
			f.used.Add(readers.OfEntry(e, c.Metadata)...)
			f.used.Add(readers.OfDeleteFile(file)...)
		}
		if file.Found() {
			f.judgeDescribed(&rules.Described{Entry: entry, Metrics: e.Metrics(), File: file})
		}
		for path, lastPos := range file.Targets(e) {
			f.targets = append(f.targets, rules.Target{Deletes: e, Path: path, LastPos: lastPos, Table: c.Metadata})
		}
		e.DropMetrics()
	}
	slices.SortStableFunc(f.targets, func(a, b rules.Target) int { return strings.Compare(a.Path, b.Path) })
	return f
}

func (c *content) addedUnderV3(e *iceberg.Entry) bool {
	byThisSnapshot := e.SnapshotID == c.snapshot.ID && c.snapshot.FirstRowID != nil
	return e.Status == iceberg.StatusAdded && (e.Manifest.Header["format-version"] == "3" || byThisSnapshot)
}

func (f *deleteFile) judgeDescribed(d *rules.Described) {
	f.add("", rules.OnDescribed.Judge(d))
	bounded := d.Bounded()
	if bounded == nil || d.File.Stopped != nil {
		return
	}
	f.ifLive = append(f.ifLive, rules.OnBounded.Judge(bounded)...)
	bounded.Dangling = d.File.Complete
	f.ifDangling = append(f.ifDangling, rules.OnBounded.Judge(bounded)...)
}

// concludeDeleteFiles adds each file's verdict to the snapshot's.
func (c *content) concludeDeleteFiles(files []*deleteFile) {
	for i, f := range files {
		if !f.dangling {
			f.add("", c.use(&f.tally, f.used...))
		}
		for i := range f.findings {
			f.findings[i].Writer = f.result.Writer
		}
		c.about(f.entry, f.findings)
		c.include(f.entry.Path, &f.tally)
		if c.change.Step == Whole {
			if f.gone {
				f.add("", c.about(f.entry, rules.OnMissing.Judge(&rules.Missing{What: "delete file"})))
			}
			f.conclude(&f.result)
			c.result.Files = append(c.result.Files, f.result)
		}
		files[i] = nil
	}
}
