package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate/scan"
)

func diffCommand() *cobra.Command {
	var from, to string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff TABLE",
		Short: "Count the rows that were added and removed between two snapshots",
		Long: `Count the rows that were added and removed between two snapshots, by partition. An updated row counts
as both, and one that has only moved to another file as neither. Only the files that differ are read,
and no row is printed. A snapshot is given by its id, or by a branch or tag.

` + catalogHelp + `

Exit status: 0 if the rows could be compared, else 2.`,
		Example: "  icevet diff gs://lake/sales/orders\n  icevet diff sales.orders --catalog prod --from main --to audit",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			t, err := openOne(cmd)
			if err != nil {
				return err
			}
			if t.doubt != nil {
				return fmt.Errorf("%s: %w", t.target, t.doubt)
			}
			table, err := t.read(ctx)
			if err != nil {
				return err
			}
			d, err := diffSnapshots(ctx, table, strings.TrimSpace(from), strings.TrimSpace(to))
			if err != nil {
				return err
			}
			d.Table = t.name
			if asJSON {
				return printJSON(cmd.OutOrStdout(), d)
			}
			return d.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `SNAPSHOT` to start from, if not the parent of --to")
	cmd.Flags().StringVar(&to, "to", iceberg.Main, "the `SNAPSHOT` to go to")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON")
	addTableFlags(cmd.Flags())
	return cmd
}

// rowDiff is the line of --json.
type rowDiff struct {
	Table string `json:"table"`
	From  string `json:"from,omitempty"` // none is the empty table
	To    string `json:"to"`
	scan.Difference
}

func diffSnapshots(ctx context.Context, table *iceberg.Table, fromName, toName string) (d rowDiff, err error) {
	to, err := findSnapshot(table.Metadata, toName)
	if err != nil {
		return d, fmt.Errorf("--to: %w", err)
	}
	from := table.Snapshot(to.ParentID())
	if fromName != "" {
		if from, err = findSnapshot(table.Metadata, fromName); err != nil {
			return d, fmt.Errorf("--from: %w", err)
		}
	} else if from == nil && (to.ParentID() != iceberg.NoSnapshot || to.Sequence > 1) {
		return d, fmt.Errorf("the table has no parent of snapshot %d, as after expiry; give --from", to.ID)
	}
	newer := to
	if from != nil && cmp.Or(cmp.Compare(from.Sequence, to.Sequence), cmp.Compare(from.Timestamp, to.Timestamp)) > 0 {
		newer = from
	}
	budget := limit.ForTable(ctx, time.Time{}, limit.TableMemory)
	defer budget.Release()
	scanner := &scan.Scanner{Table: table, Schema: cmp.Or(table.TreeAt(newer), table.ReadBy(nil)), AtOnce: limit.FilesAtOnce, Reserve: budget.Reserve}
	before, after, err := scanner.Between(ctx, from, to)
	if err == nil {
		d.Difference, err = scanner.Compare(ctx, before, after)
	}
	if err != nil {
		return d, fmt.Errorf("the rows cannot be compared: %w", err)
	}
	d.To = strconv.FormatInt(to.ID, 10)
	if from != nil {
		d.From = strconv.FormatInt(from.ID, 10)
	}
	return d, nil
}

// findSnapshot takes an id, a branch or a tag.
func findSnapshot(m *iceberg.Metadata, name string) (*iceberg.Snapshot, error) {
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil || m.Snapshot(id) == nil {
		id = m.Head(name)
	}
	if m.Snapshot(id) == nil && name == iceberg.Main {
		return nil, errors.New("the table has no commit")
	} else if m.Snapshot(id) == nil {
		return nil, fmt.Errorf("the table has no snapshot, branch or tag %q", name)
	}
	return m.Snapshot(id), nil
}

func (d rowDiff) print(out io.Writer) error {
	from := "the empty table"
	if d.From != "" {
		from = "snapshot " + d.From
	}
	fmt.Fprintf(out, "%s, from %s to snapshot %s: %s added, %d removed\n", plain.Line(d.Table), from, d.To, plain.Count(d.Added, "row"), d.Removed)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, p := range d.Partitions {
		fmt.Fprintf(w, "  %s\t%d added\t%d removed\n", plain.Line(p.Partition), p.Added, p.Removed)
	}
	if len(d.Skipped) > 0 {
		fmt.Fprintf(w, "The rows were compared without %s, since variant, geometry and geography values are not read.\n", plain.Line(plain.Some(d.Skipped, "column")))
	}
	fmt.Fprintf(w, "icevet read %s, of %s.\n", plain.Count(d.Files, "data file"), plain.Bytes(d.Bytes))
	return w.Flush()
}
