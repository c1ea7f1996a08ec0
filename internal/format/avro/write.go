package avro

import (
	"bytes"
	"cmp"
	"compress/flate"
	"strings"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// Record is a record's values by name. Those of logical types are raw, and those that the schema lacks are left out.
type Record = map[string]any

// Write returns a file with a record for each item.
func Write[T any](schema string, header map[string][]byte, items []T, record func(T) Record) ([]byte, error) {
	encoder, err := avro.Parse(strings.ReplaceAll(schema, `"logicalType":`, `"unused":`), anyName)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, encoder, ocf.WithSchema(schema), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(flate.DefaultCompression)))
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		err = cmp.Or(err, w.Encode(record(item)))
	}
	err = cmp.Or(err, w.Close())
	return out.Bytes(), err
}
