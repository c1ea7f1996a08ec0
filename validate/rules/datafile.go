package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/parquet"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/inspect"
)

// Stored is a data file's entry beside the size that the store gives.
type Stored struct {
	Entry
	StoredSize int64
}

// DataFile is a data file's entry beside its footer.
type DataFile struct {
	*iceberg.Entry
	Metrics iceberg.Metrics
	File    *inspect.DataFile
	Table   *iceberg.Metadata
	Schema  *iceberg.Tree // by which it is read
	Earlier *iceberg.Tree // the oldest schema that it is known to have been live under, or nil

	PageDamage error // that reading its rows met

	*iceberg.FileColumns
}

// ProvesLittle reports whether the entry or the partition says something of a column that the footer cannot confirm.
func (d *DataFile) ProvesLittle() bool {
	for id := range d.Metrics.Lower {
		if i, there := d.ByID[id]; there && d.Columns[i].Primitive() && (d.File.Extents[i].Low == nil || d.File.Extents[i].Nulls < 0) {
			return true
		}
	}
	nulls, _ := d.RequiredNulls()
	buckets := func(f iceberg.SpecField) bool { return !f.Transform.KeepsOrder() }
	return d.File.Format == inspect.Avro || len(nulls) > 0 || slices.ContainsFunc(d.Partition.Spec.Fields, buckets)
}

// column returns a primitive column of the file, with what it holds in the table's units.
func (d *DataFile) column(id int64) (c column, ok bool) {
	if i, found := d.ByID[id]; found && d.Columns[i].Primitive() && !d.retyped(d.Columns[i]) {
		return newColumn(d.Table, d.Columns[i], d.File.Extents[i]), true
	}
	return c, false
}

// readsAsNull reports whether the file has the struct around a field but not the field, and nothing stands in for it.
func (d *DataFile) readsAsNull(f *iceberg.Field) bool {
	_, there := d.ByID[f.ID]
	_, inStruct := d.ByID[f.Parent]
	inStruct = f.Parent == iceberg.TopLevel || inStruct && d.Schema.Field(f.Parent).Type == fact.Struct
	partitions := func(p iceberg.SpecField) bool { return p.SourceID == f.ID && p.Transform == "identity" }
	return !there && inStruct && len(d.ByID) > 0 && d.File.Rows != 0 && !f.HasDefault() && !slices.ContainsFunc(d.Partition.Spec.Fields, partitions)
}

var _ = define(Rule{
	ID: "data-size", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixEntry,
	Summary: "A manifest gives the wrong size for a data file, as it does once the file is overwritten in place.",
	Spec:    "file_size_in_bytes is the file's size. Readers look for the footer there.",
	Remedy:  "If the file was overwritten, restore its earlier object version. Otherwise: " + runRepair,
}, OnStored.check(func(s *Stored, r *report) {
	r.size(s.StoredSize, s.Size)
}))

var _ = define(Rule{
	ID: "data-scheme", Scope: EntryScope, Severity: Fail, Effect: QueryFails,
	Summary: "A manifest names a data file in the table's own folder with another scheme than the table's.",
	Spec:    "file_path is the file's full URI. An engine picks the file system by its scheme.",
	Remedy:  "If every engine can open the bucket both ways, set a scheme alias. Otherwise: " + rollBackCommit,
}, OnStored.check(func(s *Stored, r *report) {
	if _, inside := store.Parse(s.Path).Below(store.Parse(s.Table.Location)); inside {
		r.scheme(&s.Entry, false)
	}
}))

var _ = define(Rule{
	ID: "data-format", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixEntry,
	Summary: "A manifest gives the wrong format for a data file.",
	Spec:    "file_format says how the file is to be read.",
	Remedy:  runRepair,
}, OnDataFile.check(func(d *DataFile, r *report) {
	if !strings.EqualFold(d.Format, string(d.File.Format)) {
		r.found("the file is %s, but the manifest says %q", d.File.Format, d.Format).values(d.File.Format, d.Format)
	}
}))

var _ = define(Rule{
	ID: "data-count", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest gives the wrong number of rows for a data file.",
	Spec:    recordCount + " Engines answer count(*) from it, and skip a file that has none.",
	Remedy:  runRepair,
}, OnDataFile.check(func(d *DataFile, r *report) {
	if d.File.Rows >= 0 && d.File.Rows != d.Rows {
		r.found("the file has %s, but the manifest says %d", plain.Count(d.File.Rows, "row"), d.Rows).values(d.File.Rows, d.Rows)
	} else if d.Rows < 0 {
		r.found("the manifest says that the file has %d rows", d.Rows).values("0 or more", d.Rows)
	}
}))

var _ = define(Rule{
	ID: "data-bounds", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest's bounds for a column leave out values that the data file has, or are not of the column's type.",
	Spec:    boundsCover + " Readers skip a file whose bounds rule out a filter's values.",
	Remedy:  runRepair,
}, OnDataFile.check(func(d *DataFile, r *report) {
	for _, id := range asSet(slices.AppendSeq(slices.Collect(maps.Keys(d.Metrics.Lower)), maps.Keys(d.Metrics.Upper))) {
		if c, ok := d.column(id); ok {
			r.bounds(d.Metrics, c)
		}
	}
}))

var _ = define(Rule{
	ID: "data-value-counts", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest gives the wrong number of values, nulls or NaNs for a column of a data file.",
	Spec:    "value_counts counts a column's values, nulls included. Readers skip a file whose counts say that it has only nulls, only NaNs or none of them, and answer count(column) from them.",
	Remedy:  runRepair,
}, OnDataFile.check(func(d *DataFile, r *report) {
	for _, f := range d.Schema.Fields {
		if c, ok := d.column(f.ID); ok {
			r.counts(d.Metrics, c, d.File.Rows, d.File.Format)
		} else if nulls, counted := d.Metrics.Nulls[f.ID]; counted && nulls == 0 && d.readsAsNull(&f) && f.Type.Primitive() && f.Parent == iceberg.TopLevel {
			r.found("the manifest counts no nulls in %s, but the file lacks that column", f.Name).in(f.Name).values(d.File.Rows, 0)
		}
	}
}))

var _ = define(Rule{
	ID: "data-partition", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixPartition,
	Summary: "A data file is listed under another partition than its rows have.",
	Spec:    "Every row of a data file has the partition values of its entry. Readers skip the files of other partitions, and take an identity partition's value from the entry.",
	Remedy:  repairOrRollBack,
}, OnDataFile.check(func(d *DataFile, r *report) {
	for i, field := range d.Partition.Spec.Fields {
		if c, ok := d.column(field.SourceID); ok && len(d.Manifest.Unpartitioned) == 0 {
			r.partition(d.Partition, i, c)
		}
	}
}))

var _ = define(Rule{
	ID: "data-split-offsets", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixEntry,
	Summary: "A manifest's split_offsets for a data file start after its first row group or stripe.",
	Spec:    "split_offsets are where the row groups start, in ascending order. Readers read nothing before the first.",
	Remedy:  runRepair,
}, OnDataFile.check(func(d *DataFile, r *report) {
	if splits := d.Metrics.Splits; len(splits) > 0 && splits[0] > d.File.FirstSplit {
		r.found("the manifest's first split offset is %d, but the file's first rows are read only from %d or before", splits[0], d.File.FirstSplit).
			values(fmt.Sprint("at most ", d.File.FirstSplit), splits[0])
	} else if len(splits) > 0 && slices.Min(splits) < 0 {
		r.found("the manifest has the split offset %d", slices.Min(splits)).values("0 or more", slices.Min(splits))
	}
}))

var _ = define(Rule{
	ID: "data-statistics", Scope: FileScope, Severity: Fail, Effect: WrongRows,
	Summary:         "The statistics in a data file's footer contradict themselves, or the values that the file has.",
	Spec:            "A row group's least and greatest value cover all its values, in the order of the column's type, and its null count is exact. Readers skip a row group whose statistics rule out a filter's values.",
	Remedy:          "Fix the writer. Then compact the file: a compaction reads it whole, and so gets every row.",
	CompactionCures: true,
}, OnDataFile.check(func(d *DataFile, r *report) {
	for _, c := range d.File.Contradictions {
		f := d.field(d.Columns[c.Column])
		if f == nil {
			continue
		}
		name := d.Schema.Path(f)
		r.found("in row group %d, the footer "+contradictions[c.Kind], c.RowGroup, name).in(name).as(c.Kind)
	}
}))

var contradictions = map[string]string{
	parquet.Inverted:     "gives a least value of %s that is above its greatest",
	parquet.TooManyNulls: "counts more nulls in %s than there are",
	parquet.NoNulls:      "counts no nulls in %s, but there are some",
	parquet.OutOfBounds:  "gives bounds of %s that leave out some of its values",
}
