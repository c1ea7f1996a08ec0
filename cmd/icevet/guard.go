package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/iceberg"
	incidents "github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

func guardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "guard TABLE",
		Short: "Exit with 0 only if it is safe to compact a table and to expire its snapshots",
		Long: `Check a table as icevet table does, for a scheduler that is about to maintain it. Given the state bucket, an
open incident blocks too. Silences and acknowledgements do not count. A loss that has been accepted, with
--since or by closing its incident, does not block.

Exit status: 1 if the table fails or has an open incident, else 2 if it could not be checked in full, else 0.`,
		Example: "  icevet guard sales.orders --catalog prod && ./compact-orders",
		Args:    cobra.ExactArgs(1),
		RunE:    guard,
	}
	addTableFlags(cmd.Flags())
	addScopeFlags(cmd.Flags())
	addStateFlag(cmd.Flags())
	return cmd
}

func guard(cmd *cobra.Command, _ []string) error {
	limitHeap(tableHeap)
	t, err := openOne(cmd)
	if err != nil {
		return err
	}
	t.opts.NoEngines = true // a compaction may be what lets an engine read the table
	var blocking []string
	if bucket, _ := flagText(cmd.Flags(), "state-bucket"); strings.TrimSpace(bucket) != "" {
		if blocking, err = t.heedIncident(cmd); err != nil {
			return err
		}
	}
	result := t.check(cmd.Context())
	w := cmd.OutOrStdout()
	printTable(w, audit.Digest(result), false, false)
	if len(blocking) > 0 {
		printLine(w, "INCIDENT", "one is open, for "+strings.Join(blocking, ", "))
	}
	switch {
	case result.Status == validate.Fail || len(blocking) > 0:
		fmt.Fprintln(w, "Do not compact this table, or expire its snapshots.")
		return exitFaults
	case result.Status == validate.Unchecked:
		fmt.Fprintln(w, "It is not known to be safe to compact this table, or to expire its snapshots.")
		return exitUnchecked
	}
	fmt.Fprintln(w, "It is safe to compact this table, and to expire its snapshots.")
	return nil
}

// heedIncident accepts the losses that have been closed by hand, and returns the rules of the faults that still block.
func (t *openTable) heedIncident(cmd *cobra.Command) (blocking []string, _ error) {
	ctx := cmd.Context()
	book, err := openBook(cmd)
	if err != nil {
		return nil, err
	}
	table, err := t.read(ctx)
	if err != nil {
		return nil, err
	}
	in, err := book.Get(ctx, incidents.ID{Table: table.Locator.Name(t.change.File.URI), UUID: table.UUID})
	if err != nil {
		return nil, err
	}
	ref := cmp.Or(t.opts.Ref, iceberg.Main)
	closed, later := in.AcceptedOn(table.Metadata, ref), map[string]bool{}
	for s := range table.Ancestors(table.Head(ref)) {
		id := strconv.FormatInt(s.ID, 10)
		if id == closed || id == t.opts.Since {
			t.opts.Since = id
			break
		}
		later[id] = true
	}
	for _, f := range in.Faults {
		accepted := t.opts.Since != "" && f.Scope() == rules.HistoryScope && f.Ref == ref && !later[f.SnapshotID]
		if in.Open() && !f.Gone && !accepted && !f.Legal() {
			blocking = appendNew(blocking, f.Rule)
		}
	}
	return blocking, nil
}
