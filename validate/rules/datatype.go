package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/inspect"
)

// misfit is a way in which a file's column is not as the spec stores the table's type.
type misfit struct {
	variant string
	harms   bool
}

// misfitOf returns the zero misfit for a column of the type, or of one that is promoted to it.
func misfitOf(t iceberg.Type, c fact.Column, format inspect.Format, dictionary bool) misfit {
	name := t.Name()
	from, to := t.Units(c)
	size, _ := t.Parameters()
	zone := fact.Local
	if strings.HasPrefix(name, "timestamptz") {
		zone = fact.UTC
	}
	otherUnit := to != 0 && from != to && from != 1 && c.Type != "int96" && format != inspect.ORC
	otherZone := strings.HasPrefix(name, "timestamp") && c.Zone != "" && c.Zone != zone
	switch {
	case !t.Reads(c):
		return misfit{"", true}
	case c.Repeats:
		return misfit{"two-levels", true}
	case c.Role == fact.Key && c.Optional && format == inspect.Parquet:
		return misfit{"optional-key", true}
	case c.Type == fact.ULong, c.Type == "unsigned int":
		return misfit{"unsigned", true}
	case to != 0 && (c.Type == fact.Long || c.Type == fact.Int):
		return misfit{"bare-" + strings.TrimSuffix(strings.TrimSuffix(name, "_ns"), "tz"), true}
	case otherUnit && from < to && dictionary && zone == fact.Local:
		return misfit{"coarse-dictionary-local", true}
	case otherUnit && from < to && dictionary:
		return misfit{"coarse-dictionary", true}
	case otherUnit && from < to && (zone == fact.UTC || name == "time"):
		return misfit{"coarse-zoned", true}
	case otherUnit && from < to:
		return misfit{"coarse", false}
	case otherUnit:
		return misfit{"fine", true}
	case otherZone && format == inspect.ORC:
		return misfit{"orc-zone", true}
	case otherZone && zone == fact.UTC:
		return misfit{"not-utc", false}
	case otherZone:
		return misfit{"utc", false}
	case name == fact.Decimal && c.Precision > size:
		return misfit{"precision", true}
	case name == "fixed" && c.Length != 0 && c.Length != size, name == "uuid" && c.Length != 0 && c.Length != 16:
		return misfit{"length", true}
	case name == "uuid" && c.Length == 0 && c.Type != name:
		return misfit{"uuid", true}
	case name == fact.String && c.Type == fact.Binary:
		return misfit{"binary", true}
	case (name == fact.Int || name == fact.Long) && strings.HasPrefix(c.Type, "time"), name == fact.Int && c.Type == "date":
		return misfit{"annotated", true}
	}
	return misfit{}
}

func (r *report) misfit(m misfit, c fact.Column, f *iceberg.Field, name string) {
	found := c.Describe()
	switch m.variant {
	case "two-levels":
		r.found("the list around %q is in Parquet's old layout of two levels; Iceberg requires three", name).in(name).as(m.variant)
		return
	case "optional-key":
		r.found("%q is optional in the file; a map's key must be required", name).in(name).as(m.variant)
		return
	case "orc-zone", "utc", "not-utc":
		found = fmt.Sprintf("timestamp in %s time", c.Zone)
	case "coarse-dictionary", "coarse-dictionary-local":
		found += ", with a dictionary"
	}
	r.found("column %q is stored as %s, but the table's field %d is %s", name, found, f.ID, f.Type).in(name).as(m.variant).values(f.Type, found)
}

// misfits reports those that harm a reader, or the others.
func (r *report) misfits(d *DataFile, harms bool) {
	for i, c := range d.sought() {
		f := d.field(c)
		if f == nil || d.retyped(c) {
			continue
		}
		m := misfitOf(f.Type, c, d.File.Format, d.File.Dictionaries[i])
		wasDate := func(version iceberg.Field) bool { return version.Type == "date" }
		if c.Type == "date" && strings.HasPrefix(f.Type.Name(), "timestamp") && !slices.ContainsFunc(d.Table.Versions(f.ID), wasDate) {
			m = misfit{"", true}
		}
		if m != (misfit{}) && m.harms == harms {
			r.misfit(m, c, f, d.Schema.Path(f))
		}
	}
}

// lineageFields are in no schema, but a data file of format v3 may have them.
var lineageFields = map[int64]*iceberg.Field{
	fact.MetaRowID:      {ID: fact.MetaRowID, Name: "_row_id", Type: fact.Long},
	fact.MetaSequenceID: {ID: fact.MetaSequenceID, Name: "_last_updated_sequence_number", Type: fact.Long},
}

func (r *report) lineageMisfits(d *DataFile) {
	for _, c := range d.sought() {
		f := lineageFields[c.ID]
		if f != nil && misfitOf(f.Type, c, d.File.Format, false).harms {
			r.misfit(misfit{"lineage", true}, c, f, f.Name)
		}
	}
}

var _ = define(Rule{
	ID: "data-column-type", Scope: EntryScope, Severity: Fail, Effect: QueryFails,
	Summary: "A column of a data file, or an equality key, cannot be read as the type that the table gives it.",
	Spec:    "A column has the type of the table's field with its id, or one that may be promoted to that, in the form that the spec gives for the file's format.",
	Remedy:  "Fix the writer. Then have an engine that reads the file write its rows again, or roll the table back to the last sound snapshot.",
}, OnDataFile.check(func(d *DataFile, r *report) {
	r.misfits(d, true)
	r.lineageMisfits(d)
}), OnDescribed.check(func(d *Described, r *report) {
	for _, id := range asSet(d.Keys) {
		c, read := d.column(id)
		versions := d.Table.Versions(id) // a table that is replaced may use an id again with another type
		if read && len(versions) > 0 && !slices.ContainsFunc(versions, func(f iceberg.Field) bool { return f.Type.Reads(c.Column) }) {
			r.misfit(misfit{"key", true}, c.Column, &versions[0], c.Name)
		}
	}
}))

var _ = define(Rule{
	ID: "data-column-form", Scope: EntryScope, Severity: Warn, Effect: Nonconforming,
	Summary: "A column of a data file is not stored as the spec stores its type, in a way that readers allow for.",
	Spec:    "The spec gives each type one form in Parquet, ORC and Avro, down to a timestamp's unit and zone.",
	Remedy:  harmless + " A compaction writes the column as the spec has it.",
}, OnDataFile.check(func(d *DataFile, r *report) {
	r.misfits(d, false)
}))
