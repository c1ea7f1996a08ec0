package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/format/fact"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/store"
)

// Entry is the live entry of a delete file, or in Stored of a data file.
type Entry struct {
	*iceberg.Entry
	Table        *iceberg.Metadata
	Aliases      map[string]string // of schemes
	AddedUnderV3 bool
	LiveVectors  int // of the data file, if this is one of them
}

var _ = define(Rule{
	ID: "entry-scheme", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixCopy,
	Summary: "A manifest names a delete file with another scheme than the table's, as Doris does with s3:// on other stores.",
	Spec:    "file_path is the file's full URI. An engine picks the file system by its scheme.",
	Remedy:  rewrite + " If every engine can open the bucket both ways, set a scheme alias.",
}, OnEntry.check(func(e *Entry, r *report) {
	r.scheme(e, false)
}))

var _ = define(Rule{
	ID: "entry-scheme-alias", Scope: EntryScope, Severity: Warn, Effect: Nonconforming, Fix: FixCopy,
	Summary: "A manifest names a delete file with an alias of the table's scheme.",
	Spec:    "file_path is the file's full URI. s3, s3a and s3n count as aliases of each other, as does any pair that you set.",
	Remedy:  "Nothing, while every engine can open the bucket both ways. Otherwise run `icevet repair --fail-on warn`.",
}, OnEntry.check(func(e *Entry, r *report) {
	r.scheme(e, true)
}))

var _ = define(Rule{
	ID: "entry-version", Scope: EntryScope, Severity: Fail, Effect: WrongRows,
	Summary: "A commit adds a kind of delete that the table's format version forbids.",
	Spec:    "Format v1 has no deletes, and v2 no deletion vectors. In v3 no position delete file may be added; those from before an upgrade stay valid.",
	Remedy:  "Stop that writer from writing to the table until it supports the table's version. Then compact the data files that it touched, once an engine returns the right rows.",
}, OnEntry.check(func(e *Entry, r *report) {
	switch version := e.Table.FormatVersion; {
	case version == 1, version == 2 && e.Vector():
		r.found("a table of format version %d cannot have this kind of delete", version).as("too-new")
	case version == 3 && e.AddedUnderV3 && e.Content == iceberg.PositionDeletes && !e.Vector():
		r.found("a position delete file was added under format version 3, which allows only deletion vectors").as("too-old")
	}
}))

var _ = define(Rule{
	ID: "entry-equality-ids", Scope: EntryScope, Severity: Fail, Effect: WrongRows, Fix: FixEntry,
	Summary: "An equality delete's equality_ids is empty, is not a list of int, or is not the key that the file was written with.",
	Spec:    "equality_ids is a list of int, required for an equality delete, that names columns of the table.",
	Remedy:  repairOrRollBack,
}, OnEntry.check(func(e *Entry, r *report) {
	switch last := e.Table.LastColumnID; {
	case e.Content != iceberg.EqualityDeletes:
	case len(e.Keys) == 0:
		r.found("the entry has no equality_ids").as("empty").fixedBy(FixManual)
	case e.Manifest.KeyType != fact.Int:
		r.found("the manifest stores equality_ids as %s; Iceberg requires int", e.Manifest.KeyType).as("type").values(fact.Int, e.Manifest.KeyType)
	case last > 0 && slices.Max(e.Keys) > last && slices.Max(e.Keys) <= fact.LastTableID:
		r.found("equality_ids names field id %d, but the table's ids end at %d", slices.Max(e.Keys), last).as("unknown").fixedBy(FixManual)
	}
}), OnDescribed.check(func(d *Described, r *report) {
	if q := d.File.Equality; q != nil && d.formatAgrees() && len(q.Declared) > 0 && len(d.Keys) > 0 && !slices.Equal(asSet(q.Declared), asSet(d.Keys)) {
		r.found("the file was written with the key %v, but the manifest's equality_ids is %v", q.Declared, d.Keys).
			as("other").fixedBy(FixManual).values(q.Declared, d.Keys)
	}
}))

var _ = define(Rule{
	ID: "vector-duplicate", Scope: EntryScope, Severity: Fail, Effect: QueryFails, Fix: FixVectors,
	Summary: "A data file has more than one live deletion vector.",
	Spec:    "A snapshot has at most one vector for each data file. A new one includes the old one's deletes and replaces it.",
	Remedy:  repairOrRollBack,
}, OnEntry.check(func(e *Entry, r *report) {
	if e.LiveVectors > 1 {
		r.found("data file %q has %d live deletion vectors", e.Referenced, e.LiveVectors).values(1, e.LiveVectors)
	}
}))

func asSet(ids []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// scheme objects to a scheme other than the table's, if it is an alias of that just when alias says so.
func (r *report) scheme(e *Entry, alias bool) {
	scheme, want := store.Parse(e.Path).Scheme, store.Parse(e.Table.Location).Scheme
	data := e.Table.Properties.Text(iceberg.DataPathKey)
	// Hadoop reads a path without a scheme from its default file system.
	if scheme == want || want == "" || scheme == "" && (want == "file" || want == "hdfs") || data != "" && scheme == store.Parse(data).Scheme {
		return
	}
	if alias == (cmp.Or(e.Aliases[scheme], scheme) == cmp.Or(e.Aliases[want], want) || strings.HasPrefix(scheme, "s3") && strings.HasPrefix(want, "s3")) {
		r.found("the manifest names the file with the scheme %q, but the table's is %q", scheme, want).values(want, cmp.Or(scheme, "none")).copyOf(e.Entry)
	}
}
