package repair

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/icevet/icevet/internal/iceberg"
)

// draft is the branch's newest snapshot with the changes that the fixes make to it.
type draft struct {
	*table
	*job
	ctx  context.Context
	head *view

	// rewritten has the records of each manifest that is to be written again, by its path. A fix changes
	// them in place; one that it takes out gets the status DELETED.
	rewritten map[string]map[*iceberg.Entry]*iceberg.Record
	added     []*iceberg.Record
	deleted   positions       // all that is to be deleted by position in some data files
	dropped   map[string]bool // data files that are gone for good
	mapping   *nameMapping    // if the table is to get one
	changed   bool            // it has other files, or other deletes apply to them

	older map[*iceberg.Manifest][]*iceberg.Record
}

// newDraft takes the head, to which the job's replay has come.
func (j *job) newDraft(ctx context.Context, head *view) *draft {
	return &draft{
		table: j.base, job: j, ctx: ctx, head: head, deleted: maps.Clone(j.replay.deleted), dropped: map[string]bool{},
		rewritten: map[string]map[*iceberg.Entry]*iceberg.Record{}, older: map[*iceberg.Manifest][]*iceberg.Record{},
	}
}

// open has one of the head's manifests written again.
func (d *draft) open(path string) error {
	if d.rewritten[path] != nil {
		return nil
	}
	i := slices.IndexFunc(d.head.manifests, func(m *manifest) bool { return m.Path == path })
	live := d.head.manifests[i].live
	records, err := d.Records(d.ctx, d.head.listed[i])
	if err != nil {
		return err
	} else if !slices.EqualFunc(live, records, func(e *iceberg.Entry, r *iceberg.Record) bool { return e.Key() == r.Key() }) {
		return fmt.Errorf("manifest %s has changed while it was read", path)
	}
	d.rewritten[path] = map[*iceberg.Entry]*iceberg.Record{}
	for i, r := range records {
		r.Status, d.rewritten[path][live[i]] = iceberg.StatusExisting, r
	}
	return nil
}

// record returns what one of the head's entries will be, for the caller to change.
func (d *draft) record(e *iceberg.Entry) (*iceberg.Record, error) {
	err := d.open(e.Manifest.Path)
	return d.rewritten[e.Manifest.Path][e], err
}

// eachRecord has the records of a live file changed.
func (d *draft) eachRecord(path string, change func(*iceberg.Entry, *iceberg.Record) error) error {
	if len(d.head.live[path]) == 0 {
		return errNotLive
	}
	for _, e := range d.head.live[path] {
		r, err := d.record(e)
		if err == nil {
			err = change(e, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isList reports whether a path is that of a manifest list, which every repair writes again.
func (d *draft) isList(path string) bool {
	return slices.ContainsFunc(d.Snapshots, func(s iceberg.Snapshot) bool { return s.ManifestList == path })
}

func (d *draft) rewriteManifest(m *Fix) error {
	old := d.head.manifest(m.Path)
	switch {
	case old == nil && !d.isList(m.Path):
		return doubt("only the writer knows what it meant")
	case old == nil:
		m.did("write the manifest list and the totals again")
		return nil
	}
	m.did("write the manifest again")
	if err := d.open(m.Path); err != nil {
		return err
	}
	s := d.Snapshot(old.SnapshotID)
	for _, r := range d.rewritten[m.Path] {
		if s != nil && r.SnapshotID == s.ID && s.Summary().Operation() != iceberg.Replace {
			r.Unnumbered = false // it is new, and meant to inherit
		}
	}
	_, err := d.kept(old)
	return err
}

// kept returns the records of a manifest that is written again, in their order.
func (d *draft) kept(m *manifest) (records []*iceberg.Record, err error) {
	if spec, stated := m.Header["partition-spec-id"]; m.Strays.Count > 0 || stated && spec != text(m.SpecID) {
		return nil, doubtf("manifest %s is not of the content or the partition spec that the list says", m.Path)
	}
	for _, e := range m.live {
		r := d.rewritten[m.Path][e]
		if r.Unnumbered || r.Sequence < 0 || r.Sequence > d.head.Sequence || r.SnapshotID == iceberg.Unknown || r.Vector() && d.FormatVersion < 3 {
			return nil, doubtf("the entry of %s in manifest %s is invalid, and nothing shows what it should be", r.Path, m.Path)
		}
		records = append(records, r)
	}
	return records, nil
}

// groups returns the records of each new manifest. Added files join one of their content and spec.
func (d *draft) groups() (groups [][]*iceberg.Record, err error) {
	type kind struct{ content, spec int64 }
	added := map[kind][]*iceberg.Record{}
	for _, r := range d.added {
		k := kind{min(r.Content, iceberg.DeleteManifest), r.Partition.Spec.ID}
		added[k] = append(added[k], r)
	}
	for _, m := range d.head.manifests {
		if k := (kind{m.Content, m.SpecID}); d.rewritten[m.Path] != nil {
			records, err := d.kept(m)
			if err != nil {
				return nil, err
			}
			groups = append(groups, append(records, added[k]...))
			delete(added, k)
		}
	}
	groups = slices.AppendSeq(groups, maps.Values(added))

	// Snapshot expiry removes the file of a DELETED entry, whether or not another entry still needs it.
	leaving := map[string]int{}
	for _, r := range slices.Concat(groups...) {
		if r.Status == iceberg.StatusDeleted {
			leaving[r.Path]++
		}
	}
	for i := range groups {
		groups[i] = slices.DeleteFunc(groups[i], func(r *iceberg.Record) bool {
			return r.Status == iceberg.StatusDeleted && leaving[r.Path] < len(d.head.live[r.Path])
		})
	}
	return slices.DeleteFunc(groups, func(records []*iceberg.Record) bool { return len(records) == 0 }), nil
}
