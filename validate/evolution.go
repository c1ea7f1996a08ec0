package validate

import (
	"cmp"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/rules"
)

// judgeEvolution judges the files that were live on main already, under a new schema, spec or name mapping. It opens
// those that the change can concern, until one fails.
func (c *check) judgeEvolution(succession *iceberg.Succession) {
	defer c.budget.Shrink(c.budget.Used())
	coverage := &c.result.Coverage.Commits
	alone := coverage.Of == 0
	if alone {
		coverage.Of++
	}
	if head := c.Snapshot(c.Head(iceberg.Main)); head != nil {
		c.judgeOlderFiles(head, succession)
	}
	if alone && !c.total.blocked() {
		coverage.Read++
	}
}

func (c *check) judgeOlderFiles(head *iceberg.Snapshot, succession *iceberg.Succession) {
	const what = "the live files under the new schema"
	before, suspects := succession.Before, c.Suspects(succession.Before)
	if !suspects.Any() {
		return
	}
	list := c.readList(head)
	if list.err != nil {
		c.total.missInPast(what, list.err)
		return
	}
	if len(succession.New) == 0 {
		c.result.SnapshotID, c.result.Ref = idOf(head), iceberg.Main
	}
	c.total.add(c.metadataFile(), newFindings(rules.OnSpecs.Judge(specsOf(c.Metadata, list.List)), rules.OnSpecs.Judge(specsOf(before, list.List))))

	manifests, _ := iceberg.Split(withLiveFiles(list.Manifests))
	slices.SortStableFunc(manifests, func(a, b iceberg.ManifestFile) int { return cmp.Compare(b.Sequence, a.Sequence) })
	if suspects.OnlyWriters() {
		manifests = first(manifests, limit.DuplicateManifests, limit.DuplicateBytes)
	}
	added := setOf(succession.New, func(s *iceberg.Snapshot) int64 { return s.ID })
	keep := func(e *iceberg.Entry) *iceberg.Entry {
		if e.Status == iceberg.StatusDeleted || added[e.SnapshotID] || !suspects.Has(e) {
			return nil
		}
		return e.Copy(false)
	}
	const manifestsAtATime = 16
	for some := range slices.Chunk(manifests, manifestsAtATime) {
		used := c.budget.Used()
		v := c.newContent(head, 1)
		v.before, v.diff = before, &iceberg.Diff{List: list.List}
		v.earliest = func() *iceberg.Tree { return before.ReadBy(nil) }
		c.search(&v.tally, what, some, keep, func(_ *iceberg.Manifest, entries []*iceberg.Entry) bool {
			c.result.Coverage.DataFiles.Of += int64(len(entries))
			v.sample.add(entries)
			return true
		})
		v.judgeDataFiles()
		c.total.include("", &v.tally)
		c.budget.Shrink(used)
		if v.fails() || v.blocked() {
			return
		}
	}
}

// newFindings leaves out those that were made before the change too.
func newFindings(findings, before []Finding) []Finding {
	return where(findings, func(f Finding) bool {
		return !slices.ContainsFunc(before, func(old Finding) bool {
			return old.Rule == f.Rule && old.Variant == f.Variant && (old.Column == f.Column || old.Expected == f.Expected && old.Found == f.Found && f.Found != "")
		})
	})
}

func specsOf(table *iceberg.Metadata, list *iceberg.List) *rules.Specs {
	var ids []int64
	for _, m := range withLiveFiles(list.Manifests) {
		ids = append(ids, m.SpecID)
	}
	slices.Sort(ids)
	return &rules.Specs{Table: table, InUse: slices.Compact(ids)}
}

// oldestSchema returns that of the oldest ancestor that is left, or nil.
func (c *check) oldestSchema(s *iceberg.Snapshot) *iceberg.Tree {
	var oldest *iceberg.Snapshot
	for ancestor := range c.Ancestors(s.ID) {
		oldest = ancestor
	}
	return c.TreeAt(oldest)
}

// judgeAgain finds what the change of schema has made wrong with a file. It is safe for concurrent use.
func (c *content) judgeAgain(e *iceberg.Entry, file *inspect.DataFile, err error) (o opened) {
	if err != nil {
		o.missInPast("the footer", err)
		return o
	}
	is, was := c.dataFile(e, file, c.Metadata), c.dataFile(e, file, c.before)
	o.read = true
	o.add("", newFindings(rules.OnDataFile.Judge(is), rules.OnDataFile.Judge(was)))
	o.nulls = where(slices.Concat(is.RequiredNulls()), func(n *rules.Nulls) bool { return !cmp.Or(was.Schema.Field(n.Field.ID), &iceberg.Field{}).Required })
	return o
}
