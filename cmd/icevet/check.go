package main

import (
	"context"
	"fmt"
	"io"
	"path"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/internal/command"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

func checkCommand() *cobra.Command {
	c := &checker{faulty: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "check TARGET...",
		Short: "Check files, folders and gs:// prefixes",
		Long: `Check each file by itself, as the function does when it lands. Content decides what is a
delete file; everything else is skipped. A stored file is judged whether or not its table still uses
it, so a repaired table's old files still fail. To judge a table as it is now, use icevet table.

` + globHelp + `

Exit status: 1 if a file reaches --fail-on, else 2 if one could not be checked or the globs left
out every file, else 0.
` + silencesHelp,
		Example: "  icevet check gs://lake/sales/orders/data/\n  icevet check --json --depth footer ./warehouse",
		Args:    cobra.MinimumNArgs(1),
		RunE:    c.run,
	}
	c.addFlags(cmd.Flags(), "file", 10*time.Minute)
	cmd.Flags().StringArray("include", nil, "check only files that match these `globs`, separated by commas")
	cmd.Flags().StringArray("exclude", nil, "leave out files that match these `globs`, separated by commas")
	return cmd
}

type checker struct {
	report
	opener
	filter  settings.Filter
	leftOut int
	example string // of the names that were left out

	tables command.List    // for the first few tables that have faulty files
	faulty map[string]bool // whether a table is among those
}

func (c *checker) run(cmd *cobra.Command, targets []string) (err error) {
	ctx := cmd.Context()
	if c.filter, err = parseFilter(cmd.Flags()); err != nil {
		return err
	}
	if c.opener, err = c.start(cmd); err != nil {
		return err
	}
	for _, target := range targets {
		c.check(ctx, store.Canonical(target))
	}
	if ctx.Err() != nil {
		c.add(unopened("the remaining files", validate.KindOther, context.Cause(ctx)))
	}
	end := ending{noun: "file", next: c.next}
	if c.leftOut > 0 {
		end.remark = fmt.Sprintf("; %d left out by name", c.leftOut)
	}
	if err := c.finish(end); err != nil || c.leftOut == 0 || len(c.counts) > 0 {
		return err
	}
	return allLeftOut(c.example)
}

const mostHinted = 20

// add reports a result, and notes the table that a faulty file lies in.
func (c *checker) add(result validate.Result) {
	c.report.add(result)
	if len(result.Findings) == 0 {
		return
	}
	table := result.Table
	if table == "" && store.Parse(result.URI).Local() && strings.HasPrefix(result.URI, "data/") {
		table = "."
	}
	if table == "" {
		return
	}
	c.faulty[table] = c.faulty[table] || len(c.faulty) < mostHinted
	if c.faulty[table] {
		c.tables.Add(c.reach.On("table", "", table))
		if validate.Repairable(result.Findings, c.threshold) {
			c.repairs.Add(c.reach.On("repair", "", table))
		}
	}
}

// next sends the user to the tables, since a file says nothing of whether one still uses it.
func (c *checker) next(w io.Writer) {
	fmt.Fprintln(w, "These are stored files, live or not: a table that has been repaired keeps its old files until their snapshots expire.")
	switch {
	case len(c.faulty) == 0:
		fmt.Fprintln(w, "To see whether a table is faulty now, give its folder or name to `icevet table`.")
	case len(c.faulty) > mostHinted:
		printHints(w, fmt.Sprintf("To see which tables are faulty now, run this for the first %d of %d:", mostHinted, len(c.faulty)), c.tables)
	default:
		printHints(w, "To see whether a table is faulty now, run:", c.tables)
	}
	if len(c.advice)+len(c.repairs) > 0 {
		fmt.Fprintln(w, "\nIf it is:")
	}
	c.advise(w)
}

// check works through a target in batches, so that memory stays flat and results keep the listing's order.
func (c *checker) check(ctx context.Context, target string) {
	const batchFiles = 512
	workers := runtime.GOMAXPROCS(0)
	if store.Parse(target).Cloud() {
		workers = cloudReads
	}
	batch := make([]validate.Object, 0, batchFiles)
	results := make([]validate.Result, batchFiles)
	flush := func() {
		next := make(chan int, len(batch))
		for i := range batch {
			next <- i
		}
		close(next)
		var group sync.WaitGroup
		for range min(workers, len(batch)) {
			group.Go(func() {
				for i := range next {
					results[i] = validate.File(ctx, batch[i], c.opts)
				}
			})
		}
		group.Wait()
		for _, result := range results[:len(batch)] {
			if ctx.Err() == nil || result.Status != validate.Unchecked {
				c.add(result)
			}
		}
		batch = batch[:0]
	}
	for obj, err := range objects(ctx, c.stores, target) {
		switch {
		case ctx.Err() != nil:
			return
		case (err == nil || obj.URI != target && obj.Source != nil) && !c.filter.Match(namesIn(target, obj.URI)...): // never hide an unread folder
			c.leftOut, c.example = c.leftOut+1, namesIn(target, obj.URI)[0]
		case err != nil:
			flush()
			c.add(unopened(obj.URI, validate.KindOther, err))
		default:
			batch = append(batch, obj)
			if len(batch) == batchFiles {
				flush()
			}
		}
	}
	flush()
}

const globHelp = `A glob matches the path below the folder given, or an object's whole name in its bucket. One without
a slash, such as *.parquet or tmp, matches a file or folder at any depth.`

// namesIn returns what globs see: the path below the folder given, and in a bucket the object's name too.
func namesIn(target, uri string) []string {
	folder, l := store.Parse(target).Path, store.Parse(uri)
	below, ok := strings.CutPrefix(l.Path, asFolder(folder))
	if !ok { // the target is a file, or the start of some objects' names
		below = strings.TrimPrefix(path.Clean(l.Path), "/")
	}
	if l.Cloud() {
		return []string{below, l.Name()}
	}
	return []string{below}
}

func allLeftOut(example string) error {
	return fmt.Errorf("nothing was checked, because --include and --exclude left out every file, such as %q", example)
}
