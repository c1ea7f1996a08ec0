package notify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/icevet/icevet/internal/command"
	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// wordNotice words a result that stands for its group, and that nothing follows.
func wordNotice(m incident.Message) message {
	r, group := m.Result, incident.GroupOf(m.Result)
	m.Incident = incident.Opening(r, m.Now)
	var said message
	switch {
	case group.Subject == incident.AboutRefusal:
		said = wordRefusal(r, m.Incident.Faults)
	case group.Subject == incident.AboutDenial || group.Subject == incident.AboutUnchecked || len(m.Incident.Faults) == 0:
		said = wordUnchecked(m, group)
	default:
		said = wordIncident(m)
	}
	if m.Window > 0 && r.Trigger != "sweep" {
		said.Blocks = append(said.Blocks, footnote(noteBytes, fmt.Sprintf("For %s, more of the same here is grouped under this message. Each result still goes to Pub/Sub.", span(m.Window))))
	}
	return said
}

func wordRefusal(r validate.Result, faults []incident.Fault) message {
	head, why, file := "The gate refused a commit to "+nameOf(r.TableName, r.Table), []string{"It could not be checked: " + r.Reason}, ""
	if len(faults) > 0 && faults[0].Severity == validate.Fail { // the gate refuses nothing for a warning
		why, file = describe(faults), faults[0].File
	}
	return message{escape(fallbackBytes, head, why[0]), append(opening(head, r.Readers),
		section(faultBytes, why...),
		section(factBytes, labelled([][2]string{
			{"Outcome", "the table is as it was, and the writer got an error"},
			{"Writer", plain.Clip(r.Writer, 200)}, {"Sent by", plain.Clip(r.Committer, 300)}, {"Branch", plain.Clip(r.Ref, 200)}, {"File", file},
		})...),
	)}
}

func wordRetries(r validate.Result) message {
	return words(
		"The gate keeps telling writers to try again",
		fmt.Sprintf("It could not check a commit in time on at least %d tries within %s.", incident.RetriesToAlert, span(incident.RetryPeriod)),
		"One was to "+nameOf(r.TableName, r.Table)+": "+plain.Clip(r.Reason, faultBytes),
		"A later try may have landed. A writer that runs out of tries gets an error.",
		"See that the catalog and the storage answer. If they do, raise the gate's --time-limit or run more gates.",
	)
}

func wordUnchecked(m incident.Message, group incident.Group) message {
	r, name := m.Result, nameOf(m.Result.TableName, group.Scope)
	cause, swept := r.Obstacle().Cause, r.Trigger == "sweep"
	reason := fmt.Sprintf("(%s) %s", cause, r.Reason)
	head, label := "A delete file could not be checked in "+name, "File"
	step, commands := "It is not known to be sound. Remove the cause if you can, or query the table to see that it reads.", []string{command.Line("icevet", "check", r.URI)}
	if r.Kind == validate.KindCommit {
		head, label, commands[0] = "A commit could not be checked in "+name, "Metadata file", reachOf(m, "", r.Ref).On("table", "", r.URI).String()
	}
	switch {
	case group.Subject == incident.AboutDenial:
		head, commands = "icevet is denied access in "+store.Parse(group.Scope).Host, nil
		step = "Give the function's service account roles/storage.objectViewer on the bucket, as terraform apply does. " +
			"Until then faulty files go unseen. Afterwards, icevet backfill checks what was missed."
	case swept && r.Kind != validate.KindCommit:
		head, label, step, commands = "The sweep could not read the catalog", "Catalog", "Some tables have gone unchecked. See that the catalog is up, and takes the function's secret.", nil
	case swept:
		head, commands[0] = "The sweep could not finish "+name, reachOf(m, r.TableName, "").On("table", r.TableName, r.Table).String()
		step = "It is not known to be sound, and this is said only once. This command has more time and memory:"
	case cause == limit.Time:
		step = "It is not known to be sound: the function has run out of time for it. This command has more time:"
	}
	facts := labelled([][2]string{{"Not fully checked", plain.Clip(reason, 1300)}, {"It has", r.Coverage.String()}, {label, r.URI}})
	blocks := []slack.Block{header(head), section(maxSection, facts...), section(noteBytes, step)}
	if len(commands) > 0 {
		blocks = append(blocks, code(commands...))
	}
	return message{escape(fallbackBytes, head, r.URI), blocks}
}

// wordSummary words the message that stands for the tables of a flood.
func wordSummary(m incident.Message) message {
	s := m.Summary
	switch {
	case s.Count == 0 && s.Unresolved:
		return words("Over: none of the tables that the summary stood for has an open incident now. Some were closed without a check.")
	case s.Count == 0:
		return words("Resolved: none of the tables that the summary stood for has an open incident now.")
	}
	share := func(n int) string {
		if n == s.Count {
			return "all"
		}
		return fmt.Sprint(n)
	}
	what := "Many tables are failing at once"
	var lines []string
	switch s.Subject {
	case incident.AboutUnchecked:
		what = "Many tables could not be checked"
	case incident.AboutRefusal:
		what = "The gate is refusing commits to many tables"
	default:
		lines = append(lines, fmt.Sprintf("Rule, in %s of them: %s", share(s.RuleCount), s.Rule))
	}
	if s.Writer != "" {
		lines = append(lines, fmt.Sprintf("Writer, in %s of them: %s", share(s.WriterCount), s.Writer))
	}
	lines = append(lines, labelled([][2]string{{"Tables", some(s.Tables)}, {"Owners", some(s.Owners)}})...)
	head := what + ": " + plain.Count(s.Count, "more table") + " so far"
	said := message{escape(fallbackBytes, slices.Concat([]string{head}, lines)...), []slack.Block{header(head), section(maxSection, lines...)}}
	if s.Subject != "" {
		said.Blocks = append(said.Blocks, section(noteBytes, "They get no message of their own. Each result still goes to Pub/Sub."))
	} else if m.Bucket != "" {
		said.Blocks = append(said.Blocks, section(noteBytes, "They get no message of their own. To list every incident:"), code(command.Line("icevet", "incidents", "--state-bucket", m.Bucket)))
	}
	return said
}

func some(names []string) string {
	const most = 10
	var shown []string
	for _, name := range names[:min(most, len(names))] {
		shown = append(shown, plain.Clip(name, 100))
	}
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(shown, ", ")
}

// wordDigest words what the week's sweeps have covered.
func wordDigest(m incident.Message) message {
	s := m.Status
	var uncovered []string
	for _, u := range s.Uncovered {
		uncovered = append(uncovered, u.Table)
	}
	lines := slices.Concat([]string{
		fmt.Sprintf("icevet this week: the last sweep checked %d of %s, and sweeps have read %d%% of their rows.", s.Checked, plain.Count(s.Tables, "table"), s.Percent()),
		"Open now: " + plain.Count(s.Incidents, "incident"),
	}, labelled([][2]string{{"Not checked", some(uncovered)}, {"Also", strings.Join(s.Problems, "; ")}}))
	said := words(lines...)
	if m.Bucket != "" {
		said.Blocks = append(said.Blocks, code(command.Line("icevet", "status", "--state-bucket", m.Bucket)))
	}
	return said
}
