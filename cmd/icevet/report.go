package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
	"golang.org/x/time/rate"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/command"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/settings"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// report prints results as they come, and ends with advice, a summary and the exit status.
type report struct {
	json, verbose, showValues bool
	timeLimit                 time.Duration
	threshold                 validate.Status

	silencer
	reach command.Reach
	out   *bufio.Writer
	notes io.Writer // for what must be said beside JSON
	bar   *progressbar.ProgressBar

	counts   map[validate.Status]int
	standing map[validate.Status]bool // the statuses that are left once silences are applied
	silenced int                      // results of which nothing is left
	used     []*audit.Silence
	coverage validate.Coverage
	rules    []string
	advice   []string
	repairs  command.List
}

// addFlags adds those of every command that reports on the rules.
func (r *report) addFlags(flags *pflag.FlagSet, unit string, timeLimit time.Duration) {
	flags.BoolVar(&r.json, "json", false, "print a result per line as JSON, skipped files included")
	flags.BoolVarP(&r.verbose, "verbose", "v", false, "print every finding, and what passes or is skipped")
	flags.BoolVar(&r.showValues, "show-values", false, "quote the values of rows and bounds behind a finding; never in JSON or the report")
	flags.String("fail-on", "fail", "exit with 1 at this status: fail or warn")
	flags.String("depth", "rows", "how much of a delete file to read: footer or rows")
	flags.DurationVar(&r.timeLimit, "time-limit", timeLimit, "leave a "+unit+" unchecked after this long; 0 is no limit")
	addEnginesFlag(flags)
}

// start reads the flags, and returns the means to check what the report is about.
func (r *report) start(cmd *cobra.Command) (o opener, err error) {
	if o, err = newOpener(cmd); err != nil {
		return o, err
	}
	if r.timeLimit < 0 {
		return o, fmt.Errorf("--time-limit: %s is negative", r.timeLimit)
	}
	o.opts.TimeLimit = r.timeLimit
	if r.silencer, err = newSilencer(); err != nil {
		return o, err
	}
	if err := parseFlag(cmd.Flags(), "fail-on", &r.threshold, settings.ParseThreshold); err != nil {
		return o, err
	}
	r.reach = reachOf(cmd.Flags())
	r.reach.Ref, r.reach.Since, r.reach.FailOnWarn = o.opts.Ref, o.opts.Since, r.threshold == validate.Warn
	r.out, r.notes = bufio.NewWriter(cmd.OutOrStdout()), cmd.ErrOrStderr()
	r.counts, r.standing = map[validate.Status]int{}, map[validate.Status]bool{}
	if stderr, ok := r.notes.(*os.File); ok && term.IsTerminal(int(stderr.Fd())) {
		r.bar = progressbar.NewOptions(-1, progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription("checking"),
			progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond))
	}
	return o, nil
}

// add counts a result, and prints it.
func (r *report) add(result validate.Result) {
	r.count(result)
	r.print(result)
}

// count returns whether silences cover all that is wrong with the result, and those that cover any of it.
func (r *report) count(result validate.Result) (silenced bool, used []*audit.Silence) {
	const mostAdvice = 20
	status, used := r.judge(result)
	r.counts[result.Status]++
	r.standing[status] = true
	r.coverage = r.coverage.Plus(result.Coverage)
	silenced = status == validate.Pass && len(used) > 0
	if silenced {
		r.silenced++
	}
	if r.bar != nil {
		_ = r.bar.Add(1) // progress is not worth failing for
	}
	r.used, r.rules = appendNew(r.used, used...), appendNew(r.rules, audit.Rules(result.Findings)...)
	if len(r.advice) < mostAdvice {
		r.advice = appendNew(r.advice, validate.Cautions(result.Findings, false)...)
	}
	return silenced, used
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// print leaves errors to the final flush, which reports the first.
func (r *report) print(result validate.Result) {
	quiet := result.Status == validate.Skip || result.Status == validate.Pass && len(result.Gaps) == 0
	if !r.json && quiet && !r.verbose {
		return
	}
	if r.json {
		result.Trigger = "cli"
		_ = printJSON(r.out, result)
	} else {
		printResult(r.out, result, r.silencer, r.showValues)
	}
	if r.bar != nil || !quiet {
		r.flush()
	}
}

func (r *report) flush() {
	if r.bar != nil {
		_ = r.bar.Clear()
	}
	_ = r.out.Flush()
}

// ending is what a command adds to the end of its report in text.
type ending struct {
	noun, remark string          // what was counted, and more for the summary line
	next         func(io.Writer) // writes the commands to run if a rule is broken
	totals       audit.Totals
}

func (r *report) finish(end ending) error {
	if r.bar != nil {
		_ = r.bar.Clear()
		_ = r.bar.Exit()
	}
	if !r.json {
		r.summarize(r.out, end)
	}
	err := r.out.Flush()
	if r.json { // a result does not say why it did not count
		for _, s := range r.used {
			fmt.Fprintf(r.notes, "icevet: %s\n", plain.Line(fmt.Sprintf("%s is %s", s.Tables, s)))
		}
	}
	switch {
	case err != nil:
		return err
	case r.standing[validate.Fail], r.standing[validate.Warn] && r.threshold == validate.Warn:
		return exitFaults
	case r.standing[validate.Unchecked]:
		return exitUnchecked
	}
	return nil
}

func (r *report) summarize(w io.Writer, end ending) {
	if len(r.rules) > 0 {
		fmt.Fprintln(w)
		end.next(w)
		slices.Sort(r.rules)
		fmt.Fprintf(w, "Which engines are affected, and the remedy: icevet explain %s\n", strings.Join(r.rules, " "))
	}
	end.totals.Print(w)
	if len(r.rules)+len(end.totals.Namespaces) > 0 {
		fmt.Fprintln(w)
	}
	var parts []string
	total := 0
	for _, status := range []validate.Status{validate.Fail, validate.Warn, validate.Unchecked, validate.Pass, validate.Skip} {
		total += r.counts[status]
		parts = append(parts, fmt.Sprintf("%d %s", r.counts[status], status))
	}
	if r.silenced > 0 {
		end.remark += fmt.Sprintf("; %s silenced", plain.Count(r.silenced, end.noun))
	}
	if covered := r.coverage.String(); covered != "" && total > 1 {
		fmt.Fprintf(w, "In all, icevet %s.\n", covered)
	}
	fmt.Fprintf(w, "%s: %s%s\n", plain.Count(total, end.noun), strings.Join(parts, ", "), end.remark)
}

// advise writes the advice, and the commands that repair what can be repaired.
func (r *report) advise(w io.Writer) {
	for _, sentence := range r.advice {
		fmt.Fprintln(w, plain.Line(sentence))
	}
	if len(r.repairs) > 0 {
		printHints(w, "To repair, run this, read its plan, then add --apply:", r.repairs)
	}
}

func printHints(w io.Writer, lead string, commands command.List) {
	fmt.Fprintln(w, lead)
	for _, line := range commands.Lines() {
		fmt.Fprintln(w, "  "+line)
	}
}

// unopened is the result for a target that could not be opened.
func unopened(target string, kind validate.Kind, err error) validate.Result {
	cause := store.Failure(err).Cause
	return validate.NotExamined(validate.Object{URI: target}, kind, "the target", &limit.Error{Cause: cause, Detail: err.Error()})
}

// progress shows how far the check of a table has got. It is safe for concurrent use.
func (r *report) progress() func(validate.Coverage) {
	if r.bar == nil {
		return nil
	}
	every := rate.Sometimes{Interval: 200 * time.Millisecond}
	return func(c validate.Coverage) {
		every.Do(func() { r.bar.Describe(cmp.Or(c.String(), "checking")) })
	}
}
