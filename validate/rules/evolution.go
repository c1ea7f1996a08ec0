package rules

import (
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
)

var _ = define(Rule{
	ID: "metadata-redefined", Scope: SchemaScope, Severity: Fail, Effect: QueryFails,
	Summary: "A column's type, id, place or default, or a partition spec, is changed in a way that the live files do not follow.",
	Spec:    "A type may only be promoted, such as int to long. A field id is never used again, a field stays in its struct, and its initial-default never changes. A schema or spec never changes under its id.",
	Remedy:  "Commit the earlier schema or spec again, or point the catalog back at the metadata file from before the change.",
}, OnSuccession.check(func(s *iceberg.Succession, r *report) {
	for _, d := range s.Redefined {
		r.found("%s was %s, and is now %s", d.What, d.Was, d.Is).as(InPlace).values(d.Was, d.Is)
	}
}), OnDataFile.check(func(d *DataFile, r *report) {
	for i, c := range d.sought() {
		if f := d.field(c); f != nil {
			r.redefinedColumn(d, i, f)
		}
	}
	for i := range d.Schema.Fields {
		r.redefinedDefault(d, &d.Schema.Fields[i])
	}
}))

// InPlace is the variant of a fault that only the metadata file before it shows.
const InPlace = "in-place"

func (r *report) redefinedColumn(d *DataFile, column int, f *iceberg.Field) {
	c, parent := d.Columns[column], d.ParentID(column)
	wasThere := func(older iceberg.Field) bool { return older.Parent == parent }
	switch {
	case d.hasOtherColumn(c, f):
		r.found("the table gives field id %d to %q, but this older file has it for %q, whose values are read in its place", f.ID, d.Schema.Path(f), c.Name).
			in(d.Schema.Path(f)).as("id")
	case d.retyped(c):
		was := d.Earlier.Field(f.ID).Type
		r.found("the type of column %q was %s when the table had this file, and is now %s", d.Schema.Path(f), was, f.Type).
			in(d.Schema.Path(f)).as("type").values(was, f.Type)
	case parent != f.Parent && slices.ContainsFunc(d.Table.Versions(f.ID), wasThere):
		r.found("column %q has been moved from the struct in which this file has it", d.Schema.Path(f)).in(d.Schema.Path(f)).as("moved")
	}
}

// hasOtherColumn reports whether a file's column is not the field that now has its id: it was dropped, or is the
// writer's own.
func (d *DataFile) hasOtherColumn(c fact.Column, f *iceberg.Field) bool {
	if c.Name == f.Name || c.Role != "" {
		return false
	}
	named := func(form iceberg.Field) bool {
		return strings.EqualFold(form.Name, c.Name) || iceberg.AvroName(form.Name) == c.Name
	}
	dropped, was := d.Table.Dropped(f.ID), d.Earlier.Field(f.ID)
	later := d.Table.Versions(f.ID)
	later = later[:len(later)-len(dropped)]
	mapping, _ := d.Table.Mapping() // a rule objects to one that does not parse
	switch {
	case slices.ContainsFunc(later, named) || slices.Contains(dropped, *f):
		return false
	case slices.ContainsFunc(dropped, named), was != nil && slices.Contains(dropped, *was):
		return true
	}
	return d.Earlier != nil && was == nil && !d.Mapped && !mapping.Gives(c.Name, f.ID)
}

// retyped reports whether a column has an earlier type of its field, which the present one is no promotion of.
func (d *DataFile) retyped(c fact.Column) bool {
	was, is := d.Earlier.Field(c.ID), d.field(c)
	if was == nil || is == nil || was.Type == is.Type {
		return false
	}
	changesPartition := func(p iceberg.SpecField) bool {
		return p.SourceID == c.ID && was.Type.Name() == "date" && !p.Transform.OfTime() && p.Transform != "void"
	}
	promoted := was.Type.PromotesTo(is.Type, d.Table.FormatVersion) && !slices.ContainsFunc(d.Partition.Spec.Fields, changesPartition)
	// The snapshot that replaces a table's files may still name the schema from before.
	storedAsNow := c.Type != was.Type.Name() && misfitOf(is.Type, c, d.File.Format, false) == misfit{}
	return !promoted && !storedAsNow && was.Type.Reads(c)
}

// redefinedDefault goes by a file's lack of a field: writers leave out none that the table has, so the file is
// older than the field, and than any change of it.
func (r *report) redefinedDefault(d *DataFile, f *iceberg.Field) {
	if _, there := d.ByID[f.ID]; there || len(d.ByID) == 0 || d.File.Rows == 0 {
		return
	}
	forms := d.Table.Versions(f.ID)
	forms = forms[:len(forms)-len(d.Table.Dropped(f.ID))]
	if first := d.Table.TreeAt(d.Table.Snapshot(d.SnapshotID)).Field(f.ID); first != nil {
		forms = []iceberg.Field{*first}
	}
	_, inStruct := d.ByID[f.Parent]
	current, _ := d.Table.Columns() // a rule objects to one that does not parse
	differs := func(form iceberg.Field) bool { return !f.SameDefault(form) }
	if (inStruct || f.Parent == iceberg.TopLevel) && f == current.Field(f.ID) && slices.ContainsFunc(forms, differs) {
		r.found("the initial-default of column %q has changed, and with it that column in every row of this file", d.Schema.Path(f)).
			in(d.Schema.Path(f)).as("default").Rows = d.Rows
	}
}
