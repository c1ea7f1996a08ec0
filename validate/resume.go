package validate

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/rules"
)

// Checkpoint is how far the checks of a branch have got. Later releases must read its JSON.
type Checkpoint struct {
	Snapshot  int64 `json:"snapshot_id,omitempty,string"`
	Sequence  int64 `json:"sequence,omitempty"`
	Timestamp int64 `json:"timestamp_ms,omitempty"`
	// Steps are the commits that have changed what it takes to end a loss, as by replacing one of its partitions.
	Steps []int64  `json:"steps,omitempty"`
	Rows  RowsRead `json:"rows,omitzero"`
	// Engines are those for which the files up to it were judged.
	Engines string `json:"engines,omitempty"`
}

// resumption is a check of a table that goes on from a checkpoint. It reads every manifest, but opens only the
// files that are newer than that, and those of the known faults.
type resumption struct {
	sequence int64
	recent   map[int64]bool    // the ancestors that came after the checkpoint
	left     *iceberg.Snapshot // the checkpoint's, if the branch has been moved away from it
}

func (c *check) newResumption(head *iceberg.Snapshot) *resumption {
	from := *c.opts.From
	if c.opts.Sweep && from.Engines != c.opts.Engines.String() {
		from = Checkpoint{}
	}
	r := &resumption{recent: map[int64]bool{}}
	chain := slices.Collect(c.Ancestors(head.ID))
	n := slices.IndexFunc(chain, func(s *iceberg.Snapshot) bool { return s.ID == from.Snapshot })
	if n < 0 {
		n = slices.IndexFunc(chain, func(s *iceberg.Snapshot) bool { return s.Sequence <= from.Sequence && s.Timestamp <= from.Timestamp })
		r.left = c.Snapshot(from.Snapshot)
		neverLanded := n >= 0 && r.left == nil
		if neverLanded {
			from = Checkpoint{}
		}
	}
	r.sequence = from.Sequence
	switch {
	case from.Snapshot == 0 && c.opts.Sweep:
		n, r.sequence = len(chain), iceberg.Unknown
	case from.Snapshot == 0:
		n = c.oldestKnown(chain)
		r.sequence = chain[min(n, len(chain)-1)].Sequence
	case n < 0:
		n = len(chain)
	}
	for _, s := range chain[:n] {
		r.recent[s.ID] = true
	}
	return r
}

// oldestKnown returns the place in a chain of the oldest snapshot that is an anchor or has a known loss, or else of
// the newest that has brought a known fault. A loss that is older than the chain lies past its end.
func (c *check) oldestKnown(chain []*iceberg.Snapshot) (oldest int) {
	places := map[string]int{}
	for i, s := range chain {
		places[idOf(s)] = i
		if c.opts.Anchors[idOf(s)] {
			oldest = i
		}
	}
	newest := len(chain)
	for _, f := range c.opts.Known {
		place, found := places[f.SnapshotID]
		switch {
		case f.Scope() == rules.HistoryScope && !found:
			oldest = len(chain)
		case f.Scope() == rules.HistoryScope:
			oldest = max(oldest, place)
		case found && f.Fix != rules.FixRestore:
			newest = min(newest, place)
		}
	}
	return max(oldest, newest%len(chain))
}

func idOf(s *iceberg.Snapshot) string { return strconv.FormatInt(s.ID, 10) }

// settled reports whether an entry's file has been judged before, and found sound.
func (c *content) settled(e *iceberg.Entry) bool {
	r := c.resumed
	return r != nil && r.sequence != iceberg.Unknown && e.FileSequence <= r.sequence && !r.recent[e.SnapshotID] && !c.knownFiles[e.Path]
}

// found reports whether the check has made a finding again.
func (t *tally) found(f Finding) bool {
	return slices.ContainsFunc(t.findings, func(g Finding) bool { return g.Rule == f.Rule && g.File == f.File })
}

// judgeKnownRows reads the rows of known data files whose footers do not show their faults. Once the rows of one do,
// the others are taken to be as faulty as they were.
func (c *content) judgeKnownRows(entries []*iceberg.Entry) {
	confirmed := false
	for _, e := range entries {
		unconfirmed := func(f Finding) bool {
			return f.File == e.Path && f.Scope() != rules.HistoryScope && f.Fix != rules.FixRestore && !c.found(f)
		}
		if c.rows.off || !slices.ContainsFunc(c.opts.Known, unconfirmed) {
			continue
		}
		if confirmed {
			c.unread[e.Path] = true
			continue
		}
		o := c.judgeDataFile(e, true, max(1, e.Size))
		c.take(e, &o)
		confirmed = o.fails()
	}
}

// resumeHistory finds the losses of the recent commits, and those of the known ones that no commit has undone.
func (c *check) resumeHistory(head *iceberg.Snapshot, r *resumption) (steps []int64) {
	h := c.newHistory()
	h.recent, h.known = r.recent, map[string][]Finding{}
	losses := where(c.opts.Known, func(f Finding) bool { return f.Scope() == rules.HistoryScope })
	for _, f := range losses {
		h.known[f.SnapshotID] = append(h.known[f.SnapshotID], f)
	}
	all := slices.Collect(c.Ancestors(head.ID))
	chain := where(c.unaccepted(all), func(s *iceberg.Snapshot) bool {
		return r.recent[s.ID] || h.known[idOf(s)] != nil || slices.Contains(c.opts.From.Steps, s.ID)
	})
	slices.Reverse(chain)
	placed := setOf(chain, idOf)
	h.assume(where(losses, func(f Finding) bool { return !placed[f.SnapshotID] && !c.leftBehind(f, all) }))
	h.follow(chain)
	c.total.include("", &h.tally)

	known := setOf(losses, lossOf)
	fresh := where(h.standing(), func(f Finding) bool {
		id, _ := strconv.ParseInt(f.SnapshotID, 10, 64)
		return r.recent[id] && !known[lossOf(f)]
	})
	c.total.add("", where(h.standing(), func(f Finding) bool { return known[lossOf(f)] }))
	c.total.add("", c.confirm(&c.total, fresh, head, len(r.recent)))
	if len(h.losses) == 0 {
		return nil
	}
	return h.steps
}

// assume takes known losses that cannot be found again, as after expiry. Putting the file back ends one, and so does
// replacing its partition or the table.
func (h *history) assume(findings []Finding) {
	for _, f := range findings {
		key := iceberg.Key{Path: f.File}
		h.gone[key.Hash()] = true
		h.losses = append(h.losses, &loss{findings: []Finding{f}, files: []iceberg.Key{key}, label: f.Partition})
	}
}

// leftBehind reports whether a branch, whose remaining snapshots lack that of a loss, is seen not to descend from it.
// That the oldest has no parent shows nothing, since PyIceberg clears the id of a parent that it expires.
func (c *check) leftBehind(f Finding, chain []*iceberg.Snapshot) bool {
	oldest := chain[len(chain)-1]
	id, _ := strconv.ParseInt(f.SnapshotID, 10, 64)
	sound, _ := strconv.ParseInt(f.SoundSnapshotID, 10, 64)
	if faulty := c.Snapshot(id); faulty != nil && oldest.Sequence < faulty.Sequence {
		return true
	}
	if slices.ContainsFunc(chain, func(s *iceberg.Snapshot) bool { return s.ID == sound || s.ParentID() == sound }) {
		return true
	}
	if oldest.ParentID() != iceberg.NoSnapshot {
		return false
	}
	summary := oldest.Summary()
	list := c.readList(oldest)
	older := func(m iceberg.ManifestFile) bool {
		return m.SnapshotID != oldest.ID || m.Files[iceberg.StatusExisting] > 0
	}
	return list.err == nil && summary.Operation() != iceberg.Replace && !slices.ContainsFunc(withLiveFiles(list.Manifests), older)
}

// repeatKnown adds the known faults that the check has had no way to see, and that are not seen to be gone.
func (c *check) repeatKnown(v *content) {
	for _, f := range c.opts.Known {
		stands := v.unread[f.File]
		switch {
		case c.total.found(f):
			continue
		case v.snapshot != nil && !v.listed:
			stands = true
		case f.Variant == rules.InPlace:
			stands = c.stillRedefined(f.File)
		case f.NeededBy != "" && !c.opts.Sweep:
			_, err := c.Store.Open(c.ctx, c.Locator.Locate(f.File))
			stands = c.Head(f.NeededBy) != iceberg.NoSnapshot && err != nil
			if stands && !errors.Is(err, fs.ErrNotExist) {
				c.total.miss("whether "+f.File+" is there", err)
			}
		}
		if stands {
			c.total.add("", []Finding{f})
		}
	}
}

// stillRedefined compares the table with the metadata file that came before the faulty one.
func (c *check) stillRedefined(faulty string) bool {
	m, err := c.metadataAt(faulty, 0)
	if err == nil {
		m, err = c.metadataAt(m.Previous(), 0)
	}
	if err != nil {
		return true
	}
	for s := range c.Ancestors(c.Head(iceberg.Main)) {
		if m.Snapshot(s.ID) != nil || s.ParentID() == iceberg.NoSnapshot {
			return len(c.Succeeds(m).Redefined) > 0
		}
	}
	return true // with no snapshot in common, the two are not compared
}
