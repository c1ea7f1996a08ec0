package faults

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/icevet/icevet/internal/test/fixture"
)

// The tables of this file have the ids of Live in one data file, whose third column is x.

// withX replaces the data files by one that has the column, after giving the table a field of the type for it.
func (s *Scene) withX(typeJSON string, x fixture.Column, props ...parquet.WriterProperty) {
	s.Evolve(fixture.ID, fixture.Region, fixture.Field(3, "x", typeJSON))
	s.Commit(fixture.Change{Add: []fixture.Entry{s.fileWithX(x, props...)}, Remove: []string{s.A.Path, s.B.Path}})
}

func (s *Scene) fileWithX(x fixture.Column, props ...parquet.WriterProperty) fixture.Entry {
	x.Name, x.ID, x.Optional = "x", 3, true
	return s.fileWith(x, props...)
}

func (s *Scene) fileWith(x fixture.Column, props ...parquet.WriterProperty) fixture.Entry {
	p := fixture.Rows(s.A.Region, Live...)
	p.Columns, p.Props = append(p.Columns, x), props
	e := s.Put("x.parquet", p.Bytes(), 0, p.Rows())
	e.Region = s.A.Region
	return e
}

// each returns a value for each row.
func each[T any](value T) []T { return slices.Repeat([]T{value}, len(Live)) }

func stored(typeJSON, filter string, logical schema.LogicalType, values any, props ...parquet.WriterProperty) func(*Scene) {
	return func(s *Scene) {
		s.Filter = filter
		s.withX(typeJSON, fixture.Column{Values: values, Logical: logical}, props...)
	}
}

const (
	march      = 1772323200 // the first of March 2026, in seconds
	onMarch1st = "x = TIMESTAMP '2026-03-01 00:00:00'"
	notNull    = "x IS NOT NULL"
	intList    = `{"type":"list","element-id":4,"element":"int","element-required":true}`
	intMap     = `{"type":"map","key-id":4,"key":"int","value-id":5,"value":"int","value-required":false}`
)

var noDictionary = parquet.WithDictionaryDefault(false)

func timestamp(utc bool, unit schema.TimeUnitType) schema.LogicalType {
	return schema.NewTimestampLogicalType(utc, unit)
}

// spoilFooter replaces some bytes in that of the file which withX has committed.
func (s *Scene) spoilFooter(was, is []byte) {
	file := s.Files[s.Location+"/data/x.parquet"]
	footer := file[len(file)-8-int(binary.LittleEndian.Uint32(file[len(file)-8:])):]
	copy(footer, bytes.ReplaceAll(footer, was, is))
}

var inTypes = []Fault{
	{Rule: "data-column-type", Variant: "unsigned", commit: stored(`"long"`, "x = 7", schema.NewIntLogicalType(64, false), each[int64](7), noDictionary)},
	{Rule: "data-column-type", Variant: "unsigned-int", commit: stored(`"int"`, "x = 7", schema.NewIntLogicalType(32, false), each[int32](7), noDictionary)},
	{Rule: "data-column-type", Variant: "unsigned-wider", commit: stored(`"long"`, "x = 7", schema.NewIntLogicalType(32, false), each[int32](7), noDictionary)},
	{Rule: "data-column-type", Variant: "lineage", Version: 3, commit: func(s *Scene) {
		s.Filter = "_row_id IS NOT NULL"
		x := fixture.Column{Name: "_row_id", ID: 2147483540, Optional: true, Values: each[int32](1), Logical: schema.NewIntLogicalType(32, false)}
		s.Commit(fixture.Change{Add: []fixture.Entry{s.fileWith(x)}, Remove: []string{s.A.Path, s.B.Path}})
	}},
	{Rule: "data-column-type", Variant: "bare-time", commit: stored(`"time"`, notNull, nil, each[int64](3600))},
	{Rule: "data-column-type", Variant: "bare-timestamp", commit: stored(`"timestamptz"`, onMarch1st, nil, each[int64](march*1e6), noDictionary)},
	{Rule: "data-column-type", Variant: "bare-date", commit: stored(`"date"`, notNull, nil, each[int32](march/86400), noDictionary)},
	{Rule: "data-column-type", Variant: "coarse-dictionary", commit: stored(`"timestamptz"`, onMarch1st, timestamp(true, schema.TimeUnitMillis), each[int64](march*1e3))},
	{Rule: "data-column-type", Variant: "coarse-dictionary-local", commit: stored(`"timestamp"`, onMarch1st, timestamp(false, schema.TimeUnitMillis), each[int64](march*1e3))},
	{Rule: "data-column-type", Variant: "coarse-zoned", commit: stored(`"timestamptz"`, onMarch1st, timestamp(true, schema.TimeUnitMillis), each[int64](march*1e3), noDictionary)},
	{Rule: "data-column-form", Variant: "coarse", commit: stored(`"timestamp"`, onMarch1st, timestamp(false, schema.TimeUnitMillis), each[int64](march*1e3), noDictionary)},
	{Rule: "data-column-type", Variant: "fine", commit: stored(`"timestamp"`, onMarch1st, timestamp(false, schema.TimeUnitNanos), each[int64](march*1e9), noDictionary)},
	{Rule: "data-column-form", Variant: "utc", commit: stored(`"timestamp"`, onMarch1st, timestamp(true, schema.TimeUnitMicros), each[int64](march*1e6))},
	{Rule: "data-column-form", Variant: "not-utc", commit: stored(`"timestamptz"`, onMarch1st, timestamp(false, schema.TimeUnitMicros), each[int64](march*1e6))},
	{Rule: "data-column-type", Variant: "precision", commit: stored(`"decimal(9, 2)"`, "x = 1.25", schema.NewDecimalLogicalType(18, 2), each[int64](125))},
	{Rule: "data-column-type", Variant: "length", commit: stored(`"fixed[4]"`, notNull, nil, each(parquet.FixedLenByteArray("abcdef")), noDictionary)},
	{Rule: "data-column-type", Variant: "uuid", commit: stored(`"uuid"`, notNull, nil, each("0f5c1a52-6f0e-4b7a-9d3c-1c1e7e7a0001"), noDictionary)},
	{Rule: "data-column-type", Variant: "binary", commit: stored(`"string"`, "x = 'a'", nil, each([]byte("a")))},
	{Rule: "data-column-type", Variant: "annotated", commit: stored(`"long"`, "x = 7", timestamp(true, schema.TimeUnitMicros), each[int64](7), noDictionary)},
	{Rule: "data-column-type", Variant: "two-levels", commit: func(s *Scene) {
		element := fixture.Column{Name: "array", ID: 4, Repeated: true, Values: each[int32](7), Nulls: []int{0, 3}}
		s.withX(intList, fixture.Column{Logical: schema.NewListLogicalType(), Children: []fixture.Column{element}})
	}},
	{Rule: "data-column-type", Variant: "optional-key", commit: func(s *Scene) {
		pair := fixture.Column{Name: "key_value", ID: fixture.NoID, Repeated: true, Children: []fixture.Column{
			{Name: "key", ID: 4, Optional: true, Values: each[int32](1)}, {Name: "value", ID: 5, Optional: true, Values: each[int32](2)},
		}}
		s.withX(intMap, fixture.Column{Logical: schema.MapLogicalType{}, Children: []fixture.Column{pair}})
	}},
	{Rule: "data-statistics", Variant: "inverted", commit: func(s *Scene) {
		values := each[int64](0x0101_0101)
		values[0], s.Filter = 0x0202_0202, "x >= 16843009"
		s.withX(`"long"`, fixture.Column{Values: values})
		s.spoilFooter(fixture.Long(0x0202_0202), fixture.Long(7))
	}},
	{Rule: "data-statistics", Variant: "bounds", commit: func(s *Scene) {
		values := each[int64](0x0101_0101)
		values[0], s.Filter, s.Matching = 0x0202_0202, "x = 33686018", Live[:1]
		s.withX(`"long"`, fixture.Column{Values: values})
		s.spoilFooter(fixture.Long(0x0202_0202), fixture.Long(0x0101_0102))
	}},
	{Rule: "file-damaged", Variant: "page", commit: func(s *Scene) {
		s.withX(`"long"`, fixture.Column{Values: each[int64](7)})
		clear(s.Files[s.Location+"/data/x.parquet"][len("PAR1"):][:8])
	}},
	{Rule: "data-bounds", Variant: "width", commit: func(s *Scene) {
		s.Filter = "x = 7"
		s.Evolve(fixture.ID, fixture.Region, fixture.Field(3, "x", `"int"`))
		e := s.fileWithX(fixture.Column{Values: each[int32](7)})
		e.Lower, e.Upper = map[int][]byte{3: fixture.Long(7)}, map[int][]byte{3: fixture.Long(7)}
		s.Commit(fixture.Change{Add: []fixture.Entry{e}, Remove: []string{s.A.Path, s.B.Path}})
	}},
	{Rule: "data-field-ids", Variant: "unmapped", commit: imported("x", `{"field-id":3,"names":[]}`)},
	{Rule: "data-name-case", commit: imported("X", `{"field-id":3,"names":["x"]}`)},
	{Rule: "data-partition", Variant: "rounded", commit: partitionedByX(`"timestamp"`, "hour", `"int"`, int32(0),
		fixture.Column{Values: each[int64](-1_800_000_000), Logical: timestamp(false, schema.TimeUnitMicros)}, "x = TIMESTAMP '1969-12-31 23:30:00'", nil)},
	{Rule: "manifest-schema", Variant: "decimal-short", commit: byDecimal(`{"type":"fixed","name":"d","size":3,"logicalType":"decimal","precision":6,"scale":2}`)},
	{Rule: "manifest-schema", Variant: "decimal-bytes", commit: byDecimal(`{"type":"bytes","logicalType":"decimal","precision":7,"scale":2}`)},
	{Rule: "partition-transform", commit: partitionedByX(`"timestamp"`, "days", `"int"`, int32(march/86400),
		fixture.Column{Values: each[int64](march * 1e6), Logical: timestamp(false, schema.TimeUnitMicros)}, onMarch1st, nil)},
}

// imported adds a file without field ids, whose column x has a name and a place in the name mapping.
func imported(name, mapped string) func(*Scene) {
	return func(s *Scene) {
		p := fixture.Rows("", Live...)
		p.Columns = append(p.Columns, fixture.Column{Name: name, Optional: true, Values: each[int64](7)})
		for i := range p.Columns {
			p.Columns[i].ID = fixture.NoID
		}
		s.Filter = "x = 7"
		s.Evolve(fixture.ID, fixture.Region, fixture.Field(3, "x", `"long"`))
		s.Properties["schema.name-mapping.default"] = `[{"field-id":1,"names":["id"]},{"field-id":2,"names":["region"]},` + mapped + `]`
		s.Commit(fixture.Change{Add: []fixture.Entry{s.Put("x.parquet", p.Bytes(), 0, p.Rows())}, Remove: []string{s.A.Path, s.B.Path}})
	}
}

func partitionedByX(typeJSON, transform, avroType string, value any, x fixture.Column, filter string, spoil func(string) string) func(*Scene) {
	return func(s *Scene) {
		fields := fmt.Sprintf(`[{"name":"by_x","transform":%q,"source-id":3,"field-id":1000}]`, transform)
		s.Filter, s.Spec = filter, &fixture.Spec{Fields: fields, Name: "by_x", AvroType: avroType, Value: func(string) any { return value }}
		s.Evolve(fixture.ID, fixture.Region, fixture.Field(3, "x", typeJSON))
		s.Commit(fixture.Change{Metadata: func(m map[string]any) { m["partition-specs"] = m["partition-specs"].([]map[string]any)[:1] }})
		e := s.fileWithX(x)
		e.Region = "any"
		s.Commit(fixture.Change{Add: []fixture.Entry{e}, Remove: []string{s.A.Path, s.B.Path}, Manifest: func(m *fixture.Manifest) { m.Schema = spoil }})
	}
}

func byDecimal(avroType string) func(*Scene) {
	x := fixture.Column{Values: each[int32](125), Logical: schema.NewDecimalLogicalType(7, 2)}
	return partitionedByX(`"decimal(7, 2)"`, "identity", avroType, big.NewRat(125, 100), x, "x = 1.25", strings.NewReplacer(`"precision":6`, `"precision":7`).Replace)
}
