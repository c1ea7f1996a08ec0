package audit

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate"
)

// Total is one row of the totals.
type Total struct {
	Name   string
	Tables Tally
	Files  Count // that are faulty
}

// Tally counts tables by their status.
type Tally struct{ All, Fail, Warn, Unchecked, Pass int }

func (t *Tally) add(status validate.Status) {
	t.All++
	switch status {
	case validate.Fail:
		t.Fail++
	case validate.Warn:
		t.Warn++
	case validate.Pass:
		t.Pass++
	default:
		t.Unchecked++
	}
}

// Totals sums up tables. Each list has the worst first.
type Totals struct {
	Total
	Rules, Writers, Namespaces []Total
	DeleteFiles, Silenced      int
}

// Sum returns the totals of the tables.
func Sum(tables []Table) (sum Totals) {
	rules, writers, namespaces := rows{}, rows{}, rows{}
	for _, t := range tables {
		sum.Tables.add(t.Status)
		sum.Files, sum.DeleteFiles = sum.Files.plus(t.Files), sum.DeleteFiles+t.DeleteFiles
		if t.Silenced {
			sum.Silenced++
		}
		for _, f := range t.Faults {
			rules.add(f.Rule, f.Severity, f.Files)
		}
		for writer, files := range t.writers {
			writers.add(cmp.Or(writer, "not known"), t.Status, files)
		}
		if t.Namespace != "" {
			namespaces.add(t.Namespace, t.Status, t.Files)
		}
	}
	sum.Rules, sum.Writers, sum.Namespaces = rules.sorted(), writers.sorted(), namespaces.sorted()
	return sum
}

type rows map[string]Total

func (r rows) add(name string, status validate.Status, files Count) {
	row := r[name]
	row.Name, row.Files = name, row.Files.plus(files)
	row.Tables.add(status)
	r[name] = row
}

func (r rows) sorted() []Total {
	return slices.SortedFunc(maps.Values(r), func(a, b Total) int {
		return cmp.Or(b.Tables.Fail-a.Tables.Fail, b.Tables.Unchecked-a.Tables.Unchecked, b.Tables.Warn-a.Tables.Warn, b.Files.N-a.Files.N, strings.Compare(a.Name, b.Name))
	})
}

// Print writes the totals for a terminal, with an empty line before them.
func (t Totals) Print(w io.Writer) {
	// Names come last, so that a long one pushes no column aside.
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	section := func(title string, rows []Total, cells func(Total) string) {
		if len(rows) > 0 {
			fmt.Fprintf(table, "\n%s:\n", title)
		}
		for _, row := range rows {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", plain.Count(row.Tables.All, "table"), cells(row), plain.Line(row.Name))
		}
	}
	files := func(row Total) string { return row.Files.String() }
	section("Faults by rule", t.Rules, files)
	section("Faults by writer", t.Writers, files)
	section("Tables by namespace", t.Namespaces, func(row Total) string {
		return fmt.Sprintf("%d fail\t%d warn\t%d unchecked\t%d pass", row.Tables.Fail, row.Tables.Warn, row.Tables.Unchecked, row.Tables.Pass)
	})
	_ = table.Flush() // the caller's writer keeps the error
}
