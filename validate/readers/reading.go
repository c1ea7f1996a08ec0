package readers

import (
	"slices"
	"strings"
)

// Reading is what one engine does with a table, a commit or a file.
type Reading struct {
	Engine
	Outcome  Outcome  `json:"outcome"`
	Evidence string   `json:"evidence"`
	Because  []string `json:"because,omitempty"` // the rules and features behind any outcome but Reads
	Detail   string   `json:"detail,omitempty"`  // how the first of them shows
}

// Unchecked stands in Because where a check was cut short.
const Unchecked = "unchecked"

// Read says what an engine does with a table that has these subjects. The worst outcome prevails, with the best
// evidence of it. That it reads is only as certain as the weakest evidence.
func (e Engine) Read(subjects ...string) Reading {
	rows := []Row{Lookup(string(PlainTable), e)}
	for _, subject := range subjects {
		rows = append(rows, Lookup(subject, e))
	}
	doubt := func(row Row) int {
		if row.Versions.Has(e.Version) {
			return 2 * row.Evidence.rank()
		}
		return 2*row.Evidence.rank() + 1
	}
	worst := slices.MaxFunc(rows, func(a, b Row) int { return a.Outcome.rank() - b.Outcome.rank() }).Outcome
	rows = slices.DeleteFunc(rows, func(row Row) bool { return row.Outcome != worst })
	if worst == Reads && len(rows) > 1 { // the evidence on the plain table says less than that on any other subject
		rows = rows[1:]
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return doubt(a) - doubt(b) })
	if worst == Reads {
		return Reading{Engine: e, Outcome: Reads, Evidence: rows[len(rows)-1].evidenceFor(e)}
	}
	r := Reading{Engine: e, Outcome: worst, Evidence: rows[0].evidenceFor(e), Detail: rows[0].Detail}
	for _, row := range rows {
		if name, _, _ := strings.Cut(row.Subject, "/"); !slices.Contains(r.Because, name) {
			r.Because = append(r.Because, name)
		}
	}
	return r
}

// evidenceFor names the release that the evidence is of, if that is another.
func (row Row) evidenceFor(e Engine) string {
	switch {
	case row.Versions.Has(e.Version) || row.Evidence == NoEvidence:
		return string(row.Evidence)
	case row.Evidence == InSource:
		return "read in the source of " + row.Versions.To
	case row.Evidence == Documented:
		return "documented for " + row.Versions.To
	}
	return string(row.Evidence) + " on " + row.Versions.To
}

// Read returns a reading for each engine.
func (list Engines) Read(subjects ...string) (readings []Reading) {
	for _, e := range list {
		readings = append(readings, e.Read(subjects...))
	}
	return readings
}

// EnginesOf returns those of some readings.
func EnginesOf(readings []Reading) (list Engines) {
	for _, r := range readings {
		list = append(list, r.Engine)
	}
	return list
}

// CutShort returns the readings of a check that did not finish, after which no engine is known to read.
func CutShort(readings []Reading) []Reading {
	readings = slices.Clone(readings)
	for i, r := range readings {
		if r.Outcome == Reads {
			readings[i] = Reading{Engine: r.Engine, Outcome: Unknown, Evidence: string(NoEvidence), Because: []string{Unchecked}}
		}
	}
	return readings
}

// Worse returns the later readings, but keeps an earlier one of the same engine if that is worse.
func Worse(earlier, later []Reading) []Reading {
	later = slices.Clone(later)
	for _, was := range earlier {
		i := slices.IndexFunc(later, func(r Reading) bool { return r.Engine == was.Engine })
		if i >= 0 && was.Outcome.rank() > later[i].Outcome.rank() {
			later[i] = was
		}
	}
	return later
}

// Summary gives the outcomes in a line, such as "Trino 481: fails. Spark 3.5.8: reads."
func Summary(readings []Reading) string {
	var sentences []string
	for _, r := range readings {
		sentences = append(sentences, r.Engine.String()+": "+r.Outcome.Words()+".")
	}
	return strings.Join(sentences, " ")
}

// String gives the outcome with its reason and evidence.
func (r Reading) String() string {
	return r.Engine.String() + ": " + r.Outcome.Words() + r.Reason()
}

// Reason is what String says after the outcome.
func (r Reading) Reason() string {
	var text string
	if len(r.Because) > 0 {
		text = " because of " + strings.Join(r.Because, ", ")
	}
	if r.Detail != "" {
		text += ": " + r.Detail
	}
	if r.Outcome != Unknown {
		text += " (" + r.Evidence + ")"
	}
	return text
}
