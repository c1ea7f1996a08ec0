package rules

import (
	"bytes"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
)

// Bounded is a position delete file's entry beside the paths and positions that the file has. How much harm
// wrong bounds do depends on the data files, which are read later, so the driver judges it both ways.
type Bounded struct {
	Metrics    iceberg.Metrics
	Paths, Pos fact.Extent // empty unless all rows were read
	Dangling   bool        // it names no live data file
}

// Bounded returns nil unless it is a position delete file.
func (d *Described) Bounded() *Bounded {
	p := d.File.Positions
	if p == nil {
		return nil
	}
	b := &Bounded{Metrics: d.Metrics}
	if d.File.Complete && d.formatAgrees() {
		b.Pos = p.Range
		for path := range p.LastPos {
			b.Paths.Add([]byte(path))
		}
	}
	return b
}

const boundsCover = "A column's lower and upper bound cover every value in the file, or are left out. They may be cut short."

var _ = define(Rule{
	ID: "entry-bounds", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest's bounds for file_path, or for an equality key, leave out values that the file has.",
	Spec:    boundsCover + " Readers use them to decide which data files the deletes apply to.",
	Remedy:  rewrite,
}, OnBounded.check(func(b *Bounded, r *report) {
	if !b.Dangling {
		r.pathBounds(b)
	}
}), OnDescribed.check(func(d *Described, r *report) {
	earlier := len(r.findings)
	for _, id := range asSet(d.Keys) {
		c, ok := d.column(id)
		if !ok || !d.File.Complete {
			continue
		}
		r.bounds(d.Metrics, c)
		nulls, counted := d.Metrics.Nulls[id]
		deniesNulls := nulls == 0 && c.Nulls > 0
		deniesValues := len(d.Metrics.Values) > 0 && nulls == d.Metrics.Values[id] && c.Low != nil
		if counted && c.Depth == 0 && (deniesNulls || deniesValues) {
			r.counts(d.Metrics, c, d.File.Rows, d.File.Format)
		}
	}
	for i := earlier; i < len(r.findings); i++ {
		r.findings[i].as("key")
	}
}))

var _ = define(Rule{
	ID: "entry-pos-bounds", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixMetrics,
	Summary: "A manifest's bounds for pos leave out positions that the file has.",
	Spec:    boundsCover,
	Remedy:  rewrite,
}, OnBounded.check(func(b *Bounded, r *report) {
	if !b.Dangling {
		r.posBounds(b)
	}
}))

var _ = define(Rule{
	ID: "entry-bounds-dangling", Scope: EntryScope, Severity: Warn, Effect: Nonconforming, Fix: FixMetrics,
	Summary: "A manifest's bounds are wrong for a delete file that names no live data file.",
	Spec:    boundsCover + " Deletes of data files that are gone can harm no row.",
	Remedy:  "Fix the writer: the same fault in deletes of a live data file brings rows back.",
}, OnBounded.check(func(b *Bounded, r *report) {
	if b.Dangling {
		r.pathBounds(b)
		r.posBounds(b)
	}
}))

// column returns a column of an equality delete file whose values were read.
func (d *Described) column(id int64) (c column, ok bool) {
	if q := d.File.Equality; q != nil && q.Values[id] != nil && d.formatAgrees() {
		return newColumn(d.Table, q.Values[id].Column, q.Values[id].Extent), true
	}
	return c, false
}

func (r *report) pathBounds(b *Bounded) {
	lower, upper := b.Metrics.Lower[fact.FilePathID], b.Metrics.Upper[fact.FilePathID]
	if lower != nil && upper != nil && bytes.Compare(lower, upper) > 0 {
		r.found("the lower bound of file_path, %q, is above the upper, %q", lower, upper).in("file_path").as("inverted")
		return
	}
	r.bounds(b.Metrics, column{fact.FilePath, b.Paths, fact.String})
}

func (r *report) posBounds(b *Bounded) { r.bounds(b.Metrics, column{fact.Pos, b.Pos, fact.Long}) }
