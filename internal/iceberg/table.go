package iceberg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/icevet/icevet/internal/format/ranged"
	"github.com/icevet/icevet/internal/limit"
	"github.com/icevet/icevet/internal/store"
)

// Table is a table's metadata, with the means to read the files that it names. Its methods are safe for
// concurrent use, and fail as ranged.Read does.
type Table struct {
	*Metadata
	Locator  Locator
	Store    store.Store
	Deadline time.Time    // zero is none
	Cache    *store.Cache // of manifests and their lists, if any
}

// Read opens the file at a recorded path and gives it to a parser, as ranged.Open does.
func (t *Table) Read(ctx context.Context, recorded string, expected int64, parse func(*ranged.File) error) (store.Object, error) {
	return ranged.Open(ctx, t.Store, t.Locator.Locate(recorded), expected, t.Deadline, parse)
}

// forManifests returns the store that manifests and their lists are read from.
func (t *Table) forManifests() store.Store {
	if t.Cache != nil {
		return t.Cache
	}
	return t.Store
}

// List reads a snapshot's manifest list.
func (t *Table) List(ctx context.Context, s *Snapshot) (list *List, err error) {
	const usualBytes = 512 << 10
	if s.ManifestList == "" {
		return inlineList(s.RawManifests)
	}
	_, err = ranged.Open(ctx, t.forManifests(), t.Locator.Locate(s.ManifestList), usualBytes, t.Deadline, func(in *ranged.File) (err error) {
		list, err = readList(in)
		return err
	})
	return list, err
}

// Entries reads manifests, several at a time, and yields them in order. Each has the entries that keep
// returned, which must be copies: see Entry.Copy. Keep must be safe for concurrent use.
func (t *Table) Entries(ctx context.Context, files []ManifestFile, keep func(*Entry) *Entry) iter.Seq2[*Manifest, []*Entry] {
	// What has been read and not yet taken lies outside any budget, so the larger they are, the fewer at a time.
	const bytesAtOnce, fewest, most = 8 << 20, 2, 64
	total := int64(1)
	for _, f := range files {
		total += min(max(0, f.Length), bytesAtOnce)
	}
	atOnce := min(max(fewest, bytesAtOnce*int64(len(files))/total), most)
	return func(yield func(*Manifest, []*Entry) bool) {
		var entriesRead atomic.Int64
		read := func(f ManifestFile) *Manifest {
			if entriesRead.Load() > limit.ManifestEntries {
				return &Manifest{ManifestFile: f, Err: limit.Errorf("the manifests have more entries than the limit of %d", limit.ManifestEntries)}
			}
			m := t.readManifest(ctx, f, keep)
			entriesRead.Add(Live(m.Found.Files))
			return m
		}
		for _, m := range InOrder(slices.Values(files), int(atOnce), read) {
			entries := m.entries
			m.entries = nil
			if !yield(m, entries) {
				return
			}
		}
	}
}

func (t *Table) readManifest(ctx context.Context, f ManifestFile, keep func(*Entry) *Entry) *Manifest {
	m := &Manifest{ManifestFile: f}
	_, m.Err = ranged.Open(ctx, t.forManifests(), t.Locator.Locate(f.Path), min(f.Length, ranged.ReadAhead), t.Deadline, func(in *ranged.File) error {
		return m.read(in, t.Metadata, func(e *Entry) error {
			kept := keep(e)
			if kept == nil {
				return nil
			}
			m.entries = append(m.entries, kept)
			return in.Reserve(kept.Bytes())
		})
	})
	return m
}

// ErrStop ends a Stream, which then returns it.
var ErrStop = errors.New("no more entries are wanted")

// Stream gives visit a manifest's entries as they are read, always in the same place. Its buffers count
// against the caller's budget, so visit may wait for the memory of other files.
func (t *Table) Stream(ctx context.Context, f ManifestFile, budget *limit.Budget, visit func(*Entry) error) error {
	defer budget.Shrink(budget.Used())
	m := &Manifest{ManifestFile: f}
	_, err := ranged.OpenWithin(ctx, t.forManifests(), t.Locator.Locate(f.Path), min(f.Length, ranged.ReadAhead), budget, func(in *ranged.File) error {
		return m.read(in, t.Metadata, visit)
	})
	return err
}

// Every matches all entries.
func Every(*Entry) bool { return true }

// LiveWhere returns the keep function for the live entries that match, without their Metrics.
func LiveWhere(match func(*Entry) bool) func(*Entry) *Entry {
	return func(e *Entry) *Entry {
		if e.Status == StatusDeleted || !match(e) {
			return nil
		}
		return e.Copy(false)
	}
}

// Live returns the live entries that match, without their Metrics. Reserve accounts for their memory.
func (t *Table) Live(ctx context.Context, files []ManifestFile, match func(*Entry) bool, reserve func(bytes int64) error) (live []*Entry, err error) {
	for m, entries := range t.Entries(ctx, files, LiveWhere(match)) {
		if err := cmp.Or(m.Err, reserve(BytesOf(entries))); err != nil {
			return nil, fmt.Errorf("manifest %s: %w", m.Path, err)
		}
		live = append(live, entries...)
	}
	return live, nil
}
