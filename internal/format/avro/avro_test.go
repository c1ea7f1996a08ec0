package avro_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/avro/ocf"

	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/test/fixture"
)

const (
	damage limit.Cause = ""

	sync    = "0123456789abcdef"
	deletes = `{"type":"record","name":"r","fields":[{"name":"file_path","type":"string"},{"name":"pos","type":"long"}]}`
)

func long(n int) string    { return string(binary.AppendVarint(nil, int64(n))) }
func text(s string) string { return long(len(s)) + s }

func header(schema, codec string) string {
	return avro.Magic + long(2) + text("avro.schema") + text(schema) + text("avro.codec") + text(codec) + long(0) + sync
}

func block(records int, body string) string { return long(records) + text(body) + sync }

func open(data []byte, use func(*avro.File) error) error {
	return ranged.ReadBytes(data, func(in *ranged.File) error {
		a, err := avro.Open(in)
		if err != nil {
			return err
		}
		return use(a)
	})
}

// transcript notes each row that it is given.
type transcript []string

func (rows *transcript) Run(path []byte, positions []int64) error {
	*rows = append(*rows, fmt.Sprintf("%s:%d", path, positions))
	return nil
}

func (rows *transcript) Null(path, pos bool) { *rows = append(*rows, fmt.Sprint("null:", path, pos)) }

func scanDeletes(data []byte) (rows transcript, err error) {
	err = open(data, func(a *avro.File) error { return a.ScanDeletes(0, 1, &rows) })
	return rows, err
}

func TestScanDeletesInEachCodec(t *testing.T) {
	file := fixture.Deletes([]string{"a", "a", "a", "b"}, []int64{1, 2, 3, 4})
	file.Columns[0].Optional, file.Columns[0].Nulls, file.Columns[1].Optional, file.Columns[1].Nulls = true, []int{1}, true, []int{2}
	for _, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		rows, err := scanDeletes(file.AsAvro(ocf.WithCodec(codec), ocf.WithBlockCount(3)))
		if want := (transcript{"a:[1]", "null:true false", "null:false true", "b:[4]"}); err != nil || !slices.Equal(rows, want) {
			t.Errorf("%s: %q, %v; want %q", codec.Name(), rows, err, want)
		}
	}
}

func TestAZstdBlockThatDoesNotStateItsSize(t *testing.T) {
	const records = 5000
	var frame bytes.Buffer
	w, _ := zstd.NewWriter(&frame) // only an option can be wrong
	_, err := w.Write([]byte(strings.Repeat(text("gs://lake/table/data/a.parquet")+long(1), records)))
	if err = errors.Join(err, w.Flush(), w.Close()); err != nil {
		t.Fatal(err)
	}
	if rows, err := scanDeletes([]byte(header(deletes, "zstandard") + block(records, frame.String()))); err != nil || len(rows) != records {
		t.Errorf("%d rows, %v", len(rows), err)
	}
}

const nested = `{"type":"record","name":"r","fields":[
	{"name":"day","field-id":1,"type":["null",{"type":"int","logicalType":"date"}]},
	{"name":"at","field-id":"2","type":{"type":"record","name":"place","fields":[{"name":"city","field-id":3,"type":"string"}]}},
	{"name":"tags","type":{"type":"array","element-id":4,"items":"bytes"}}]}`

func nestedFile() []byte {
	return fixture.Avro(nested, map[string]string{"kept": "a", "changed": "b"}, []map[string]any{
		{"day": 7, "at": map[string]any{"city": "Lyon"}, "tags": [][]byte{}},
		{"day": nil, "at": map[string]any{"city": "Oslo"}, "tags": [][]byte{{1}}},
	})
}

func dayAndCity(a *avro.File) string {
	var days, cities []string
	rows, err := a.ScanValues(map[int]fact.Values{
		0: func(v any) { days = append(days, fmt.Sprintf("%T %[1]v", v)) },
		2: func(v any) { cities = append(cities, string(v.([]byte))) },
	})
	return fmt.Sprint(rows, days, cities, err)
}

func TestSchemaAndValues(t *testing.T) {
	want := fact.Schema{
		{Name: "day", Type: "date", ID: 1, HasID: true, Optional: true},
		{Name: "at", Type: fact.Struct, ID: 2, HasID: true},
		{Name: "city", Type: fact.String, ID: 3, HasID: true, Depth: 1},
		{Name: "tags", Type: fact.List},
		{Name: "element", Type: fact.Binary, ID: 4, HasID: true, Repeated: true, Depth: 1, Role: fact.Element},
	}
	if err := open(nestedFile(), func(a *avro.File) error {
		if !slices.Equal(a.Schema, want) {
			t.Errorf("the schema is %+v", a.Schema)
		}
		if got := dayAndCity(a); got != "2 [int64 7 <nil> <nil>] [Lyon Oslo] <nil>" {
			t.Errorf("the values are %s", got)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestValuesInAStructThatIsNullOrUsedAgain(t *testing.T) {
	const schema = `{"type":"record","name":"r","fields":[
		{"name":"from","type":["null",{"type":"record","name":"place","fields":[{"name":"city","type":"string"}]}]},
		{"name":"to","type":"place"}]}`
	rows := long(1) + text("Lyon") + text("Oslo") + long(0) + text("Rome")
	var cities []any
	err := open([]byte(header(schema, "null")+block(2, rows)), func(a *avro.File) error {
		_, err := a.ScanValues(map[int]fact.Values{1: func(v any) { cities = append(cities, fact.Own(v)) }})
		return err
	})
	if want := []any{[]byte("Lyon"), nil}; err != nil || !reflect.DeepEqual(cities, want) {
		t.Errorf("from.city is %q, %v; want %q", cities, err, want)
	}
}

func TestDamageAndLimits(t *testing.T) {
	plain, row := header(deletes, "null"), text("a")+long(1)
	var keys strings.Builder
	for i := range limit.Columns + 1 {
		keys.WriteString(text(fmt.Sprint(i)) + text(""))
	}
	deep := strings.Repeat(`{"type":"array","items":`, limit.SchemaDepth+2) + `"int"` + strings.Repeat("}", limit.SchemaDepth+2)
	for _, c := range []struct {
		data  string
		cause limit.Cause
		text  string
	}{
		{"PAR1", damage, "so it is not Avro"},
		{plain[:len(plain)-1], damage, "the header is cut short"},
		{avro.Magic + long(1) + long(-5), damage, "the header is cut short"},
		{header(strings.Repeat(" ", limit.FooterBytes), ""), limit.Exceeded, "the header is over the limit of 16 MiB"},
		{avro.Magic + long(limit.Columns+1) + keys.String(), limit.Exceeded, "more keys than the limit of 100000"},
		{header("{", ""), damage, "the schema does not parse"},
		{header("7", ""), damage, "a type is neither a name, a list nor an object"},
		{header(`{"type":"record","fields":[{"type":"int"}]}`, ""), damage, "a field has no name"},
		{header(strings.Replace(deletes, "long", "lang", 1), ""), damage, "the schema is invalid"},
		{header(strings.Replace(deletes, `"long"`, `"r"`, 1), ""), damage, `the schema's type "r" contains itself`},
		{header(deep, ""), limit.Exceeded, "nested deeper than the limit of 100 levels"},
		{header(deletes, "xz"), limit.Unsupported, `the Avro codec "xz" is not supported`},

		{plain + block(1, row)[:10], damage, fmt.Sprintf("the block at offset %d is damaged: it runs past the end of the file", len(plain))},
		{plain + block(-1, row), damage, "it runs past the end of the file"},
		{plain + long(1) + text(row) + strings.ToUpper(sync), damage, "it does not end with the file's sync marker"},
		{plain + block(9, row), damage, "it claims 9 records in 3 bytes"},
		{plain + block(1, row+row), damage, "3 bytes follow its last record"},
		{plain + block(2, row), damage, "is damaged: "},
		{header(deletes, "deflate") + block(1, "\xff\xff"), damage, "corrupt input"},
		{header(deletes, "zstandard") + block(1, "no frame"), damage, "magic number mismatch"},
		{header(deletes, "snappy") + block(1, string(snappy.Encode(nil, []byte(row)))+"\x00\x00\x00\x00"), damage, "its checksum does not match"},
		{header(deletes, "snappy") + block(1, "\x80\x80\x80\x40....."), limit.Exceeded, "a decompressed block is over the limit of 64 MiB"},
		{plain + block(1, text(strings.Repeat("a", limit.RecordBytes))+long(1)), limit.Exceeded, "a record is damaged or over the limit of 2 MiB"},
		{plain + block(1, text(strings.Repeat("a", limit.PathBytes+1))+long(1)), limit.Exceeded, "a file_path value is over the limit of 16 KiB"},
	} {
		if _, err := scanDeletes([]byte(c.data)); err == nil || limit.CauseOf(err) != c.cause || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v with cause %q; want %q with cause %q", err, limit.CauseOf(err), c.text, c.cause)
		}
	}
}
