package incident

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/icevet/icevet/internal/catalog"
	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/plain"
	"github.com/icevet/icevet/internal/store"
	"github.com/icevet/icevet/validate"
	"github.com/icevet/icevet/validate/rules"
)

var (
	errDropped = errors.New("the table has been dropped")
	errLong    = errors.New("the review has run out of time")
)

// head asks the catalog. For a table that it has never had, it follows the metadata files from the last one known.
func (t *Tracker) head(ctx context.Context, in Incident, metadata string, wait time.Duration) (*catalog.Head, error) {
	if store.Parse(in.Table).Name() == "" {
		return nil, errors.New("the files are in no table")
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if t.Names != nil {
		h, err := t.Names.At(ctx, in.Table, in.UUID, in.Name != "")
		other := err == nil && in.UUID != "" && !strings.EqualFold(h.UUID, in.UUID)
		switch {
		case other || errors.Is(err, catalog.ErrNoTable) && in.Name != "":
			return nil, errDropped
		case !errors.Is(err, catalog.ErrNoTable):
			return h, err
		}
	}
	known := cmp.Or(metadata, in.Metadata, in.Reviewed)
	h, err := catalog.Follow(ctx, t.Store, cmp.Or(known, in.Table+"/metadata/"), in.UUID)
	if errors.Is(err, catalog.ErrNoTable) && in.UUID != "" && (known != "" || !t.anyStored(ctx, in)) {
		return nil, errDropped
	}
	if err == nil {
		h.Table = in.Table
	}
	return h, err
}

// anyStored tells a table that keeps its metadata elsewhere from one that is gone.
func (t *Tracker) anyStored(ctx context.Context, in Incident) bool {
	for range t.Store.List(ctx, in.Table+"/") {
		return true
	}
	return false
}

// Current returns the metadata that a table has now, for the check of one of its commits. It has no snapshots if
// the table is gone, or if it is not known which of two files is current.
func (t *Tracker) Current(ctx context.Context, id ID, metadata string) (*iceberg.Metadata, error) {
	h, err := t.head(ctx, Incident{Table: id.Table, UUID: id.UUID}, metadata, t.HeadWait)
	switch {
	case errors.Is(err, errDropped) || errors.Is(err, catalog.ErrNoTable) || err == nil && h.Contested:
		return &iceberg.Metadata{CurrentSnapshotID: iceberg.NoSnapshot}, nil
	case err != nil:
		return nil, err
	}
	return h.Metadata, nil
}

// describe takes in what the metadata says of the table.
func (in *Incident) describe(h *catalog.Head) {
	if h == nil || len(in.Faults) == 0 {
		return
	}
	owner := h.Properties.Text(iceberg.OwnerKey)
	in.Name, in.UUID, in.Owner = h.Name, plain.Clip(h.UUID, 100), plain.Clip(owner, 200)
	in.Metadata = cmp.Or(in.Metadata, h.File.URI)
}

func snapshotOf(h *catalog.Head, id string) *iceberg.Snapshot {
	n, _ := strconv.ParseInt(id, 10, 64)
	return h.Snapshot(n)
}

// historyOf returns the ids of a branch's snapshots, newest first.
func historyOf(m *iceberg.Metadata, ref string) (ids []string) {
	for s := range m.Ancestors(m.Head(ref)) {
		ids = append(ids, strconv.FormatInt(s.ID, 10))
	}
	return ids
}

// AcceptedOn returns the newest snapshot of a branch whose faults have been closed by hand, or "".
func (in Incident) AcceptedOn(m *iceberg.Metadata, ref string) string {
	history := historyOf(m, ref)
	if i := slices.IndexFunc(history, func(id string) bool { return slices.Contains(in.Accepted, id) }); i >= 0 {
		return history[i]
	}
	return ""
}

// Fence returns the store that the checks of a table read from.
func (t *Tracker) Fence(table string) store.Fence {
	return store.Fence{Store: t.Store, Buckets: append([]string{store.Parse(table).Host}, t.Buckets...), Setting: "the table's bucket and ICEVET_BUCKETS"}
}

// restored reports whether a file that the incident misses is back.
func (t *Tracker) restored(ctx context.Context, in Incident, h *catalog.Head) bool {
	i := slices.IndexFunc(in.Faults, func(f Fault) bool { return f.Fix == rules.FixRestore && !f.Gone })
	if i < 0 {
		return false
	}
	_, err := t.Fence(in.Table).Open(ctx, h.Locate(h.File.URI, h.InPlace, t.Options.SchemeAliases).Locate(in.Faults[i].File))
	return err == nil
}

// recheck reviews the table unless nothing can have changed, and reports whether the incident is now known
// to be as the table is.
func (t *Tracker) recheck(ctx context.Context, in Incident, hint lead, headWait, timeLimit time.Duration) (_ Incident, known bool, err error) {
	if in.End != nil && in.State() != StateResolved || len(in.Faults)+len(hint.suspects) == 0 && in.Doubted == nil {
		return in, true, nil
	}
	began := t.Now()
	h, err := t.head(ctx, in, hint.metadata, headWait)
	switch {
	case errors.Is(err, errDropped):
		in, err = t.Book.Update(ctx, in, func(in *Incident) { in.Drop(t.Now()) })
		return in, true, err
	case err != nil && in.Stage() == Uncommitted:
		return in, false, nil
	case err != nil:
		t.Log.Warn("the table's current metadata cannot be found, so its incident stays as it is", "uri", in.Table, "error", err)
		return in, false, nil
	case h.Contested && (in.Doubted == nil || len(in.Faults) > 0):
		return in, false, nil
	case h.Is(in.Reviewed) && len(hint.suspects) == 0 && (in.End != nil || !t.restored(ctx, in, h)):
		return in, true, nil
	}
	opts := t.Options
	opts.TimeLimit = timeLimit
	v, r := t.Check(ctx, in, h, opts, began, hint.suspects...)
	if in, err = t.TakeIn(ctx, in, v, h); err == nil && r.OutOfTime {
		err = errLong
	}
	return in, v.Complete && in.Reviewed == v.Metadata || len(in.Faults) == 0, err
}

// Check reviews main, and each branch that has a fault of the incident. The result is main's. A sweep gives its own
// checkpoint for main in the options.
func (t *Tracker) Check(ctx context.Context, in Incident, h *catalog.Head, opts validate.Options, began time.Time, suspects ...Fault) (v Review, main validate.Result) {
	v = Review{Turn: in.Turn, Began: began, Metadata: h.File.URI, Complete: true, Checkpoints: map[string]validate.Checkpoint{}, PassedOver: h.PassedOver}
	if in.Doubted != nil && (in.Doubted.Fix == "" || !h.Took(in.Doubted.Fix) && !h.Is(in.Doubted.Fix)) {
		suspects = slices.Concat(suspects, in.Doubted.Faults)
	}
	if slices.ContainsFunc(suspects, func(f Fault) bool { return f.Scope() == rules.HistoryScope }) {
		in.Checkpoints = nil
	}
	faults := slices.Concat(in.standing(), suspects)
	if in.End != nil {
		faults = slices.Concat(faults, in.End.Silenced)
	}
	refs := []string{iceberg.Main}
	for _, f := range faults {
		if _, exists := h.Refs[f.Ref]; exists && !slices.Contains(refs, f.Ref) {
			refs = append(refs, f.Ref)
		}
	}
	opts.TimeLimit /= time.Duration(len(refs))
	for _, ref := range refs {
		if len(faults) == 0 && in.End == nil && !opts.Sweep {
			break
		}
		r := t.checkBranch(ctx, in, h, ref, faults, opts)
		if ref == iceberg.Main {
			main = r
		}
		if !h.Contested {
			v.Checkpoints[ref] = r.Checkpoint
		}
		v.Complete = v.Complete && r.Complete()
		s := t.Policy.sighting(r)
		if len(v.Faults) == 0 {
			v.Writer, v.Readers = s.Writer, s.Readers
		}
		v.Faults, v.More = append(v.Faults, s.Faults...), v.More || in.More && len(s.Faults) > 0 && in.Stage() != Uncommitted
	}
	v.blame(h, t.Now())
	if v.Complete && in.Open() {
		v.End = ending(h, in.Faults[0])
		if v.End.By == ByCommit && t.restored(ctx, in, h) {
			v.End = End{By: ByRestore, Snapshot: v.End.Snapshot}
		}
		v.End.Unsure = h.Name == "" && v.End.By != ByRestore
	}
	return v, main
}

func (t *Tracker) checkBranch(ctx context.Context, in Incident, h *catalog.Head, ref string, faults []Fault, opts validate.Options) validate.Result {
	history, from := historyOf(h.Metadata, ref), in.Checkpoints[ref]
	opts.Sweep = opts.Sweep && ref == iceberg.Main
	if opts.Sweep {
		steps := from.Steps
		from = *opts.From
		from.Steps = slices.Concat(from.Steps, steps)
	}
	opts.Ref, opts.From, opts.Since = ref, &from, in.AcceptedOn(h.Metadata, ref)
	opts.InPlace, opts.Memory, opts.AllFindings = h.InPlace, limit.CommitMemory, true
	for _, f := range faults {
		inFile := f.Scope() != rules.HistoryScope && f.Variant != rules.InPlace
		if f.Ref == ref || inFile || slices.Contains(history, f.SnapshotID) {
			opts.Known = append(opts.Known, f.Finding)
		}
	}
	opts.Anchors = anchors(slices.Concat(in.Faults, faults), history)
	change := validate.Change{Step: validate.Whole, After: h.Metadata, File: h.File, Held: min(h.File.Size, limit.MetadataBytes)}
	r := validate.Check(ctx, t.Fence(h.Table), change, opts)
	if in.More && in.Stage() != Uncommitted && r.Complete() && !t.Policy.Objects(r) { // the faults that were not kept may still be there
		opts.From, opts.Sweep = &validate.Checkpoint{Rows: from.Rows}, true
		r = validate.Check(ctx, t.Fence(h.Table), change, opts)
	}
	r.Ref, r.Files = ref, nil
	return r
}

// anchors returns where the faults that came with events branched off a history. Any later commit may have a fault
// whose result is still on its way, so no end is certain until those have been judged.
func anchors(faults []Fault, history []string) map[string]bool {
	ids := map[string]bool{}
	for _, f := range faults {
		switch {
		case f.Commit == "":
		case slices.Contains(history, f.SnapshotID):
			ids[f.SnapshotID] = true
		default:
			ids[f.SoundSnapshotID] = true
		}
	}
	return ids
}

// blame says when and by whom the faults were committed. The result describes the head, which need not be to blame.
func (v *Review) blame(h *catalog.Head, now time.Time) {
	for i, f := range v.Faults {
		v.Faults[i].Made = time.Time{}
		if s := snapshotOf(h, f.SnapshotID); s != nil && f.Fix != rules.FixRestore {
			v.Faults[i].Made = time.UnixMilli(min(s.Timestamp, now.UnixMilli())).UTC()
			if i == 0 {
				v.Committer = commitOf(s).Committer
			}
		} else if i == 0 && f.Fix == rules.FixRestore {
			v.Writer = ""
		}
	}
}

// TakeIn stores a review.
func (t *Tracker) TakeIn(ctx context.Context, in Incident, v Review, h *catalog.Head) (Incident, error) {
	return t.updateWith(ctx, in, v.Sighting, "", func(in *Incident) {
		named := *in
		named.Name = h.Name
		in.Review(v, t.silenced(named), t.Now())
		in.describe(h)
		if v.Complete {
			in.Unchecked = ""
		}
		if v.Complete && in.Doubted != nil && !h.Is(in.Doubted.Fix) && in.Turn >= v.Turn && (!h.Contested || len(in.Faults) > 0) {
			in.Doubted = nil
		}
	})
}
