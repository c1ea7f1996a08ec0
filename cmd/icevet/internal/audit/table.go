// Package audit sums up the results of many tables: for each what is wrong with it, and for all of them
// the totals and a page of HTML.
package audit

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

// Table is what an audit keeps of one table. It does not grow with the table.
type Table struct {
	validate.Result        // without its findings
	Name            string // in the catalog, or else where it was read
	Namespace       string // empty without a catalog
	Faults          []Fault
	Files           Count // that break any rule
	DeleteFiles     int   // that are live
	Silenced        bool  // silences cover all that is wrong with it
	Silences        []*Silence
	Repair          string // the command, if one would fix something

	writers map[string]Count // of the faulty files; the empty name stands for those that are not known
}

// Fault is all that breaks one rule in one table.
type Fault struct {
	validate.Finding // the first
	Files            Count
	Writers          []string // the first few that are known

	unknown bool // the writer of some file is not known
}

const mostWriters = 3

// Count is a number of files, or a lower bound of it.
type Count struct {
	N       int
	AtLeast bool
}

func (c Count) String() string {
	if c.AtLeast {
		return "at least " + plain.Count(c.N, "file")
	}
	return plain.Count(c.N, "file")
}

func (c Count) plus(other Count) Count { return Count{c.N + other.N, c.AtLeast || other.AtLeast} }

// Silence is a silence as it is shown.
type Silence settings.Silence

func (s Silence) String() string {
	rules, until := "every rule", s.Until.UTC()
	if len(s.Rules) > 0 {
		rules = strings.Join(s.Rules, ", ")
	}
	end := until.Format(timeLayout)
	if until.Equal(until.Truncate(24 * time.Hour)) {
		end = "the end of " + until.AddDate(0, 0, -1).Format(time.DateOnly) + " UTC"
	}
	return fmt.Sprintf("silenced for %s until %s: %s", rules, end, s.Reason)
}

const timeLayout = "2006-01-02 15:04 UTC"

// Digest takes the result of a whole table. That has only the first findings, so delete files are counted by
// their own results.
func Digest(table validate.Result) Table {
	files := table.Files
	t := Table{Result: table, DeleteFiles: len(files), writers: map[string]Count{}}
	t.Findings, t.Result.Files = nil, nil
	for _, f := range table.Findings { // every broken rule has one
		if t.fault(f.Rule) == nil {
			t.Faults = append(t.Faults, Fault{Finding: f})
		}
	}

	// A copy of a table is not read at the paths that its findings give, so files are matched by name.
	rulesOfDeletes, unseen := map[string][]string{}, len(table.Findings)+table.FindingsOmitted
	for _, file := range files {
		if len(file.Findings) > 0 {
			name, rules := path.Base(file.URI), Rules(file.Findings)
			rulesOfDeletes[name] = append(rulesOfDeletes[name], rules...)
			unseen -= len(file.Findings) + file.FindingsOmitted
			t.count(rules, file.Findings[0].Writer, Count{N: 1}, true)
		}
	}
	others := map[string][]validate.Finding{}
	for _, f := range table.Findings {
		if !slices.Contains(rulesOfDeletes[path.Base(f.File)], f.Rule) {
			others[f.File] = append(others[f.File], f)
			unseen--
		}
	}
	sampled := !table.Coverage.DataFiles.Whole()
	for _, file := range slices.Sorted(maps.Keys(others)) {
		ofSample := sampled && slices.ContainsFunc(others[file], inOneFile)
		t.count(Rules(others[file]), others[file][0].Writer, Count{1, ofSample}, rulesOfDeletes[path.Base(file)] == nil)
	}

	if unseen > 0 || !table.Complete() {
		t.Files.AtLeast = len(t.Faults) > 0
		for i := range t.Faults {
			t.Faults[i].Files.AtLeast = true
		}
		for writer, n := range t.writers {
			t.writers[writer] = Count{n.N, true}
		}
	}
	return t
}

// inOneFile reports whether a fault shows only once its file is opened.
func inOneFile(f validate.Finding) bool {
	return f.Fix != rules.FixRestore && (f.Scope() == rules.FileScope || f.Scope() == rules.EntryScope)
}

// count takes one file and the rules that it breaks. It is fresh unless it was counted under other rules.
func (t *Table) count(rules []string, writer string, file Count, fresh bool) {
	for _, rule := range rules {
		if f := t.fault(rule); f != nil {
			f.Files = f.Files.plus(file)
			f.unknown = f.unknown || writer == ""
			if writer != "" && len(f.Writers) <= mostWriters && !slices.Contains(f.Writers, writer) {
				f.Writers = append(f.Writers, writer)
			}
		}
	}
	if fresh {
		t.Files, t.writers[writer] = t.Files.plus(file), t.writers[writer].plus(file)
	}
}

func (t *Table) fault(rule string) *Fault {
	if i := slices.IndexFunc(t.Faults, func(f Fault) bool { return f.Rule == rule }); i >= 0 {
		return &t.Faults[i]
	}
	return nil
}

// Rules returns the rules that the findings are of, each once and in order.
func Rules(findings []validate.Finding) (rules []string) {
	for _, f := range findings {
		rules = append(rules, f.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// Extent says how many files have the fault, and who wrote them if that is known.
func (f Fault) Extent() string {
	if len(f.Writers) == 0 {
		return f.Files.String()
	}
	text := f.Files.String() + " written by " + strings.Join(f.Writers[:min(len(f.Writers), mostWriters)], ", ")
	if f.unknown || len(f.Writers) > mostWriters {
		text += " and others"
	}
	return text
}

// Origin says which snapshot brought a fault, unless the finding's message does.
func Origin(f validate.Finding) string {
	switch {
	case f.SnapshotID == "" || f.Scope() == rules.HistoryScope:
		return ""
	case f.SoundSnapshotID == "":
		return fmt.Sprintf(" (added by snapshot %s)", f.SnapshotID)
	}
	return fmt.Sprintf(" (added by snapshot %s, after %s)", f.SnapshotID, f.SoundSnapshotID)
}
