package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md and the end of docs/readers.md")

// ruleReference is the text of docs/rules.md.
func ruleReference() string {
	var b strings.Builder
	b.WriteString(`# Rules

<!-- Generated from the rule list in validate/ by "make docs". -->

` + "`icevet explain RULE`" + ` prints a rule with what each engine does. [Readers](readers.md) has that for all rules.

| Rule | Status | Fault | What Iceberg requires | Remedy |
|---|---|---|---|---|
`)
	for _, r := range rules.All() {
		fmt.Fprintf(&b, "| <a id=%q></a>%[1]s | %s | %s | %s | %s |\n", r.ID, r.Severity, r.Summary, r.Spec, r.Remedy)
	}
	return b.String()
}

// outcomeReference is the part of docs/readers.md that is written from the table of outcomes.
func outcomeReference() string {
	var features, faults []string
	for _, row := range readers.Rows() {
		if _, isFeature := readers.Describe(row.Subject); isFeature {
			features = appendNew(features, row.Subject)
		} else {
			faults = appendNew(faults, row.Subject)
		}
	}
	return "### Legal features\n\n" + outcomeGrid(features) + "\n### Faults\n\n" + outcomeGrid(faults)
}

func outcomeGrid(subjects []string) string {
	var b strings.Builder
	engines := readers.Newest()
	b.WriteString("| |")
	for _, e := range engines {
		fmt.Fprintf(&b, " %s |", readers.Engine{Name: e.Name})
	}
	b.WriteString("\n|---" + strings.Repeat("|---", len(engines)) + "|\n")
	for _, subject := range subjects {
		fmt.Fprintf(&b, "| `%s` |", subject)
		for _, e := range engines {
			fmt.Fprintf(&b, " %s |", outcomeCell(readers.RowsOf(subject, e.Name)))
		}
		b.WriteString("\n")
	}
	return b.String()
}

var evidenceMarks = map[readers.Evidence]string{readers.MeasuredOnce: "¹", readers.InSource: "ˢ", readers.Documented: "ᵈ"}

func outcomeCell(rows []readers.Row) string {
	var parts []string
	for _, row := range rows {
		outcome := row.Outcome.Words()
		if row.Outcome.Harms() {
			outcome = "**" + outcome + "**"
		}
		parts = append(parts, strings.TrimSpace(outcome+" "+row.Versions.String())+evidenceMarks[row.Evidence])
	}
	return cmp.Or(strings.Join(parts, "; "), string(readers.Unknown))
}

func wantCurrent(t *testing.T, path, want string) {
	if *update {
		check(os.WriteFile(path, []byte(want), 0o644))
	}
	if string(must(os.ReadFile(path))) != want {
		t.Errorf("%s is stale; run make docs", path)
	}
}

func TestTheRuleReferenceIsCurrent(t *testing.T) {
	wantCurrent(t, "../../docs/rules.md", ruleReference())

	const path, mark = "../../docs/readers.md", "<!-- The rest is written from validate/readers/outcomes.tsv by \"make docs\". -->\n\n"
	prose, _, _ := strings.Cut(string(must(os.ReadFile(path))), mark)
	wantCurrent(t, path, prose+mark+outcomeReference())
}
