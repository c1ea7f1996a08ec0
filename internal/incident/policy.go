package incident

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/state"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
)

// Policy says what is worth an alert.
type Policy struct {
	Threshold validate.Status
	Muted     []string // rule ids
}

// Wants reports whether r is worth an alert: a rule objects, or icevet was kept from checking it.
func (p Policy) Wants(r validate.Result) bool { return p.Objects(r) || Incomplete(r) }

// Objects reports whether r reaches the threshold by a rule that is not muted.
func (p Policy) Objects(r validate.Result) bool {
	return r.Status.Reaches(p.Threshold) &&
		slices.ContainsFunc(p.Unmuted(r).Findings, func(f validate.Finding) bool { return f.Severity.Reaches(p.Threshold) })
}

// Incomplete reports whether a fault could lie unseen in what r is about.
func Incomplete(r validate.Result) bool {
	switch r.Obstacle().Cause {
	case "", limit.Gone, limit.Sampled:
		return false
	case limit.Denied, limit.Time:
		return true
	}
	// An odd file that nothing shows to hold deletes is judged with its commit, if it gets one.
	return r.Kind != validate.KindOther || iceberg.NamedAsDeletes(r.URI)
}

// Unmuted returns r without the findings of muted rules.
func (p Policy) Unmuted(r validate.Result) validate.Result {
	r.Findings = slices.DeleteFunc(slices.Clone(r.Findings), func(f validate.Finding) bool { return slices.Contains(p.Muted, f.Rule) })
	return r
}

func fails(f validate.Finding) bool { return f.Severity == validate.Fail }

// tableOf names the incident that a result belongs to.
func tableOf(r validate.Result) string { return cmp.Or(r.Table, "gs://"+store.Parse(r.URI).Host) }

// sighting returns the faults of a result that are worth an alert.
func (p Policy) sighting(r validate.Result) Sighting {
	s := Sighting{ID: r.ID, Writer: r.Writer, Committer: r.Committer, Readers: r.Readers, Commit: r.Kind == validate.KindCommit}
	ref := r.Ref
	if s.Commit && r.SnapshotID == "" { // the metadata file itself is at fault
		ref = cmp.Or(ref, iceberg.Main)
	}
	for _, f := range p.Unmuted(r).Findings {
		f.File = cmp.Or(f.File, r.URI)
		if f.Severity.Reaches(p.Threshold) {
			s.Faults, s.More = append(s.Faults, Fault{Finding: f, Ref: ref, Made: r.CommittedAt}), r.FindingsOmitted > 0
		}
	}
	return s
}

// Opening returns the incident that a result would open, for a message that nothing follows.
func Opening(r validate.Result, now time.Time) Incident {
	in := Incident{Table: tableOf(r), Name: r.TableName}
	in.add(Policy{Threshold: validate.Warn}.sighting(r), now)
	return in
}

// Subject is what an alert is about.
type Subject string

// The subjects.
const (
	AboutFile      Subject = "file"
	AboutCommit    Subject = "commit"
	AboutDenial    Subject = "denied"
	AboutUnchecked Subject = "unchecked"
	AboutRefusal   Subject = "refused"
)

// Group is what the results of one group have in common.
type Group struct {
	Subject  Subject
	Scope    string          // a table's location, or gs://bucket
	Severity validate.Status // the worst of the findings
	rules    []string        // those of that Severity, sorted
}

// GroupOf returns the group of a result.
func GroupOf(r validate.Result) Group {
	bucket := store.Parse(r.URI).Host
	in := Group{Subject: AboutFile, Scope: tableOf(r), Severity: validate.Warn}
	switch {
	case r.Refused:
		return Group{Subject: AboutRefusal, Scope: cmp.Or(r.Table, r.TableName)}
	case slices.ContainsFunc(r.Findings, fails):
		in.Severity = validate.Fail
	case r.Obstacle().Cause == limit.Denied:
		// A lost grant is one fault, however many tables it hides.
		return Group{Subject: AboutDenial, Scope: "gs://" + bucket}
	case r.Status == validate.Unchecked || len(r.Findings) == 0:
		return Group{Subject: AboutUnchecked, Scope: in.Scope}
	}
	if r.Kind == validate.KindCommit {
		in.Subject = AboutCommit
	}
	for _, f := range r.Findings {
		if f.Severity == in.Severity {
			in.rules = append(in.rules, f.Rule)
		}
	}
	slices.Sort(in.rules)
	in.rules = slices.Compact(in.rules)
	return in
}

// Key is the same for all results that one alert stands for. It names objects in the state bucket, so it must not change.
func Key(r validate.Result) string {
	in := GroupOf(r)
	return state.Hash(string(in.Subject), in.Scope, string(in.Severity), strings.Join(in.rules, ","))
}
