package gate

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

// refuse answers a request that the catalog never sees. Each status tells engines that nothing was committed, which
// no 5xx does.
//
// Java, and so Spark, Flink and Trino, and PyIceberg all make a snapshot again after a 409. For a new table they take
// that status to mean that it exists, and most other changes they do not repeat. Those get a 429, on which Java sends
// the same request again.
func (g *Gate) refuse(w http.ResponseWriter, objections []*verdict) {
	lasting := slices.DeleteFunc(slices.Clone(objections), (*verdict).mayPass)
	stale := slices.DeleteFunc(slices.Clone(objections), func(v *verdict) bool { return !v.stale })
	switch {
	case len(lasting) > 0:
		g.reports.refused(lasting, refused)
		answer(w, http.StatusBadRequest, "BadRequestException", refusal(lasting))
	case len(stale) > 0 && stale[0].creates:
		g.reports.count(conflict)
		answer(w, http.StatusConflict, "AlreadyExistsException", plain.Line(fmt.Sprintf("icevet did not forward the request, since the table %s already exists.", stale[0].TableName)))
	case len(stale) > 0:
		g.reports.count(conflict)
		answer(w, http.StatusConflict, "CommitFailedException", plain.Line(fmt.Sprintf(conflictText, stale[0].TableName)))
	case slices.ContainsFunc(objections, func(v *verdict) bool { return v.creates || !v.snapshots }):
		g.reports.refused(objections, retry)
		w.Header().Set("Retry-After", "1")
		answer(w, http.StatusTooManyRequests, "TooManyRequestsException", refusal(objections))
	default:
		g.reports.refused(objections, retry)
		answer(w, http.StatusConflict, "CommitFailedException", refusal(objections))
	}
}

const conflictText = "icevet did not forward the commit to %s, so nothing was changed. Its requirements fail: " +
	"the catalog shows another state of the table than the writer had. Load the table and try again."

// refusal is the message for the person who ran the statement. It is one line, as some engines show no more.
func refusal(objections []*verdict) string {
	const mostTables = 3
	var sentences []string
	for _, v := range objections[:min(len(objections), mostTables)] {
		sentences = append(sentences, fmt.Sprintf("icevet refused the commit to %s, so nothing was changed.", cmp.Or(v.TableName, "these tables")))
		if len(v.faults) > 0 {
			sentences = slices.Concat(sentences, v.whatIsWrong(), v.whatToDo())
		} else {
			sentences = append(sentences, v.whyUnchecked()...)
		}
		sentences = append(sentences, fmt.Sprintf("The gate's log has more under the id %s.", v.ID))
	}
	if more := len(objections) - mostTables; more > 0 {
		sentences = append(sentences, fmt.Sprintf("It objects to %s too.", plain.Count(more, "more table")))
	}
	return plain.Line(strings.Join(sentences, " "))
}

// obstacles stand in for a gap's own text, which may quote the storage or tell of the gate's account.
var obstacles = map[limit.Cause]string{
	limit.Time:        "the catalog or the storage did not answer within the gate's --time-limit, or the gate was busy",
	limit.Denied:      "the gate may not read its files, which takes roles/storage.objectViewer",
	limit.Outside:     "its files lie outside the gate's --buckets and --scheme-aliases",
	limit.Gone:        "a file that the check needs is not there",
	limit.Exceeded:    "it is past one of icevet's limits",
	limit.Unsupported: "icevet cannot read it",
}

func (v *verdict) whyUnchecked() []string {
	todo := "Another try will not help, so ask whoever runs the gate."
	if v.mayPass() {
		todo = "Try again, and if that does not help, ask whoever runs the gate."
	} else if v.streams {
		todo = restartLoop + " Ask whoever runs the gate, and the job will go on by itself."
	}
	why := obstacles[v.Obstacle().Cause]
	if v.Obstacle().BadProperty { // the writer's own mistake
		why, todo = plain.Clip(v.Obstacle().Detail, textBytes), "Correct the property."
	}
	return []string{
		"It could not be checked: " + why + ".", todo,
		"A silence for the table in --silences, or --on-unchecked allow, lets it through.",
	}
}

// The sinks of Flink and Kafka Connect save the list of written files before they commit it.
const restartLoop = "This streaming job will send the same files again after every restart."

// whatIsWrong gives the first finding of each rule.
func (v *verdict) whatIsWrong() (sentences []string) {
	const mostRules = 5
	var told []string
	for _, f := range v.faults {
		if slices.Contains(told, f.Rule) || len(told) == mostRules {
			continue
		}
		told = append(told, f.Rule)
		rule, _ := rules.Lookup(f.Rule)
		switch message := plain.Clip(f.Message, textBytes); {
		case v.guarded:
			sentences = append(sentences, fmt.Sprintf("It breaks the rule %s: %s", f.Rule, rule.Summary))
		case f.File == "":
			sentences = append(sentences, fmt.Sprintf("It breaks the rule %s: %s.", f.Rule, message))
		default:
			sentences = append(sentences, fmt.Sprintf("It breaks the rule %s in %s: %s.", f.Rule, plain.Clip(f.File, textBytes), message))
		}
	}
	if more := len(v.faults) + v.FindingsOmitted - len(told); more > 0 && !v.guarded {
		sentences = append(sentences, fmt.Sprintf("It has %s.", plain.Count(more, "more finding")))
	}
	return sentences
}

// whatToDo leaves out a rule's Remedy, which is for a fault that has landed.
func (v *verdict) whatToDo() (sentences []string) {
	todo := "Fix or upgrade the writer, then run the statement again."
	if v.registers {
		todo = "Run `icevet table` on the metadata file and fix what it finds, or ask for a silence to register the table as it is."
	} else if v.streams {
		todo = restartLoop + " To end that, fix the writer, and ask whoever runs the gate to add this table and rule to --silences." +
			" Once the job has committed, run `icevet repair`. Or start the fixed job without its saved state, and have it read again" +
			" all that it has not committed."
	}
	if !v.guarded {
		sentences = validate.Cautions(v.faults, true)
	}
	return append(sentences, todo, fmt.Sprintf("`icevet explain %s` describes the rule.", v.faults[0].Rule))
}
