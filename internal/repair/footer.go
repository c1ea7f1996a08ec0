package repair

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/puffin"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/inspect"
	"github.com/icevet/icevet/validate/rules"
)

// footer is what a file says of itself.
type footer struct {
	format     string
	size, rows int64 // the rows are -1 if unknown
	schema     fact.Schema
	extents    map[int]fact.Extent // by column; with bounds only if they cover every value
	splits     []int64
	blobs      []puffin.Blob
}

// readFooter goes by the file's content, as the entry may give the wrong format.
func (t *table) readFooter(ctx context.Context, e *iceberg.Entry) (*footer, error) {
	f := &footer{rows: -1, extents: map[int]fact.Extent{}}
	if _, err := t.Read(ctx, e.Path, 0, f.read); err != nil {
		return nil, unreadable("its footer", err)
	}
	return f, nil
}

func (f *footer) read(in *ranged.File) error {
	var file inspect.DataFile
	err := file.Read(in)
	f.format, f.size, f.schema = strings.ToUpper(string(file.Format)), in.Size(), file.Schema
	switch {
	case file.Format == inspect.Puffin:
		return f.readBlobs(in)
	case err != nil || file.Format == inspect.Avro: // whose header counts no rows
		return err
	}
	f.rows = file.Rows
	if file.Format == inspect.Parquet {
		f.takeStatistics(&file)
	}
	return nil
}

func (f *footer) readBlobs(in *ranged.File) error {
	p, err := puffin.ReadFooter(in)
	if err == nil {
		f.blobs = p.Blobs
	}
	return err
}

func (f *footer) takeStatistics(file *inspect.DataFile) {
	f.splits = file.Parquet.Splits()
	for i, c := range file.Schema {
		if !c.Primitive() {
			continue
		}
		// Writers disagree on what NaN and -0.0 do to the statistics of floats.
		e := file.Extents[i]
		if e.Loose || !file.Parquet.Bounded(i) || c.Type == fact.Float || c.Type == fact.Double {
			e.Low, e.High = nil, nil
		}
		f.extents[i] = e
	}
}

// describe writes the faulty parts of a file's entries again.
func (d *draft) describe(m *Fix) error {
	f := d.footers[m.Path]
	metrics := needs(m.Findings, rules.FixMetrics)
	m.did("write its entry again from its footer")
	return d.eachRecord(m.Path, func(_ *iceberg.Entry, r *iceberg.Record) error {
		if r.Size != f.size && (metrics || f.rows >= 0 && f.rows != r.Rows || r.Vector() && !f.hasBlob(r)) {
			return doubt("neither its size nor its content is what its entry says, so it may have been overwritten with other rows")
		}
		r.Size, r.Format, r.Splits = f.size, f.format, f.splits
		if f.rows >= 0 {
			r.Rows = f.rows
		}
		if r.Vector() {
			return f.placeVector(r)
		} else if metrics {
			r.Metrics = d.metrics(f, r.Metrics)
		}
		return nil
	})
}

func (f *footer) hasBlob(r *iceberg.Record) bool {
	return slices.ContainsFunc(f.blobs, func(b puffin.Blob) bool { return b.Offset == r.Offset && b.Length == r.Length })
}

func (f *footer) placeVector(r *iceberg.Record) error {
	blobs := slices.DeleteFunc(slices.Clone(f.blobs), func(b puffin.Blob) bool { return b.Type != puffin.VectorType || b.DataFile() != r.Referenced })
	if len(blobs) != 1 {
		return doubtf("it has %d vectors for %q", len(blobs), r.Referenced)
	}
	r.Offset, r.Length = blobs[0].Offset, blobs[0].Length
	if rows, err := strconv.ParseInt(blobs[0].Properties["cardinality"], 10, 64); err == nil {
		r.Rows = rows
	}
	return nil
}

// metrics has no column that the old ones lack, since a table may keep a column's values out of its
// manifests. What the footer does not prove is left out, and then rules out no rows.
func (d *draft) metrics(f *footer, old iceberg.Metrics) iceberg.Metrics {
	m := iceberg.Metrics{Values: map[int64]int64{}, Nulls: map[int64]int64{}, Lower: map[int64][]byte{}, Upper: map[int64][]byte{}, Splits: f.splits}
	schema := f.schema
	if mapping, _ := d.Mapping(); !slices.ContainsFunc(schema, func(c fact.Column) bool { return c.HasID }) {
		if d.mapping != nil {
			mapping = d.mapping.Mapping
		}
		schema = mapping.Bind(schema).Columns
	}
	for _, i := range slices.Sorted(maps.Keys(f.extents)) {
		c := schema[i]
		t := d.TypeOf(c.ID)
		if !c.HasID || t == "" {
			continue
		}
		e := t.Extent(c, f.extents[i])
		if _, counted := old.Values[c.ID]; counted && c.Depth == 0 {
			m.Values[c.ID] = f.rows
		}
		if _, counted := old.Nulls[c.ID]; counted && c.Depth == 0 && e.Nulls >= 0 {
			m.Nulls[c.ID] = e.Nulls
		}
		if (old.Lower[c.ID] != nil || old.Upper[c.ID] != nil) && e.Low != nil && e.High != nil && t.Ordered() {
			m.Lower[c.ID], m.Upper[c.ID] = t.Encode(e.Low), t.Encode(e.High)
		}
	}
	return m
}
