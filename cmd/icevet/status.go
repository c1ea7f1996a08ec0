package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icevet/icevet/internal/health"
	"github.com/icevet/icevet/internal/plain"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the deployment is alive, and which tables it does not cover",
		Long: `Say when the function last had an event, a tick and a sweep, how many of the catalog's tables the sweep
has checked, why it has not checked the others, and how much of their rows has been read.

Exit status: 1 if something is stale or uncovered, 2 if the state bucket cannot be read, else 0.`,
		Args: cobra.NoArgs,
	}
	addStateFlag(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		book, open, err := openIncidents(cmd)
		if err != nil {
			return err
		}
		status, err := health.Read(cmd.Context(), book.Bucket, time.Now())
		if err != nil {
			return err
		}
		status.Incidents = len(open)
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), status)
		} else {
			printStatus(cmd.OutOrStdout(), status)
		}
		if err == nil && !status.Healthy() {
			return exitFaults
		}
		return err
	}
	return cmd
}

func printStatus(w io.Writer, s health.Status) {
	last := func(label string, at time.Time) {
		if at.IsZero() {
			printLine(w, label, "none yet")
		} else {
			printLine(w, label, at.UTC().Format(time.RFC3339)+", "+humanize.Time(at))
		}
	}
	last("EVENT", s.Event)
	last("TICK", s.Tick)
	if s.Catalog {
		last("SWEEP", s.Sweep)
		printCovered(w, s)
	} else {
		printLine(w, "SWEEP", "none: without a catalog, only what is written is checked")
	}
	printLine(w, "INCIDENTS", fmt.Sprint(s.Incidents, " open"))
	for _, problem := range s.Problems {
		printLine(w, "STALE", problem)
	}
}

func printCovered(w io.Writer, s health.Status) {
	tables := fmt.Sprintf("%d of %s checked", s.Checked, plain.Count(s.Tables, "table"))
	if s.Excluded > 0 {
		tables += fmt.Sprintf("; include and exclude leave out %d", s.Excluded)
	}
	printLine(w, "TABLES", tables)
	for _, u := range s.Uncovered {
		printLine(w, "UNCOVERED", u.Table+": "+u.Reason)
	}
	rows := fmt.Sprintf("%d%% of %s read", s.Percent(), plain.Bytes(s.Bytes))
	if s.SweepsLeft > 0 {
		rows += "; the rest takes " + plain.Count(s.SweepsLeft, "day") + " at this budget, with one sweep a day"
	} else if s.SweepsLeft < 0 {
		rows += "; the budget for rows is 0"
	}
	printLine(w, "ROWS", rows)
}
