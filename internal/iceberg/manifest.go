package iceberg

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/format/ranged"
)

// Manifest is what reading a manifest showed.
type Manifest struct {
	ManifestFile
	Err    error // why the reading ended early
	Size   int64
	Header map[string]string // without the schemas
	Encoding
	PartitionFields []fact.Column // as its Avro schema has them, in the order of the spec. One that it lacks has no name
	KeyType         string        // the Avro type of the elements of equality_ids, if the schema has them

	Found                              Counts
	FoundMinSequence, FoundMaxSequence int64        // of the live entries
	Partitions                         []*Partition // theirs, each once
	Strays                             Sample       // live entries of the other content
	Unnumbered                         Sample       // existing entries without a sequence number
	WithoutRowIDs                      Sample       // live data files that have rows
	Unpartitioned                      []string     // the spec's fields that the entries lack
	Mistyped                           string       // a field of the spec whose values are not of its type

	entries  []*Entry // those that were kept
	fileType *avro.Type
}

// Sample counts some entries, and names the first.
type Sample struct {
	Count int64
	Path  string
}

func (s *Sample) add(path string) {
	s.Count++
	if s.Count == 1 {
		s.Path = path
	}
}

// manifestReader decodes one entry after another into the same place.
type manifestReader struct {
	*Manifest
	in        *ranged.File
	entry     Entry
	tuple     []byte
	decoded   uint32
	nextRowID int64 // for the next data file that has none

	spec       *Spec
	types      []Type
	tupleType  *avro.Type
	places     []int // of the spec's fields in the tuple, or -1
	partitions map[string]*Partition
	live       map[*Partition]bool
}

// read gives visit each entry that belongs in the manifest, always in the same place.
func (m *Manifest) read(in *ranged.File, table *Metadata, visit func(*Entry) error) error {
	b, err := bind(in, fieldIDs, "data_file", "file_path", "status", "file_format", "partition", "record_count", "file_size_in_bytes")
	if err != nil {
		return err
	}
	m.Size, m.Encoding, m.fileType, m.FoundMinSequence = in.Size(), b.Encoding, b.found[2], math.MaxInt64
	m.Header = map[string]string{}
	for _, key := range []string{"content", "partition-spec", "partition-spec-id", "format-version"} {
		if value, ok := b.Meta[key]; ok {
			m.Header[key] = value
		}
	}
	if i := b.Schema.ByID(135); i >= 0 && b.Schema[i].Type == fact.List {
		m.KeyType = b.Schema[i+1].Type
	}
	if m.SpecID == Unknown { // there is no manifest list
		m.SpecID, _ = strconv.ParseInt(m.Header["partition-spec-id"], 10, 64)
	}
	r := &manifestReader{Manifest: m, in: in, nextRowID: m.FirstRowID, tupleType: b.found[102], partitions: map[string]*Partition{}, live: map[*Partition]bool{}}
	r.bindSpec(table, b.Schema)
	return b.Each(func(c *avro.Cursor, _ *avro.Type) { r.decode(c, b.root) }, func() error {
		if belongs, err := r.count(); err != nil || !belongs {
			return err
		}
		return visit(&r.entry)
	})
}

func (r *manifestReader) bindSpec(table *Metadata, schema fact.Schema) {
	r.spec = cmp.Or(table.Spec(r.SpecID), &Spec{ID: r.SpecID})
	tuple := r.tupleType.Fields
	for _, branch := range r.tupleType.Items {
		tuple = append(tuple[:len(tuple):len(tuple)], branch.Fields...)
	}
	for i, field := range r.spec.Fields {
		place := slices.IndexFunc(tuple, func(f avro.Field) bool { return f.ID == field.FieldID })
		if place < 0 && i < len(tuple) && (tuple[i].ID == avro.NoID || r.Sequence == 0) { // format v1 needs no partition field ids
			place = i
			if r.Sequence > 0 {
				r.Unmarked = append(r.Unmarked, tuple[i].Name)
			}
		}
		if place < 0 && field.Transform != "void" {
			r.Unpartitioned = append(r.Unpartitioned, field.Name)
		}
		var column fact.Column
		if at := schema.ByID(102) + 1 + place; place >= 0 && at < len(schema) && schema[at].Name == tuple[place].Name {
			column = schema[at]
		}
		r.PartitionFields = append(r.PartitionFields, column)
		r.places, r.types = append(r.places, place), append(r.types, field.Transform.Result(table.TypeOf(field.SourceID)))
	}
}

func (r *manifestReader) decode(c *avro.Cursor, root *avro.Type) {
	e := &r.entry
	*e = Entry{Manifest: r.Manifest, SnapshotID: r.SnapshotID, Sequence: Unknown, FileSequence: r.Sequence, Format: e.Format, Offset: -1, Length: -1, Index: r.decoded, FirstRowID: Unknown}
	r.decoded++
	for _, f := range c.Fields(root) {
		switch f.ID {
		case 0:
			e.Status = c.Long(f.Type, -1)
		case 1:
			e.SnapshotID = c.Long(f.Type, r.SnapshotID)
		case 3:
			e.Sequence = c.Long(f.Type, Unknown)
		case 4:
			e.FileSequence = c.Long(f.Type, r.Sequence)
		case 2:
			start := c.Offset()
			r.decodeFile(c, f.Type)
			e.raw = c.Since(start)
		default:
			c.Skip(f.Type)
		}
	}
}

func (r *manifestReader) decodeFile(c *avro.Cursor, t *avro.Type) {
	e := &r.entry
	for _, f := range c.Fields(t) {
		switch f.ID {
		case 134:
			e.Content = c.Long(f.Type, Data)
		case 100:
			e.Path = string(c.Bytes(f.Type))
		case 101:
			if format := c.Bytes(f.Type); string(format) != e.Format {
				e.Format = string(format)
			}
		case 102:
			start := c.Offset()
			c.Skip(f.Type)
			r.tuple = c.Since(start)
		case 103:
			e.Rows = c.Long(f.Type, -1)
		case 104:
			e.Size = c.Long(f.Type, -1)
		case 135:
			c.Each(f.Type, func(t *avro.Type) { e.Keys = append(e.Keys, c.Long(t, -1)) })
		case 142:
			e.FirstRowID = c.Long(f.Type, Unknown)
		case 143:
			e.Referenced = string(c.Bytes(f.Type))
		case 144:
			e.Offset = c.Long(f.Type, -1)
		case 145:
			e.Length = c.Long(f.Type, -1)
		default:
			c.Skip(f.Type)
		}
	}
}

// count completes the entry, adds it to the manifest's facts, and reports whether it belongs in the manifest.
func (r *manifestReader) count() (belongs bool, err error) {
	e := &r.entry
	if e.Status < StatusExisting || e.Status > StatusDeleted {
		return false, fmt.Errorf("an entry has the unknown status %d", e.Status)
	} else if e.Status == StatusDeleted && (e.Content < Data || e.Content > EqualityDeletes) { // a live one is among the Strays
		return false, fmt.Errorf("an entry has the unknown content %d", e.Content)
	}
	if e.Sequence == Unknown {
		e.Sequence = r.Sequence
		if e.Status == StatusExisting && r.Sequence != 0 {
			e.Unnumbered = true
			r.Unnumbered.add(e.Path)
		}
	}
	if e.Partition, err = r.partition(); err != nil {
		return false, err
	}
	r.Found.Files[e.Status]++
	r.Found.Rows[e.Status] += e.Rows
	belongs = r.Content == DataManifest && e.Content == Data ||
		r.Content == DeleteManifest && (e.Content == PositionDeletes || e.Content == EqualityDeletes)
	if e.Status == StatusDeleted {
		return belongs, nil
	}
	r.FoundMaxSequence = max(r.FoundMaxSequence, e.Sequence)
	r.FoundMinSequence = min(r.FoundMinSequence, e.Sequence)
	if e.Content == Data && e.FirstRowID == Unknown && r.nextRowID != Unknown {
		e.FirstRowID = r.nextRowID
		r.nextRowID += e.Rows
	}
	if e.Content == Data && e.FirstRowID == Unknown && e.Rows > 0 {
		r.WithoutRowIDs.add(e.Path)
	}
	if e.Content == PositionDeletes {
		e.boundPaths()
	}
	if !belongs {
		r.Strays.add(e.Path)
	}
	if !r.live[e.Partition] {
		r.live[e.Partition], r.Partitions = true, append(r.Partitions, e.Partition)
	}
	return belongs, nil
}

func (r *manifestReader) partition() (*Partition, error) {
	if p := r.partitions[string(r.tuple)]; p != nil {
		return p, nil
	}
	c := avro.NewCursor(bytes.Clone(r.tuple))
	var stored []any
	for _, f := range c.Fields(r.tupleType) {
		stored = append(stored, c.Value(f.Type))
	}
	p := &Partition{Spec: r.spec, Types: r.types, Values: make([]any, len(r.places))}
	for i, place := range r.places {
		if place < 0 || place >= len(stored) {
			continue
		}
		value, ok := r.types[i].Value(stored[place])
		if !ok {
			r.Mistyped = r.spec.Fields[i].Name
		}
		p.Values[i] = value
		if !ok || value == nil && r.spec.Fields[i].Transform != "void" { // of a type that icevet cannot order
			p.Values[i] = stored[place]
		}
	}
	r.partitions[string(r.tuple)] = p
	const bytesPerPartition, bytesPerValue = 200, 50
	return p, r.in.Reserve(int64(bytesPerPartition + 2*len(r.tuple) + bytesPerValue*len(p.Values)))
}

func (e *Entry) boundPaths() {
	e.LowerPath, e.UpperPath = e.Referenced, e.Referenced
	if e.Referenced != "" {
		return
	}
	lower, upper := e.Bounds(fact.FilePathID)
	e.LowerPath = string(lower)
	e.UpperPath = e.LowerPath
	if !bytes.Equal(lower, upper) {
		e.UpperPath = string(upper)
	}
}
