// Package iceberg reads a table's metadata file, manifest lists and manifests, any of which may be damaged.
//
// iceberg-go's readers are not used: they refuse manifests that Impala wrote, hide the header, and
// cannot be bounded, so that 65 KB of manifest can exhaust the memory.
package iceberg

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/icevet/icevet/internal/format/codec"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// Main is the branch that queries read unless they name another.
const Main = "main"

// NoSnapshot is the current snapshot of a table that has none.
const NoSnapshot = -1

// NewestVersion is the last format version that icevet knows.
const NewestVersion = 3

// Metadata is what icevet needs of a metadata file.
type Metadata struct {
	FormatVersion                 int
	UUID, ViewUUID, Location      string
	LastColumnID, LastSequence    int64
	LastPartitionID               int32
	Updated, NextRowID            int64
	SchemaID, SpecID, SortOrderID int64
	CurrentSnapshotID             int64
	Snapshots                     []Snapshot // oldest first
	Refs                          map[string]Ref
	Schemas                       []Schema
	Specs                         []Spec
	SortOrders                    []SortOrder
	SnapshotLog, MetadataLog      []LogEntry
	Properties                    Properties
	Present                       map[string]bool // which of the keys that icevet knows are there and not null

	byID    map[int64]*Snapshot
	columns func() *columns
}

// Properties are a table's. The spec has only strings for values.
type Properties map[string]any

// The properties that decide how a table is read, and its owner.
const (
	DataPathKey     = "write.data.path"
	MetadataPathKey = "write.metadata.path"
	NameMappingKey  = "schema.name-mapping.default"
	OwnerKey        = "owner"
)

// Text returns a property, or "" if it is absent or no string.
func (p Properties) Text(key string) string {
	text, _ := p[key].(string)
	return text
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID     int64  `json:"snapshot-id"`
	Type           string `json:"type"`
	MinSnapshots   *int64 `json:"min-snapshots-to-keep,omitempty"`
	MaxSnapshotAge *int64 `json:"max-snapshot-age-ms,omitempty"`
	MaxAge         *int64 `json:"max-ref-age-ms,omitempty"`
}

// SortOrder is one way in which a table is or was sorted.
type SortOrder struct {
	ID     *int64      `json:"order-id"`
	Fields []SpecField `json:"fields"`
}

// LogEntry is an earlier current snapshot, or an earlier metadata file.
type LogEntry struct {
	Timestamp  *int64 `json:"timestamp-ms"`
	SnapshotID *int64 `json:"snapshot-id,omitempty"`
	File       string `json:"metadata-file,omitempty"`
}

// lenient is what engines' JSON parsers accept.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

const gzipMagic = "\x1f\x8b"

// TextBytes returns how long the text of a metadata file is, as far as its stored bytes say.
func TextBytes(stored []byte) int64 {
	if len(stored) > 4 && bytes.HasPrefix(stored, []byte(gzipMagic)) { // gzip ends with the length
		return min(int64(binary.LittleEndian.Uint32(stored[len(stored)-4:])), limit.MetadataBytes)
	}
	return int64(len(stored))
}

// ReadStored returns the bytes of a metadata file.
func ReadStored(in *ranged.File) ([]byte, error) {
	if in.Size() > limit.MetadataBytes {
		return nil, errMetadataBytes
	}
	return in.Bytes(0, in.Size())
}

var errMetadataBytes = limit.Bytes("the metadata file", limit.MetadataBytes)

// ReadJSON returns the text of a metadata file, compressed with gzip or not.
func ReadJSON(in *ranged.File) ([]byte, error) {
	data, err := ReadStored(in)
	if err == nil && bytes.HasPrefix(data, []byte(gzipMagic)) {
		var text []byte
		if err = in.Resize(&text, int(TextBytes(data))); err == nil {
			data, err = codec.Expand(in, codec.Gzip, &text, data, "the metadata file", limit.MetadataBytes)
		}
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// ReadMetadata reads a metadata file. JSON that is no table's has no FormatVersion. With an error, the
// Metadata has what came before the fault.
func ReadMetadata(in *ranged.File) (*Metadata, error) {
	m := &Metadata{Present: map[string]bool{}, CurrentSnapshotID: NoSnapshot}
	text, err := ReadJSON(in)
	if err == nil {
		// An item of a growing slice is an object or a null, which is quicker to find by its rarer second letter.
		const bytesPerItem = 150
		items := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("ull"))
		err = in.Reserve(int64(len(text) + bytesPerItem*items))
	}
	if err == nil {
		err = m.decode(text)
	}
	slices.SortStableFunc(m.Snapshots, func(a, b Snapshot) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Timestamp, b.Timestamp))
	})
	for _, spec := range m.Specs {
		spec.numberFields()
	}
	m.index()
	return m, err
}

// index must follow each change of the snapshots or the schemas.
func (m *Metadata) index() {
	m.byID = make(map[int64]*Snapshot, len(m.Snapshots))
	for i := range m.Snapshots {
		m.byID[m.Snapshots[i].ID] = &m.Snapshots[i]
	}
	m.columns = sync.OnceValue(m.readColumns)
}

// members returns the fields by their keys in the file.
func (m *Metadata) members() map[string]any {
	return map[string]any{
		"format-version": &m.FormatVersion, "table-uuid": &m.UUID, "view-uuid": &m.ViewUUID, "location": &m.Location,
		"last-column-id": &m.LastColumnID, "last-sequence-number": &m.LastSequence, "last-updated-ms": &m.Updated,
		"last-partition-id": &m.LastPartitionID, "next-row-id": &m.NextRowID, "properties": &m.Properties,
		"current-schema-id": &m.SchemaID, "schemas": &m.Schemas,
		"default-spec-id": &m.SpecID, "partition-specs": &m.Specs,
		"default-sort-order-id": &m.SortOrderID, "sort-orders": &m.SortOrders,
		"current-snapshot-id": &m.CurrentSnapshotID, "snapshots": &m.Snapshots, "refs": &m.Refs,
		"snapshot-log": &m.SnapshotLog, "metadata-log": &m.MetadataLog,
	}
}

// decode makes one pass over the text, most of which may be the snapshots' summaries.
func (m *Metadata) decode(text []byte) error {
	var onlySchema Schema // the two keys of format v1
	var onlySpec Spec
	members := m.members()
	members["schema"], members["partition-spec"] = &onlySchema, &onlySpec.Fields
	d := jsontext.NewDecoder(bytes.NewBuffer(text), lenient)
	if d.PeekKind() != '{' {
		return inWords(d.SkipValue())
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = d.ReadToken(); err != nil {
			break
		}
		if key := token.String(); members[key] == nil || d.PeekKind() == 'n' {
			err = d.SkipValue()
		} else {
			m.Present[key], err = true, json.UnmarshalDecode(d, members[key])
		}
	}
	if !m.Present["schemas"] && m.Present["schema"] {
		m.Schemas, m.SchemaID = []Schema{onlySchema}, onlySchema.ID
	}
	if !m.Present["partition-specs"] && m.Present["partition-spec"] {
		m.Specs, m.SpecID = []Spec{onlySpec}, 0
	}
	return inWords(err)
}

// ErrNotJSON is wrapped by the error for a text that does not parse at all.
var ErrNotJSON = errors.New("it is not valid JSON")

// inWords leaves Go's types out of an error.
func inWords(err error) error {
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		if errors.Is(wrong.Err, strconv.ErrRange) {
			return fmt.Errorf("%s is %.40s, which overflows", wrong.JSONPointer, wrong.JSONValue)
		}
		return fmt.Errorf("%s has a value of the wrong type", wrong.JSONPointer)
	} else if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("%w at byte %d: %w", ErrNotJSON, broken.ByteOffset, broken.Err)
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrNotJSON, err)
	}
	return nil
}

// IsTable reports whether the JSON that was read is meant as a table's metadata.
func (m *Metadata) IsTable() bool { return m.Present["format-version"] || m.Present["table-uuid"] }

// Snapshot returns the snapshot with this id, or nil.
func (m *Metadata) Snapshot(id int64) *Snapshot { return m.byID[id] }

// Head returns the id of the snapshot that a branch or tag is at, or NoSnapshot.
func (m *Metadata) Head(name string) int64 {
	if ref, ok := m.Refs[name]; ok && (name != Main || m.CurrentSnapshotID == NoSnapshot) {
		return ref.SnapshotID
	} else if name == Main {
		return m.CurrentSnapshotID
	}
	return NoSnapshot
}

// Branches returns their names, main first.
func (m *Metadata) Branches() []string {
	names := []string{Main}
	for name, ref := range m.Refs {
		if name != Main && strings.EqualFold(ref.Type, "branch") {
			names = append(names, name)
		}
	}
	slices.Sort(names[1:])
	return names
}

// Previous returns the location of the metadata file that this one replaced, or "".
func (m *Metadata) Previous() string {
	if len(m.MetadataLog) == 0 {
		return ""
	}
	return m.MetadataLog[len(m.MetadataLog)-1].File
}
