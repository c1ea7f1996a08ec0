package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	incidents "github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// listedIncident is a line of --json.
type listedIncident struct {
	Table       string          `json:"table"`
	Name        string          `json:"table_name,omitempty"`
	State       incidents.Stage `json:"state"`
	Ref         string          `json:"ref,omitempty"`
	Opened      time.Time       `json:"opened_at"`
	OnMain      time.Time       `json:"on_main_since,omitzero"`
	Rules       []string        `json:"rules"`
	Files       int             `json:"files"`
	Writer      string          `json:"writer,omitempty"`
	Committer   string          `json:"committer,omitempty"`
	Owner       string          `json:"owner,omitempty"`
	QuietUntil  time.Time       `json:"quiet_until,omitzero"`
	QuietReason string          `json:"quiet_reason,omitempty"`
}

func incidentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "incidents",
		Short: "List the tables that are faulty now, or show, quiet or close their incidents",
		Long: `List the function's open incidents, oldest first and one on each line: the table, how far its fault has
got, when the incident opened, the rules, the number of files, the writer, and until when it is quiet.`,
		Example: "  icevet incidents --state-bucket my-project-icevet-state\n  icevet incidents show sales.orders",
		Args:    cobra.NoArgs,
	}
	addStateFlag(cmd.PersistentFlags())
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object for each incident")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		silences, err := newSilencer()
		if err != nil {
			return err
		}
		_, open, err := openIncidents(cmd)
		if err != nil {
			return err
		} else if len(open) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "No incident is open.")
		}
		columns := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for _, in := range open {
			if l := listIncident(in, silences); *asJSON {
				err = errors.Join(err, printJSON(cmd.OutOrStdout(), l))
			} else {
				fmt.Fprintln(columns, l)
			}
		}
		return errors.Join(err, columns.Flush())
	}
	cmd.AddCommand(showCommand(), ackCommand(), closeCommand())
	return cmd
}

func listIncident(in incidents.Incident, s silencer) listedIncident {
	l := listedIncident{
		Table: in.Table, Name: in.Name, State: in.Stage(), Ref: in.Faults[0].Ref, Opened: in.Opened.UTC(), OnMain: in.OnMain.UTC(),
		Rules: in.Rules(), Files: in.Files(), Writer: in.Writer, Committer: in.Committer, Owner: in.Owner,
	}
	for _, rule := range l.Rules {
		until, reason := in.Ack.Until, in.Ack.Reason
		if silence := s.silences.Covering(validate.Result{Table: in.Table, TableName: in.Name}, rule, s.now); silence != nil {
			until, reason = silence.Until, silence.Reason
		} else if !in.Ack.Quiets(rule, s.now) {
			l.QuietUntil, l.QuietReason = time.Time{}, ""
			break
		}
		if l.QuietUntil.IsZero() || until.Before(l.QuietUntil) {
			l.QuietUntil, l.QuietReason = until.UTC(), reason
		}
	}
	return l
}

// String returns the line's columns, separated by tabs.
func (l listedIncident) String() string {
	state := "not committed"
	if l.Ref != "" {
		state = "on " + l.Ref
	}
	columns := []string{cmp.Or(l.Name, l.Table), state, l.Opened.Format(time.RFC3339), strings.Join(l.Rules, ","), plain.Count(l.Files, "file"), l.Writer}
	if !l.QuietUntil.IsZero() {
		columns = append(columns, "quiet until "+l.QuietUntil.Format(time.RFC3339)+": "+l.QuietReason)
	}
	for i, text := range columns {
		columns[i] = plain.Line(text)
	}
	return strings.TrimSuffix(strings.Join(columns, "\t"), "\t")
}

const tablesHelp = "A table is given by its name or location, or by a glob such as 'sales.*'."

func closeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "close TABLE...",
		Short: "End incidents without a check",
		Long: `End the incidents of some tables. Slack is told at the next tick, and their faults are not announced
again. What their commits did to the rows is accepted.
` + tablesHelp,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, targets []string) error {
			return changeIncidents(cmd, targets, "Closed", func(in *incidents.Incident) { in.Close(time.Now()) })
		},
	}
}

func ackCommand() *cobra.Command {
	var untilText, reason string
	cmd := &cobra.Command{
		Use:   "ack TABLE... --until DATE --reason TEXT",
		Short: "Keep incidents out of Slack for a time",
		Long: `Stop the reminders and the news of open incidents. A rule that is broken later, and the end, are still
announced. The gate and icevet guard go on as before.
` + tablesHelp,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, targets []string) error {
			until, err := settings.ParseUntil(untilText)
			reason = plain.Clip(strings.TrimSpace(reason), 500)
			switch {
			case err != nil:
				return err
			case until.Before(time.Now()):
				return fmt.Errorf("--until: %s has passed", untilText)
			case reason == "":
				return errors.New("--reason is empty; say why, for whoever is on call next")
			}
			return changeIncidents(cmd, targets, "Quieted", func(in *incidents.Incident) { in.Acknowledge(until, reason, time.Now()) })
		},
	}
	cmd.Flags().StringVar(&untilText, "until", "", "the last quiet day in UTC, such as 2027-01-31, or a time")
	cmd.Flags().StringVar(&reason, "reason", "", "why")
	return cmd
}

// changeIncidents changes none unless every target has some.
func changeIncidents(cmd *cobra.Command, targets []string, did string, step func(*incidents.Incident)) error {
	book, open, err := openIncidents(cmd)
	if err != nil {
		return err
	}
	chosen := make([]bool, len(open))
	for _, target := range targets {
		places, err := matching(open, target)
		if err != nil {
			return err
		}
		for _, i := range places {
			chosen[i] = true
		}
	}
	for i, in := range open {
		if !chosen[i] {
			continue
		}
		if _, err := book.Update(cmd.Context(), in, step); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s the incident of %s.\n", did, plain.Line(cmp.Or(in.Name, in.Table)))
	}
	return nil
}

func tableTarget(typed string) string {
	return strings.TrimRight(store.Canonical(strings.TrimSpace(typed)), "/")
}

// matching returns the places of a target's incidents. A target is a glob only if it is no table's own name or location.
func matching(open []incidents.Incident, typed string) (places []int, _ error) {
	target := tableTarget(typed)
	for i, in := range open {
		if in.Table == target || in.Name == target && target != "" {
			places = append(places, i)
		}
	}
	if slices.ContainsFunc(places, func(i int) bool { return open[i].Table != open[places[0]].Table }) {
		return nil, fmt.Errorf("%q could mean %s or %s; give the location", target, open[places[0]].Table, open[places[1]].Table)
	}
	if glob, err := settings.ParseTables(target); len(places) == 0 && err == nil && strings.ContainsAny(target, "*?[{") {
		for i, in := range open {
			if glob.Match(in.Name, in.Table) {
				places = append(places, i)
			}
		}
	}
	if len(places) == 0 {
		return nil, fmt.Errorf("%q has no open incident; give a name or a location as `icevet incidents` lists it", target)
	}
	return places, nil
}
