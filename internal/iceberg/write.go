package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/avro"
)

// avroSchema words the records of manifests and manifest lists for a format version.
type avroSchema int

func (avroSchema) record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[%s]}`, name, strings.Join(slices.DeleteFunc(fields, func(f string) bool { return f == "" }), ","))
}

// from leaves out a field that came with a later version.
func (s avroSchema) from(version avroSchema, field string) string {
	if s < version {
		return ""
	}
	return field
}

func required(name string, id int64, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":%s,"field-id":%d}`, name, avroType, id)
}

func optional(name string, id int64, avroType string) string {
	return fmt.Sprintf(`{"name":%q,"type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func array(id int64, items string) string {
	return fmt.Sprintf(`{"type":"array","items":%s,"element-id":%d}`, items, id)
}

func (s avroSchema) byColumn(name string, id, keyID int64, valueType string) string {
	pair := s.record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required("key", keyID, avroInt), required("value", keyID+1, valueType))
	return optional(name, id, `{"type":"array","logicalType":"map","items":`+pair+`}`)
}

const avroInt, avroLong, avroString, avroBytes, avroBoolean = `"int"`, `"long"`, `"string"`, `"bytes"`, `"boolean"`

func (s avroSchema) manifest(table *Metadata, p *Partition) string {
	var tuple []string
	for i, f := range p.Spec.Fields {
		t := p.Types[i]
		switch f.Transform {
		case "day":
			t = "date"
		case "void":
			t = table.TypeOf(f.SourceID)
		}
		tuple = append(tuple, optional(AvroName(f.Name), f.FieldID, t.avroType(f.FieldID)))
	}
	snapshotID, blockSize := optional("snapshot_id", 1, avroLong), ""
	if s == 1 {
		snapshotID, blockSize = required("snapshot_id", 1, avroLong), required("block_size_in_bytes", 105, avroLong)
	}
	return s.record("manifest_entry", required("status", 0, avroInt), snapshotID,
		s.from(2, optional("sequence_number", 3, avroLong)), s.from(2, optional("file_sequence_number", 4, avroLong)),
		required("data_file", 2, s.record("r2",
			s.from(2, required("content", 134, avroInt)), required("file_path", 100, avroString), required("file_format", 101, avroString),
			required("partition", 102, s.record("r102", tuple...)), required("record_count", 103, avroLong), required("file_size_in_bytes", 104, avroLong), blockSize,
			s.byColumn("column_sizes", 108, 117, avroLong), s.byColumn("value_counts", 109, 119, avroLong),
			s.byColumn("null_value_counts", 110, 121, avroLong), s.byColumn("nan_value_counts", 137, 138, avroLong),
			s.byColumn("lower_bounds", 125, 126, avroBytes), s.byColumn("upper_bounds", 128, 129, avroBytes),
			optional("key_metadata", 131, avroBytes), optional("split_offsets", 132, array(133, avroLong)),
			s.from(2, optional("equality_ids", 135, array(136, avroInt))), optional("sort_order_id", 140, avroInt),
			s.from(3, optional("first_row_id", 142, avroLong)), s.from(2, optional("referenced_data_file", 143, avroString)),
			s.from(3, optional("content_offset", 144, avroLong)), s.from(3, optional("content_size_in_bytes", 145, avroLong)))))
}

func (s avroSchema) list() string {
	return s.record("manifest_file",
		required("manifest_path", 500, avroString), required("manifest_length", 501, avroLong), required("partition_spec_id", 502, avroInt),
		s.from(2, required("content", 517, avroInt)), s.from(2, required("sequence_number", 515, avroLong)),
		s.from(2, required("min_sequence_number", 516, avroLong)), required("added_snapshot_id", 503, avroLong),
		required("added_files_count", 504, avroInt), required("existing_files_count", 505, avroInt), required("deleted_files_count", 506, avroInt),
		required("added_rows_count", 512, avroLong), required("existing_rows_count", 513, avroLong), required("deleted_rows_count", 514, avroLong),
		optional("partitions", 507, array(508, s.record("r508", required("contains_null", 509, avroBoolean), optional("contains_nan", 518, avroBoolean),
			optional("lower_bound", 510, avroBytes), optional("upper_bound", 511, avroBytes)))),
		s.from(3, optional("first_row_id", 520, avroLong)))
}

// when returns the value, or else null.
func when(present bool, value any) any {
	if !present {
		return nil
	}
	return value
}

func known(n int64) any { return when(n != Unknown, n) }

func pairs[V any](values map[int64]V, present func(V) bool) any {
	var list []avro.Record
	for _, id := range slices.Sorted(maps.Keys(values)) {
		if present(values[id]) {
			list = append(list, avro.Record{"key": id, "value": values[id]})
		}
	}
	return when(list != nil, list)
}

func (r *Record) avro(s *Snapshot) avro.Record {
	const blockBytes = 64 << 20 // what iceberg-java writes in a field that nothing reads
	tuple := avro.Record{}
	for i, f := range r.Partition.Spec.Fields {
		tuple[AvroName(f.Name)] = r.Partition.Types[i].avroValue(r.Partition.Values[i])
	}
	count, bound := func(n int64) bool { return n != Unknown }, func(b []byte) bool { return b != nil }
	snapshotID := s.ID
	if r.Status == StatusExisting {
		snapshotID = r.SnapshotID
	}
	file := avro.Record{
		"content": r.Content, "file_path": r.Path, "file_format": strings.ToUpper(r.Format), "partition": tuple,
		"record_count": r.Rows, "file_size_in_bytes": r.Size, "block_size_in_bytes": blockBytes,
		"column_sizes": pairs(r.Sizes, count), "value_counts": pairs(r.Values, count),
		"null_value_counts": pairs(r.Nulls, count), "nan_value_counts": pairs(r.NaNs, count),
		"lower_bounds": pairs(r.Lower, bound), "upper_bounds": pairs(r.Upper, bound),
		"key_metadata": when(r.KeyMetadata != nil, r.KeyMetadata), "split_offsets": when(r.Splits != nil, r.Splits),
		"equality_ids": when(r.Keys != nil, r.Keys), "sort_order_id": known(r.SortOrder),
		"first_row_id": known(r.FirstRowID), "referenced_data_file": when(r.Referenced != "", r.Referenced),
		"content_offset": when(r.Offset >= 0, r.Offset), "content_size_in_bytes": when(r.Length >= 0, r.Length),
	}
	return avro.Record{
		"status": r.Status, "snapshot_id": snapshotID, "data_file": file,
		"sequence_number": known(r.Sequence), "file_sequence_number": when(r.Status != StatusAdded, r.FileSequence),
	}
}

// WriteManifest returns a manifest of snapshot s, and its description without a path. The records have one
// spec, and are all of data or all of deletes. Those that lack row ids get them from the snapshot.
func (m *Metadata) WriteManifest(s *Snapshot, records []*Record) ([]byte, ManifestFile, error) {
	first := records[0].Partition
	file := ManifestFile{Content: min(records[0].Content, DeleteManifest), SpecID: first.Spec.ID, SnapshotID: s.ID, Sequence: s.Sequence, MinSequence: s.Sequence}
	for i, f := range first.Spec.Fields {
		if reads[first.Types[i].Name()] == nil && f.Transform != "void" {
			return nil, file, fmt.Errorf("the type of partition field %q is not known", f.Name)
		}
	}
	var partitions []*Partition
	var withoutRowIDs int64
	for _, r := range records {
		if r.Manifest != nil && (r.Manifest.Mistyped != "" || len(r.Manifest.Unpartitioned) > 0 || m.Spec(file.SpecID) == nil) {
			return nil, file, fmt.Errorf("the partition of %s does not fit the table's spec %d", r.Path, file.SpecID)
		}
		file.Files[r.Status]++
		file.Rows[r.Status] += r.Rows
		partitions = append(partitions, r.Partition)
		if r.Status != StatusDeleted && r.Sequence != Unknown {
			file.MinSequence = min(file.MinSequence, r.Sequence)
		}
		if r.Status != StatusDeleted && r.FirstRowID == Unknown {
			withoutRowIDs += r.Rows
		}
	}
	schema := m.schemaFor(first.Spec)
	spec, err := json.Marshal(append([]SpecField{}, first.Spec.Fields...))
	header := map[string][]byte{
		"schema": fmt.Appendf(nil, `{"type":"struct","schema-id":%d,"fields":%s}`, schema.ID, schema.RawFields), "schema-id": text(schema.ID),
		"partition-spec": spec, "partition-spec-id": text(file.SpecID), "format-version": text(m.FormatVersion),
	}
	if m.FormatVersion > 1 {
		header["content"] = []byte([...]string{DataManifest: "data", DeleteManifest: "deletes"}[file.Content])
	}
	data, writeErr := avro.Write(avroSchema(m.FormatVersion).manifest(m, first), header, records, func(r *Record) avro.Record { return r.avro(s) })
	file.Length, file.Summaries, file.FirstRowID = int64(len(data)), Summarize(partitions), s.takeRowIDs(file, withoutRowIDs)
	return data, file, cmp.Or(err, writeErr)
}

// schemaFor returns the current schema, or if that lacks a column of the spec, the newest that has them all.
func (m *Metadata) schemaFor(spec *Spec) Schema {
	for _, schema := range m.schemasNewestFirst() {
		fields, _ := schema.Fields() // a rule objects to one that does not parse
		if !slices.ContainsFunc(spec.Fields, func(p SpecField) bool {
			return !slices.ContainsFunc(fields, func(f Field) bool { return f.ID == p.SourceID })
		}) {
			return schema
		}
	}
	return *cmp.Or(m.Schema(m.SchemaID), &Schema{})
}

// takeRowIDs returns the first of some new row ids for a manifest, or Unknown if it is to have none.
func (s *Snapshot) takeRowIDs(m ManifestFile, rows int64) int64 {
	if s.FirstRowID == nil || m.Content != DataManifest {
		return Unknown
	}
	first := *s.FirstRowID + *s.AddedRows
	*s.AddedRows += rows
	return first
}

func text(number any) []byte { return fmt.Append(nil, number) }

// WriteList returns the manifest list of snapshot s. Manifests from before format v3 get row ids from the snapshot.
func (m *Metadata) WriteList(s *Snapshot, manifests []ManifestFile) ([]byte, error) {
	header := map[string][]byte{"snapshot-id": text(s.ID), "parent-snapshot-id": text(s.ParentID()), "format-version": text(m.FormatVersion)}
	if m.FormatVersion > 1 {
		header["sequence-number"] = text(s.Sequence)
	}
	if s.FirstRowID != nil {
		header["first-row-id"] = text(*s.FirstRowID)
	}
	return avro.Write(avroSchema(m.FormatVersion).list(), header, manifests, func(f ManifestFile) avro.Record {
		if f.FirstRowID == Unknown {
			f.FirstRowID = s.takeRowIDs(f, Live(f.Rows))
		}
		summaries := make([]avro.Record, len(f.Summaries))
		for i, s := range f.Summaries {
			summaries[i] = avro.Record{
				"contains_null": s.Null, "contains_nan": when(s.NoNaN, false),
				"lower_bound": when(s.Lower != nil, s.Lower), "upper_bound": when(s.Upper != nil, s.Upper),
			}
		}
		return avro.Record{
			"manifest_path": f.Path, "manifest_length": f.Length, "partition_spec_id": f.SpecID, "content": f.Content,
			"sequence_number": f.Sequence, "min_sequence_number": max(0, f.MinSequence), "added_snapshot_id": known(f.SnapshotID),
			"added_files_count": f.Files[StatusAdded], "added_rows_count": f.Rows[StatusAdded],
			"existing_files_count": f.Files[StatusExisting], "existing_rows_count": f.Rows[StatusExisting],
			"deleted_files_count": f.Files[StatusDeleted], "deleted_rows_count": f.Rows[StatusDeleted],
			"partitions": when(f.Summaries != nil, summaries), "first_row_id": known(f.FirstRowID),
		}
	})
}
