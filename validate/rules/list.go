package rules

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
)

// List is a snapshot with its manifest list, beside those that came before.
type List struct {
	*iceberg.Diff
	Table *iceberg.Metadata
}

// Duplicate is a live entry of a data file that has another one, or that its commit marks as removed.
type Duplicate struct {
	*iceberg.Entry
	Removed bool
}

var _ = define(Rule{
	ID: "manifest-field-ids", Scope: ManifestScope, Severity: Fail, Effect: QueryFails, Fix: FixManifest,
	Summary: "The Avro schema of a manifest or manifest list lacks field ids, as ClickHouse 25.8 writes them, or has wrong ones.",
	Spec:    "Manifests and manifest lists are Iceberg files too: readers find their fields by the ids of the spec.",
	Remedy:  "Upgrade the writer. Then run `icevet repair`.",
}, OnManifest.check(func(m *Manifest, r *report) {
	r.specIDs("manifest", m.Encoding)
}), OnList.check(func(l *List, r *report) {
	r.specIDs("manifest list", l.List.Encoding)
}))

// specIDs reports the fields that do not have the id that the spec gives them.
func (r *report) specIDs(what string, e iceberg.Encoding) {
	if len(e.Mismarked) > 0 {
		r.found("the %s's Avro schema gives %s the id of another field", what, e.Mismarked[0]).as("wrong")
	}
	names := e.Unmarked
	if len(names) == 0 {
		return
	}
	f := r.found("the %s's Avro schema lacks the spec's field id for %s, such as %s", what, plain.Count(len(names), "field"), names[0])
	if !slices.ContainsFunc(names, iceberg.SpecName) {
		f.as("partition")
	}
}

var _ = define(Rule{
	ID: "manifest-partitions", Scope: ManifestScope, Severity: Fail, Effect: WrongRows, Fix: FixManifest,
	Summary: "The manifest list's summary of a manifest's partitions leaves out some that the manifest has.",
	Spec:    "partitions has a summary for each field of the spec, which covers the values of all live entries. Readers skip a manifest whose summary rules out a filter's values.",
	Remedy:  runRepair,
}, OnManifest.check(func(m *Manifest, r *report) {
	spec := m.Table.Spec(m.SpecID)
	if m.Summaries == nil || spec == nil || len(m.Partitions) == 0 || len(m.Unpartitioned) > 0 {
		return
	} else if len(m.Summaries) < len(spec.Fields) && !spec.Unpartitioned() {
		r.found("the manifest list sums up %s for the manifest, but its spec has %d", plain.Count(len(m.Summaries), "partition field"), len(spec.Fields)).
			as("short").values(len(spec.Fields), len(m.Summaries))
		return
	}
	for i, s := range m.Summaries[:min(len(m.Summaries), len(spec.Fields))] {
		t, name := m.Partitions[0].Types[i], spec.Fields[i].Name
		lower, lowerOK := t.Bound(s.Lower)
		upper, upperOK := t.Bound(s.Upper)
		j := slices.IndexFunc(m.Partitions, func(p *iceberg.Partition) bool {
			value := p.Values[i]
			return s.Excludes(t, value) && (t.Name() != "uuid" || value == nil || lower == nil || compare(t, value, lower) < 0 || compare(t, value, upper) > 0)
		})
		switch {
		case t == "" || m.Mistyped != "":
		case (!lowerOK || !upperOK) && t.Name() != "uuid", t.Width() > 0 && max(len(s.Lower), len(s.Upper)) > t.Width():
			r.found("the manifest list's bounds of partition field %s are no %s", name, t).in(name).as("width")
		case t.Name() == "string" && (!utf8.Valid(s.Lower) || !utf8.Valid(s.Upper)):
			r.found("the manifest list's bounds of partition field %s are not UTF-8", name).in(name)
		case j < 0:
		case m.Partitions[j].Values[i] == nil || fact.IsNaN(m.Partitions[j].Values[i]):
			r.found("the manifest list says that partition field %s is never %s, but the manifest has %s", name, t.Spell(m.Partitions[j].Values[i]), m.Partitions[j]).in(name).as(m.summaryVariant(s))
		default:
			r.found("the manifest list's bounds of partition field %s leave out %s, which the manifest has", name, m.Partitions[j]).in(name).as(m.summaryVariant(s)).
				quoting("the bounds are %s and %s", t.Spell(lower), t.Spell(upper))
		}
	}
}))

// summaryVariant tells apart the wrong summaries that some engines ignore.
func (m *Manifest) summaryVariant(s iceberg.FieldSummary) string {
	switch {
	case m.Content != iceberg.DataManifest:
		return "deletes"
	case s.Lower == nil || s.Upper == nil:
		return "no-bounds"
	}
	return ""
}

var _ = define(Rule{
	ID: "manifest-counts-wrong", Scope: ManifestScope, Severity: Warn, Effect: Nonconforming, Fix: FixManifest,
	Summary: "The manifest list's counts of a manifest's files or rows are wrong.",
	Spec:    "The list counts each manifest's added, existing and deleted files and their rows. Engines estimate a query's cost by them.",
	Remedy:  tidy,
}, OnManifest.check(func(m *Manifest, r *report) {
	for status, name := range [...]string{iceberg.StatusExisting: "existing", iceberg.StatusAdded: "added", iceberg.StatusDeleted: "deleted"} {
		if listed, found := m.Files[status], m.Found.Files[status]; listed != iceberg.Unknown && listed != found && !m.skipped() {
			r.found("the manifest has %s, but the manifest list counts %d", plain.Count(found, name+" file"), listed).values(found, listed)
		} else if listed, found := m.Rows[status], m.Found.Rows[status]; listed != iceberg.Unknown && listed != found && !m.skipped() && m.Content == iceberg.DataManifest {
			r.found("the manifest's %s files have %s, but the manifest list counts %d", name, plain.Count(found, "row"), listed).values(found, listed)
		}
	}
}))

var _ = define(Rule{
	ID: "sequence-invalid", Scope: ManifestScope, Severity: Fail, Effect: WrongRows, Fix: FixManifest,
	Summary: "A sequence number is missing, lies in the future, or is not above that of the parent snapshot.",
	Spec:    "Each commit takes the next sequence number, and only an added entry may leave its own out. Sequence numbers decide which deletes apply to a data file, and min_sequence_number which deletes the next commit may drop.",
	Remedy:  repairOrRollBack,
}, OnManifest.check(func(m *Manifest, r *report) {
	switch last := m.Snapshot.Sequence; {
	case m.Unnumbered.Count > 0:
		r.found("the manifest has %s with no sequence number, such as %q", plain.Count(m.Unnumbered.Count, "existing file"), m.Unnumbered.Path)
	case m.live() == 0:
	case m.FoundMaxSequence > last:
		r.found("the manifest has a file of sequence number %d, but the snapshot's is only %d", m.FoundMaxSequence, last).values(last, m.FoundMaxSequence)
	case m.FoundMinSequence < 0:
		r.found("the manifest has a file of sequence number %d", m.FoundMinSequence).values("0 or more", m.FoundMinSequence)
	case m.MinSequence > m.FoundMinSequence && m.Content == iceberg.DataManifest:
		r.found("the manifest list gives the manifest the min_sequence_number %d, but it has a file of %d", m.MinSequence, m.FoundMinSequence).
			values(m.FoundMinSequence, m.MinSequence)
	}
}), OnList.check(func(l *List, r *report) {
	s, parent := l.Snapshot, l.Table.Snapshot(l.Snapshot.ParentID())
	if parent != nil && s.Sequence <= parent.Sequence && (s.Sequence != 0 || parent.Sequence != 0) {
		r.found("snapshot %d has the sequence number %d, but its parent has %d already", s.ID, s.Sequence, parent.Sequence).
			as("snapshot").fixedBy(FixManual).values(parent.Sequence+1, s.Sequence)
	}
}))

var _ = define(Rule{
	ID: "data-file-twice", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixDuplicate,
	Summary: "A data file is live twice, or is still live after a commit has marked it as deleted.",
	Spec:    "A file is live at most once in a snapshot. Readers return its rows for each entry.",
	Remedy:  "Find what committed the file again: often a retry after a timeout. Then run `icevet repair`. Do not delete the file through an engine: that removes both entries.",
}, OnDuplicate.check(func(t *Duplicate, r *report) {
	if t.Removed {
		r.found("the commit marks the data file as deleted, but manifest %q still has it, with %s", t.Manifest.Path, plain.Count(t.Rows, "row")).
			as("marked").of(t.Entry, t.Rows)
	} else {
		r.found("the data file is live twice, so its %s are read twice; one entry is in manifest %q", plain.Count(t.Rows, "row"), t.Manifest.Path).
			values(1, 2).of(t.Entry, t.Rows)
	}
}), OnList.check(func(l *List, r *report) {
	for _, m := range l.Repeated {
		if m.Content == iceberg.DataManifest && iceberg.Live(m.Files) != 0 {
			r.found("the manifest list names manifest %q twice, so each of its data files is live twice", m.Path).as("manifest").values(1, 2)
		}
	}
}))

var _ = define(Rule{
	ID: "summary-totals", Scope: ManifestScope, Severity: Warn, Effect: Nonconforming, Fix: FixManifest,
	Summary: "The totals in a snapshot's summary are not those of its manifests.",
	Spec:    "total-records, total-data-files and total-delete-files are optional. Some engines answer count(*) from them.",
	Remedy:  "Tell the writer's maintainers. Later commits carry the error on, until `icevet repair --fail-on warn` writes the right totals.",
}, OnList.check(func(l *List, r *report) {
	for _, key := range []string{"total-records", "total-data-files", "total-delete-files"} {
		claimed, found := total(l.Snapshot, l.List, key)
		if l.From != nil && l.From.ID == l.Snapshot.ParentID() { // an error that is only carried on is the parent's
			if wasClaimed, wasFound := total(l.From, l.Before, key); wasClaimed-wasFound == claimed-found {
				continue
			}
		}
		if claimed != found {
			r.found("the summary of snapshot %d gives %s as %d, but its manifests have %d", l.Snapshot.ID, key, claimed, found).as(key).values(found, claimed)
		}
	}
}))

// total returns one of a summary's totals, and what the list's counts give. Both are 0 if one is unknown.
func total(s *iceberg.Snapshot, list *iceberg.List, key string) (claimed, found int64) {
	summary := s.Summary()
	claimed, ok := summary.Count(key)
	for _, m := range list.Manifests {
		n := iceberg.Live(m.Files)
		if key == "total-records" {
			n = iceberg.Live(m.Rows)
		}
		ok = ok && n != iceberg.Unknown
		if strings.Contains(key, "delete") == (m.Content != iceberg.DataManifest) {
			found += n
		}
	}
	if !ok {
		return 0, 0
	}
	return claimed, found
}
