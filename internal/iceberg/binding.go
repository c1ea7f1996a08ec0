package iceberg

import (
	"fmt"
	"slices"

	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// fieldIDs are the spec's ids for the fields of manifests and manifest lists.
var fieldIDs = map[string]int64{
	"status": 0, "snapshot_id": 1, "data_file": 2, "sequence_number": 3, "file_sequence_number": 4,
	"file_path": 100, "file_format": 101, "partition": 102, "record_count": 103, "file_size_in_bytes": 104,
	"value_counts": 109, "null_value_counts": 110, "lower_bounds": 125, "upper_bounds": 128, "split_offsets": 132, "content": 134,
	"equality_ids": 135, "nan_value_counts": 137, "first_row_id": 142, "referenced_data_file": 143, "content_offset": 144, "content_size_in_bytes": 145,
	"block_size_in_bytes": 105, "column_sizes": 108, "key_metadata": 131, "sort_order_id": 140,
}

var listFieldIDs = map[string]int64{
	"manifest_path": 500, "manifest_length": 501, "partition_spec_id": 502, "added_snapshot_id": 503,
	"added_files_count": 504, "existing_files_count": 505, "deleted_files_count": 506, "partitions": 507,
	"added_data_files_count": 504, "existing_data_files_count": 505, "deleted_data_files_count": 506,
	"contains_null": 509, "lower_bound": 510, "upper_bound": 511, "added_rows_count": 512, "existing_rows_count": 513,
	"deleted_rows_count": 514, "sequence_number": 515, "min_sequence_number": 516, "content": 517, "contains_nan": 518, "first_row_id": 520,
	"key_metadata": 519,
}

// SpecName reports whether the spec gives the name to a field of manifests or manifest lists.
func SpecName(name string) bool {
	_, inManifest := fieldIDs[name]
	_, inList := listFieldIDs[name]
	return inManifest || inList
}

// Reserved reports whether the spec gives the id to a field of manifests or manifest lists.
func Reserved(id int64) bool {
	return id >= 0 && id <= 4 || id >= 100 && id <= 145 || id >= 500 && id <= 520
}

// binding is an open manifest or manifest list. A field that lacks its id, or has another field's, is given
// the one that its name stands for, so that the rest of the file can still be judged.
type binding struct {
	*avro.File
	root  *avro.Type
	ids   map[string]int64
	found map[int64]*avro.Type
	Encoding
}

// Encoding is where the Avro schema of a manifest or a manifest list departs from what readers expect.
type Encoding struct {
	Unmarked    []string // the fields that lack their field ids
	Mismarked   []string // the fields that have another field's
	BadNames    []string // that Avro forbids
	OtherFields []string // the spec's fields under other names than its own
	SummaryName string   // of the record for a partition field's summary
}

func (b *binding) checkNames() {
	for _, c := range b.Schema {
		if c.Name == "" || AvroName(c.Name) != c.Name {
			b.BadNames = append(b.BadNames, c.Name)
		} else if _, named := b.ids[c.Name]; !named && c.HasID && c.Role == "" && b.hasID(c.ID) {
			b.OtherFields = append(b.OtherFields, c.Name)
		}
	}
	for t := b.found[listFieldIDs["partitions"]]; t != nil; {
		b.SummaryName = t.Name
		inner := slices.IndexFunc(t.Items, func(item *avro.Type) bool { return item.Kind != avro.Null })
		if inner < 0 {
			break
		}
		t = t.Items[inner]
	}
}

func bind(in *ranged.File, ids map[string]int64, required ...string) (*binding, error) {
	if in.Size() <= ranged.ReadAhead { // one read for the header and the blocks
		if _, err := in.Bytes(0, in.Size()); err != nil {
			return nil, err
		}
	}
	a, err := avro.Open(in)
	if err != nil {
		if head, _ := in.Bytes(0, min(4, in.Size())); string(head) == "AGS1" {
			return nil, limit.ErrEncrypted
		}
		return nil, err
	}
	b := &binding{File: a, ids: ids, found: map[int64]*avro.Type{}}
	if b.root, err = a.Type(); err != nil {
		return nil, err
	}
	b.root = b.mark(b.root, 0)
	b.checkNames()
	return b, b.require(required...)
}

func (b *binding) require(names ...string) error {
	for _, name := range names {
		if b.found[b.ids[name]] == nil {
			return fmt.Errorf("it has no field %s with the field id %d", name, b.ids[name])
		}
	}
	return nil
}

// mark copies the records that have fields of the spec, and fills in their ids.
func (b *binding) mark(t *avro.Type, depth int) *avro.Type {
	const deepest = 4
	marked := *t
	marked.Items, marked.Fields = slices.Clone(t.Items), slices.Clone(t.Fields)
	for i := 0; i < min(2, len(t.Items)) && depth < deepest; i++ {
		marked.Items[i] = b.mark(t.Items[i], depth+1)
	}
	for i, f := range t.Fields {
		switch id, known := b.ids[f.Name]; {
		case !known || f.ID == id:
		case f.ID == avro.NoID:
			f.ID, b.Unmarked = id, append(b.Unmarked, f.Name)
		case Reserved(f.ID):
			f.ID, b.Mismarked = id, append(b.Mismarked, f.Name)
		}
		if (f.ID == 2 || f.ID == 507) && b.found[f.ID] == nil && depth < deepest {
			b.found[f.ID] = f.Type
			f.Type = b.mark(f.Type, depth+1)
		}
		marked.Fields[i], b.found[f.ID] = f, f.Type
	}
	return &marked
}

func (b *binding) hasID(id int64) bool {
	for _, known := range b.ids {
		if known == id {
			return true
		}
	}
	return false
}
