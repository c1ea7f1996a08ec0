package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	pq "github.com/apache/arrow-go/v18/parquet"

	"github.com/icevet/icevet/internal/format/fact"
)

// Extent sums up the statistics of a column over all row groups. Only those of a primitive column say anything of the rows.
func (p *File) Extent(column int) (e fact.Extent) {
	if !p.Schema[column].Primitive() {
		return fact.Extent{Nulls: -1}
	}
	l := p.leaves[column]
	for g, group := range p.meta.RowGroups {
		if group.NumRows == 0 {
			continue
		}
		if l.chunk == absent || p.encrypted(g, l) || group.Columns[l.chunk].MetaData.Statistics == nil {
			e.Nulls = -1
			continue
		}
		s := group.Columns[l.chunk].MetaData.Statistics
		if s.NullCount == nil || *s.NullCount < 0 {
			e.Nulls = -1
		} else if e.Nulls >= 0 {
			e.Nulls += *s.NullCount
		}
		e.NaN = e.NaN || s.GetNanCount() > 0
		least, most := s.MinValue, s.MaxValue
		if least == nil && pq.Type(l.physical) != pq.Types.ByteArray { // old writers corrupted those of strings
			least, most = s.Min, s.Max
		}
		cut := func(exact *bool, b []byte) bool {
			return exact == nil && len(b) >= fact.CutFrom || exact != nil && !*exact
		}
		low, high := p.statistic(column, least), p.statistic(column, most)
		_, text := low.([]byte)
		switch {
		case least == nil || most == nil || s.GetNullCount() == group.NumRows:
		case !cut(s.IsMinValueExact, least) && !cut(s.IsMaxValueExact, most):
			e.Add(low)
			e.Add(high)
		case text:
			e.WidenCut(least, most)
		}
	}
	if l.chunk != absent && l.Defined == 0 {
		e.Nulls = 0
	}
	return e
}

// statistic decodes a minimum or a maximum, or returns nil.
func (p *File) statistic(column int, b []byte) any {
	var n int64
	name := p.Schema[column].Type
	switch physical := pq.Type(p.leaves[column].physical); {
	case physical == pq.Types.Boolean && len(b) == 1:
		return b[0] != 0
	case physical == pq.Types.Float && len(b) == 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	case physical == pq.Types.Double && len(b) == 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	case physical == pq.Types.Int32 && len(b) == 4:
		n = int64(int32(binary.LittleEndian.Uint32(b)))
	case physical == pq.Types.Int64 && len(b) == 8:
		n = int64(binary.LittleEndian.Uint64(b))
	case physical != pq.Types.ByteArray && physical != pq.Types.FixedLenByteArray:
		return nil
	case name == fact.Decimal:
		return fact.Unscaled(b)
	default:
		return b
	}
	if n < 0 && strings.HasPrefix(name, "unsigned") { // engines differ on these
		return nil
	}
	return n
}

// Layout counts the rows of the row groups, as readers do. It also returns the last offset at which a split
// can start and still have the first row group: iceberg-java goes by its middle, and Trino by its first page.
func (p *File) Layout() (rows, firstSplit int64) {
	firstSplit = math.MaxInt64
	for _, group := range p.meta.RowGroups {
		if rows == 0 && group.NumRows > 0 && len(group.Columns) > 0 && group.Columns[0].MetaData != nil {
			var size int64
			for _, c := range group.Columns {
				if c.MetaData != nil {
					size += c.MetaData.TotalCompressedSize
				}
			}
			first := group.Columns[0].MetaData
			firstSplit = first.DataPageOffset
			if first.GetDictionaryPageOffset() > 0 {
				firstSplit = min(firstSplit, first.GetDictionaryPageOffset()+size/2)
			}
		}
		rows += group.NumRows
	}
	return rows, firstSplit
}

// Contradiction is statistics of a row group that are not true.
type Contradiction struct {
	Column, RowGroup int
	Kind             string
}

// The kinds of Contradiction.
const (
	Inverted     = "inverted"      // its least value is above its greatest
	TooManyNulls = "many-nulls"    // it counts more nulls than values, or only nulls where it has values
	NoNulls      = "hidden-nulls"  // it counts none, and has some
	OutOfBounds  = "out-of-bounds" // it has a value below its least or above its greatest
)

// Contradictions returns those that need no values to be seen, the first of each column.
func (p *File) Contradictions() (found []Contradiction) {
	for column, l := range p.leaves {
		for g, group := range p.meta.RowGroups {
			if l.chunk == absent || p.encrypted(g, l) || group.Columns[l.chunk].MetaData.Statistics == nil {
				continue
			}
			chunk := group.Columns[l.chunk].MetaData
			if p.inverted(column, chunk.Statistics.MinValue, chunk.Statistics.MaxValue) {
				found = append(found, Contradiction{column, g, Inverted})
				break
			} else if chunk.Statistics.GetNullCount() > chunk.NumValues {
				found = append(found, Contradiction{column, g, TooManyNulls})
				break
			}
		}
	}
	return found
}

// Contradicts compares the statistics of a column that is not repeated with what a row group has in it. It returns
// the Kind of Contradiction by which a reader would skip values, or "".
func (p *File) Contradicts(group, column int, values fact.Extent) string {
	s := p.meta.RowGroups[group].Columns[p.leaves[column].chunk].MetaData.Statistics
	if s == nil {
		return ""
	}
	var least, most any
	if s.MinValue != nil && s.MaxValue != nil && !strings.HasPrefix(p.Schema[column].Type, "unsigned") {
		least, most = p.statistic(column, s.MinValue), p.statistic(column, s.MaxValue)
	}
	switch {
	case s.NullCount != nil && *s.NullCount == 0 && values.Nulls > 0 && p.Schema[column].Depth == 0:
		return NoNulls
	case s.GetNullCount() == p.meta.RowGroups[group].NumRows && values.Low != nil:
		return TooManyNulls
	case !fact.IsNaN(least) && !fact.IsNaN(most) && (fact.Compare(values.Low, least) < 0 || fact.Compare(values.High, most) > 0):
		return OutOfBounds
	}
	return ""
}

func (p *File) inverted(column int, least, most []byte) bool {
	unordered := []string{"float16", "interval", "geometry", "geography"}
	if least == nil || most == nil || slices.Contains(unordered, p.Schema[column].Type) {
		return false
	}
	low, high := p.statistic(column, least), p.statistic(column, most)
	_, text := low.([]byte)
	cutShort := text && bytes.HasPrefix(least, most) // some writers cut the greatest value and do not round it up
	return fact.Compare(low, high) > 0 && !fact.IsNaN(high) && !cutShort
}

// HasDictionary reports whether some row group has a dictionary for a column.
func (p *File) HasDictionary(column int) bool {
	l := p.leaves[column]
	for g, group := range p.meta.RowGroups {
		if l.chunk == absent || p.encrypted(g, l) {
			continue
		}
		for _, encoding := range group.Columns[l.chunk].MetaData.Encodings {
			if e := pq.Encoding(encoding); e == enc.PlainDict || e == enc.RLEDict {
				return true
			}
		}
	}
	return false
}
