package rules

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
)

// sought yields the columns that a reader looks for by id: not what lies in a variant, or in a column that the
// table does not have.
func (d *DataFile) sought() iter.Seq2[int, fact.Column] {
	return func(yield func(int, fact.Column) bool) {
		for i, c := range d.Columns {
			parent := d.ParentID(i)
			inside := parent == iceberg.TopLevel || parent != iceberg.Unknown && !d.Table.TypeOf(parent).Primitive()
			if inside && !c.Wrapper && !yield(i, c) {
				return
			}
		}
	}
}

// field returns the one that a column stands for, or nil.
func (d *DataFile) field(c fact.Column) *iceberg.Field {
	if !c.HasID {
		return nil
	}
	return d.Schema.Field(c.ID)
}

// namesake returns the field that has a column's name in any letter case, or nil.
func (d *DataFile) namesake(column int) *iceberg.Field {
	c := d.Columns[column]
	return d.Schema.Named(d.ParentID(column), cmp.Or(c.Role, c.Name))
}

var _ = define(Rule{
	ID: "data-field-ids", Scope: EntryScope, Severity: Fail, Effect: WrongRows,
	Summary: "A data file's columns lack the table's field ids, and no name mapping gives them.",
	Spec:    "Readers find a data file's columns by field id, and read a column that they do not find as null. A file without any ids needs the table property schema.name-mapping.default.",
	Remedy:  "Fix the writer. For files that have no ids at all, `icevet repair` sets schema.name-mapping.default, and a mapping that lacks a column needs its name added. Otherwise roll the table back to the last sound snapshot and run the later writes again.",
}, OnDataFile.check(func(d *DataFile, r *report) {
	_, damage := d.Table.Columns()
	switch {
	case damage != nil || len(d.Schema.Fields) == 0 || len(d.Columns) == 0:
	case len(d.ByID) == 0 && d.Mapped:
		r.found("no column has a field id, and the table's name mapping has none of their names, such as %q", d.Columns[0].Name).as("unmapped")
	case len(d.ByID) == 0:
		r.found("no column has a field id, and the table has no name mapping").as("none").fixedBy(FixMapping)
	default:
		r.fieldIDs(d)
	}
}))

func (r *report) fieldIDs(d *DataFile) {
	known := slices.ContainsFunc(d.Columns, func(c fact.Column) bool { return c.HasID && len(d.Table.Versions(c.ID)) > 0 })
	for i, c := range d.sought() {
		f := d.field(c)
		if f != nil && d.ByID[c.ID] == i && f.Name == c.Name && f.Parent == d.ParentID(i) { // as nearly all are
			continue
		}
		switch want := d.namesake(i); {
		case c.HasID && d.ByID[c.ID] != i:
			r.found("column %q has field id %d, as another column does", c.Name, c.ID).in(c.Name).as("twice")
		case want == nil || c.HasID && c.ID == want.ID:
		case !c.HasID && !d.Mapped:
			r.found("column %q has no field id, though others have", d.Schema.Path(want)).in(d.Schema.Path(want)).as("some").values(want.ID, "none")
		case !c.HasID && cmp.Or(c.Role, c.Name) == want.Name && d.hadField(want):
			r.found("the file has no field ids, and the name mapping lacks its column %q, which reads as null", d.Schema.Path(want)).
				in(d.Schema.Path(want)).as("unmapped").values(want.ID, "none")
		case c.HasID && (!known || d.foreign(i, want.ID)):
			source := "has"
			if d.Mapped {
				source = "has, by the name mapping,"
			}
			r.found("column %q %s field id %d, but the table's column of that name has %d", c.Name, source, c.ID, want.ID).
				in(c.Name).as("foreign").values(want.ID, c.ID)
		}
	}
	if !known && d.hasAllSchemas() && !r.objected() {
		r.found("none of its field ids is the table's: the first is %d", slices.Min(slices.Collect(maps.Keys(d.ByID)))).as("foreign")
	}
}

// hadField reports whether the table had a field when it got the file. Otherwise the file's column of that name is a
// private one, which a new field does not stand for.
func (d *DataFile) hadField(f *iceberg.Field) bool {
	if added := d.Table.TreeAt(d.Table.Snapshot(d.SnapshotID)); added != nil {
		return added.Field(f.ID) != nil
	}
	return len(d.Table.Schemas) == 1 && d.hasAllSchemas()
}

func (d *DataFile) hasAllSchemas() bool {
	return len(d.Table.Schemas) > int(d.Table.SchemaID) && d.Table.Present["schemas"]
}

// foreign reports whether a column's id cannot be one that its name had. A column that was dropped and added
// again has a lower id in old files, and old schemas may be removed.
func (d *DataFile) foreign(column int, want int64) bool {
	c := d.Columns[column]
	if max(c.ID, want) > d.Table.LastColumnID || c.ID < 0 {
		return true
	} else if !d.hasAllSchemas() {
		return false
	}
	same := func(f iceberg.Field) bool {
		return f.Parent == d.ParentID(column) && strings.EqualFold(f.Name, cmp.Or(c.Role, c.Name))
	}
	renamed := slices.ContainsFunc(d.Table.Versions(want), func(f iceberg.Field) bool { return !same(f) })
	_, hasBoth := d.ByID[want]
	versions := d.Table.Versions(c.ID)
	tooNew := want < c.ID && !hasBoth && (!renamed || len(versions) == 0)
	return tooNew || len(versions) > 0 && !slices.ContainsFunc(versions, same)
}

var _ = define(Rule{
	ID: "data-name-case", Scope: EntryScope, Severity: Warn, Effect: Nonconforming,
	Summary: "A column of an imported file has the name of the table's column in another letter case, and the name mapping lacks that spelling.",
	Spec:    "A name mapping matches names exactly. A column that it does not match reads as null.",
	Remedy:  "Add the file's spelling to the column's names in the property schema.name-mapping.default.",
}, OnDataFile.check(func(d *DataFile, r *report) {
	for i, c := range d.sought() {
		if !d.Mapped || c.HasID || c.Role != "" {
			continue
		}
		if want := d.namesake(i); want != nil && want.Name != c.Name && d.readsAsNull(want) && d.hadField(want) {
			r.found("the file's column %q is not in the name mapping, so the table's %q reads as null", c.Name, d.Schema.Path(want)).in(d.Schema.Path(want))
		}
	}
}))

var _ = define(Rule{
	ID: "data-name-twice", Scope: EntryScope, Severity: Fail, Effect: QueryFails,
	Summary: "Two columns of a data file, or two fields of one struct in it, have the same name.",
	Spec:    "The fields of a struct have different names. Most readers find a column by its field id, but then fetch its values by its name in the file.",
	Remedy:  rollBackCommit,
}, OnDataFile.check(func(d *DataFile, r *report) {
	for _, pair := range d.SameName {
		first, second := d.Columns[pair[0]], d.Columns[pair[1]]
		if f := cmp.Or(d.field(first), d.field(second)); f != nil {
			r.found("the file has two columns named %q, and one of them is the table's %q", first.Name, d.Schema.Path(f)).in(d.Schema.Path(f))
		}
	}
}))
