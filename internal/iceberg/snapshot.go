package iceberg

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Snapshot is one state of a table.
type Snapshot struct {
	ID           int64          `json:"snapshot-id"`
	Parent       *int64         `json:"parent-snapshot-id"`
	Sequence     int64          `json:"sequence-number"`
	Timestamp    int64          `json:"timestamp-ms"`
	ManifestList string         `json:"manifest-list"`
	RawManifests jsontext.Value `json:"manifests,omitempty"`    // format v1 allows these paths in place of a list
	FirstRowID   *int64         `json:"first-row-id,omitempty"` // set from format v3 on
	AddedRows    *int64         `json:"added-rows,omitempty"`
	SchemaID     *int64         `json:"schema-id,omitempty"`
	RawSummary   jsontext.Value `json:"summary"`
}

// ParentID returns NoSnapshot for the first snapshot of a table, or of one that was replaced.
func (s *Snapshot) ParentID() int64 {
	if s.Parent == nil {
		return NoSnapshot
	}
	return *s.Parent
}

// Ancestors yields the snapshot of this id and then its ancestors, as far as the table still has them.
func (m *Metadata) Ancestors(id int64) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		// The count ends a cycle.
		for s, n := m.Snapshot(id), 0; s != nil && n < len(m.Snapshots) && yield(s); n++ {
			s = m.Snapshot(s.ParentID())
		}
	}
}

// Summary is what a commit says of itself.
type Summary map[string]string

// The operations.
const (
	Overwrite = "overwrite"
	Delete    = "delete"  // adds no row
	Append    = "append"  // only adds data files
	Replace   = "replace" // leaves the rows as they are
)

// Summary decodes the summary, as far as it parses.
func (s *Snapshot) Summary() Summary {
	summary, _ := s.ParseSummary() // a rule objects to one that does not parse
	return summary
}

// ParseSummary also says why the summary does not parse.
func (s *Snapshot) ParseSummary() (summary Summary, err error) {
	if len(s.RawSummary) > 0 {
		err = inWords(json.Unmarshal(s.RawSummary, &summary, lenient))
	}
	return summary, err
}

// Operation is append, replace, overwrite, delete or empty.
func (s Summary) Operation() string { return s["operation"] }

// Count returns a number of the summary, if it has that.
func (s Summary) Count(key string) (int64, bool) {
	n, err := strconv.ParseInt(s[key], 10, 64)
	return n, err == nil
}

// The keys that a repair adds to its summary.
const (
	FixedKey    = "icevet.fixed"    // the rules that it fixed
	ReplayedKey = "icevet.replayed" // the oldest snapshot whose change to the rows it undoes
)

// FromStream reports whether Flink or Kafka Connect made the commit. Their sinks never read the table.
func (s Summary) FromStream() bool {
	return s["flink.max-committed-checkpoint-id"] != "" || s["kafka.connect.commit-id"] != ""
}

var committerKey = regexp.MustCompile(`(?i)(^|[._-])(user|query.?id|job.?id|app-id|app-name)$|^spark\.app\.id$|^icevet\.fixed$`)

// Committer returns the user, query or application that the summary names, or what a repair fixed, as
// key=value pairs.
func (s Summary) Committer() string {
	var pairs, values []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if committerKey.MatchString(key) && !slices.Contains(values, s[key]) {
			pairs, values = append(pairs, key+"="+s[key]), append(values, s[key])
		}
	}
	return strings.Join(pairs, " ")
}

// NextRowID returns the end of the row ids that the snapshot says it has given out, or 0.
func (s *Snapshot) NextRowID() int64 {
	if s == nil || s.FirstRowID == nil || s.AddedRows == nil {
		return 0
	}
	return *s.FirstRowID + *s.AddedRows
}

// Has reports whether the summary counts at least one of something.
func (s Summary) Has(key string) bool {
	n, _ := s.Count(key)
	return n > 0
}
