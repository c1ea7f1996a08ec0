package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	incidents "github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/notify"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show TABLE",
		Short: "Tell the story of a table's last incidents",
		Long: `Say from when to when a table was wrong, in which snapshots and partitions, for how many rows, and what a
rollback discarded. An incident is kept for 15 days after its end.`,
		Args: cobra.ExactArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object for each incident")
	cmd.RunE = func(cmd *cobra.Command, targets []string) error {
		book, err := openBook(cmd)
		if err != nil {
			return err
		}
		target, shown := tableTarget(targets[0]), 0
		tables, err := book.Find(cmd.Context(), target)
		for _, in := range tables {
			for _, record := range in.Records() {
				shown++
				if !*asJSON {
					printRecord(cmd.OutOrStdout(), cmp.Or(in.Name, in.Table), record)
					continue
				}
				err = errors.Join(err, printJSON(cmd.OutOrStdout(), struct {
					Table string `json:"table"`
					Name  string `json:"table_name,omitempty"`
					incidents.Record
				}{in.Table, in.Name, record}))
			}
		}
		if err == nil && shown == 0 {
			return fmt.Errorf("no incident of %q is kept; give a table's name or location", target)
		}
		return err
	}
	return cmd
}

func printRecord(w io.Writer, table string, r incidents.Record) {
	at := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	list := func(label string, items []string) {
		if len(items) > 0 {
			printLine(w, label, strings.Join(items, ", "))
		}
	}
	printLine(w, "INCIDENT", table+", opened "+at(r.Opened))
	switch {
	case r.Impact.From.IsZero():
		printLine(w, "WRONG", "never: its files were not committed")
	case r.End == nil:
		printLine(w, "WRONG", "since "+at(r.Impact.From))
	case r.End.By == incidents.ByHand:
		printLine(w, "WRONG", "from "+at(r.Impact.From)+" on, and accepted at "+at(r.End.At))
	default:
		printLine(w, "WRONG", "from "+at(r.Impact.From)+" to "+at(cmp.Or(r.End.FixedAt, r.End.At)))
	}
	list("RULES", r.Impact.Rules)
	list("SNAPSHOTS", r.Impact.Snapshots)
	list("WHERE", r.Impact.Partitions)
	if r.Impact.Partial {
		printLine(w, "", "and more, which were not kept")
	}
	if r.Impact.Rows > 0 {
		printLine(w, "ROWS", countRows(r.Impact.Rows)+", as far as the findings say")
	}
	if r.Writer != "" {
		printLine(w, "WRITER", r.Writer)
	}
	label := "TIMELINE"
	for _, moment := range r.Timeline {
		printLine(w, label, at(moment.At)+" "+moment.What)
		label = ""
	}
	if r.End != nil {
		printLine(w, label, at(r.End.At)+" ended "+notify.Ending(*r.End))
		printDiscarded(w, r.End)
	}
	fmt.Fprintln(w)
}

func printDiscarded(w io.Writer, end *incidents.End) {
	if len(end.Discarded) == 0 {
		return
	}
	printLine(w, "DISCARDED", plain.Count(len(end.Discarded)+end.More, "commit")+", whose work must be run again:")
	for _, c := range end.Discarded {
		printLine(w, "", strings.TrimRight(strings.Join([]string{c.Snapshot, c.At.Format(time.RFC3339), c.Operation, c.Committer}, ", "), ", "))
	}
	if end.More > 0 {
		printLine(w, "", fmt.Sprintf("and %d later ones", end.More))
	}
}
