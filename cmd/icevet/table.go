package main

import (
	"cmp"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
)

func tableCommand() *cobra.Command {
	var report tableReport
	var page string
	var requireDeletes bool
	cmd := &cobra.Command{
		Use:   "table [TARGET...]",
		Short: "Check a table's files, and what its commits did to the rows",
		Long: `Check a table's manifests, every live delete file, the footer of every data file, as many of their
rows as --scan allows, what each commit that is left did to the rows, and that the files of every
branch and tag are there. A target is a metadata file or a table's folder, local or on gs://. In a
folder, the metadata file with the highest version counts as current.

` + catalogHelp + `
A namespace such as sales, or a glob such as 'sales.*', stands for its tables, and no target for all.

Exit status: 1 if a table reaches --fail-on, else 2 if one could not be checked in full, else 0.
` + silencesHelp,
		Example: "  icevet table gs://lake/sales/orders\n  icevet table --catalog https://lakekeeper.example.com/catalog --warehouse lake\n  icevet table sales --catalog prod --report sales.html",
		RunE: func(cmd *cobra.Command, _ []string) error {
			o, err := report.start(cmd)
			if err := cmp.Or(err, checkPageName(page)); err != nil {
				return err
			}
			limitHeap(tableHeap)
			subjects, unfound, err := findSubjects(cmd, isPathOrMetadata)
			if err != nil {
				return err
			}
			report.expected = len(subjects)
			o.opts.Progress = report.progress()
			checker := tableChecker{opener: o, requireDeletes: requireDeletes, keepFiles: report.json || report.verbose}
			for _, table := range checker.checkAll(cmd.Context(), subjects) {
				report.add(table)
			}
			status := report.finish(unfound)
			if page == "" {
				return status
			}
			usedCatalog := unfound != nil || slices.ContainsFunc(subjects, func(s subject) bool { return s.table != nil })
			err = writePage(page, audit.Page{
				Subject: describeTargets(o.targets, report.reach, usedCatalog), Scope: describeScope(cmd.Flags()), Made: report.now,
				Tables: report.tables, Engines: o.opts.Engines, Advice: report.advice, Repairs: report.repairs.Lines(),
			})
			return cmp.Or(err, status)
		},
	}
	flags := cmd.Flags()
	report.addFlags(flags, "table", 0)
	addTableFlags(flags)
	addScopeFlags(flags)
	flags.StringVar(&page, "report", "", "also write the audit to `FILE.html`, as one page that needs no network")
	flags.BoolVar(&requireDeletes, "require-deletes", false, "call a table unchecked if it has no commit or no live delete file, as a test of a writer should")
	cmd.MarkFlagsMutuallyExclusive("require-deletes", "since") // the deletes might be older
	return cmd
}

// tableHeap keeps the garbage collector from letting a table of a million files take twice what it needs.
const tableHeap = 900 << 20

func limitHeap(bytes int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bytes)
	}
}
