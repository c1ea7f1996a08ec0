package iceberg

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/icevet/icevet/internal/format/avro"
)

// What a file holds. A deletion vector counts as position deletes.
const (
	Data            = 0
	PositionDeletes = 1
	EqualityDeletes = 2
)

// What a snapshot did with a file.
const (
	StatusExisting = 0
	StatusAdded    = 1
	StatusDeleted  = 2
)

// Entry is a manifest's description of one file, with what it inherits filled in.
type Entry struct {
	Manifest               *Manifest
	Status, Content        int64
	SnapshotID             int64
	Sequence, FileSequence int64
	Path, Format           string
	Partition              *Partition
	Rows, Size             int64
	Keys                   []int64 // equality_ids
	Referenced             string
	Offset, Length         int64 // of a vector, or -1
	FirstRowID             int64 // of a data file, or Unknown

	// Of position deletes: the least and the greatest path that they can name, going by the entry. Empty is unknown.
	LowerPath, UpperPath string

	Index      uint32 // its place in the manifest
	Unnumbered bool   // it is an existing entry without a sequence number, so Sequence is only its manifest's
	Fate       Fate   // of an entry that Diff.Keep returned

	raw   []byte // data_file as it is stored, for Metrics
	print uint64 // its fingerprint, once Former has taken that
}

// Key tells a live file from any other. Several vectors share one Puffin file.
type Key struct {
	Path   string
	Offset int64
}

// Key returns the file's identity.
func (e *Entry) Key() Key {
	if e.Vector() {
		return Key{e.Path, e.Offset}
	}
	return Key{Path: e.Path}
}

// Vector reports whether the entry is that of a deletion vector.
func (e *Entry) Vector() bool {
	return e.Content == PositionDeletes && strings.EqualFold(e.Format, "puffin")
}

// Scope returns the one data file that the entry says its position deletes are for, or "".
func (e *Entry) Scope() string {
	if e.LowerPath == e.UpperPath {
		return e.LowerPath
	}
	return ""
}

// WrittenAt returns the sequence number of the commit that added a delete file, whatever its entry claims.
func (m *Metadata) WrittenAt(e *Entry) int64 {
	written := e.FileSequence
	if s := m.Snapshot(e.SnapshotID); s != nil {
		written = s.Sequence
	}
	if e.Status == StatusAdded {
		written = max(written, e.FileSequence, e.Manifest.Sequence, e.Manifest.MinSequence)
	}
	return written
}

// Copy returns an entry that outlives the reading of its manifest. Its Metrics are empty unless asked for,
// since they are most of its bytes.
func (e *Entry) Copy(metrics bool) *Entry {
	kept := *e
	kept.raw = nil
	if metrics {
		kept.raw = bytes.Clone(e.raw)
	}
	return &kept
}

// DropMetrics frees them.
func (e *Entry) DropMetrics() { e.raw = nil }

// Bytes estimates the memory that e holds.
func (e *Entry) Bytes() int64 {
	const bytesPerEntry = 270
	return int64(bytesPerEntry + len(e.Path) + len(e.LowerPath) + len(e.raw) + 8*len(e.Keys))
}

// BytesOf estimates the memory that some entries hold.
func BytesOf(entries []*Entry) (size int64) {
	for _, e := range entries {
		size += e.Bytes()
	}
	return size
}

// Metrics are an entry's statistics, by field id.
type Metrics struct {
	Values, Nulls, NaNs map[int64]int64
	Lower, Upper        map[int64][]byte
	Splits              []int64
}

// Metrics decodes them. Those of another type than the spec's are left out.
func (e *Entry) Metrics() (m Metrics) {
	if e.raw == nil {
		return m
	}
	c := avro.NewCursor(e.raw)
	count := func(t *avro.Type) int64 { return c.Long(t, Unknown) }
	for _, f := range c.Fields(e.Manifest.fileType) {
		switch f.ID {
		case 109:
			m.Values = readMap(c, f.Type, count)
		case 110:
			m.Nulls = readMap(c, f.Type, count)
		case 137:
			m.NaNs = readMap(c, f.Type, count)
		case 125:
			m.Lower = readMap(c, f.Type, c.Bytes)
		case 128:
			m.Upper = readMap(c, f.Type, c.Bytes)
		case 132:
			c.Each(f.Type, func(t *avro.Type) { m.Splits = append(m.Splits, count(t)) })
		default:
			c.Skip(f.Type)
		}
	}
	return m
}

// Bounds returns those of one column, which is quicker than Metrics.
func (e *Entry) Bounds(id int64) (lower, upper []byte) {
	c := avro.NewCursor(e.raw)
	find := func(t *avro.Type) (bound []byte) {
		eachPair(c, t, func(key int64, value *avro.Type) {
			if b := c.Bytes(value); key == id {
				bound = b
			}
		})
		return bound
	}
	for _, f := range c.Fields(e.Manifest.fileType) {
		switch f.ID {
		case 125:
			lower = find(f.Type)
		case 128:
			upper = find(f.Type)
		default:
			c.Skip(f.Type)
		}
	}
	return lower, upper
}

// eachPair reads the keys of an array of records that have a key and a value. Visit reads each value.
func eachPair(c *avro.Cursor, t *avro.Type, visit func(key int64, value *avro.Type)) {
	c.Each(t, func(pair *avro.Type) {
		fields := c.Fields(pair)
		if len(fields) != 2 {
			c.Fail(fmt.Errorf("a map's pair has %d fields", len(fields)))
			return
		}
		visit(c.Long(fields[0].Type, Unknown), fields[1].Type)
	})
}

func readMap[V any](c *avro.Cursor, t *avro.Type, read func(*avro.Type) V) (m map[int64]V) {
	eachPair(c, t, func(key int64, valueType *avro.Type) {
		value := read(valueType)
		if m == nil {
			m = map[int64]V{}
		}
		if c.Err() == nil {
			m[key] = value
		}
	})
	return m
}

var seed = maphash.MakeSeed()

// Hash stands for a key where a table's keys would take too much memory.
func (k Key) Hash() uint64 { return maphash.String(seed, k.Path) + uint64(k.Offset) }

// NameHash is the same for all spellings of a path.
func NameHash(path string) uint64 { return maphash.String(seed, BaseName(path)) }

// fingerprint is the same for entries that say the same of their files, however their writers ordered it.
func (e *Entry) fingerprint() uint64 {
	type facts struct {
		content, rows, size, length   int64
		format, partition, referenced string
	}
	sum := maphash.Comparable(seed, facts{e.Content, e.Rows, e.Size, e.Length, strings.ToUpper(e.Format), e.Partition.String(), e.Referenced})
	c := avro.NewCursor(e.raw)
	for _, f := range c.Fields(e.Manifest.fileType) {
		switch f.ID {
		case 109, 110, 125, 128, 132, 135, 137:
			sum += c.SumItems(f.Type) * uint64(2*f.ID+1)
		default:
			c.Skip(f.Type)
		}
	}
	return sum
}
