package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"
	pq "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/icevet/icevet/internal/limit"
)

// BatchLevels is the most that a Batch has.
const BatchLevels = 2048

// Batch is some consecutive entries of a column. It is valid until the next one is read.
type Batch struct {
	Len                      int     // of the levels
	Definitions, Repetitions []int16 // nil where the column has no such levels
	Nulls                    int     // entries without a value

	// The values are all of Values, or with Indices those entries of it: it is then the chunk's dictionary.
	Values  *Values
	Indices []int32
}

// Chunk decodes one column of one row group.
type Chunk struct {
	pages
	file  *File
	name  string
	group int

	batch    Batch
	inPage   int // levels of the current page that are still to come
	current  *decoder
	plain    *decoder
	indexed  *decoder // gives the indices into the dictionary
	varying  *decoder // arrow-go reads DELTA_BYTE_ARRAY only for BYTE_ARRAY, whose pages are laid out as a fixed's
	own      buffers
	entries  buffers // of the dictionary
	indices  []int32
	levels   [2][]int16
	reserved int64 // for the dictionary
}

// OpenChunk takes a column that has values.
func (p *File) OpenChunk(group, column int) (*Chunk, error) {
	l, name := p.leaves[column], p.Schema[column].Name
	if err := p.checkChunk(group, column); err != nil {
		return nil, err
	}
	m := p.meta.RowGroups[group].Columns[l.chunk].MetaData
	decode, known := codecs[compress.Compression(m.Codec)]
	if compress.Compression(m.Codec) == compress.Codecs.Lzo {
		return nil, limit.Unsupportedf("the LZO codec is not supported")
	} else if !known {
		return nil, limit.Unsupportedf("Parquet codec %d is not supported", m.Codec)
	}
	c := &Chunk{file: p}
	if n := len(p.spare); n > 0 {
		c, p.spare = p.spare[n-1], p.spare[:n-1]
	} else if err := p.in.Reserve(min(p.in.Size(), BatchLevels) * bytesPerLevel); err != nil {
		return nil, err
	}
	c.name, c.group, c.inPage, c.plain, c.indexed, c.varying = name, group, 0, nil, nil, nil
	c.leaf, c.decode, c.lz4 = l, decode, compress.Compression(m.Codec) == compress.Codecs.Lz4
	c.at, c.chunkBytes, c.left = p.chunkStart(group, l), m.TotalUncompressedSize, m.NumValues
	c.end = c.at + m.TotalCompressedSize
	c.window.File, c.window.End = p.in, 0
	p.open++
	if p.open > 1 { // the others' bytes are read through their own windows
		c.window.End = c.end
	}
	return c, nil
}

const bytesPerLevel = 32

// Close lets another chunk of the file have the buffers.
func (c *Chunk) Close() {
	c.file.BareLZ4 = c.file.BareLZ4 || c.bareLZ4
	c.file.spare = append(c.file.spare, c)
	c.file.open--
}

// Next returns a batch of at most so many levels, and of none at the chunk's end.
func (c *Chunk) Next(most int) (b *Batch, err error) {
	defer func() {
		if r := recover(); r != nil { // checkEncoding admits only what arrow-go decodes, so the page is damaged
			err = errUndecoded
		}
		if err != nil && !limit.Is(err) {
			err = fmt.Errorf("column %q, row group %d: %w", c.name, c.group, err)
		}
	}()
	b = &c.batch
	*b = Batch{Values: &c.own.Values}
	for c.inPage == 0 {
		if c.left == 0 {
			return b, nil
		} else if err := c.nextPage(); err != nil {
			return nil, err
		}
	}
	size := min(most, BatchLevels, c.inPage, c.safeBatch)
	if c.leaf.Defined > 0 {
		c.levels[0] = resize(c.levels[0], size)
		b.Definitions = c.levels[0]
	}
	if c.leaf.Repeated > 0 {
		c.levels[1] = resize(c.levels[1], size)
		b.Repetitions = c.levels[1]
	}
	values, err := c.current.read(b, size)
	if err != nil {
		return nil, err
	}
	c.inPage, b.Nulls = c.inPage-size, size-values
	return b, c.check(b, size)
}

var errUndecoded = errors.New("its values do not decode")

// check makes sure that a batch is as its type says.
func (c *Chunk) check(b *Batch, size int) error {
	if b.Len != size {
		return fmt.Errorf("the pages end %d rows short of what the footer says", c.left+int64(c.inPage+size-b.Len))
	}
	if b.Nulls > 0 {
		defined := 0
		for _, level := range b.Definitions {
			if level == c.leaf.Defined {
				defined++
			}
		}
		if defined != size-b.Nulls {
			return errors.New("a page holds fewer values than its levels say")
		}
	}
	for i := 0; c.current == c.varying && i < len(b.Values.Bytes); i++ {
		if length := int(c.leaf.length); len(b.Values.Bytes[i]) != length {
			return fmt.Errorf("a value has %d bytes; the column's fixed length is %d", len(b.Values.Bytes[i]), length)
		}
	}
	return nil
}

func (c *Chunk) nextPage() error {
	at := c.at
	if at >= c.end {
		return fmt.Errorf("the pages end %d rows short of what the footer says", c.left)
	}
	page, err := c.read()
	if err != nil && !limit.Is(err) {
		return fmt.Errorf("the page at offset %d is damaged: %w", at, err)
	} else if err != nil || page == nil {
		return err
	}
	physical, encoding := pq.Type(c.leaf.physical), pq.Encoding(page.Encoding())
	use := func(d **decoder, physical pq.Type) {
		if *d == nil {
			*d = c.own.decoderFor(physical, c.leaf)
		}
		c.current = *d
	}
	switch _, isDictionary := page.(*file.DictionaryPage); {
	case isDictionary:
		return c.takeDictionary(page)
	case (encoding == enc.PlainDict || encoding == enc.RLEDict) && c.indexed != nil:
		c.current = c.indexed
	case encoding == enc.DeltaByteArray && physical == pq.Types.FixedLenByteArray:
		use(&c.varying, pq.Types.ByteArray)
	default:
		use(&c.plain, physical)
	}
	c.current.waiting, c.inPage = append(c.current.waiting, page), int(page.NumValues())
	return nil
}

// takeDictionary decodes the entries as a page of values. arrow-go then gets a dictionary of the numbers from 0 on
// in its place, and so gives the indices.
func (c *Chunk) takeDictionary(page file.Page) error {
	if c.indexed != nil {
		return errors.New("it has two dictionaries")
	}
	n := int(page.NumValues())
	if more := int64(n)*bytesPerLevel - c.reserved; more > 0 {
		if err := c.window.File.Reserve(more); err != nil {
			return err
		}
		c.reserved += more
	}
	entries := c.entries.decoderFor(pq.Type(c.leaf.physical), leaf{length: c.leaf.length})
	entries.waiting = []file.Page{file.NewDataPageV1(memory.NewBufferBytes(page.Data()), int32(n), enc.Plain, enc.RLE, enc.RLE, int32(len(page.Data())))}
	if read, err := entries.read(&Batch{}, n); err != nil || read != n {
		return cmp.Or(err, errors.New("its dictionary has fewer entries than it claims"))
	}
	numbers := make([]byte, 0, 4*n)
	for i := range uint32(n) {
		numbers = binary.LittleEndian.AppendUint32(numbers, i)
	}
	c.indexed = newDecoder(pq.Types.Int32, c.leaf, &c.indices, func(b *Batch, indices []int32) { b.Values, b.Indices = &c.entries.Values, indices })
	c.indexed.waiting = []file.Page{file.NewDictionaryPage(memory.NewBufferBytes(numbers), int32(n), enc.Plain)}
	return nil
}

func (p *File) chunkStart(group int, l leaf) int64 {
	m := p.meta.RowGroups[group].Columns[l.chunk].MetaData
	if dictionary := m.GetDictionaryPageOffset(); dictionary > 0 && dictionary < m.DataPageOffset {
		return dictionary
	}
	return m.DataPageOffset
}

func (p *File) checkChunk(g, column int) error {
	group, l, name := p.meta.RowGroups[g], p.leaves[column], p.Schema[column].Name
	if l.chunk == absent {
		return fmt.Errorf("column %q holds no values", name)
	} else if p.encrypted(g, l) {
		return limit.Unsupportedf("column %q is encrypted", name)
	}
	m, start := group.Columns[l.chunk].MetaData, p.chunkStart(g, l)
	switch size := m.TotalCompressedSize; {
	case pq.Type(l.physical) == pq.Types.FixedLenByteArray && l.length <= 0:
		return fmt.Errorf("column %q claims a fixed length of %d bytes", name, l.length)
	case start < int64(len(Magic)) || size < 0 || size > p.footerStart-start:
		return fmt.Errorf("column %q, row group %d: the footer claims %d bytes at offset %d in a file of %d", name, g, size, start, p.in.Size())
	case m.NumValues < group.NumRows || m.NumValues > group.NumRows && l.Repeated == 0:
		return fmt.Errorf("column %q, row group %d: the footer claims %d values for %d rows", name, g, m.NumValues, group.NumRows)
	}
	return nil
}

// RowGroup says where one lies.
type RowGroup struct {
	Index          int
	FirstRow, Rows int64
}

// RowGroups returns those that have rows.
func (p *File) RowGroups() (groups []RowGroup, err error) {
	var rows int64
	for i, group := range p.meta.RowGroups {
		if group.NumRows > limit.Rows-rows {
			return nil, limit.Errorf("the file has more rows than the limit of %d", limit.Rows)
		} else if group.NumRows > 0 {
			groups, rows = append(groups, RowGroup{i, rows, group.NumRows}), rows+group.NumRows
		}
	}
	return groups, nil
}

// Levels returns those of a column or a group.
func (p *File) Levels(column int) Levels { return p.leaves[column].Levels }

// ChunkBytes returns the stored size of a column that has values, in a row group.
func (p *File) ChunkBytes(group, column int) int64 {
	if l := p.leaves[column]; !p.encrypted(group, l) {
		return min(max(0, p.meta.RowGroups[group].Columns[l.chunk].MetaData.TotalCompressedSize), p.footerStart)
	}
	return 0
}
