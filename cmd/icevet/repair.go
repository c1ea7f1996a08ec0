package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/repair"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/internal/store/local"
)

func repairCommand() *cobra.Command {
	r := &repairer{out: repairPrinter{outcomes: map[outcome]int{}}}
	cmd := &cobra.Command{
		Use:   "repair TARGET...",
		Short: "Fix the faults of tables, with one commit each",
		Long: `Fix each fault whose right answer is certain: correct delete files, write entries and manifests
again, and put back what a commit lost. The result is proved on the rows before it is committed.
The rest is refused by name, with the last sound snapshot and what going back to it would lose.
No existing object is changed or removed, except for a local table's version hint. Without
--apply, print the plan and write nothing.

Without a catalog, a target is a local folder: a copy of a table, or a table that has a
metadata/version-hint.text.
` + catalogHelp + `
A namespace such as sales, or a glob such as 'sales.*', stands for its tables.

Exit status: 1 if a table is left faulty, as it is by a dry run; else 2 if one could not be checked
in full or its repair failed; else 0.`,
		Example: "  icevet repair sales --catalog https://lakekeeper.example.com/catalog --warehouse lake\n  icevet repair ./warehouse/sales/orders --apply",
		Args:    cobra.MinimumNArgs(1),
		RunE:    r.run,
	}
	flags := cmd.Flags()
	addTableFlags(flags)
	flags.BoolVar(&r.opts.Apply, "apply", false, "write the new files and commit")
	flags.BoolVar(&r.opts.Rollback, "rollback", false, "if a failure cannot be fixed, go back to the last sound snapshot and lose the later commits")
	flags.BoolVar(&r.opts.DropMissing, "drop-missing", false, "take out data files that are gone for good, and lose their rows")
	flags.BoolVar(&r.out.json, "json", false, "print a line of JSON for each table")
	flags.String("fail-on", "fail", "also fix files that only have warnings, with warn")
	flags.String("ref", iceberg.Main, "the branch to repair")
	flags.String("commits", "all", "how many commits to compare with their parents")
	flags.String("since", "", "accept what this `SNAPSHOT` and those before it did to the rows")
	flags.String("data-files", "all", "how many data files to open; 0 leaves them alone")
	flags.String("scan", "1GiB", "how many `bytes` of data files have their rows read in the search for faults, or all or 0")
	return cmd
}

// isFolderHere takes a single word for a namespace, unless something on this machine has that name.
func isFolderHere(target string) bool {
	_, err := os.Stat(target)
	return isLocalPath(target) && (err == nil || strings.Contains(target, "/"))
}

type repairer struct {
	opts repair.Options
	out  repairPrinter
}

// run takes one table after another. One that fails does not stop the others.
func (r *repairer) run(cmd *cobra.Command, _ []string) error {
	o, err := newOpener(cmd)
	if err := cmp.Or(parseFlag(cmd.Flags(), "fail-on", &r.opts.Threshold, settings.ParseThreshold), err); err != nil {
		return err
	}
	subjects, unfound, err := findSubjects(cmd, isFolderHere)
	if err != nil {
		return err
	}
	r.opts.Check = o.opts
	r.out.w, r.out.errW, r.out.threshold = cmd.OutOrStdout(), cmd.ErrOrStderr(), r.opts.Threshold
	for _, failure := range unfound {
		for i, target := range failure.Names {
			r.out.add(target, repair.Report{}, failure.Errs[i])
		}
	}
	for _, s := range subjects {
		report, err := repairOne(cmd.Context(), o, s, r.opts)
		r.out.add(s.name, report, err)
		if cmd.Context().Err() != nil {
			r.out.fail(errors.New("interrupted; run the command again for the other tables"))
			break
		}
	}
	return r.out.finish()
}

func repairOne(ctx context.Context, o opener, s subject, opts repair.Options) (repair.Report, error) {
	if s.table == nil {
		return repairFolder(ctx, s.name, opts)
	}
	t, err := o.locate(ctx, s)
	if t.unloaded {
		return repair.Report{}, err
	} else if err != nil {
		return repair.Report{}, fmt.Errorf("%s: %w", t.target, err)
	}
	opts.Check = t.opts
	return repair.Run(ctx, s.table, t.backend, opts)
}

func repairFolder(ctx context.Context, folder string, opts repair.Options) (repair.Report, error) {
	switch {
	case !store.Parse(folder).Local():
		return repair.Report{}, errors.New("a table in a bucket is committed to through its catalog; give --catalog")
	case iceberg.NamedAsMetadata(folder):
		return repair.Report{}, errors.New("give the table's folder, since a repair builds on whatever is current")
	}
	return repair.Run(ctx, catalog.Folder(folder), local.Store{}, opts)
}
