package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/icevet/icevet/validate/rules"
)

// printRules writes a line for each rule.
func printRules(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range rules.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", r.ID, r.Severity, r.Summary)
	}
	return table.Flush()
}

// explainRule explains one rule, in text that is also Markdown.
func explainRule(r rules.Rule) string {
	return fmt.Sprintf("## %s\n\n%s\n\n- Status: %s (%s)\n- Spec: %s\n- Remedy: %s\n", r.ID, r.Summary, r.Severity, r.Effect, r.Spec, r.Remedy)
}
