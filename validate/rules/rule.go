// Package rules holds every rule, in a file for each topic. A rule is given facts and objects to them.
// It reads nothing, locks nothing and counts no bytes.
package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Rule is one thing that can be wrong. The command line, the Slack alert and docs/rules.md all
// take their text from it.
type Rule struct {
	ID       string
	Scope    Scope
	Severity Status
	Effect   Effect
	Summary  string // the fault, in a line
	Spec     string // what Iceberg requires
	Remedy   string
	// Fix is the kind of fix that its findings have, unless one says otherwise. The default is FixManual.
	Fix Fix
	// Legal says that the table keeps to the spec, so that it is safe to maintain it.
	Legal bool
	// CompactionCures says that a compaction ends the fault, where with most it would make the harm permanent.
	CompactionCures bool
}

// Scope says where a rule's faults lie, and so what ends one.
type Scope string

// The scopes.
const (
	FileScope     Scope = "file"     // in a stored file; it ends when the table no longer lists the file
	EntryScope    Scope = "entry"    // in how a manifest describes a file; a new entry ends it too
	ManifestScope Scope = "manifest" // in a manifest, a manifest list or a summary
	SchemaScope   Scope = "schema"   // in the metadata file, with its schemas and specs
	HistoryScope  Scope = "history"  // in what a commit did to the rows; it stands until a later one undoes that
)

var byID = map[string]Rule{}

// define adds a rule, with its checks.
func define(rule Rule, checks ...func(*Rule)) *Rule {
	rule.Fix = cmp.Or(rule.Fix, FixManual)
	byID[rule.ID] = rule
	for _, register := range checks {
		register(&rule)
	}
	return &rule
}

// All returns every rule, ordered by id.
func All() []Rule {
	return slices.SortedFunc(maps.Values(byID), func(a, b Rule) int { return strings.Compare(a.ID, b.ID) })
}

// Lookup returns the rule with the given id.
func Lookup(id string) (Rule, bool) {
	rule, known := byID[id]
	return rule, known
}
