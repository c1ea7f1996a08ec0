package orc

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/limit"
)

// The kinds of stream.
const (
	presentStream = iota
	dataStream
	lengthStream
	dictionaryStream
)

// column reads one of strings or of integers, from one stripe after another.
type column struct {
	file    *File
	id      uint64
	streams [dictionaryStream + 1]*stream

	present    *bits // nil if no row is null
	numbers    integers
	dictionary []byte
	ends       []int // of its entries; nil if the stripe has no dictionary
	text       []byte
}

// ScanDeletes reads a Text and an Integer column side by side.
func (o *File) ScanDeletes(path, pos int, sink fact.Deletes) error {
	var rows int64
	for _, s := range o.stripes {
		rows = min(rows+s.rows, math.MaxInt64/2)
	}
	switch {
	case rows != o.Rows:
		return fmt.Errorf("the footer claims %d rows, but its stripes claim %d", o.Rows, rows)
	case rows > limit.Rows:
		return limit.Errorf("the file has %d rows, over the limit of %d", rows, limit.Rows)
	case o.in.Size() > limit.ScannedBytes:
		return limit.Bytes("the file", limit.ScannedBytes)
	}
	paths, positions := o.newColumn(path), o.newColumn(pos)
	for _, s := range o.stripes {
		footer, err := o.readWhole(s.offset+s.indexBytes+s.dataBytes, s.footerBytes)
		if err == nil {
			err = cmp.Or(paths.open(s, footer, true), positions.open(s, footer, false))
		}
		if err == nil {
			err = scanRows(s.rows, paths, positions, sink)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func scanRows(rows int64, paths, positions *column, sink fact.Deletes) error {
	var path []byte
	var pos [1]int64
	for row := range rows {
		nullPath, nullPos := paths.nextIsNull(), positions.nextIsNull()
		if !nullPath {
			path = paths.nextText()
		}
		if !nullPos {
			pos[0] = positions.numbers.read()
		}
		if err := cmp.Or(paths.err(), positions.err()); err != nil {
			return err
		} else if row%4096 == 0 && paths.file.in.Tick() != nil {
			return paths.file.in.Tick()
		}
		if nullPath || nullPos {
			sink.Null(nullPath, nullPos)
		} else if err := sink.Run(path, pos[:]); err != nil {
			return err
		}
	}
	return nil
}

func (o *File) newColumn(index int) *column {
	c := &column{file: o, id: uint64(index + 1)} // the root is 0
	for kind := range c.streams {
		c.streams[kind] = o.newStream(0, 0)
	}
	return c
}

func (c *column) err() error {
	err := cmp.Or(c.streams[presentStream].err, c.streams[dataStream].err, c.streams[lengthStream].err, c.streams[dictionaryStream].err)
	if err != nil && !limit.Is(err) {
		return fmt.Errorf("column %q is damaged: %w", c.file.Schema[c.id-1].Name, err)
	}
	return err
}

// open finds the column's streams in a stripe. They lie one after another, in the order of its footer.
func (c *column) open(s stripe, footer []byte, text bool) error {
	const dictionaryBit, v2Bit = 1, 2
	for _, stream := range c.streams {
		stream.at, stream.end, stream.data = 0, 0, nil
	}
	var encoding [6]uint64 // its kind at 1, and the size of its dictionary at 2
	offset, encodings := s.offset, uint64(0)
	err := fields(footer, func(number protowire.Number, _ uint64, message []byte) error {
		if number > 2 {
			return nil
		}
		numbers, err := firstNumbers(message)
		if number == 2 {
			if encodings == c.id {
				encoding = numbers
			}
			encodings++
			return err
		}
		kind, length := numbers[1], int64(min(numbers[3], uint64(c.file.in.Size())))
		if numbers[2] == c.id && kind <= dictionaryStream {
			stream := c.streams[kind]
			stream.at, stream.end, stream.window.End = offset, offset+length, min(offset+length, c.file.in.Size())
		}
		offset += length
		return err
	})
	if err != nil {
		return fmt.Errorf("a stripe's footer does not parse: %w", err)
	}
	c.present, c.ends = nil, c.ends[:0]
	if c.streams[presentStream].end > c.streams[presentStream].at {
		c.present = &bits{stream: c.streams[presentStream]}
	}
	c.numbers = integers{stream: c.streams[dataStream], signed: !text, v2: encoding[1]&v2Bit != 0}
	lengths := integers{stream: c.streams[lengthStream], v2: c.numbers.v2}
	if text && encoding[1]&dictionaryBit != 0 {
		return c.readDictionary(&lengths, encoding[2])
	} else if text {
		c.numbers = lengths
	}
	return nil
}

// firstNumbers returns the fields 1 to 5 of a message.
func firstNumbers(message []byte) (numbers [6]uint64, err error) {
	err = fields(message, func(number protowire.Number, n uint64, _ []byte) error {
		if int(number) < len(numbers) {
			numbers[number] = n
		}
		return nil
	})
	return numbers, err
}

func (c *column) readDictionary(lengths *integers, entries uint64) error {
	c.dictionary, c.ends = c.dictionary[:0], append(c.ends, 0)
	for range entries {
		before := cap(c.dictionary) + 8*cap(c.ends)
		c.dictionary = c.appendText(c.dictionary, c.streams[dictionaryStream], lengths.read())
		c.ends = append(c.ends, len(c.dictionary))
		if err := cmp.Or(c.err(), c.file.in.Reserve(int64(cap(c.dictionary)+8*cap(c.ends)-before))); err != nil {
			return err
		}
	}
	return nil
}

func (c *column) appendText(buffer []byte, from *stream, length int64) []byte {
	if uint64(length) > limit.PathBytes {
		from.fail(limit.ErrPath)
		return buffer
	}
	return from.append(buffer, int(length))
}

func (c *column) nextIsNull() bool { return c.present != nil && !c.present.read() }

// nextText is valid until the next call.
func (c *column) nextText() []byte {
	n := c.numbers.read()
	switch {
	case len(c.ends) == 0:
		c.text = c.appendText(c.text[:0], c.streams[dataStream], n)
		return c.text
	case n < 0 || n >= int64(len(c.ends)-1):
		c.numbers.fail(errors.New("a value is not in its dictionary"))
		return nil
	}
	return c.dictionary[c.ends[n]:c.ends[n+1]]
}
