package validate

import (
	"slices"
	"strconv"
	"sync"

	"github.com/icevet/icevet/internal/iceberg"
	"github.com/icevet/icevet/validate/rules"
)

// transition gathers the facts of what one commit did to its parent's rows.
type transition struct {
	*history
	diff   *iceberg.Diff
	commit rules.Commit

	removed, added    []*iceberg.Entry
	inputs, outputs   []*iceberg.Entry                  // the data files among those
	kept              []*iceberg.Entry                  // data files that a compaction keeps, and of which it may delete other rows
	inputAt, outputAt map[string]*iceberg.Entry         // by path
	adds              [iceberg.EqualityDeletes + 1]bool // by content
	restored          map[iceberg.Key]bool              // files that are again as they were before a loss
	renumbered        []*rules.Renumbered
	replaced          func() replacement
	rewritten         func() *rewrittenRows
	deletions

	found       []*loss
	changesLoss bool // without ending it
}

func newTransition(h *history, diff *iceberg.Diff, removed, added []*iceberg.Entry) *transition {
	t := &transition{
		history: h, diff: diff, removed: removed, added: added,
		inputAt: map[string]*iceberg.Entry{}, outputAt: map[string]*iceberg.Entry{}, restored: map[iceberg.Key]bool{},
	}
	t.replaced = sync.OnceValue(t.findReplaced)
	t.rewritten = sync.OnceValue(t.readRewritten)
	t.commit.Snapshot = diff.Snapshot
	t.commit.Summary = diff.Snapshot.Summary()
	for _, e := range removed {
		if e.Content == iceberg.Data {
			t.inputs, t.inputAt[e.Path] = append(t.inputs, e), e
		}
	}
	for _, e := range added {
		t.adds[e.Content] = true
		if e.Content == iceberg.Data {
			t.outputs, t.outputAt[e.Path] = append(t.outputs, e), e
		}
	}
	t.findRestored()
	t.findRenumbered()
	return t
}

// findRestored finds the files that an earlier commit lost or renumbered, and that this one puts back.
func (t *transition) findRestored() {
	if len(t.losses) == 0 || len(t.added)+len(t.diff.Numbered) == 0 {
		return
	}
	// Only a file that was live before can be put back, which spares most commits the rest.
	candidates := where(t.added, func(e *iceberg.Entry) bool { return t.gone[e.Key().Hash()] || t.copies(e) != nil })
	for _, pair := range t.diff.Numbered {
		if is := pair[1]; t.had[numbered{is.Key(), is.Sequence}] {
			t.restored[is.Key()] = true
		}
	}
	if len(candidates) == 0 {
		return
	}
	lost := map[iceberg.Key]bool{}
	for _, l := range t.losses {
		for _, key := range l.files {
			lost[key] = true
		}
	}
	for _, e := range candidates {
		keys := slices.Concat([]iceberg.Key{e.Key()}, t.copies(e))
		if i := slices.IndexFunc(keys, func(key iceberg.Key) bool { return lost[key] && !t.restored[key] }); i >= 0 {
			t.restored[keys[i]] = true
		}
	}
}

// copies returns the removed equality delete files of which a new one may be the copy.
func (t *transition) copies(e *iceberg.Entry) []iceberg.Key {
	if e.Content != iceberg.EqualityDeletes || len(t.alike) == 0 {
		return nil
	}
	return t.alike[likenessOf(e)]
}

// rewrites reports whether the commit puts other data files in the place of some.
func (t *transition) rewrites() bool {
	if t.diff.From == nil || len(t.restored) > 0 {
		return false
	}
	return t.compacts() && len(t.inputs)+len(t.outputs) > 0 || len(t.outputs) > 0 && (len(t.inputs) > 0 || t.commit.Summary.Operation() == iceberg.Delete)
}

func (t *transition) compacts() bool { return t.commit.Summary.Operation() == iceberg.Replace }

func (t *transition) judge() {
	dropped := t.judgeDropped()
	t.judgeReturned()
	t.judgeClaims()
	t.readDeletions()
	t.judgeUndeleted()
	t.judgeRemovedEqualities()
	t.judgeRenumbered()
	t.judgeRowIDs()
	if t.rewrites() {
		t.judgeUpdated()
		t.judgeMisfiled()
	}
	switch {
	case dropped || t.diff.From == nil || len(t.restored) > 0:
	case t.compacts():
		t.findOverdeleted()
		if len(t.inputs)+len(t.outputs)+len(t.kept) > 0 {
			t.judgeCompaction()
		}
	case t.rewrites():
		t.judgeCopyOnWrite()
	}
}

// judgeDropped reports whether the commit loses a data file without a DELETED entry.
func (t *transition) judgeDropped() bool {
	dropped := where(t.inputs, func(e *iceberg.Entry) bool { return !t.diff.Marked[e.Key()] })
	if len(dropped) > 0 && len(t.losses) > 0 {
		dropped = t.withoutFaultsOwn(dropped)
	}
	all := rules.Sum(dropped)
	own := func(e *iceberg.Entry) bool { return e.Content == iceberg.Data && e.SnapshotID == t.diff.Snapshot.ID }
	afresh := len(t.diff.Marked) == 0 && iceberg.LiveFiles(t.diff.List.Manifests) == int64(len(where(t.added, own)))
	for _, e := range dropped {
		findings := rules.OnDropped.Judge(&rules.Dropped{Commit: t.commit, File: e, All: all, Afresh: afresh, NewFiles: t.diff.NewData})
		t.lose(e.Path, findings, loss{files: keysOf(e), partitions: partitionOf(e)})
	}
	return len(dropped) > 0
}

// withoutFaultsOwn leaves out the files that a faulty commit added or brought back, if this one undoes it.
func (t *transition) withoutFaultsOwn(files []*iceberg.Entry) []*iceberg.Entry {
	undone, returned := map[string]bool{}, map[string]bool{}
	for _, l := range t.losses {
		if t.restores(l) {
			undone[l.findings[0].SnapshotID] = true
		}
		if l.returned {
			returned[l.data.Path] = true
		}
	}
	return where(files, func(e *iceberg.Entry) bool { return !returned[e.Path] && !undone[strconv.FormatInt(e.SnapshotID, 10)] })
}

func (t *transition) judgeReturned() {
	s := t.diff.Snapshot
	for _, e := range t.outputs {
		older := e.FileSequence < s.Sequence || t.Snapshot(e.SnapshotID) != nil
		if e.SnapshotID != s.ID && older && len(t.restored) == 0 {
			findings := rules.OnReturned.Judge(&rules.Returned{Commit: t.commit, File: e, NewFiles: t.diff.NewData})
			t.lose(e.Path, findings, loss{data: e, returned: true, partitions: partitionOf(e)})
		}
	}
}

func (t *transition) judgeClaims() {
	var marked []*iceberg.Entry
	if len(t.restored) == 0 { // a fix takes out the files that the faulty commit added
		marked = where(t.inputs, func(e *iceberg.Entry) bool { return t.diff.Marked[e.Key()] })
	}
	claims := &rules.Claims{Commit: t.commit, Table: t.Metadata, Added: t.diff.Claimed, Marked: rules.Sum(marked), Removed: int64(len(t.inputs))}
	var neverLive []iceberg.Key
	for key := range t.diff.Marked {
		if was, _ := t.diff.Was(key); was == nil {
			neverLive = append(neverLive, key)
		} else if was.Content == iceberg.Data && t.inputAt[was.Path] == nil {
			claims.Again++
		}
	}
	if t.diff.From != nil {
		claims.Before = t.diff.From.Summary()
	}
	if findings := rules.OnClaims.Judge(claims); len(findings) > 0 {
		for _, key := range neverLive {
			t.gone[key.Hash()] = true
		}
		t.lose(t.diff.Snapshot.ManifestList, findings, loss{files: append(keysOf(marked...), neverLive...)})
	}
}

// notInCarried returns the removed and the added files that no carried manifest has.
func (t *transition) notInCarried() (removed, added []*iceberg.Entry) {
	older := func(e *iceberg.Entry) bool { return e.Content == iceberg.Data && e.SnapshotID != t.diff.Snapshot.ID }
	files := slices.Concat(t.removed, where(t.added, older))
	keys := setOf(files, (*iceberg.Entry).Key)
	subjects := names{}
	for _, e := range files {
		subjects.add(subjectOf(e))
	}
	carried, _ := t.findAbout("whether a file is listed twice", partitionsOf(files).among(t.diff.Carried), subjects, func(e *iceberg.Entry) bool { return keys[e.Key()] })
	live := setOf(carried, (*iceberg.Entry).Key)
	notCarried := func(e *iceberg.Entry) bool { return !live[e.Key()] }
	return where(t.removed, notCarried), where(t.added, notCarried)
}
