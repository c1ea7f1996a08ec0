package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/icevet/icevet/cmd/icevet/internal/audit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
)

// printResult writes the verdict on one line, and what explains it below.
func printResult(w io.Writer, r validate.Result, silences silencer, showValues bool) {
	printVerdict(w, r)
	file := ""
	for _, f := range r.Findings {
		if f.File != file && r.Kind == validate.KindCommit {
			file = f.File
			printLine(w, "", "in "+file+audit.Origin(f))
		}
		printLine(w, "", fmt.Sprintf("%s [%s]: %s", f.Severity, f.Rule, f.Message))
		printValues(w, f, showValues)
	}
	if r.FindingsOmitted > 0 {
		printLine(w, "", fmt.Sprintf("and %d more findings", r.FindingsOmitted))
	}
	printCoverage(w, r, false)
	_, used := silences.judge(r)
	printSilences(w, used)
}

// printTable writes a line for each rule that a table breaks. Among many tables it is brief: it leaves out
// where the first fault lies, and what was left out by design.
func printTable(w io.Writer, t audit.Table, brief, showValues bool) {
	printVerdict(w, t.Result)
	for _, f := range t.Faults {
		printLine(w, "", fmt.Sprintf("%s [%s] in %s: %s", f.Severity, f.Rule, f.Extent(), f.Message))
		printValues(w, f.Finding, showValues)
		switch {
		case brief || f.File == "":
		case f.Files.N > 1:
			printLine(w, "", "  first in "+f.File+audit.Origin(f.Finding))
		default:
			printLine(w, "", "  in "+f.File+audit.Origin(f.Finding))
		}
	}
	printCoverage(w, t.Result, brief)
	printSilences(w, t.Silences)
}

func printValues(w io.Writer, f validate.Finding, wanted bool) {
	if wanted && f.Values != "" {
		printLine(w, "", "  "+f.Values)
	}
}

// printCoverage says what was read and what was not. When it is brief, it gives only the gaps that block.
func printCoverage(w io.Writer, r validate.Result, brief bool) {
	for _, g := range r.Gaps {
		if g.Blocking || !brief {
			printLine(w, "", "not checked: "+g.String())
		}
	}
	if covered := r.Coverage.String(); covered != "" && r.Kind == validate.KindCommit && !brief {
		printLine(w, "", covered)
	}
}

func printSilences(w io.Writer, silences []*audit.Silence) {
	for _, s := range silences {
		printLine(w, "", s.String())
	}
}

func printVerdict(w io.Writer, r validate.Result) {
	var about []string
	if r.Kind != validate.KindOther {
		about = append(about, string(r.Kind))
	}
	if r.SnapshotID != "" {
		about = append(about, "snapshot "+r.SnapshotID)
	}
	if r.Ref != "" && r.Ref != "main" {
		about = append(about, "on "+r.Ref)
	}
	if r.Writer != "" && r.Kind != validate.KindCommit {
		about = append(about, "written by "+r.Writer)
	}
	head := r.URI
	if r.TableName != "" && r.Kind == validate.KindCommit {
		head = r.TableName + ": " + head
	}
	if len(about) > 0 {
		head += " (" + strings.Join(about, ", ") + ")"
	}
	printLine(w, strings.ToUpper(string(r.Status)), head)
	if r.Status == validate.Skip {
		printLine(w, "", r.Reason)
	}
	if len(r.Readers) > 0 {
		printLine(w, "", readers.Summary(r.Readers))
	}
}

// printLine writes text that cannot disturb a terminal, after a label of up to nine letters.
func printLine(w io.Writer, label, text string) {
	fmt.Fprintf(w, "%-9s %s\n", label, plain.Line(text))
}

// printJSON writes a value on one line.
func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
