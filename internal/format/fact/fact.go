// Package fact is what the Parquet, ORC and Avro packages say about a file, in one vocabulary.
package fact

import (
	"fmt"
	"slices"
	"strings"
)

// Field ids that the Iceberg spec reserves.
const (
	FilePathID     = 2147483546 // file_path of a position delete
	PosID          = 2147483545 // pos of a position delete
	RowID          = 2147483544 // row of a position delete
	MetaFileID     = 2147483646 // the metadata column _file
	MetaPosID      = 2147483645 // the metadata column _pos
	MetaRowID      = 2147483540 // the metadata column _row_id
	MetaSequenceID = 2147483539 // the metadata column _last_updated_sequence_number
	LastTableID    = 2147483447 // the highest id of an ordinary column
)

// Types that rules ask about, by their Iceberg names. A Column of any other type has the format's own words for it.
const (
	String  = "string"
	Binary  = "binary"
	Int     = "int"
	Long    = "long"
	ULong   = "unsigned long"
	Float   = "float"
	Double  = "double"
	Decimal = "decimal"
	Struct  = "struct"
	List    = "list"
	Map     = "map"
)

// Column is one node of a schema.
type Column struct {
	Name     string
	Type     string
	ID       int64
	HasID    bool
	Optional bool
	Depth    int // 0 at the top level

	Repeated bool   // it is, or lies inside, an element of a list or map
	Repeats  bool   // in Parquet, it is the level that repeats
	Wrapper  bool   // it is a level of a list or map that Iceberg has no field for
	Role     string // Element, Key or Value, whatever its name is; empty for a field of a struct

	Precision, Scale int // of a decimal
	HasScale         bool
	Length           int    // of a value whose length is fixed
	Zone             string // of a timestamp: UTC, Local, or empty if the file does not say
}

// The roles, as Iceberg names the fields of lists and maps.
const (
	Element = "element"
	Key     = "key"
	Value   = "value"
)

// The zones.
const (
	UTC   = "UTC"
	Local = "local"
)

// PerSecond is how many units of a time or timestamp make a second.
func (c Column) PerSecond() int64 {
	switch {
	case strings.HasSuffix(c.Type, " in milliseconds"):
		return 1e3
	case strings.HasSuffix(c.Type, " in nanoseconds"):
		return 1e9
	}
	return 1e6
}

// Describe gives the type with its parameters.
func (c Column) Describe() string {
	switch {
	case c.Type == Decimal && c.HasScale:
		return fmt.Sprintf("decimal(%d, %d)", c.Precision, c.Scale)
	case c.Type == "fixed":
		return fmt.Sprintf("fixed[%d]", c.Length)
	}
	return c.Type
}

// The two columns of a position delete file.
var (
	FilePath = Column{Name: "file_path", ID: FilePathID, Type: String}
	Pos      = Column{Name: "pos", ID: PosID, Type: Long}
)

// Text reports whether the column holds byte strings.
func (c Column) Text() bool { return !c.Repeated && (c.Type == String || c.Type == Binary) }

// Integer reports whether the column holds plain integers.
func (c Column) Integer() bool {
	return !c.Repeated && (c.Type == Long || c.Type == Int || c.Type == ULong)
}

// Primitive reports whether the column holds one plain value in each row.
func (c Column) Primitive() bool {
	return !c.Repeated && c.Type != Struct && c.Type != List && c.Type != Map && c.Type != "variant" && c.Type != "union"
}

// Schema lists columns depth first. Elsewhere a column is known by its index here.
type Schema []Column

// Top returns the index of the first top-level column that matches, or -1.
func (s Schema) Top(match func(Column) bool) int {
	return slices.IndexFunc(s, func(c Column) bool { return c.Depth == 0 && match(c) })
}

// Named returns the index of the top-level column with this name in any letter case, or -1.
func (s Schema) Named(name string) int {
	return s.Top(func(c Column) bool { return len(c.Name) == len(name) && strings.EqualFold(c.Name, name) })
}

// ByID returns the index of the column with this field id at any depth, or -1.
func (s Schema) ByID(id int64) int {
	return slices.IndexFunc(s, func(c Column) bool { return c.HasID && c.ID == id })
}

// PositionColumns returns the columns that the writer meant as file_path and pos: those of that name,
// else of that id, else the first of a fitting type. One that cannot be found is -1.
func (s Schema) PositionColumns() (path, pos int) {
	path, pos = s.Named("file_path"), s.Named("pos")
	fill := func(column, other *int, match func(Column) bool) {
		if i := s.Top(match); *column < 0 && i != *other {
			*column = i
		}
	}
	fill(&path, &pos, func(c Column) bool { return c.HasID && c.ID == FilePathID })
	fill(&pos, &path, func(c Column) bool { return c.HasID && c.ID == PosID })
	fill(&path, &pos, Column.Text)
	fill(&pos, &path, Column.Integer)
	return path, pos
}

// Footer is what a file says of itself.
type Footer struct {
	Schema    Schema
	Meta      map[string]string
	CreatedBy string
	Rows      int64 // -1 where only reading them tells
}

// Stats is what a footer's statistics reveal about one column.
type Stats struct {
	Nulls  int64    // at least this many
	Least  int64    // the least integer, if it is negative
	Bounds []string // minimum and maximum strings, perhaps cut short
}

// Deletes receives the rows of a position delete file in order.
type Deletes interface {
	// Run takes consecutive rows with one path. Neither slice outlives the call.
	Run(path []byte, positions []int64) error
	// Null takes one row in which either column is null.
	Null(path, pos bool)
}

// Values receives the values of one column: nil, bool, int64, float64 or []byte. It must not keep a slice.
type Values func(value any)
