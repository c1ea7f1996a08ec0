package rules

import (
	"bytes"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
)

// streams are the keys under which streaming writers record their progress in a summary.
var streams = []struct {
	progress string
	identity []string
}{
	{"flink.max-committed-checkpoint-id", []string{"flink.job-id", "flink.operator-id"}},
	{"spark.sql.streaming.epochId", []string{"spark.sql.streaming.queryId"}},
}

var _ = define(Rule{
	ID: "stream-repeated", Scope: HistoryScope, Severity: Warn, Effect: Nonconforming,
	Summary: "A stream's progress goes back, so it has probably committed some rows twice.",
	Spec:    "Flink records its checkpoint in each summary, and Spark its epoch. Each commits one only once, and in order.",
	Remedy:  "Look for duplicates among the snapshot's rows, and for a second running copy of the job.",
}, OnClaims.check(func(c *Claims, r *report) {
	for _, stream := range streams {
		is, found := c.Summary.Count(stream.progress)
		if !found || c.Added[0] == 0 || c.Summary.Operation() == iceberg.Replace {
			continue
		}
		earlier := c.lastWith(stream.identity)
		was, found := earlier.Count(stream.progress)
		// One checkpoint may take several commits, each of other files.
		same := func(key string) bool { return earlier[key] != "" && earlier[key] == c.Summary[key] }
		if found && (is < was || is == was && same("added-records") && same("added-files-size")) {
			r.did(c.Commit, "commits %s %d, after the same stream has committed %d", stream.progress, is, was).values(was+1, is)
		}
	}
}))

// lastWith returns the summary of the nearest ancestor that has the commit's values for some keys, or nil.
func (c *Claims) lastWith(keys []string) iceberg.Summary {
	const mostAncestors = 1000
	id, seen := []byte(c.Summary[keys[0]]), 0
	for s := range c.Table.Ancestors(c.Snapshot.ParentID()) {
		seen++
		if len(id) == 0 || seen > mostAncestors {
			break
		} else if !bytes.Contains(s.RawSummary, id) {
			continue
		}
		summary := s.Summary()
		if !slices.ContainsFunc(keys, func(key string) bool { return summary[key] != c.Summary[key] }) {
			return summary
		}
	}
	return nil
}
