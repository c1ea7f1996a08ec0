package orc

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/icevet/icevet/internal/format/fact"
)

// Layout returns the file's rows, and the last offset at which a split can start and still have the first stripe.
func (o *File) Layout() (rows, firstSplit int64) {
	firstSplit = math.MaxInt64
	for _, s := range o.stripes {
		firstSplit = min(firstSplit, s.offset)
	}
	return o.Rows, firstSplit
}

// Extent returns what the statistics say of a column that is not repeated. Damaged ones say nothing.
func (o *File) Extent(column int) fact.Extent {
	e, values := fact.Extent{Nulls: -1}, int64(0)
	sumIsNaN := false
	err := fields(o.rawStats[column], func(number protowire.Number, n uint64, b []byte) error {
		if number == 1 { // values that are not null
			values, e.Nulls = int64(n), o.Rows-int64(n)
		}
		if b == nil || values == 0 {
			return nil
		}
		// Each type has a message of its own, most with the minimum as field 1 and the maximum as 2.
		return fields(b, func(field protowire.Number, n uint64, b []byte) error {
			switch signed := protowire.DecodeZigZag(n); {
			case number == 5 && field == 1: // booleans: how many are true
				if b != nil {
					n, _ = protowire.ConsumeVarint(b)
				}
				e.Widen(int64(n) == values, n > 0)
			case number == 9 && (field == 3 || field == 4):
				// Timestamps, in milliseconds. Some writers are a second off before 1970.
				slack := int64(999)
				if signed <= 0 {
					slack += 1_000_000
				}
				e.Loose = true
				e.Widen(signed*1000+slack, signed*1000-slack)
			case number == 3 && field == 3:
				sumIsNaN = math.IsNaN(math.Float64frombits(n))
			case field > 2:
			case number == 2 || number == 7: // integers and dates
				e.Add(signed)
			case number == 3:
				e.Add(math.Float64frombits(n))
			case number == 4 && len(b) >= fact.CutFrom:
				e.WidenCut(b[:len(b)-4], b)
			case number == 4:
				e.Add(append([]byte{}, b...))
			case number == 6:
				e.Add(fact.ParseDecimal(string(b), o.Schema[column].Scale))
			}
			return nil
		})
	})
	if err != nil {
		return fact.Extent{Nulls: -1}
	}
	if sumIsNaN && !canAddUpToNaN(e, values) {
		e.NaN = true
	}
	return e
}

// canAddUpToNaN reports whether numbers within the bounds could add up to both infinities, whose sum is NaN.
func canAddUpToNaN(e fact.Extent, values int64) bool {
	low, hasLow := e.Low.(float64)
	high, hasHigh := e.High.(float64)
	return !hasLow || !hasHigh || min(-low, high)*float64(values) >= math.MaxFloat64
}
