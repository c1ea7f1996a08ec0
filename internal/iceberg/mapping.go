package iceberg

import (
	"cmp"
	"slices"

	"github.com/icevet/icevet/internal/format/fact"
)

// Mapping is a table's name mapping, or the part of it below one field.
type Mapping []MappedField

// MappedField gives an id to the columns of some names.
type MappedField struct {
	ID     *int64   `json:"field-id,omitempty"`
	Names  []string `json:"names"`
	Fields Mapping  `json:"fields,omitempty"`
}

// Mapping returns nil if the table has none.
func (m *Metadata) Mapping() (Mapping, error) { return m.columns().mapping, m.columns().mappingErr }

// Find returns the zero MappedField if none has the name.
func (mapping Mapping) Find(name string) MappedField {
	for _, field := range mapping {
		if slices.Contains(field.Names, name) {
			return field
		}
	}
	return MappedField{}
}

// Keeps reports whether each name that an earlier mapping gave to a field of the schema still has that id.
func (mapping Mapping) Keeps(earlier Mapping, schema *Tree) bool {
	for _, was := range earlier {
		for _, name := range was.Names {
			is := mapping.Find(name)
			if was.ID != nil && schema.Field(*was.ID) != nil && (is.ID == nil || *is.ID != *was.ID || !is.Fields.Keeps(was.Fields, schema)) {
				return false
			}
		}
	}
	return true
}

// FileColumns is a file's schema as the table's readers see it. Files share it, so nothing may change it.
type FileColumns struct {
	Columns fact.Schema // with the ids of the name mapping, if the file has none of its own
	Mapped  bool        // they are the mapping's
	Parents []int       // of each column: the one around it that is no wrapper, or -1
	ByID    map[int64]int
	// SameName has the pairs of columns that lie side by side under one name.
	SameName [][2]int
}

// Bind finds the table's fields in a file's schema.
func (m *Metadata) Bind(s fact.Schema) *FileColumns {
	if len(s) == 0 {
		return &FileColumns{}
	}
	c := m.columns()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bound[&s[0]] == nil {
		remember(c.bound, &s[0], c.mapping.Bind(s))
	}
	return c.bound[&s[0]]
}

// Bind is Metadata.Bind for a table that has this mapping.
func (mapping Mapping) Bind(s fact.Schema) *FileColumns {
	file := &FileColumns{Columns: s, Parents: make([]int, len(s)), ByID: map[int64]int{}}
	if mapping != nil && !slices.ContainsFunc(s, func(c fact.Column) bool { return c.HasID }) {
		file.Columns, file.Mapped = slices.Clone(s), true
	}
	type level struct {
		parent  int
		mapping Mapping
	}
	levels := []level{{-1, mapping}}
	type sibling struct {
		parent int
		name   string
	}
	named := make(map[sibling]int, len(s))
	for i := range s {
		c := &file.Columns[i]
		below := levels[c.Depth]
		file.Parents[i] = below.parent
		if !c.Wrapper {
			key := sibling{below.parent, cmp.Or(c.Role, c.Name)}
			if other, taken := named[key]; taken {
				file.SameName = append(file.SameName, [2]int{other, i})
			}
			named[key] = i
			below.parent = i
		}
		if file.Mapped && !c.Wrapper {
			field := below.mapping.Find(cmp.Or(c.Role, c.Name))
			below.mapping = field.Fields
			if field.ID != nil {
				c.ID, c.HasID = *field.ID, true
			}
		}
		if _, taken := file.ByID[c.ID]; c.HasID && !c.Wrapper && !taken {
			file.ByID[c.ID] = i
		}
		levels = append(levels[:c.Depth+1], below)
	}
	return file
}

// ParentID returns the field id of the column around one, or TopLevel, or Unknown.
func (f *FileColumns) ParentID(column int) int64 {
	switch parent := f.Parents[column]; {
	case parent < 0:
		return TopLevel
	case f.Columns[parent].HasID:
		return f.Columns[parent].ID
	}
	return Unknown
}

// Gives reports whether the mapping has a name for a field id, at any depth.
func (mapping Mapping) Gives(name string, id int64) bool {
	return slices.ContainsFunc(mapping, func(field MappedField) bool {
		return field.ID != nil && *field.ID == id && slices.Contains(field.Names, name) || field.Fields.Gives(name, id)
	})
}
