// Package catalog finds a table's current metadata and commits a snapshot to it, through an Iceberg REST
// catalog or in a local folder.
//
// iceberg-go's catalogs are not used. They link its table package, whose start-up alone takes about as
// much CPU as `icevet check` needs for 10,000 files, and every command would pay for it.
package catalog

import (
	"encoding/json"
	"errors"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/iceberg"
)

// State is a table's metadata at one moment.
type State struct {
	Location string          `json:"metadata-location"` // of the metadata file
	Metadata json.RawMessage `json:"metadata"`
}

// Parse reads the metadata.
func (s State) Parse() (m *iceberg.Metadata, err error) {
	err = ranged.ReadBytes(s.Metadata, func(in *ranged.File) error {
		m, err = iceberg.ReadMetadata(in)
		return err
	})
	return m, err
}

// ErrRefused is matched by the error of a commit that is known not to have happened. After any other
// error it may have, or may yet.
var ErrRefused = errors.New("the commit was refused")

// ErrConflict is matched, beside ErrRefused, when another commit came first.
var ErrConflict = errors.New("another commit came first")

// ErrHint is matched by the error of a commit to a folder that has happened, though some readers will not see it.
var ErrHint = errors.New("the commit is made, but readers that go by the version hint do not see it")

// object is a JSON object whose values are kept as they are.
type object map[string]json.RawMessage

// Update is one commit. It moves a branch to a new snapshot, or back to an old one.
type Update struct {
	Branch      string
	To          *iceberg.Snapshot
	NameMapping iceberg.Mapping // if the table is to get one
}

// Steps returns the update as the updates of a REST commit.
func (u Update) Steps(m *iceberg.Metadata) (steps []iceberg.Update) {
	if m.Snapshot(u.To.ID) == nil {
		steps = append(steps, iceberg.Update{Action: iceberg.AddSnapshot, Snapshot: u.To})
	}
	if u.NameMapping != nil {
		text := string(encode(u.NameMapping))
		steps = append(steps, iceberg.Update{Action: iceberg.SetProperties, Updates: iceberg.Properties{iceberg.NameMappingKey: text}})
	}
	ref := m.Refs[u.Branch] // with its retention settings as they were
	ref.SnapshotID, ref.Type = u.To.ID, "branch"
	return append(steps, iceberg.Update{Action: iceberg.SetRef, RefName: u.Branch, Ref: ref})
}

// encode takes only values that JSON can hold.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// with returns the metadata file that follows this one once the update is committed. It keeps the fields that
// it does not know.
func (s State) with(u Update) ([]byte, error) {
	var file object
	before, err := s.Parse()
	if err = errors.Join(err, json.Unmarshal(s.Metadata, &file)); err != nil {
		return nil, err
	}
	after, err := before.Apply(u.Steps(before))
	if err != nil {
		return nil, err
	}
	add := func(key string, item any) {
		var list []json.RawMessage
		if text, ok := file[key]; ok {
			err = errors.Join(err, json.Unmarshal(text, &list))
		}
		file[key] = encode(append(list, encode(item)))
	}
	for _, snapshot := range after.Snapshots[len(before.Snapshots):] {
		add("snapshots", snapshot)
	}
	add("metadata-log", iceberg.LogEntry{File: s.Location, Timestamp: &before.Updated})
	changed := map[string]any{
		"current-snapshot-id": after.CurrentSnapshotID, "refs": after.Refs, "properties": after.Properties, "last-updated-ms": after.Updated,
	}
	if after.SnapshotLog != nil {
		changed["snapshot-log"] = after.SnapshotLog
	}
	if after.FormatVersion >= 2 {
		changed["last-sequence-number"] = after.LastSequence
	}
	if after.FormatVersion >= 3 {
		changed["next-row-id"] = after.NextRowID
	}
	for key, value := range changed {
		file[key] = encode(value)
	}
	return encode(file), err
}
