package rules

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/iceberg"
)

// Damaged is a metadata file, manifest list or manifest that does not parse.
type Damaged struct {
	What string
	Err  error
}

var _ = define(Rule{
	ID: "metadata-damaged", Scope: SchemaScope, Severity: Fail, Effect: QueryFails,
	Summary: "A metadata file, manifest list or manifest is corrupt, lacks a required field, or refers to something that the table does not have.",
	Spec:    "The metadata file is JSON with the spec's fields, and holds every snapshot, schema, spec and sort order that is referred to, each once and well formed. Manifests and manifest lists are valid Avro files.",
	Remedy:  restore,
}, OnDamaged.check(func(d *Damaged, r *report) {
	r.found("the %s cannot be read: %v", d.What, d.Err).as("unreadable")
}), OnManifest.check(func(m *Manifest, r *report) {
	if m.live() > 0 && m.Table.Spec(m.SpecID) == nil {
		r.found("the manifest list gives the manifest partition spec %d, which the table does not have", m.SpecID)
	} else if m.Content != iceberg.DataManifest && m.Content != iceberg.DeleteManifest {
		r.found("the manifest list gives the manifest the content %d, which is neither data (0) nor deletes (1)", m.Content)
	} else if m.Mistyped != "" {
		r.found("the manifest's values for partition field %s are not of its type", m.Mistyped)
	} else if m.HasKey {
		r.found("the manifest list gives the manifest key_metadata, but it is not encrypted")
	}
}), OnList.check(func(l *List, r *report) {
	if summary, err := l.Snapshot.ParseSummary(); err != nil {
		r.found("the summary of snapshot %d cannot be read: %v", l.Snapshot.ID, err)
	} else if len(summary) == 0 && l.Snapshot.Sequence > 0 { // format v1 needs none
		r.found("snapshot %d has no summary", l.Snapshot.ID)
	} else if claimed, found := total(l.Snapshot, l.List, "total-data-files"); claimed != found {
		for _, other := range l.Table.Snapshots {
			if other.ID != l.Snapshot.ID && other.ManifestList == l.Snapshot.ManifestList {
				r.found("snapshot %d names the manifest list of snapshot %d, and its summary counts other files", l.Snapshot.ID, other.ID)
				break
			}
		}
	}
}), OnMetadata.check(requiredKeys), OnMetadata.check(snapshotReferences), OnMetadata.check(schemas), OnMetadata.check(specs), OnMetadata.check(sortOrders), OnMetadata.check(logs))

// required lists the keys that a format version adds to those that must be there.
var required = [...][]string{
	1: {"format-version", "location", "last-updated-ms", "last-column-id"},
	2: {"table-uuid", "last-sequence-number", "schemas", "current-schema-id", "partition-specs", "default-spec-id", "last-partition-id", "sort-orders", "default-sort-order-id"},
	3: {"next-row-id"},
}

var uuid = regexp.MustCompile(`^[[:xdigit:]]{1,8}(-[[:xdigit:]]{1,4}){3}-[[:xdigit:]]{1,12}$`)

func requiredKeys(t *iceberg.Metadata, r *report) {
	if t.Present["format-version"] && t.FormatVersion < 1 {
		r.found("there is no format version %d", t.FormatVersion)
	}
	if t.Present["table-uuid"] && !uuid.MatchString(t.UUID) {
		r.found("the table-uuid %q is not a UUID", t.UUID)
	}
	for _, key := range slices.Concat(required[:max(1, t.FormatVersion)+1]...) {
		if !t.Present[key] || key == "location" && t.Location == "" {
			r.found("the metadata has no %s", key)
		}
	}
	for _, pair := range [...][2]string{{"schemas", "current-schema-id"}, {"partition-specs", "default-spec-id"}, {"sort-orders", "default-sort-order-id"}} {
		if t.FormatVersion == 1 && t.Present[pair[0]] && !t.Present[pair[1]] {
			r.found("the metadata has %s, but no %s", pair[0], pair[1])
		}
	}
}

func snapshotReferences(t *iceberg.Metadata, r *report) {
	current := t.CurrentSnapshotID
	if current != iceberg.NoSnapshot && t.Snapshot(current) == nil {
		r.found("the current snapshot, %d, is not among the table's snapshots", current)
	}
	for _, name := range slices.Sorted(maps.Keys(t.Refs)) {
		switch ref := t.Refs[name]; {
		case ref.SnapshotID == iceberg.NoSnapshot && name == iceberg.Main && current == iceberg.NoSnapshot:
		case name == iceberg.Main && ref.SnapshotID != current:
			r.found("the branch main is at snapshot %d, but current-snapshot-id is %d", ref.SnapshotID, current).values(ref.SnapshotID, current)
		case t.Snapshot(ref.SnapshotID) == nil && name != iceberg.Main:
			r.found("ref %q is at snapshot %d, which is not among the table's snapshots", name, ref.SnapshotID)
		case !strings.EqualFold(ref.Type, "branch") && !strings.EqualFold(ref.Type, "tag"):
			r.found("ref %q is of type %q, which is neither branch nor tag", name, ref.Type)
		}
	}
	for i, s := range t.Snapshots {
		switch {
		case t.Snapshot(s.ID) != &t.Snapshots[i]:
			r.found("two snapshots have the id %d", s.ID)
		case s.Timestamp == 0:
			r.found("snapshot %d has no timestamp-ms", s.ID)
		case s.FirstRowID != nil && s.AddedRows == nil:
			r.found("snapshot %d has a first-row-id, but no added-rows", s.ID)
		case s.FirstRowID != nil && *s.FirstRowID < 0, s.AddedRows != nil && *s.AddedRows < 0:
			r.found("snapshot %d has a negative first-row-id or added-rows", s.ID)
		case s.Sequence > 0 && t.FormatVersion == 1:
			r.found("snapshot %d has the sequence number %d, but format version 1 has none", s.ID, s.Sequence).values(0, s.Sequence)
		case s.Sequence > t.LastSequence && t.FormatVersion >= 2 && t.Present["last-sequence-number"]:
			r.found("snapshot %d has the sequence number %d, but last-sequence-number is %d", s.ID, s.Sequence, t.LastSequence).values(s.Sequence, t.LastSequence)
		}
	}
}

// logs allows for clocks that differ by a minute, as iceberg-java does before it refuses the table.
func logs(t *iceberg.Metadata, r *report) {
	const skew = 60_000
	for i, log := range [...][]iceberg.LogEntry{t.SnapshotLog, t.MetadataLog} {
		name, key := [...]string{"snapshot-log", "metadata-log"}[i], [...]string{"snapshot-id", "metadata-file"}[i]
		if slices.ContainsFunc(log, func(e iceberg.LogEntry) bool { return e.Timestamp == nil || e.SnapshotID == nil && e.File == "" }) {
			r.found("an entry of %s lacks its timestamp-ms or its %s", name, key)
			continue
		}
		for i, entry := range log {
			next := t.Updated
			if i+1 < len(log) {
				next = *log[i+1].Timestamp
			}
			if *entry.Timestamp > next+skew && t.Present["last-updated-ms"] {
				r.found("the times in %s go back by more than a minute, from %d to %d", name, *entry.Timestamp, next)
				break
			}
		}
	}
}

var _ = define(Rule{
	ID: "snapshot-schema", Scope: SchemaScope, Severity: Fail, Effect: QueryFails,
	Summary:         "A snapshot names a schema that the table does not have.",
	Spec:            "A snapshot's schema-id is among the table's schemas for as long as the snapshot is. Time travel and tags read by it.",
	Remedy:          "Fix the writer. The fault ends when the snapshot expires.",
	CompactionCures: true,
}, OnMetadata.check(func(t *iceberg.Metadata, r *report) {
	known := map[int64]bool{}
	for _, s := range t.Schemas {
		known[s.ID] = true
	}
	for i, s := range t.Snapshots {
		if s.SchemaID != nil && !known[*s.SchemaID] && t.Present["schemas"] {
			r.found("snapshot %d names schema %d, which is not among the table's schemas", s.ID, *s.SchemaID).Blame(&t.Snapshots[i])
		}
	}
}))
