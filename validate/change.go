package validate

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// Change is two states of a table.
type Change struct {
	Step          Step
	Before, After *iceberg.Metadata // Before is nil for a whole table, and for a stored commit whose previous state is gone
	// File is where After is stored. For a proposed commit it is where Before is, or else the table's location.
	File Object
	Held int64 // the bytes that the two states take, which count against the check's memory
	// KnownOf gives Options.Known, for a caller that learns only from the metadata which table this is.
	KnownOf func(table string, after *iceberg.Metadata) []Finding
	// Reload returns the table as it is now. It tells a file that is missing from one that has expired during the
	// check. Without it, a snapshot counts as expired once its manifest list is gone.
	Reload func(context.Context) (*iceberg.Metadata, error)
}

// Step says what a Change is.
type Step int

// The steps.
const (
	// Stored is a commit that a writer has made. Each snapshot that Before lacks is judged, on any branch, and so
	// is each move of a branch to an older snapshot or another branch's. Only the faults that the commit adds or
	// makes live count, so a sound commit onto a broken table passes.
	Stored Step = iota
	// Proposed is a commit that no catalog has taken yet, so that none of its files can have expired.
	Proposed
	// Whole is the way from nothing to After: the head of one branch, and the commits that led to it. A table
	// that has been copied is read where it now lies.
	Whole
)

// Check judges a Change. The result is of KindCommit.
func Check(ctx context.Context, files store.Store, change Change, opts Options) Result {
	c := newCheck(ctx, files, change, opts)
	defer c.budget.Release()
	if err := c.budget.Reserve(change.Held); err != nil {
		c.open(change.After)
		c.total.miss("the metadata file", err)
		return c.conclude()
	}
	return c.run()
}

// check is one run of the driver. Only its own goroutine may use the budget and the tally.
type check struct {
	*iceberg.Table
	change Change
	ctx    context.Context
	opts   Options
	budget limit.Budget

	result    Result
	total     tally
	dataFiles Count // how many more may be opened
	rows      allowance
	compared  map[int64]*rowsCompared // by snapshot, as history may be walked twice

	knownFiles map[string]bool // the paths that Options.Known names
	defaults   readers.Defaults
	harms      map[string][]Finding // by subject: see harmOf
}

func newCheck(ctx context.Context, files store.Store, change Change, opts Options) *check {
	memory := int64(limit.CommitMemory)
	if change.Step == Whole {
		memory = limit.TableMemory
	}
	memory = cmp.Or(opts.Memory, memory)
	opts.AtOnce = cmp.Or(opts.AtOnce, limit.FilesAtOnce)
	c := &check{
		change: change, ctx: ctx, opts: opts, total: tally{uncapped: opts.AllFindings},
		dataFiles: opts.DataFiles, rows: newAllowance(opts, change.Step),
		compared: map[int64]*rowsCompared{}, harms: map[string][]Finding{},
	}
	c.Table = &iceberg.Table{Store: files, Cache: store.NewCache(files, memory/limit.CacheShare), Deadline: opts.deadline()}
	c.budget = limit.ForTable(ctx, c.Deadline, memory)

	c.result = NewResult(change.File)
	c.result.Kind, c.result.Format, c.result.Depth = KindCommit, FormatJSON, DepthTable
	return c
}

func (c *check) run() Result {
	c.open(c.change.After)
	if c.FormatVersion > iceberg.NewestVersion {
		c.total.miss("the metadata file", limit.Unsupportedf("format version %d is not supported", c.FormatVersion))
		return c.conclude()
	}
	if c.change.KnownOf != nil && c.result.Table != "" {
		c.opts.Known = c.change.KnownOf(c.result.Table, c.Metadata)
	}
	c.knownFiles = setOf(c.opts.Known, func(f Finding) string { return f.File })
	c.chooseEngines()
	c.judgeMetadata()
	c.judgeTableFeatures()
	switch {
	case c.Location == "" && c.change.Step != Proposed:
	case c.change.Step == Whole:
		c.judgeTable()
	case !c.judgeCommit() && len(c.total.findings)+len(c.total.gaps) == 0 && !c.result.MayEnd:
		return c.result.skipped("the commit changes no snapshot, branch, schema, partition spec or name mapping")
	}
	return c.conclude()
}

// open makes the metadata that of the check, and names the table in the result.
func (c *check) open(m *iceberg.Metadata) {
	uri := c.change.File.URI
	c.Metadata, c.Locator = m, m.Locate(uri, c.opts.InPlace, c.opts.SchemeAliases)
	c.result.Table = cmp.Or(rules.Clip(c.Locator.Name(uri)), c.result.Table)
	c.result.TableUUID = rules.Clip(m.UUID)
}

// metadataFile returns the file that findings on the metadata are about. A proposed commit has none yet.
func (c *check) metadataFile() string {
	if c.change.Step == Proposed {
		return ""
	}
	return c.change.File.URI
}

// judgeMetadata leaves out what was wrong before the commit too.
func (c *check) judgeMetadata() {
	findings := rules.OnMetadata.Judge(c.Metadata)
	if len(findings)+len(c.opts.Known) > 0 && c.change.Before != nil {
		old := rules.OnMetadata.Judge(c.change.Before)
		c.result.MayEnd = c.curesKnown(old, findings)
		findings = slices.DeleteFunc(findings, func(f Finding) bool { return slices.Contains(old, f) })
	}
	c.total.add(c.metadataFile(), findings)
}

func (c *check) conclude() Result {
	c.judgeWarnings()
	c.total.conclude(&c.result)
	c.result.tellReaders(c.total.features, c.opts.Engines)
	c.nameWriters()
	for i := range c.result.Files {
		file := &c.result.Files[i]
		c.putDown(file.Findings)
		file.Table, file.TableUUID, file.SnapshotID = c.result.Table, c.result.TableUUID, c.result.SnapshotID
	}
	return c.result
}

// nameWriters says who is at fault. Of a whole table, the last committer may have nothing to do with it.
func (c *check) nameWriters() {
	c.putDown(c.result.Findings)
	if len(c.result.Findings) == 0 {
		return
	}
	first := &c.result.Findings[0]
	if first.SnapshotID == "" && first.Scope() == rules.SchemaScope && c.change.Step != Whole {
		first.PutDownTo(c.result.Writer) // the snapshot came with the same commit
	}
	if first.Writer != "" || c.change.Step == Whole || first.Fix == rules.FixRestore {
		c.result.Writer = first.Writer
	}
}

func (c *check) putDown(findings []Finding) {
	for i := range findings {
		id, _ := strconv.ParseInt(findings[i].SnapshotID, 10, 64)
		if findings[i].SnapshotID != "" && c.Snapshot(id) != nil {
			findings[i].PutDownTo(c.Snapshot(id).Engine(c.Properties))
		}
	}
}

// describe fills in what the result says of the snapshot that it is about.
func (c *check) describe(s *iceberg.Snapshot, ref string) {
	r := &c.result
	summary := s.Summary()
	r.SnapshotID, r.Ref = idOf(s), rules.Clip(ref)
	r.Operation, r.Committer = rules.Clip(summary.Operation()), rules.Clip(summary.Committer())
	r.Writer, r.CommittedAt = rules.Clip(s.Engine(c.Properties)), time.Time{}
	if at := time.UnixMilli(s.Timestamp).UTC(); s.Timestamp > 0 && at.Year() <= 9999 {
		r.CommittedAt = at
	}
}

func (c *check) progress() {
	if c.opts.Progress != nil {
		c.opts.Progress(c.result.Coverage)
	}
}

// reserve accounts for n more bytes. It also waits until there is room for what the cache holds by now.
func (c *check) reserve(n int64) error {
	if err := c.budget.Reserve(n); err != nil {
		return err
	}
	return c.budget.Admit(c.Cache.Used())
}
