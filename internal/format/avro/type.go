package avro

// Kind is how a value is encoded.
type Kind uint8

// The kinds. An enum is an Integer, and a map an Array of keys and values.
const (
	Null Kind = iota
	Boolean
	Integer
	Real
	Text
	Fixed
	Array
	Struct
	Union
)

func (k Kind) String() string {
	return [...]string{"null", "a boolean", "an integer", "a float", "a string", "fixed bytes", "an array", "a record", "a union"}[k]
}

// Type is a schema as a Cursor needs it. Files share their Types, so nothing may change one.
type Type struct {
	Kind   Kind
	Name   string  // of a record or a fixed
	Items  []*Type // a union's branches, or an array's element
	Fields []Field
	size   int64 // of a value whose length is fixed
	empty  bool  // its values take no bytes
	depth  int
}

// NoID is the ID of a Field that has none.
const NoID = -1

// Field is a field of a record.
type Field struct {
	Name string
	ID   int64
	Type *Type

	column int // its index in the file's Schema
}

var primitives = map[string]*Type{
	"null": {empty: true}, "boolean": {Kind: Boolean, size: 1}, "int": {Kind: Integer}, "long": {Kind: Integer},
	"float": {Kind: Real, size: 4}, "double": {Kind: Real, size: 8}, "bytes": {Kind: Text}, "string": {Kind: Text},
}

// Type returns the type of the file's records.
func (a *File) Type() (*Type, error) { return a.layout.root() }
