package repair

import (
	"slices"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
)

// nameMapping gives field ids to the columns of data files that have none.
type nameMapping struct {
	iceberg.Mapping
	known  map[string]bool // the names that any schema has
	reused map[string]bool // those that have stood for two columns of one struct
}

func (d *draft) newMapping() (*nameMapping, error) {
	current, err := d.Columns()
	if err != nil || d.Properties.Text(iceberg.NameMappingKey) != "" {
		return nil, doubt("the table has a name mapping already, or a schema that cannot be read")
	} else if len(d.Schemas) <= int(d.SchemaID) {
		return nil, doubt("older schemas have been removed, so it is not known which names the columns had")
	}
	type place struct {
		parent int64
		name   string
	}
	m, ids := &nameMapping{known: map[string]bool{}, reused: map[string]bool{}}, map[place]int64{}
	for _, schema := range d.Schemas {
		fields, _ := schema.Fields() // Columns has read them all
		for _, f := range fields {
			id, seen := ids[place{f.Parent, f.Name}]
			ids[place{f.Parent, f.Name}], m.known[f.Name], m.reused[f.Name] = f.ID, true, m.reused[f.Name] || seen && id != f.ID
		}
	}
	var below func(parent int64) iceberg.Mapping
	below = func(parent int64) (fields iceberg.Mapping) {
		for _, f := range current.Children(parent) {
			names := []string{f.Name}
			for _, older := range d.Versions(f.ID) {
				if !m.reused[older.Name] && !slices.Contains(names, older.Name) {
					names = append(names, older.Name)
				}
			}
			fields = append(fields, iceberg.MappedField{ID: &f.ID, Names: names, Fields: below(f.ID)})
		}
		return fields
	}
	m.Mapping = below(iceberg.TopLevel)
	return m, nil
}

// mapNames gives the table a name mapping, if each name of the file can mean only one column.
func (d *draft) mapNames(m *Fix) (err error) {
	schema := d.footers[m.Path].schema
	if slices.ContainsFunc(schema, func(c fact.Column) bool { return c.HasID }) {
		return doubt("its columns have other ids than the table's, and readers go by those")
	}
	if d.mapping == nil {
		if d.mapping, err = d.newMapping(); err != nil {
			return err
		}
	}
	for i, c := range d.mapping.Bind(schema).Columns {
		leaf := i+1 == len(schema) || schema[i+1].Depth <= c.Depth
		if d.mapping.reused[c.Name] {
			return doubtf("the name %q has stood for two of the table's columns", c.Name)
		} else if !c.HasID && !c.Repeated || leaf && !d.mapping.known[c.Name] {
			return doubtf("the table has no column named %q", c.Name)
		}
	}
	m.did("set the table property schema.name-mapping.default, by which readers find its columns")
	return nil
}
