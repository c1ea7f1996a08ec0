package repair

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/version"
)

// finish stages the draft's manifests and their list, and returns the commit.
func (d *draft) finish(fixes []*Fix) (u catalog.Update, err error) {
	if err := d.deleteAgain(); err != nil {
		return u, err
	}
	groups, err := d.groups()
	if err != nil {
		return u, err
	}
	folder, commit := d.folder(d.Properties.Text(iceberg.MetadataPathKey), "metadata"), uuid.New()
	s := &iceberg.Snapshot{
		ID: 1 + rand.Int64N(math.MaxInt64), Parent: new(d.head.ID),
		Timestamp: max(time.Now().UnixMilli(), d.Updated+1), SchemaID: new(d.SchemaID),
	}
	s.ManifestList = fmt.Sprintf("%s/snap-%d-1-%s.avro", folder, s.ID, commit)
	if d.FormatVersion >= 2 {
		s.Sequence = d.LastSequence + 1
	}
	if d.FormatVersion >= 3 {
		s.FirstRowID, s.AddedRows = new(d.NextRowID), new(int64)
	}
	var list []iceberg.ManifestFile
	counts := newCounts()
	for i, records := range groups {
		data, file, err := d.WriteManifest(s, records)
		if err != nil {
			return u, doubtf("a manifest cannot be written again: %v", err)
		}
		file.Path = fmt.Sprintf("%s/%s-m%d.avro", folder, commit, i)
		d.put(file.Path, data)
		list = append(list, file)
		for _, r := range records {
			counts.add(&r.Entry, r.Status)
		}
	}
	for i, m := range d.head.manifests {
		file := d.head.listed[i]
		if listed := iceberg.Live(file.Files); file.Length != m.Size && listed != iceberg.Unknown && listed != iceberg.Live(m.Found.Files) {
			return u, doubtf("manifest %s has neither the length nor the files that the list says, so it may have been cut short or overwritten", m.Path)
		} else if d.rewritten[m.Path] != nil {
			continue
		}
		file.Length, file.Counts, file.SpecID = m.Size, m.Found, m.SpecID
		list = append(list, file)
		for _, e := range m.live {
			counts.add(e, iceberg.StatusExisting)
		}
	}
	data, err := d.WriteList(s, list)
	if err != nil {
		return u, doubtf("the manifest list cannot be written again: %v", err)
	}
	d.put(s.ManifestList, data)
	s.RawSummary, err = json.Marshal(d.summary(counts, fixes))
	u = catalog.Update{Branch: d.table.opts.Ref, To: s}
	if d.mapping != nil {
		u.NameMapping = d.mapping.Mapping
	}
	return u, err
}

// counts are the numbers of a summary, under iceberg-java's keys.
type counts map[string]int64

func newCounts() counts {
	return counts{"total-data-files": 0, "total-records": 0, "total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0, "total-files-size": 0}
}

func (c counts) add(e *iceberg.Entry, status int64) {
	verbs := [...][]string{iceberg.StatusExisting: {"total"}, iceberg.StatusAdded: {"total", "added"}, iceberg.StatusDeleted: {"removed"}}
	kind := [...]string{iceberg.PositionDeletes: "position", iceberg.EqualityDeletes: "equality"}[e.Content]
	for _, verb := range verbs[status] {
		size, files := e.Size, kind+"-delete-files"
		if e.Vector() {
			size, files = e.Length, "dvs"
		}
		c[verb+"-files-size"] += size
		if e.Content == iceberg.Data {
			verb = strings.Replace(verb, "removed", "deleted", 1)
			c[verb+"-data-files"]++
			c[verb+"-records"] += e.Rows
			continue
		}
		c[verb+"-delete-files"]++
		c[verb+"-"+kind+"-deletes"] += e.Rows
		if verb != "total" {
			c[verb+"-"+files]++
		}
	}
}

func (d *draft) summary(c counts, fixes []*Fix) iceberg.Summary {
	var rules []string
	for _, m := range fixes {
		rules = append(rules, m.Rules...)
	}
	slices.Sort(rules)
	summary := iceberg.Summary{
		"operation": iceberg.Replace, "engine-name": "icevet", "engine-version": version.String(),
		iceberg.FixedKey: strings.Join(slices.Compact(rules), ","),
	}
	if d.changed {
		summary["operation"] = iceberg.Overwrite
	}
	if d.replay.first != nil {
		summary[iceberg.ReplayedKey] = text(d.replay.first.ID)
	}
	for key, n := range c {
		summary[key] = text(n)
	}
	return summary
}

func text(n int64) string { return strconv.FormatInt(n, 10) }
