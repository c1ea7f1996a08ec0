package avro

import (
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/limit"
)

// ScanDeletes reads a Text and an Integer column side by side.
func (a *File) ScanDeletes(pathColumn, posColumn int, sink fact.Deletes) error {
	var path []byte
	var pos [1]int64
	var nullPos bool
	return a.Each(func(c *Cursor, record *Type) {
		path, nullPos = nil, true
		for _, f := range c.Fields(record) {
			switch t := c.Branch(f.Type); {
			case f.column == pathColumn:
				path = c.Bytes(t)
			case f.column == posColumn && t.Kind != Null:
				pos[0], nullPos = c.Long(t, 0), false
			default:
				c.Skip(t)
			}
		}
	}, func() error {
		if path == nil || nullPos {
			sink.Null(path == nil, nullPos)
			return nil
		}
		if len(path) > limit.PathBytes {
			return limit.ErrPath
		}
		return sink.Run(path, pos[:])
	})
}

// ScanValues reads primitive columns that are not repeated, and returns the number of rows. Every record is
// decoded, so a column whose receiver is nil needs nothing more.
func (a *File) ScanValues(columns map[int]fact.Values) (rows int64, err error) {
	values := make([]any, len(a.Schema))
	err = a.Each(func(c *Cursor, record *Type) { c.readValues(record, -1, values) }, func() error {
		rows++
		for column, visit := range columns {
			if visit != nil {
				visit(values[column])
			}
			values[column] = nil // for the next row, in which a struct around it may be null
		}
		return nil
	})
	return rows, err
}

// readValues puts the value of a column, or those of its fields, in their places. The record itself is column -1.
func (c *Cursor) readValues(t *Type, column int, values []any) {
	t = c.Branch(t)
	if len(t.Fields) > 0 && t.Fields[0].column > column { // a record that is used again has no columns of its own
		for _, f := range t.Fields {
			c.readValues(f.Type, f.column, values)
		}
	} else if value := c.Value(t); column >= 0 {
		values[column] = value
	}
}

// Stats is empty: Avro keeps no statistics.
func (a *File) Stats(int) fact.Stats { return fact.Stats{} }
