package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/icevet/icevet/validate/readers"
)

// rowsAbout returns the rows of a feature, or of a rule and its variants.
func rowsAbout(name string) []readers.Row {
	return slices.DeleteFunc(slices.Clone(readers.Rows()), func(row readers.Row) bool {
		return row.Subject != name && !strings.HasPrefix(row.Subject, name+"/")
	})
}

// explainOutcomes lists those rows, with their sources.
func explainOutcomes(name string) string {
	var b strings.Builder
	subject := name
	fmt.Fprintln(&b, "- Engines (the outcome is unknown for any other):")
	for _, row := range rowsAbout(name) {
		if row.Subject != subject {
			subject = row.Subject
			fmt.Fprintf(&b, "- Engines, for the variant %s:\n", strings.TrimPrefix(subject, name+"/"))
		}
		engine, outcome := strings.TrimSpace(row.Engine+" "+row.Versions.String()), row.Outcome.Words()
		if row.Detail != "" {
			outcome += ": " + row.Detail
		}
		fmt.Fprintf(&b, "  - %s: %s (%s; %s)\n", engine, outcome, row.Evidence, row.Source)
	}
	return b.String()
}

func explainFeature(about readers.About) string {
	text := fmt.Sprintf("## %s\n\nThis feature is %s.\n\n%s", about.Feature, about.Words, explainOutcomes(string(about.Feature)))
	if about.WayOut != "" {
		text += "- To do without it: " + about.WayOut + "\n"
	}
	return text
}
