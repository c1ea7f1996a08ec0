package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate/inspect"
)

// Described is a delete file beside one of its entries. Only a Puffin file has reason to have several.
type Described struct {
	Entry
	Metrics iceberg.Metrics
	File    *inspect.File
}

// FileFails reports whether a delete file fails by itself.
func FileFails(f *inspect.File) bool { return Worst(JudgeFile(f)) == Fail }

// EntryFails reports whether a delete file is missing, or fails beside one of its entries.
func EntryFails(e *iceberg.Entry, f *inspect.File, table *iceberg.Metadata) bool {
	if !f.Found() {
		return f.Gone()
	}
	d := &Described{Entry: Entry{Entry: e, Table: table}, Metrics: e.Metrics(), File: f}
	return Worst(slices.Concat(OnDescribed.Judge(d), OnBounded.Judge(d.Bounded()))) == Fail
}

var _ = define(Rule{
	ID: "entry-size", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixEntry,
	Summary: "A manifest gives the wrong size for a delete file, as it does once the file is overwritten in place.",
	Spec:    "file_size_in_bytes is the file's size. Readers look for the footer there.",
	Remedy:  "Run `icevet repair`. Never overwrite a committed file.",
}, OnDescribed.check(func(d *Described, r *report) {
	r.size(d.File.Size, d.Size)
}))

var _ = define(Rule{
	ID: "entry-kind", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixEntry,
	Summary: "A manifest gives the wrong format or kind for a delete file.",
	Spec:    "file_format and content say how the file is to be read.",
	Remedy:  repairOrRollBack,
}, onFile.check(func(f *inspect.File, r *report) {
	if f.Declared != "" {
		r.found("the file says that it holds %s deletes, but the manifest lists it as %s", strings.TrimSuffix(string(f.Declared), "-delete"), f.Kind).
			as("kind").fixedBy(FixManual).values(f.Declared, f.Kind)
	}
}), OnDescribed.check(func(d *Described, r *report) {
	if !d.formatAgrees() {
		r.found("the file is %s, but the manifest says %q", d.File.Format, d.Format).values(d.File.Format, d.Format)
	}
}))

const recordCount = "record_count is the number of rows in the file."

var _ = define(Rule{
	ID: "entry-count-zero", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest says that a delete file has no rows, but it has some.",
	Spec:    recordCount,
	Remedy:  rewrite,
}, OnDescribed.check(func(d *Described, r *report) {
	if d.Rows == 0 {
		r.rowCount(d)
	}
}))

var _ = define(Rule{
	ID: "entry-count", Scope: EntryScope, Severity: Warn, Effect: Nonconforming, Fix: FixMetrics,
	Summary: "A manifest gives the wrong number of rows for a delete file.",
	Spec:    recordCount,
	Remedy:  tidy,
}, OnDescribed.check(func(d *Described, r *report) {
	if d.Rows != 0 {
		r.rowCount(d)
	}
}))

var _ = define(Rule{
	ID: "entry-referenced-file", Scope: EntryScope, Severity: Fail, Effect: WrongRows,
	Summary: "A manifest's referenced_data_file is not the data file that the deletes name.",
	Spec:    "referenced_data_file is required for a deletion vector and equals the blob's property. A position delete file has it only if all rows name that file.",
	Remedy:  rewriteManifests,
}, OnDescribed.check(func(d *Described, r *report) {
	switch v, p := d.File.Vector(d.Entry.Entry), d.File.Positions; {
	case !d.formatAgrees():
	case d.Vector() && d.Referenced == "":
		r.found("the entry of a deletion vector has no referenced_data_file").as("none")
	case v != nil && v.DataFile() != "" && v.DataFile() != d.Referenced:
		r.found("the vector at offset %d names %q, but the manifest says %q", v.Offset, v.DataFile(), d.Referenced).
			as("vector").values(v.DataFile(), d.Referenced)
	case p != nil && d.Referenced != "" && d.File.Complete:
		paths := slices.Sorted(maps.Keys(p.LastPos))
		if i := slices.IndexFunc(paths, func(path string) bool { return path != d.Referenced }); i >= 0 {
			f := r.found("the manifest says that all rows name %q, but some name %q", d.Referenced, paths[i]).values(paths[i], d.Referenced)
			if len(paths) == 1 && iceberg.NewSpellings(paths).Of(d.Referenced) != nil {
				f.as("spelling").fixedBy(FixCopy).copyOf(d.Entry.Entry)
			}
		}
	}
}))

var _ = define(Rule{
	ID: "entry-vector", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixEntry,
	Summary: "A manifest gives the wrong offset, length or cardinality for a deletion vector.",
	Spec:    "content_offset and content_size_in_bytes are exactly those in the Puffin footer, and record_count is the vector's cardinality.",
	Remedy:  repairOrRollBack,
}, OnDescribed.check(func(d *Described, r *report) {
	switch v := d.File.Vector(d.Entry.Entry); {
	case !d.Vector() || !d.formatAgrees() || d.Referenced == "":
	case d.Offset < 0 || d.Length < 0:
		r.found("the entry of the vector for %q lacks content_offset or content_size_in_bytes", d.Referenced)
	case d.File.Vectors == nil:
	case v == nil:
		r.found("the manifest puts the vector for %q at offset %d with %d bytes, where the Puffin footer has none", d.Referenced, d.Offset, d.Length)
	case v.Bitmap != nil && v.Bitmap.Cardinality != d.Rows && cmp.Or(v.DataFile(), d.Referenced) == d.Referenced:
		r.found("the vector for %q deletes %s, but the manifest says %d", d.Referenced, plain.Count(v.Bitmap.Cardinality, "row"), d.Rows).
			values(v.Bitmap.Cardinality, d.Rows)
	}
}))

func (d *Described) formatAgrees() bool {
	return d.File.Format == "" || strings.EqualFold(d.Format, string(d.File.Format))
}

func (r *report) rowCount(d *Described) {
	if rows := d.File.Rows; rows >= 0 && rows != d.Rows && !d.Vector() && d.formatAgrees() {
		r.found("the file has %s, but the manifest says %d", plain.Count(rows, "row"), d.Rows).values(rows, d.Rows)
	}
}

func (r *report) size(stored, listed int64) {
	if stored == listed {
		return
	}
	f := r.found("the file has %d bytes, but the manifest says %d", stored, listed).values(stored, listed)
	if listed > stored {
		f.as("large")
	}
}
