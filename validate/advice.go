package validate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate/internal/rules"
)

// Advice returns what to do about a failed result beyond each rule's Remedy, as plain sentences.
func (r Result) Advice() []string {
	if r.Status != Fail || r.Refused || !r.Repairable(Fail) {
		return r.Cautions()
	}
	return append(r.Cautions(), "To fix it, run this, read its plan, then add --apply: "+r.repairCommand())
}

// Cautions returns the Advice without its repair command, for a caller that knows the table's catalog and so a better one.
func (r Result) Cautions() (advice []string) {
	if r.Status != Fail {
		return nil
	}
	if r.dorisWithoutIDs() {
		advice = append(advice,
			"Upgrade Doris to 4.1.2 or later: 4.1.1 writes position delete files without field ids. The upgrade does not fix the files already written.",
			"Do not switch the table to copy-on-write: Doris does not implement it. 4.1.1 ignores the setting, and later versions refuse DELETE, UPDATE and MERGE under it.")
	}
	// A refused commit leaves the table nothing to fix.
	if !r.Refused && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Fail && f.Rule != rules.VectorBare.ID }) {
		advice = append(advice, "Do not compact the table until it is fixed: an engine that misreads the deletes would make the wrong rows permanent.")
	}
	return advice
}

func (r Result) dorisWithoutIDs() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool {
		// Doris's ORC files name only the library that wrote them.
		byName := r.Format != FormatParquet && strings.HasPrefix(path.Base(cmp.Or(f.File, r.URI)), "delete_pos_")
		return f.Rule == rules.FieldIDMissing.ID && (strings.HasPrefix(r.Writer, "Doris") || byName)
	})
}

// Repairable reports whether `icevet repair` has a way to fix some file of the result. It may still find that
// the right answer is not certain. The threshold is its --fail-on.
func (r Result) Repairable(threshold Status) bool {
	byFile := map[string][]Finding{}
	for _, f := range r.Findings {
		if f.Severity.Reaches(threshold) {
			byFile[f.File] = append(byFile[f.File], f)
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(byFile)), func(findings []Finding) bool {
		respelled := slices.ContainsFunc(findings, func(f Finding) bool { return f.Rule == rules.PathSpelling.ID })
		some := false
		for _, f := range findings {
			fixed := r.fixes(f)
			if some = some || fixed; !fixed && f.Severity == Fail && (!respelled || f.Rule != rules.EntryReference.ID) {
				return false
			}
		}
		return some
	})
}

func (r Result) fixes(f Finding) bool {
	switch rule, _ := LookupRule(f.Rule); {
	case rule.NeedsCopy && r.Kind == KindCommit:
		return cmp.Or(iceberg.FormatByName(f.File), "parquet") == "parquet"
	case rule.NeedsCopy:
		return r.Kind == KindPositionDelete && r.Format == FormatParquet
	default: // a name mapping helps only a file in which no column has an id
		return rule.Repairable && (f.Rule != rules.DataFieldIDs.ID || f.Column == "")
	}
}

func (r Result) repairCommand() string {
	target, catalog := cmp.Or(r.TableName, r.Table), " --catalog CATALOG_URL"
	if r.TableName == "" && store.Parse(r.URI).Scheme == "" { // a local copy, whatever location it records
		target, catalog = iceberg.TableOf(r.URI), ""
	}
	// A name that a terminal would not show as it is cannot be copied from one.
	if target == "" || plain.Line(target) != target || strings.HasPrefix(target, "-") {
		target = "TABLE"
	}
	if r.Ref != "" && r.Ref != iceberg.Main && plain.Line(r.Ref) == r.Ref {
		catalog += " --ref=" + shellescape.Quote(r.Ref)
	}
	return "icevet repair " + shellescape.Quote(target) + catalog
}
