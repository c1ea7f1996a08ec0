package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/icevet/icevet/internal/incident"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/readers"
	"github.com/icevet/icevet/validate/rules"
)

// A message is a summary; the result has the rest. Together these keep it under the 11,000 characters or so
// from which Slack refuses a message as a whole.
const (
	shownRules    = 3
	faultBytes    = 1500
	factBytes     = 2600
	noteBytes     = 900
	adviceBytes   = 1400
	commandBytes  = 2400
	fallbackBytes = 2000
)

// wordIncident words an incident's own message, as it stands.
func wordIncident(m incident.Message) message {
	in := m.Incident
	head, faults := title(in), describe(in.Faults)
	if m.Occasion == incident.Ended {
		head = "Over: " + head
		return message{escape(fallbackBytes, head), []slack.Block{header(head), section(faultBytes, faults...), section(factBytes, facts(in, "ended "+clock(in.End.At))...)}}
	}
	blocks := slices.Concat(opening(head, in.Readers), []slack.Block{section(faultBytes, faults...), section(factBytes, facts(in, stateOf(in))...)})
	harms := harmsOf(in)
	if len(harms) > 0 {
		blocks = append(blocks, footnote(noteBytes, harms...))
	}
	fallback := slices.Concat([]string{head}, summary(in.Readers), []string{in.Faults[0].File, faults[0]}, harms[:min(1, len(harms))])
	return message{escape(fallbackBytes, fallback...), append(blocks, whatToDo(m)...)}
}

// wordNews words what follows an incident's own message. Outside a thread it gives the next command again.
func wordNews(m incident.Message) message {
	in, name := m.Incident, nameOf(m.Incident.Name, m.Incident.Table)
	var lines []string
	switch m.Occasion {
	case incident.Ended:
		return wordEnd(in, name)
	case incident.NewRule:
		fresh := slices.DeleteFunc(slices.Clone(in.Faults), func(f incident.Fault) bool { return slices.Contains(in.Told.Rules, f.Rule) })
		m.Incident.Faults = fresh
		lines = slices.Concat([]string{fmt.Sprintf("%s has another fault, which is %s.", name, stateOf(m.Incident))}, describe(fresh), []string{"File: " + fresh[0].File})
	case incident.Reminder:
		lines = append([]string{fmt.Sprintf("%s is still faulty after %s. The fault is %s.", name, span(m.Now.Sub(in.Opened)), stateOf(in))}, describe(in.Faults)...)
	default:
		lines = append([]string{fmt.Sprintf("The fault in %s is now %s.", name, stateOf(in))}, labelled(commitFacts(in))...)
	}
	news := words(lines...)
	if m.Thread.TS == "" {
		step, commands := nextStep(m)
		news.Blocks = append(news.Blocks, section(noteBytes, step), code(commands...))
	}
	return news
}

// words makes a message of a few plain lines.
func words(lines ...string) message {
	return message{escape(fallbackBytes, lines[0]), []slack.Block{section(maxSection, lines...)}}
}

// wordEnd has the word "Resolved" only if a check has found the faults gone.
func wordEnd(in incident.Incident, name string) message {
	word := "Closed"
	if in.State() == incident.StateResolved {
		word = "Resolved"
	}
	lines := []string{fmt.Sprintf("%s: %s, after %s, %s.", word, name, span(in.End.At.Sub(in.Opened)), Ending(*in.End))}
	if n := len(in.End.Discarded) + in.End.More; n > 0 {
		const shown = 5
		lines = append(lines, fmt.Sprintf("It discarded %s, whose work must be run again:", plain.Count(n, "commit")))
		for _, c := range in.End.Discarded[:min(shown, len(in.End.Discarded))] {
			lines = append(lines, "snapshot "+c.Snapshot+", "+clock(c.At)+prefixed(", ", c.Operation)+prefixed(", ", plain.Clip(c.Committer, 200)))
		}
		if n > shown {
			lines = append(lines, fmt.Sprintf("and %d more, which icevet incidents show lists", n-shown))
		}
	}
	return words(lines...)
}

// Ending words how an incident ended, to follow "ended".
func Ending(end incident.End) string {
	switch end.By {
	case incident.ByRepair:
		return "by icevet repair, in snapshot " + end.Snapshot
	case incident.ByRollback:
		return "by a rollback to " + cmp.Or(prefixed("snapshot ", end.Snapshot), "an empty table")
	case incident.ByRestore:
		return "by the return of the missing file"
	case incident.ByDrop:
		return "by the removal of its branch"
	case incident.ByHand:
		return "by hand, without a check"
	case incident.ByExpiry:
		return "as nothing was committed"
	case incident.ByTableDrop:
		return "as the table was dropped"
	}
	return "by a commit: snapshot " + end.Snapshot + prefixed(", ", end.Operation) + prefixed(", ", end.Committer)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func title(in incident.Incident) string {
	lead, name := in.Faults[0], nameOf(in.Name, in.Table)
	what := "commit to "
	if lead.Ref == "" && lead.Made.IsZero() {
		what = "delete file in "
	}
	switch {
	case lead.Fix == rules.FixRestore:
		return "A file is missing from " + name
	case lead.Legal():
		return "An engine cannot read " + name
	case lead.Severity != validate.Fail:
		return "Warning about a " + what + name
	}
	return "Faulty " + what + name
}

// uniqueSuffix is a uuid at the end of a folder's name, or all of it.
var uniqueSuffix = regexp.MustCompile(`(?i)[-_]?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?([0-9a-f]{12})$`)

// nameOf returns a table's name, or else the last two folders of its location that are not just a uuid. If
// its own folder is one, the end of that tells it from its neighbours.
func nameOf(name, location string) string {
	if name != "" {
		return plain.Clip(name, 300)
	}
	l := store.Parse(location)
	var named []string
	tail := ""
	for folder := range strings.FieldsFuncSeq(l.Path, func(r rune) bool { return r == '/' }) {
		if bare := uniqueSuffix.ReplaceAllString(folder, ""); bare != "" {
			named, tail = append(named, bare), ""
		} else {
			tail = "/…" + folder[len(folder)-12:]
		}
	}
	return plain.Clip(cmp.Or(strings.Join(named[max(0, len(named)-2):], "/"), l.Host)+tail, 300)
}

func stateOf(in incident.Incident) string {
	if lead := in.Faults[0]; lead.Unconfirmed {
		return "committed to " + lead.Ref + " by its metadata file, which is not yet known to be current"
	}
	switch in.Stage() {
	case incident.OnMain:
		return "live on main since " + clock(in.OnMain)
	case incident.OnBranch:
		return "on branch " + in.Faults[0].Ref
	}
	return "written but not yet committed"
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// span gives a length of time in its largest fitting unit.
func span(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return plain.Count(int(d.Hours()/24), "day")
	case d >= 2*time.Hour:
		return plain.Count(int(d.Hours()), "hour")
	case d >= time.Minute:
		return plain.Count(int(d.Minutes()), "minute")
	}
	return plain.Count(max(1, int(d.Seconds())), "second")
}

func facts(in incident.Incident, state string) []string {
	files := [2]string{"File", plain.Clip(in.Faults[0].File, 1300)} // a whole gs:// URI fits
	if n := in.Files(); in.More {
		files = [2]string{fmt.Sprintf("%d files or more, such as", n), files[1]}
	} else if n > 1 {
		files[0] = fmt.Sprintf("%d files, such as", n)
	}
	location := in.Table
	if _, within := store.Parse(in.Faults[0].File).Below(store.Parse(in.Table)); within {
		location = ""
	}
	return labelled(slices.Concat([][2]string{{"State", state}, {"Owner", in.Owner}, {"Writer", plain.Clip(in.Writer, 200)}}, commitFacts(in), [][2]string{files, {"Table", location}}))
}

func commitFacts(in incident.Incident) [][2]string {
	lead := in.Faults[0]
	if lead.Fix == rules.FixRestore && lead.Made.IsZero() { // no commit is to blame
		return nil
	}
	return [][2]string{{"Committed by", plain.Clip(in.Committer, 300)}, {"Snapshot", lead.SnapshotID}, {"Last sound snapshot", lastSound(in.Faults)}}
}

func labelled(facts [][2]string) (lines []string) {
	for _, fact := range facts {
		if fact[1] != "" {
			lines = append(lines, fact[0]+": "+fact[1])
		}
	}
	return lines
}

// lastSound returns the snapshot before the earliest committed fault.
func lastSound(faults []incident.Fault) string {
	committed := slices.DeleteFunc(slices.Clone(faults), func(f incident.Fault) bool { return f.SnapshotID == "" || f.Ref != faults[0].Ref })
	if len(committed) == 0 {
		return ""
	}
	return slices.MinFunc(committed, func(a, b incident.Fault) int { return a.Made.Compare(b.Made) }).SoundSnapshotID
}

// describe gives one sentence for each of the first rules, about the first file that breaks it.
func describe(faults []incident.Fault) (lines []string) {
	ids := incident.Incident{Faults: faults}.Rules()
	for _, id := range ids[:min(len(ids), shownRules)] {
		var parts []string
		file := ""
		for _, f := range faults {
			if f.Rule != id || file != "" && f.File != file || len(parts) == 2 {
				continue
			}
			file = f.File
			parts = append(parts, cmp.Or(f.Message, f.Rule))
		}
		lines = append(lines, plain.Clip(id+": "+strings.Join(parts, ", and "), faultBytes/min(len(ids), shownRules)-100))
	}
	if len(ids) > shownRules {
		lines = append(lines, "Also broken: "+strings.Join(ids[shownRules:], ", "))
	}
	return lines
}

// opening is the header, and under it what each named engine does.
func opening(head string, readings []readers.Reading) []slack.Block {
	if len(readings) == 0 {
		return []slack.Block{header(head)}
	}
	return []slack.Block{header(head), section(noteBytes, summary(readings)...)}
}

func summary(readings []readers.Reading) []string {
	if len(readings) == 0 {
		return nil
	}
	return []string{readers.Summary(readings)}
}

// harmsOf says how the harm shows in each engine, and how that is known. If none is named, it takes the newest of each.
func harmsOf(in incident.Incident) (lines []string) {
	readings := in.Readers
	if len(readings) == 0 {
		readings = readers.Newest().Read(in.Faults[0].Subject())
	}
	for _, r := range readings {
		if r.Outcome.Harms() {
			r.Because = nil
			lines = append(lines, r.String())
		}
	}
	return lines
}

// furthest returns the faults that have got furthest.
func furthest(in incident.Incident) (findings []validate.Finding) {
	for _, f := range in.Faults {
		if f.Ref == in.Faults[0].Ref {
			findings = append(findings, f.Finding)
		}
	}
	return findings
}

func whatToDo(m incident.Message) []slack.Block {
	findings := furthest(m.Incident)
	lead := findings[0]
	var advice []string
	if rule, known := rules.Lookup(lead.Rule); known && !validate.Repairable(findings, lead.Severity) {
		advice = append(advice, rule.Remedy)
	}
	if lead.Fix != rules.FixRestore || validate.Repairable(findings, validate.Fail) {
		advice = append(advice, validate.Cautions(findings, false)...)
	}
	step, commands := nextStep(m)
	blocks := []slack.Block{heading("What to do")}
	if len(advice) > 0 {
		blocks = append(blocks, section(adviceBytes, advice...))
	}
	return append(blocks, section(noteBytes, step), code(commands...))
}
