// Package orc reads the schema and statistics of an ORC file, and the rows of a position delete file.
//
//	"ORC" | stripes | footer (Protobuf, in chunks) | postscript (Protobuf) | postscript length (1)
package orc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/icevet/icevet/internal/format/codec"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// Magic starts the file and ends its postscript.
const Magic = "ORC"

// EndsFile reports whether tail ends in a postscript's magic field (number 8000) and length.
func EndsFile(tail []byte) bool {
	return len(tail) > 0 && bytes.HasSuffix(tail[:len(tail)-1], []byte("\x82\xf4\x03\x03"+Magic))
}

// File is the footer of an ORC file.
type File struct {
	fact.Footer
	stats    []fact.Stats // parallel to Schema
	rawStats [][]byte     // so are these
	stripes  []stripe
	in       *ranged.File
	compression
}

// compression is how the footers and streams of a file are stored.
type compression struct {
	codec     uint64 // 0 is none
	blockSize int
}

// stripe is a StripeInformation of orc_proto.proto.
type stripe struct{ offset, indexBytes, dataBytes, footerBytes, rows int64 }

func readStripe(message []byte) (stripe, error) {
	numbers, err := firstNumbers(message)
	field := func(i int) int64 { return int64(min(numbers[i], math.MaxInt64/4)) }
	return stripe{field(1), field(2), field(3), field(4), field(5)}, err
}

// Stats returns a top-level column's statistics.
func (o *File) Stats(column int) fact.Stats { return o.stats[column] }

// These are indexed by orc_proto.proto's numbers.
var (
	codecs  = [...]codec.Func{1: codec.Deflate, 2: codec.Snappy, 4: codec.LZ4Block, 5: codec.Zstd, 6: codec.Brotli}
	writers = [...]string{"ORC Java", "ORC C++", "Presto", "ORC Go", "Trino", "cuDF"}
	kinds   = [...]string{
		"boolean", "tinyint", "smallint", fact.Int, fact.Long, fact.Float, fact.Double, fact.String, fact.Binary,
		"timestamp", fact.List, fact.Map, fact.Struct, "union", "decimal", "date", fact.String, fact.String, "timestamptz",
	}
)

const bytesPerStripe = 80

// Open reads the footer.
func Open(in *ranged.File) (*File, error) {
	o := &File{Footer: fact.Footer{Meta: map[string]string{}}, in: in}
	footer, err := o.readFooter()
	if err != nil {
		return nil, err
	}
	var types, stats [][]byte
	var version string
	err = fields(footer, func(number protowire.Number, n uint64, b []byte) (err error) {
		switch number {
		case 3:
			var s stripe
			s, err = readStripe(b)
			o.stripes, err = append(o.stripes, s), cmp.Or(err, in.Reserve(bytesPerStripe))
		case 4:
			types = append(types, b)
		case 5:
			err = readPair(b, o.Meta)
		case 6:
			o.Rows = int64(n)
		case 7:
			stats = append(stats, b)
		case 9:
			if n < uint64(len(writers)) {
				o.CreatedBy = writers[n]
			}
		case 12:
			version = " " + string(b)
		}
		if max(len(types), len(stats), len(o.Meta)) > limit.Columns {
			return limit.ErrColumns
		}
		return err
	})
	if o.CreatedBy != "" {
		o.CreatedBy += version
	}
	if err == nil {
		err = o.readSchema(types, stats)
	}
	if err != nil && !limit.Is(err) {
		err = fmt.Errorf("the footer does not parse: %w", err)
	}
	return o, err
}

func (o *File) readFooter() ([]byte, error) {
	in := o.in
	tail, err := in.Tail()
	if err != nil {
		return nil, err
	}
	if !EndsFile(tail) || int(tail[len(tail)-1]) >= len(tail) {
		return nil, errors.New("it does not end with an ORC postscript, so it is cut short or is not ORC")
	}
	postscript := tail[len(tail)-1-int(tail[len(tail)-1]) : len(tail)-1]
	numbers, err := firstNumbers(postscript)
	if err != nil {
		return nil, fmt.Errorf("the postscript does not parse: %w", err)
	}
	const usualBlock = 256 << 10
	length := numbers[1]
	o.codec = numbers[2]
	o.blockSize = int(min(cmp.Or(numbers[3], usualBlock), limit.FooterBytes))
	end := in.Size() - 1 - int64(len(postscript))
	if length > uint64(end) {
		return nil, fmt.Errorf("it claims a footer of %d bytes in a file of %d", length, in.Size())
	}
	return o.readWhole(end-int64(length), int64(length))
}

// readWhole returns a footer, decompressed.
func (o *File) readWhole(offset, length int64) (whole []byte, err error) {
	if length > limit.FooterBytes {
		return nil, limit.ErrFooter
	}
	stored, err := o.in.Bytes(offset, length)
	if err != nil || o.codec == 0 {
		return stored, err
	}
	s := o.newStream(offset, length)
	for ; s.more(); s.data = nil {
		if len(whole)+len(s.data) > limit.FooterBytes {
			return nil, limit.ErrFooter
		} else if err := o.in.Reserve(2 * int64(len(s.data))); err != nil {
			return nil, err
		}
		whole = append(whole, s.data...)
	}
	if s.err != nil && !limit.Is(s.err) {
		return nil, fmt.Errorf("the footer does not decompress: %w", s.err)
	}
	return whole, s.err
}

// readSchema walks the types, which are stored depth first with the root at 0.
func (o *File) readSchema(types, stats [][]byte) error {
	next := 0
	var walk func(c fact.Column) error
	walk = func(c fact.Column) error {
		if c.Depth > limit.SchemaDepth {
			return limit.ErrDepth
		}
		if next >= len(types) {
			return errors.New("a column's type is missing")
		}
		children, names, err := readType(types[next], &c)
		if err != nil {
			return err
		}
		if c.Depth >= 0 {
			var s fact.Stats
			var raw []byte
			if next < len(stats) {
				raw = stats[next]
			}
			if c.Depth == 0 {
				s, err = readStats(raw, o.Rows)
			}
			o.Schema, o.stats, o.rawStats = append(o.Schema, c), append(o.stats, s), append(o.rawStats, raw)
		}
		next++
		for i := 0; i < len(children) && err == nil; i++ {
			child := fact.Column{Depth: c.Depth + 1, Repeated: c.Repeated || c.Type == fact.List || c.Type == fact.Map}
			if children[i] != uint64(next) || c.Type == fact.Struct && i >= len(names) {
				return fmt.Errorf("the children of column %q are out of place", c.Name)
			}
			switch {
			case c.Type == fact.List:
				child.Role = fact.Element
			case c.Type == fact.Map:
				child.Role = [...]string{fact.Key, fact.Value}[min(i, 1)]
			case i < len(names):
				child.Name = names[i]
			}
			child.Name = cmp.Or(child.Role, child.Name)
			err = walk(child)
		}
		return err
	}
	return walk(fact.Column{Depth: -1})
}

func readType(message []byte, c *fact.Column) (children []uint64, names []string, err error) {
	c.Type = kinds[0]
	attributes := map[string]string{}
	err = fields(message, func(number protowire.Number, n uint64, b []byte) error {
		switch number {
		case 1:
			c.Type = fmt.Sprintf("ORC type %d", n)
			if n < uint64(len(kinds)) {
				c.Type = kinds[n]
			}
		case 2:
			if b == nil {
				children = append(children, n)
			}
			for len(b) > 0 && len(children) <= limit.Columns { // packed
				child, size := protowire.ConsumeVarint(b)
				if size < 0 {
					return protowire.ParseError(size)
				}
				children, b = append(children, child), b[size:]
			}
		case 3:
			names = append(names, string(b))
		case 5:
			c.Precision = int(n)
		case 6:
			c.Scale, c.HasScale = int(n), true
		case 7:
			return readPair(b, attributes)
		}
		if max(len(children), len(names)) > limit.Columns {
			return errors.New("a column claims more children than the schema has")
		}
		return nil
	})
	id, idErr := strconv.ParseInt(attributes["iceberg.id"], 10, 64)
	c.ID, c.HasID, c.Optional = id, idErr == nil, attributes["iceberg.required"] == "false"
	refine(c, attributes)
	return children, names, err
}

// refine gives a column the type that Iceberg's attributes make of its own.
func refine(c *fact.Column, attributes map[string]string) {
	switch c.Type {
	case fact.Long:
		c.Type = strings.ToLower(cmp.Or(attributes["iceberg.long-type"], c.Type))
	case fact.Binary:
		c.Type = strings.ToLower(cmp.Or(attributes["iceberg.binary-type"], c.Type))
		c.Length, _ = strconv.Atoi(attributes["iceberg.length"])
	case fact.Struct:
		c.Type = strings.ToLower(cmp.Or(attributes["iceberg.struct-type"], c.Type))
	case "timestamp":
		c.Zone = fact.Local
	case "timestamptz":
		c.Zone = fact.UTC
	}
}

func readStats(message []byte, rows int64) (s fact.Stats, err error) {
	err = fields(message, func(number protowire.Number, n uint64, b []byte) error {
		switch number {
		case 1: // values that are not null
			s.Nulls = max(0, rows-int64(n))
		case 2: // integers: minimum
			numbers, err := firstNumbers(b)
			s.Least = min(0, protowire.DecodeZigZag(numbers[1]))
			return err
		case 4: // strings: minimum, maximum, sum, lower bound, upper bound
			return fields(b, func(_ protowire.Number, _ uint64, b []byte) error {
				if len(b) > 0 && len(s.Bounds) < 2 {
					s.Bounds = append(s.Bounds, string(b))
				}
				return nil
			})
		}
		return nil
	})
	return s, err
}

func readPair(message []byte, into map[string]string) error {
	var pair [3]string
	err := fields(message, func(number protowire.Number, _ uint64, b []byte) error {
		if number <= 2 {
			pair[number] = string(b)
		}
		return nil
	})
	into[pair[1]] = pair[2]
	return err
}

// fields calls visit with each field of a message, and its value if that is a varint, 64 bits or bytes.
func fields(message []byte, visit func(number protowire.Number, n uint64, b []byte) error) error {
	for len(message) > 0 {
		number, wire, size := protowire.ConsumeTag(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		var n uint64
		var b []byte
		switch wire {
		case protowire.VarintType:
			n, size = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			n, size = protowire.ConsumeFixed64(message)
		case protowire.BytesType:
			b, size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(number, wire, message)
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		if err := visit(number, n, b); err != nil {
			return err
		}
	}
	return nil
}
