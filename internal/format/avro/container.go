// Package avro reads an Avro container file that may be damaged: a delete file or a manifest.
//
//	"Obj\x01" | metadata (a map of bytes) | sync marker (16) | { records | bytes | block | sync marker }...
//
// twmb/avro checks the schema. Blocks and records are read here so that their memory is accounted for, and a
// limit can be told from damage.
package avro

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/icevet/icevet/internal/format/codec"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// Magic starts the file.
const Magic = "Obj\x01"

const syncBytes = 16

var errShort = errors.New("the header is cut short")

// File is an open Avro file.
type File struct {
	fact.Footer
	in     *ranged.File
	layout *layout
	sync   []byte
	start  int64 // of the first block
}

// Open reads the header.
func Open(in *ranged.File) (*File, error) {
	a := &File{in: in, Footer: fact.Footer{Rows: -1}}
	for window := int64(ranged.TailBytes); ; window *= 16 {
		head, err := in.Bytes(0, min(window, in.Size()))
		if err != nil {
			return nil, err
		}
		if err = a.readHeader(head); err == nil {
			break
		}
		if !errors.Is(err, errShort) || window >= in.Size() {
			return nil, err
		}
		if window >= limit.FooterBytes {
			return nil, limit.Bytes("the header", limit.FooterBytes)
		}
	}
	var err error
	if a.layout, err = parseLayout(in, a.Meta["avro.schema"]); err != nil {
		return nil, err
	}
	a.Schema = a.layout.columns
	return a, nil
}

func (a *File) readHeader(head []byte) error {
	rest, ok := bytes.CutPrefix(head, []byte(Magic))
	if !ok {
		return fmt.Errorf("it does not start with %q, so it is not Avro", Magic)
	}
	var err error
	long := func() int64 {
		v, n := binary.Varint(rest)
		if n <= 0 {
			err = errShort
			return 0
		}
		rest = rest[n:]
		return v
	}
	text := func(n int64) (s string) {
		if n < 0 || n > int64(len(rest)) {
			err = errShort
			return ""
		}
		s, rest = string(rest[:n]), rest[n:]
		return s
	}
	a.Meta = map[string]string{}
	for count := long(); count != 0 && err == nil; count = long() {
		if count < 0 { // followed by the size of the pairs
			count, _ = -count, long()
		}
		for ; count > 0 && err == nil; count-- {
			key := text(long())
			a.Meta[key] = text(long())
			if len(a.Meta) > limit.Columns {
				return limit.Errorf("the header has more keys than the limit of %d", limit.Columns)
			}
		}
	}
	a.sync = []byte(text(syncBytes))
	a.start = int64(len(head) - len(rest))
	return err
}

var codecs = map[string]codec.Func{
	"": nil, "null": nil, "deflate": codec.Deflate, "zstandard": codec.Zstd, "bzip2": codec.Bzip2, "snappy": snappy,
}

// snappy decodes a block that ends in the big-endian CRC-32 of its decompressed bytes.
func snappy(dst, src []byte) (int, error) {
	end := max(0, len(src)-4)
	n, err := codec.Snappy(dst, src[:end])
	if err == nil && crc32.ChecksumIEEE(dst[:n]) != binary.BigEndian.Uint32(src[end:]) {
		return 0, errors.New("its checksum does not match")
	}
	return n, err
}

// CountRows adds up what the blocks say that they hold. It reads the whole file, and decodes nothing.
func (a *File) CountRows() (rows int64, err error) {
	window := ranged.Window{File: a.in}
	for at := a.start; at < a.in.Size(); {
		count, _, end, err := a.readBlock(&window, at)
		if err != nil {
			return 0, fmt.Errorf("the block at offset %d is damaged: %w", at, err)
		}
		rows, at = rows+count, end
	}
	return rows, nil
}

// Each has record read one record after another, and calls visit after each that was whole. The bytes of a record
// are valid until visit returns.
func (a *File) Each(record func(*Cursor, *Type), visit func() error) error {
	root, err := a.Type()
	if err != nil {
		return err
	}
	decode, ok := codecs[a.Meta["avro.codec"]]
	if !ok {
		return limit.Unsupportedf("the Avro codec %.40q is not supported", a.Meta["avro.codec"])
	}
	if a.in.Size() > limit.ScannedBytes {
		return limit.Bytes("the file", limit.ScannedBytes)
	}
	window := ranged.Window{File: a.in}
	var buf []byte
	var c Cursor
	var rows, reserved int64
	for at := a.start; at < a.in.Size(); {
		damaged := func(err error) error {
			if limit.Is(err) {
				return err
			}
			return fmt.Errorf("the block at offset %d is damaged: %w", at, err)
		}
		count, block, end, err := a.readBlock(&window, at)
		if err == nil && decode != nil {
			block, err = codec.Expand(a.in, decode, &buf, block, "a decompressed block", limit.PageBytes)
		}
		if err = cmp.Or(err, a.in.Tick()); err != nil {
			return damaged(err)
		}
		// One record can fill its block with tiny items, each of which decodes to a struct.
		const usualBlock, decodedPerByte = 128 << 10, 16
		if grown := int64(min(len(block), limit.RecordBytes)-usualBlock)*decodedPerByte - reserved; grown > 0 {
			if err := a.in.Reserve(grown); err != nil {
				return err
			}
			reserved += grown
		}
		if count > int64(len(block)) {
			return damaged(fmt.Errorf("it claims %d records in %d bytes", count, len(block)))
		}
		for range count {
			c = Cursor{data: block[:min(len(block), limit.RecordBytes)]}
			record(&c, root)
			if c.err != nil && len(c.data) < len(block) {
				return limit.Errorf("a record is damaged or over the limit of %d MiB", limit.RecordBytes>>20)
			} else if c.err != nil {
				return damaged(c.err)
			}
			block = block[c.at:]
			rows++
			if rows > limit.Rows {
				return limit.Errorf("the file has more rows than the limit of %d", limit.Rows)
			}
			if err = visit(); err == nil && rows%1024 == 0 {
				err = a.in.Tick()
			}
			if err != nil {
				return err
			}
		}
		if len(block) > 0 {
			return damaged(fmt.Errorf("%d bytes follow its last record", len(block)))
		}
		at = end
	}
	return nil
}

func (a *File) readBlock(window *ranged.Window, at int64) (count int64, block []byte, end int64, err error) {
	head, err := window.Bytes(at, min(2*binary.MaxVarintLen64, a.in.Size()-at))
	if err != nil {
		return 0, nil, 0, err
	}
	count, n := binary.Varint(head)
	size, m := binary.Varint(head[max(n, 0):])
	at += int64(n + m)
	if n <= 0 || m <= 0 || count < 0 || size < 0 || size > a.in.Size()-at-syncBytes {
		return 0, nil, 0, errors.New("it runs past the end of the file")
	}
	if size > limit.PageBytes {
		return 0, nil, 0, limit.Bytes("a block", limit.PageBytes)
	}
	if block, err = window.Bytes(at, size+syncBytes); err != nil {
		return 0, nil, 0, err
	}
	if !bytes.Equal(block[size:], a.sync) {
		return 0, nil, 0, errors.New("it does not end with the file's sync marker")
	}
	return count, block[:size], at + size + syncBytes, nil
}
