package inspect

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/orc"
	"github.com/icevet/icevet/internal/format/parquet"
	"github.com/icevet/icevet/internal/format/ranged"
)

// DataFile is what a data file's footer says. A scan of its rows corrects and adds to that.
type DataFile struct {
	Format  Format
	Writer  string
	Schema  fact.Schema
	Extents []fact.Extent // parallel to Schema
	Rows    int64         // -1 if unknown
	// FirstSplit is the last offset at which a split can start and still have the file's first rows.
	FirstSplit int64

	// These are Parquet's alone.
	Dictionaries   map[int]bool // the timestamp columns that have one
	Contradictions []parquet.Contradiction
	Codecs         []string
	RLEBooleans    bool
	BareLZ4        bool // as parquet.File has it, once the rows have been read

	// One of these reads the rows, for as long as the file is open.
	Parquet *parquet.File
	Avro    *avro.File
}

// footer is the part of a data file that says what its rows hold.
type footer interface {
	Extent(column int) fact.Extent
	Layout() (rows, firstSplit int64)
}

// Read reads the footer. Avro has none, so the rows of a small file are counted.
func (d *DataFile) Read(in *ranged.File) (err error) {
	if d.Format, err = formatOf(in); err != nil {
		return err
	}
	switch d.Format {
	case Parquet:
		var p *parquet.File
		if p, err = parquet.Open(in); err == nil {
			err = p.Load()
		}
		if err == nil {
			d.takeParquet(p)
		}
	case ORC:
		var o *orc.File
		if o, err = orc.Open(in); err == nil {
			d.take(&o.Footer, o)
		}
	case Avro:
		if d.Avro, err = avro.Open(in); err == nil {
			d.take(&d.Avro.Footer, nil)
		}
		if err == nil && in.Size() <= ranged.ReadAhead {
			d.Rows, err = d.Avro.CountRows()
		}
	default:
		err = errors.New("it is not Parquet, ORC or Avro")
	}
	if strings.HasPrefix(d.Writer, "parquet-cpp-arrow") && daftName.MatchString(in.Object().URI) {
		d.Writer = "Daft"
	}
	return err
}

func (d *DataFile) take(file *fact.Footer, stats footer) {
	d.Writer, d.Schema, d.Rows, d.FirstSplit = writerName(file.CreatedBy), file.Schema, -1, math.MaxInt64
	if stats != nil {
		d.Rows, d.FirstSplit = stats.Layout()
	}
	for i := range d.Schema {
		d.Extents = append(d.Extents, fact.Extent{Nulls: -1})
		if stats != nil {
			d.Extents[i] = stats.Extent(i)
		}
	}
}

func (d *DataFile) takeParquet(p *parquet.File) {
	d.Parquet = p
	d.take(&p.Footer, p)
	d.Codecs, d.RLEBooleans = p.Codecs(), p.RLEBooleans()
	d.Dictionaries, d.Contradictions = map[int]bool{}, p.Contradictions()
	for i, c := range d.Schema {
		if strings.HasPrefix(c.Type, "time") {
			d.Dictionaries[i] = p.HasDictionary(i)
		}
	}
}

// Contradict notes the first contradiction of each column. An empty kind is none.
func (d *DataFile) Contradict(column, rowGroup int, kind string) {
	if kind != "" && !slices.ContainsFunc(d.Contradictions, func(c parquet.Contradiction) bool { return c.Column == column }) {
		d.Contradictions = append(d.Contradictions, parquet.Contradiction{Column: column, RowGroup: rowGroup, Kind: kind})
	}
}
