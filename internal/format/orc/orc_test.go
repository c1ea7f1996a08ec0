package orc_test

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/orc"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/fixture"
)

const damage limit.Cause = ""

// Numbers of orc_proto.proto.
const (
	none, zlib, snap, lzo, lz4Raw, zstandard, brot = 0, 1, 2, 3, 4, 5, 6
	kindLong, kindDouble, kindList, kindStruct     = 4, 6, 10, 12
)

func number(field protowire.Number, n int) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(n)))
}

func message(field protowire.Number, body string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, field, protowire.BytesType), body))
}

// column is a Type in a Footer.
func column(kind int, fields string) string { return message(4, number(1, kind)+fields) }

func child(index int, name string) string { return number(2, index) + message(3, name) }

// file takes fields of the PostScript, which override the footer's true length.
func file(footer, postscript string) string {
	postscript = number(1, len(footer)) + postscript + message(8000, orc.Magic)
	return orc.Magic + footer + postscript + string([]byte{byte(len(postscript))})
}

func chunk(body string, asIs int) string {
	header := len(body)<<1 | asIs
	return string([]byte{byte(header), byte(header >> 8), byte(header >> 16)}) + body
}

func snapped(body string) string { return chunk(string(snappy.Encode(nil, []byte(body))), 0) }

func open(data string) (footer fact.Footer, err error) {
	err = ranged.ReadBytes([]byte(data), func(in *ranged.File) error {
		o, err := orc.Open(in)
		if err == nil {
			footer = o.Footer
		}
		return err
	})
	return footer, err
}

func TestTheSumOfDoublesShowsANaN(t *testing.T) {
	double := func(field protowire.Number, f float64) string {
		return string(protowire.AppendFixed64(protowire.AppendTag(nil, field, protowire.Fixed64Type), math.Float64bits(f)))
	}
	for _, c := range []struct {
		least, most, sum float64
		hasNaN           bool
	}{
		{-1, 2, 1, false},
		{-1, 2, math.NaN(), true},
		{1, math.Inf(1), math.NaN(), true},
		{math.Inf(-1), math.Inf(1), math.NaN(), false},
		{-1e308, 1e308, math.NaN(), false},
	} {
		types := column(kindStruct, child(1, "x")) + column(kindDouble, "")
		statistics := message(7, number(1, 4)) + message(7, number(1, 4)+message(3, double(1, c.least)+double(2, c.most)+double(3, c.sum)))
		var got fact.Extent
		err := ranged.ReadBytes([]byte(file(types+number(6, 4)+statistics, "")), func(in *ranged.File) error {
			o, err := orc.Open(in)
			if err == nil {
				got = o.Extent(0)
			}
			return err
		})
		if err != nil || got.NaN != c.hasNaN {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}

func TestFooter(t *testing.T) {
	deletes := fixture.Healthy("a")
	deletes.Meta, deletes.Columns[1].Optional = map[string]string{"delete-type": "position"}, true
	got, err := open(string(deletes.AsORC()))
	want := fact.Schema{
		{Name: "file_path", Type: fact.String, ID: fact.FilePathID, HasID: true},
		{Name: "pos", Type: fact.Long, ID: fact.PosID, HasID: true, Optional: true},
	}
	if err != nil || !slices.Equal(got.Schema, want) || got.Rows != 3 || got.Meta["delete-type"] != "position" {
		t.Errorf("got %+v, %v", got, err)
	}

	packed := message(2, "\x01\x03") + message(3, "tags") + message(3, "new")
	got, err = open(file(column(kindStruct, packed)+column(kindList, number(2, 2))+column(kindLong, "")+column(99, "")+number(9, 4)+message(12, "476"), ""))
	want = fact.Schema{{Name: "tags", Type: fact.List}, {Name: "element", Role: fact.Element, Type: fact.Long, Repeated: true, Depth: 1}, {Name: "new", Type: "ORC type 99"}}
	if err != nil || !slices.Equal(got.Schema, want) || got.CreatedBy != "Trino 476" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAChunkMayFillItsBlockInEachCodec(t *testing.T) {
	name := strings.Repeat("column", 5000)
	footer := column(kindStruct, child(1, name)) + column(kindLong, "")
	head, block := footer[:5], []byte(footer[5:])
	stream := func(w interface {
		io.WriteCloser
		Flush() error
		Reset(io.Writer)
	}) []byte {
		var out bytes.Buffer
		w.Reset(&out)
		_, err := w.Write(block)
		if err = errors.Join(err, w.Flush(), w.Close()); err != nil { // the flush keeps a frame from stating its size
			t.Fatal(err)
		}
		return out.Bytes()
	}
	deflater, _ := flate.NewWriter(nil, flate.BestSpeed)
	zstdWriter, _ := zstd.NewWriter(nil)
	raw := make([]byte, lz4.CompressBlockBound(len(block)))
	n, _ := lz4.CompressBlock(block, raw, nil)
	for codec, packed := range map[int][]byte{
		zlib: stream(deflater), snap: snappy.Encode(nil, block), lz4Raw: raw[:n], zstandard: stream(zstdWriter), brot: stream(brotli.NewWriter(nil)),
	} {
		stored := chunk(head, 1) + chunk(string(packed), 0)
		if got, err := open(file(stored, number(2, codec)+number(3, len(block)))); err != nil || len(got.Schema) != 1 || got.Schema[0].Name != name {
			t.Errorf("codec %d: %d columns, %v", codec, len(got.Schema), err)
		}
		_, err := open(file(stored, number(2, codec)+number(3, len(block)-1)))
		wantError(t, err, damage, "the footer does not decompress")
	}
}

func TestDamageAndLimits(t *testing.T) {
	sound := column(kindStruct, child(1, "k")) + column(kindLong, "")
	var deep string
	for i := range limit.SchemaDepth + 2 {
		deep += column(kindList, number(2, i+1))
	}
	for _, c := range []struct {
		data  string
		cause limit.Cause
		text  string
	}{
		{"", damage, "it does not end with an ORC postscript"},
		{file(sound, "")[:20], damage, "it does not end with an ORC postscript"},
		{message(8000, orc.Magic) + "\xff", damage, "it does not end with an ORC postscript"},
		{file(sound, "\x00"), damage, "the postscript does not parse"},
		{file(sound, number(1, 1000)), damage, "it claims a footer of 1000 bytes in a file of"},
		{file(strings.Repeat(" ", limit.FooterBytes+1), ""), limit.Exceeded, "the footer is over the limit of 16 MiB"},

		{file("\x01\x00", number(2, snap)), damage, "a chunk is longer than its stream"},
		{file(snapped(sound)[:9], number(2, snap)), damage, "the footer does not decompress"},
		{file(chunk("\x05\xff", 0), number(2, snap)), damage, "the footer does not decompress"},
		{file(snapped(sound), number(2, lzo)), limit.Unsupported, "ORC codec 3 is not supported"},
		{file(snapped(sound), number(2, 42)), limit.Unsupported, "ORC codec 42 is not supported"},
		{file(strings.Repeat(snapped(strings.Repeat(" ", 256<<10)), 65), number(2, snap)), limit.Exceeded, "the footer is over the limit of 16 MiB"},

		{file(sound[:len(sound)-1], number(2, none)), damage, "the footer does not parse: unexpected EOF"},
		{file(column(kindStruct, child(1, "k")), ""), damage, "a column's type is missing"},
		{file(column(kindStruct, child(0, "k")), ""), damage, "are out of place"},
		{file(column(kindStruct, number(2, 1))+column(kindLong, ""), ""), damage, "are out of place"},
		{file(column(kindStruct, message(2, strings.Repeat("\x01", limit.Columns+1))), ""), damage, "claims more children than the schema has"},
		{file(deep, ""), limit.Exceeded, "nested deeper than the limit of 100 levels"},
		{file(strings.Repeat(column(kindLong, ""), limit.Columns+1), ""), limit.Exceeded, "more columns than the limit of 100000"},
	} {
		_, err := open(c.data)
		wantError(t, err, c.cause, c.text)
	}
}

func wantError(t *testing.T, err error, cause limit.Cause, text string) {
	t.Helper()
	if err == nil || limit.CauseOf(err) != cause || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v with cause %q; want %q with cause %q", err, limit.CauseOf(err), text, cause)
	}
}
