package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

func readersCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "readers [TARGET...]",
		Short: "Say which engines can read which tables",
		Long: `Check tables as icevet table does, and print what each engine does with each: reads, fails, wrong rows or
unknown. The engines are those of a table's property icevet.engines, or else of --engines, or else the
newest release that icevet knows of each.

Exit status: 1 if an engine that you have named fails or returns wrong rows, else 2 if a table could not be
checked in full, else 0.`,
		Example: "  icevet readers sales --catalog prod --engines trino=481,starrocks=4.1.1\n  icevet readers gs://lake/sales/orders --if deletion-vectors",
		RunE: func(cmd *cobra.Command, _ []string) error {
			var features []string
			o, err := newOpener(cmd)
			if err := cmp.Or(err, parseFlag(cmd.Flags(), "if", &features, parseChanges)); err != nil {
				return err
			}
			limitHeap(tableHeap)
			subjects, unfound, err := findSubjects(cmd, isPathOrMetadata)
			if err != nil {
				return err
			}
			var tables []audit.Table
			checker := tableChecker{opener: o}
			for _, table := range checker.checkAll(cmd.Context(), subjects) {
				tables = append(tables, table.digest)
			}
			for _, failure := range unfound {
				tables = append(tables, audit.Table{Result: unopened(failure.Subject(), validate.KindCommit, failure.Errs[0]), Name: failure.Subject()})
			}
			matrix := audit.NewMatrix(tables, o.opts.Engines, features...)
			if asJSON {
				err = printMatrixJSON(cmd.OutOrStdout(), matrix)
			} else {
				err = printMatrix(cmd.OutOrStdout(), matrix)
			}
			return cmp.Or(err, statusOfMatrix(matrix))
		},
	}
	addTableFlags(cmd.Flags())
	addScopeFlags(cmd.Flags())
	addEnginesFlag(cmd.Flags())
	cmd.Flags().StringSlice("if", nil, "answer as if the tables had a `FEATURE`, such as format-version=3 or deletion-vectors")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a table per line as JSON")
	return cmd
}

// parseChanges returns the names of the features that some changes, separated by commas, bring.
func parseChanges(changes string) (features []string, _ error) {
	for change := range strings.SplitSeq(changes, ",") {
		name := strings.ToLower(strings.Join(strings.Fields(change), ""))
		name = strings.ReplaceAll(name, "_", "-")
		about, known := readers.Describe(name)
		switch {
		case name == "" || name == "format-version=2":
		case name == "format-version=3":
			features = append(features, string(readers.FormatV3))
		case known && slices.Contains(readers.OnlyInV3, about.Feature):
			features = append(features, name, string(readers.FormatV3))
		case known:
			features = append(features, name)
		default:
			return nil, fmt.Errorf("%q is neither format-version=3 nor a feature: %s", change, strings.Join(featureNames(), ", "))
		}
	}
	return features, nil
}

func featureNames() (names []string) {
	for _, about := range readers.Features() {
		names = append(names, string(about.Feature))
	}
	return names
}

func statusOfMatrix(m audit.Matrix) error {
	harms := func(r readers.Reading) bool { return r.Outcome.Harms() }
	if slices.ContainsFunc(m.Rows, func(row audit.Row) bool { return row.Named && slices.ContainsFunc(row.Readers, harms) }) {
		return exitFaults
	}
	if slices.ContainsFunc(m.Rows, func(row audit.Row) bool { return row.Unchecked != "" }) {
		return exitUnchecked
	}
	return nil
}

func printMatrixJSON(w io.Writer, m audit.Matrix) error {
	for _, row := range m.Rows {
		if err := printJSON(w, row); err != nil {
			return err
		}
	}
	return nil
}

// printMatrix writes the grid, and then the reason for each cell but those that say reads.
func printMatrix(w io.Writer, m audit.Matrix) error {
	grid := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprint(grid, "TABLE")
	for _, e := range m.Engines {
		fmt.Fprint(grid, "\t", e)
	}
	for _, row := range m.Rows {
		fmt.Fprint(grid, "\n", plain.Line(row.Name))
		for _, e := range m.Engines {
			fmt.Fprint(grid, "\t", cmp.Or(row.Of(e).Outcome.Words(), "-"))
		}
	}
	fmt.Fprintln(grid)
	if err := grid.Flush(); err != nil {
		return err
	}
	for _, row := range m.Rows {
		if len(row.Reasons()) > 0 {
			fmt.Fprintf(w, "\n%s\n", plain.Line(row.Name))
		}
		for _, reason := range row.Reasons() {
			fmt.Fprintf(w, "  %s\n", plain.Line(reason))
		}
	}
	return nil
}
