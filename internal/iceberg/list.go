package iceberg

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/icevet/icevet/internal/format/avro"
	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
)

// What a manifest holds.
const (
	DataManifest   = 0
	DeleteManifest = 1
)

// Unknown stands for a number that is absent or null.
const Unknown = -1 << 63

// ManifestFile is a manifest as a manifest list describes it. Format v1 can leave much of it Unknown.
type ManifestFile struct {
	Path                  string
	Length                int64
	Content, SpecID       int64
	SnapshotID            int64
	Sequence, MinSequence int64
	HasKey                bool  // it has key_metadata, which says that it is encrypted
	FirstRowID            int64 // of the first file that has none of its own
	Counts
	Summaries []FieldSummary // nil if there are none, and empty if there is an empty array
}

// Counts are a manifest's files and their rows, by status.
type Counts struct{ Files, Rows [StatusDeleted + 1]int64 }

// Live returns the sum of the added and the existing, or Unknown.
func Live(byStatus [StatusDeleted + 1]int64) int64 {
	if byStatus[StatusAdded] == Unknown || byStatus[StatusExisting] == Unknown {
		return Unknown
	}
	return byStatus[StatusAdded] + byStatus[StatusExisting]
}

// List is a snapshot's manifests.
type List struct {
	Manifests []ManifestFile
	Encoding
	Bytes int64 // an estimate of its memory
}

func undescribed(path string) ManifestFile {
	unknown := [...]int64{Unknown, Unknown, Unknown}
	return ManifestFile{Path: path, Length: Unknown, SpecID: Unknown, SnapshotID: Unknown, MinSequence: Unknown, FirstRowID: Unknown, Counts: Counts{unknown, unknown}}
}

func readList(in *ranged.File) (*List, error) {
	b, err := bind(in, listFieldIDs, "manifest_path", "manifest_length", "partition_spec_id", "added_snapshot_id")
	if err == nil && b.found[listFieldIDs["lower_bound"]] != nil {
		err = b.require("contains_null")
	}
	if err != nil {
		return nil, err
	}
	list := &List{Encoding: b.Encoding}
	var m ManifestFile
	var size int64
	numbers := map[int64]*int64{
		501: &m.Length, 502: &m.SpecID, 503: &m.SnapshotID, 515: &m.Sequence, 516: &m.MinSequence, 517: &m.Content, 520: &m.FirstRowID,
		504: &m.Files[StatusAdded], 505: &m.Files[StatusExisting], 506: &m.Files[StatusDeleted],
		512: &m.Rows[StatusAdded], 513: &m.Rows[StatusExisting], 514: &m.Rows[StatusDeleted],
	}
	return list, b.Each(func(c *avro.Cursor, _ *avro.Type) {
		const bytesPerManifest, bytesPerSummary = 400, 64
		m = undescribed("")
		for _, f := range c.Fields(b.root) {
			switch number := numbers[f.ID]; {
			case number != nil:
				*number = c.Long(f.Type, *number)
			case f.ID == 500:
				m.Path = string(c.Bytes(f.Type))
			case f.ID == 519:
				m.HasKey = c.Value(f.Type) != nil
			case f.ID == 507:
				m.Summaries = []FieldSummary{}
				if !c.Each(f.Type, func(t *avro.Type) { m.Summaries = append(m.Summaries, readSummary(c, t)) }) {
					m.Summaries = nil
				}
			default:
				c.Skip(f.Type)
			}
		}
		size = int64(bytesPerManifest + c.Offset() + bytesPerSummary*len(m.Summaries))
	}, func() error {
		list.Manifests, list.Bytes = append(list.Manifests, m), list.Bytes+size
		return in.Reserve(size)
	})
}

// inlineList reads the paths that a snapshot of format v1 may have in place of a manifest list.
func inlineList(text jsontext.Value) (*List, error) {
	var paths []string
	if len(text) == 0 || text.Kind() == 'n' {
		return nil, errors.New("the snapshot names none")
	} else if bytes.Count(text, []byte(",")) >= limit.InlineManifests {
		return nil, limit.Errorf("the snapshot names more manifests than the limit of %d", limit.InlineManifests)
	} else if json.Unmarshal(text, &paths, lenient) != nil {
		return nil, errors.New("the snapshot's manifests are not an array of paths")
	}
	list := &List{}
	for _, path := range paths {
		list.Manifests = append(list.Manifests, undescribed(path))
	}
	return list, nil
}

func readSummary(c *avro.Cursor, t *avro.Type) (s FieldSummary) {
	for _, f := range c.Fields(t) {
		switch f.ID {
		case 509:
			s.Null = c.Value(f.Type) == true
		case 518:
			s.NoNaN = c.Value(f.Type) == false
		case 510:
			s.Lower = bytes.Clone(c.Bytes(f.Type))
		case 511:
			s.Upper = bytes.Clone(c.Bytes(f.Type))
		default:
			c.Skip(f.Type)
		}
	}
	return s
}

// Split tells data manifests from delete manifests.
func Split(manifests []ManifestFile) (data, deletes []ManifestFile) {
	for _, m := range manifests {
		if m.Content == DataManifest {
			data = append(data, m)
		} else {
			deletes = append(deletes, m)
		}
	}
	return data, deletes
}

// LiveFiles returns how many live files the list counts in the manifests, or Unknown.
func LiveFiles(manifests []ManifestFile) (n int64) {
	for _, m := range manifests {
		if Live(m.Files) == Unknown {
			return Unknown
		}
		n += Live(m.Files)
	}
	return n
}
